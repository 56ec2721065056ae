//! The built-in functions and standard modules that pipelines use to name their images.

use super::calls::Binding;
use super::conditions::answer;
use super::heap::Role;
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};
use crate::input::files::normalize;

/// A longer `range` is followed once, with an unknown number.
const LONGEST_RANGE: i64 = 32;
/// How many additions to `sys.path` are followed.
const MOST_SEARCH_PATHS: usize = 8;

impl Machine<'_> {
    pub fn call_external(&mut self, id: Id, arguments: &Arguments, at: Site) -> Value {
        let external = self.heap.externals[id].clone();
        let known = self.call_builtin(&external.path, arguments, at);
        let known = known.or_else(|| self.call_standard(&external.path, arguments, at));
        let known = known.or_else(|| self.call_option_parser(id, arguments, at));
        let known = known.or_else(|| self.call_kfp(id, arguments, at));
        known.unwrap_or_else(|| self.call_foreign(&external, arguments, at))
    }

    fn call_builtin(&mut self, name: &str, arguments: &Arguments, at: Site) -> Option<Value> {
        let first = arguments.first();
        Some(match name {
            "super" => self.super_object(at),
            "open" | "io.open" => self.open_file(arguments.get(0, "file")?, at),
            "locals" | "globals" | "vars" => {
                let own = if name == "globals" {
                    self.modules[self.frame.module].scope
                } else {
                    self.frame.scope
                };
                let holder = first.map_or(Some(own), |first| Some(self.heap.role(first)?.1))?;
                let fields = self.fields(holder, at);
                self.heap.object(Role::Dict, fields, at)
            }
            "str" => self.concatenate(&[first?], at),
            "int" => first.filter(|first| matches!(first.kind, Kind::Int(_)))?,
            "bool" => answer(self.truth(first?), at),
            "getattr" => self.attribute(first?, &self.heap.text(arguments.get(1, "")?)?, at),
            "dict" | "collections.OrderedDict" => {
                let dict = self.heap.blank(Role::Dict, None);
                self.dict_method(dict, "update", arguments, at);
                Kind::Object(dict).at(at)
            }
            "len" => {
                let items =
                    self.iterate(first.filter(|first| matches!(first.kind, Kind::List(_)))?);
                items
                    .iter()
                    .all(|item| !item.is_unknown())
                    .then_some(Kind::Int(items.len() as i64).at(at))?
            }
            "staticmethod" | "classmethod" | "property" => {
                let id = first?.function()?;
                self.functions[id].binding = match name {
                    "staticmethod" => Binding::Nothing,
                    "classmethod" => Binding::Class,
                    _ => Binding::Property,
                };
                first?
            }
            _ => {
                let items = self.builtin_sequence(name, arguments, at)?;
                self.heap.list(items, at)
            }
        })
    }

    fn builtin_sequence(
        &mut self,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Vec<Value>> {
        Some(match (name, &arguments.positional[..]) {
            ("list" | "tuple" | "set" | "sorted" | "iter" | "itertools.chain", all) => {
                all.iter().flat_map(|&sequence| self.iterate(sequence)).collect()
            }
            ("reversed", &[sequence]) => self.iterate(sequence).into_iter().rev().collect(),
            ("filter", &[_, sequence]) => self.iterate(sequence),
            ("map", &[function, sequence]) => {
                let items = self.iterate(sequence).into_iter();
                items.map(|item| self.call(function, Arguments::of([item]), at)).collect()
            }
            ("enumerate", &[sequence, ..]) => {
                let items = (0..).zip(self.iterate(sequence));
                let number = |index| {
                    if arguments.get(1, "start").is_some() {
                        Value::not_followed(at)
                    } else {
                        Kind::Int(index).at(at)
                    }
                };
                items.map(|(index, item)| self.heap.list([number(index), item], at)).collect()
            }
            ("zip", sequences) => {
                let columns: Vec<_> =
                    sequences.iter().map(|&sequence| self.iterate(sequence)).collect();
                let length = columns
                    .iter()
                    .map(Vec::len)
                    .max()
                    .filter(|rows| self.spend(rows * columns.len(), at))?;
                let cell = |column: &Vec<Value>, row: usize| {
                    column.get(row).copied().unwrap_or(Value::not_followed(at))
                };
                (0..length)
                    .map(|row| {
                        self.heap.list(
                            columns.iter().map(|column| cell(column, row)).collect::<Vec<_>>(),
                            at,
                        )
                    })
                    .collect()
            }
            ("range", bounds) => {
                let (start, end) = match bounds.iter().map(|bound| bound.kind).collect::<Vec<_>>()[..]
                {
                    [Kind::Int(end)] => (0, end),
                    [Kind::Int(start), Kind::Int(end)] => (start, end),
                    _ => return None,
                };
                let is_short = end.saturating_sub(start) <= LONGEST_RANGE;
                is_short.then(|| (start..end).map(|number| Kind::Int(number).at(at)).collect())?
            }
            _ => return None,
        })
    }

    fn call_standard(&mut self, path: &str, arguments: &Arguments, at: Site) -> Option<Value> {
        let first = arguments.first();
        Some(match path {
            "os.getenv" => self.look_up(self.environment, first?, arguments.get(1, "default"), at),
            "os.getcwd" | "pathlib.Path.cwd" => self.literal(".", at),
            "os.path.join" | "posixpath.join" | "pathlib.Path" => {
                let has_slash =
                    |&part: &Value| self.heap.text(part).is_some_and(|text| text.ends_with('/'));
                match arguments.positional[..] {
                    [start, end] if has_slash(&start) => self.concatenate(&[start, end], at),
                    _ => self.join("/", &arguments.positional, at),
                }
            }
            "os.path.dirname" => self.parent_folder(first?, at),
            "os.path.abspath" | "os.path.realpath" | "os.path.normpath" | "textwrap.dedent" => {
                first?
            }
            "copy.copy" | "copy.deepcopy" => first?,
            "sys.path.append" | "sys.path.insert" if self.search_path.len() < MOST_SEARCH_PATHS => {
                let folder = self.heap.text(*arguments.positional.last()?)?;
                self.search_path.push(normalize(&self.input.folder().join(&*folder)));
                Kind::None.at(at)
            }
            "functools.partial" => {
                let rest = Arguments {
                    positional: arguments.positional.get(1..)?.to_vec(),
                    ..arguments.clone()
                };
                self.heap.partial(first?, rest, at)
            }
            "json.load" | "json.loads" | "yaml.load" | "yaml.safe_load" | "yaml.full_load" => {
                self.parse_data(first?, at)
            }
            "string.Template" => self.heap.object(Role::TextHolder, [("template", first?)], at),
            "types.SimpleNamespace" | "argparse.Namespace" => {
                self.heap.object(Role::Instance, arguments.named.clone(), at)
            }
            _ => return None,
        })
    }
}
