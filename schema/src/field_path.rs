//! The small JSON paths of a rule's `fieldPath` and of `selectableFields`: `.a.b` and `['a.b']`.

use crdlint_manifest::Path;

use crate::Schema;

/// The place below `schema` that `text` names, and its schema if it has one. The error says what is
/// wrong.
pub(crate) fn resolve<'a>(
    text: &str,
    schema: &'a Schema,
) -> Result<(Path, Option<&'a Schema>), String> {
    let (mut path, mut here, mut rest) = (Path::root(), Some(schema), text);
    while !rest.is_empty() {
        let key;
        (key, rest) = step(rest).ok_or("each step must be written `.name` or `['name']`")?;
        let is_map = |schema: &Schema| {
            schema.properties.is_empty() && schema.additional_properties.is_some()
        };
        let parent = here.filter(|schema| is_map(schema) || schema.properties.contains(&key));
        here = parent
            .ok_or_else(|| format!("the schema does not declare {}", path.child(key.as_str())))?
            .child(&key);
        path.push(key);
    }
    Ok((path, here))
}

/// The first key, and the text after it.
fn step(text: &str) -> Option<(String, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (key, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
        return (!key.is_empty()).then(|| (key.to_owned(), rest));
    }
    let mut quoted = text.strip_prefix("['")?.chars();
    let mut key = String::new();
    loop {
        key.push(match quoted.next()? {
            '\'' => return Some((key, quoted.as_str().strip_prefix(']')?)),
            '\\' => unescaped(quoted.next()?)?,
            plain => plain,
        });
    }
}

/// What a letter stands for after a backslash.
fn unescaped(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0C',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0B',
        '\'' | '\\' => letter,
        _ => return None,
    })
}
