//! Command-line options. One with a default is taken at that default, as a pipeline parameter is.

use std::rc::Rc;

use super::heap::Role;
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

impl Machine<'_> {
    /// The functions of argparse, click and absl.
    pub fn call_option_parser(
        &mut self,
        callee: Id,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        match &*Rc::clone(&self.heap.externals[callee].path) {
            "argparse.ArgumentParser" => {
                Some(Kind::Object(self.heap.blank(Role::ArgumentParser, None)).at(at))
            }
            "absl.flags.DEFINE_string" => {
                let (name, value) = (
                    self.heap.text(arguments.first()?)?,
                    self.option(arguments.get(1, "default"), at),
                );
                self.heap.set(self.flags, name, value);
                None
            }
            "click.option" => {
                let Some(&Value { kind: Kind::Function(id), .. }) = arguments.positional.last()
                else {
                    return Some(self.heap.partial(
                        Kind::External(callee).at(at),
                        arguments.clone(),
                        at,
                    ));
                };
                let (name, value) =
                    (self.option_name(arguments)?, self.option(arguments.named("default"), at));
                let mut parameters = self.functions[id].parameters.iter_mut();
                parameters.find(|(parameter, _)| parameter.name.as_str() == name)?.1 = Some(value);
                None
            }
            _ => None,
        }
    }

    /// A parser stands for its own result, with a field for each option.
    pub fn parser_method(
        &mut self,
        parser: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let this = Kind::Object(parser).at(at);
        match name {
            "parse_args" | "add_argument_group" => Some(this),
            "parse_known_args" => Some(self.heap.list([this, Value::not_followed(at)], at)),
            "add_argument" => {
                let (name, value) =
                    (self.option_name(arguments)?, self.option(arguments.named("default"), at));
                self.heap.set(parser, name, value);
                None
            }
            _ => None,
        }
    }

    fn option_name(&self, arguments: &Arguments) -> Option<String> {
        let spellings = arguments.positional.iter().filter_map(|&value| self.heap.text(value));
        let chosen = arguments.named("dest").and_then(|dest| self.heap.text(dest));
        Some(
            chosen
                .or(spellings.max_by_key(|spelling| spelling.len()))?
                .trim_start_matches('-')
                .replace('-', "_"),
        )
    }

    fn option(&mut self, default: Option<Value>, at: Site) -> Value {
        self.default_or(default, Value::unknown("comes from the command line", at))
    }
}
