//! The notebook magics that hand an image to a pipeline: `%env`, and a `%%bash` cell that writes a
//! file.

use ruff_text_size::{TextRange, TextSize};

use super::heap::Role;
use super::machine::Machine;
use super::value::{Id, Site, Value};

impl Machine<'_> {
    /// A `%` line, given without the `%`.
    pub fn line_magic(&mut self, line: &str, at: Site) {
        let setting = line.strip_prefix("env ").or(line.strip_prefix("set_env "));
        if let Some((name, value)) =
            setting.and_then(|setting| setting.trim().split_once(['=', ' ']))
        {
            let value = self.expand(value.trim_start_matches(['=', ' ']), at);
            self.heap.set(self.environment, name, value);
        }
    }

    /// Fills in `{name}` and `$name` from Python's variables, as IPython does.
    fn expand(&mut self, text: &str, at: Site) -> Value {
        let template = self.literal(text, at);
        self.fill(template, &['{', '$'], at, |this, field| {
            let name = field[1..].split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
            let is_braced = field.starts_with('{');
            let closing = usize::from(is_braced && field[1 + name.len()..].starts_with('}'));
            let value = this
                .heap
                .get(this.frame.scope, name)
                .filter(|_| closing == usize::from(is_braced))?;
            Some((1 + name.len() + closing, value))
        })
    }

    /// Follows the plain assignments and the `cat > FILE <<END` of the cell that is the current
    /// source.
    pub fn shell_cell(&mut self, text: &str) {
        let source = self.frame.source;
        let site = |start: usize, end: usize| Site {
            source,
            range: TextRange::new(TextSize::new(start as u32), TextSize::new(end as u32)),
        };
        let inherited = self.fields(self.environment, site(0, 0));
        let variables = self.heap.blank(Role::Dict, None);
        self.heap.objects[variables].fields.extend(inherited);

        let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), *end, line.trim()))
        });
        while let Some((start, end, line)) = lines.next() {
            let at = site(start, end);
            if let Some((_, arguments)) = line.split_once(" -s ").filter(|_| line.starts_with("%%"))
            {
                for (number, argument) in (1..10).zip(arguments.split_whitespace()) {
                    let value = self.expand(argument.trim_matches(['"', '\'']), at);
                    self.heap.set(variables, number.to_string(), value);
                }
            } else if let Some((path, marker)) = here_document(line) {
                let is_end =
                    |&(_, _, line): &(_, _, &str)| line == marker.trim_matches(['"', '\'']);
                let stop = lines.find(is_end).map_or(text.len(), |(start, ..)| start);
                let mut body = self.literal(&text[end..stop], site(end, stop));
                if !marker.starts_with(['"', '\'']) {
                    body = self.substitute(body, variables, body.at);
                }
                let path = self.shell_word(path, variables, at);
                self.write_file(path, body);
            } else if let Some((name, value)) = line.trim_start_matches("export ").split_once('=')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                let value = self.shell_word(value, variables, at);
                self.heap.set(variables, name, value);
            }
        }
    }

    fn shell_word(&mut self, text: &str, variables: Id, at: Site) -> Value {
        let word = text.split(" #").next().unwrap_or(text).trim().trim_matches(['"', '\'']);
        let template = self.literal(word, at);
        self.substitute(template, variables, at)
    }
}

/// The file and the end marker of `cat > FILE <<END`, or of `cat <<END > FILE`.
fn here_document(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix("cat ").filter(|line| !line.contains(">>"))?;
    let word_after = |sign| {
        let (_, rest) = line.split_once(sign)?;
        rest.trim_start_matches([' ', '-']).split([' ', '<', '>']).next()
    };
    word_after(">").zip(word_after("<<"))
}
