//! Parses an HCL file into what it declares.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use hcl_edit::Span as _;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};

use crate::input::Unreadable;
use crate::model::Source;

// A syntax tree is many times the size of its text.
const LARGEST: usize = 8 << 20;
const MOST_CACHED: usize = 2 << 20;

pub(super) enum Definition {
    Local(Expression),
    Block(Block),
}

impl Definition {
    pub fn span(&self) -> Option<Range<usize>> {
        match self {
            Self::Local(expression) => expression.span(),
            Self::Block(block) => block.span(),
        }
    }
}

/// What a file defines, in order, each after its address: `var.x`, `local.x`, `module.x`,
/// `output.x`, `provider.x`, `data.TYPE.NAME` or `TYPE.NAME`.
pub(super) type Definitions = Arc<[(Arc<str>, Arc<Definition>)]>;

pub(super) fn parse(source: &Source) -> Result<Body, Unreadable> {
    if source.text.len() > LARGEST {
        return Err(Unreadable(format!("larger than the limit of {} MB for HCL", LARGEST >> 20)));
    }
    hcl_edit::parser::parse_body(&source.text).map_err(|error| {
        let at = error.location();
        Unreadable(format!("line {}, column {}: {}", at.line(), at.column(), error.message()))
    })
}

pub(super) fn definitions(source: &Source) -> Result<Definitions, Unreadable> {
    let mut definitions = Vec::new();
    let mut add =
        |address: String, definition| definitions.push((address.into(), Arc::new(definition)));
    for block in parse(source)?.into_blocks() {
        if block.ident.as_str() == "locals" && block.labels.is_empty() {
            for local in block.body.into_attributes() {
                add(format!("local.{}", local.key.as_str()), Definition::Local(local.value));
            }
        } else if let Some(address) = address(&block) {
            add(address, Definition::Block(block));
        }
    }
    Ok(definitions.into())
}

fn address(block: &Block) -> Option<String> {
    let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
    Some(match (block.ident.as_str(), &labels[..]) {
        ("variable", [name]) => format!("var.{name}"),
        (kind @ ("module" | "output"), [name]) => format!("{kind}.{name}"),
        ("resource", [kind, name]) => format!("{kind}.{name}"),
        ("data", [kind, name]) => format!("data.{kind}.{name}"),
        ("provider", [name]) => {
            let alias = block.body.get_attribute("alias").and_then(|alias| alias.value.as_str());
            format!("provider.{name}{}", alias.map(|alias| format!(".{alias}")).unwrap_or_default())
        }
        _ => return None,
    })
}

/// The [`definitions`] of a file that many root modules may call; none if it does not parse.
pub(super) fn shared_definitions(source: &Source) -> Definitions {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = cache().by_text.get(&source.text) {
        return Arc::clone(known);
    }
    let parsed = definitions(source).unwrap_or_default();
    cache().insert(&source.text, &parsed);
    parsed
}

/// Keyed by the text itself, so an entry holds for any path and any revision.
#[derive(Default)]
struct Cache {
    by_text: HashMap<Arc<str>, Definitions>,
    bytes: usize,
}

impl Cache {
    fn insert(&mut self, text: &Arc<str>, definitions: &Definitions) {
        if self.bytes + text.len() > MOST_CACHED {
            *self = Self::default();
        }
        self.bytes += text.len();
        self.by_text.insert(Arc::clone(text), Arc::clone(definitions));
    }
}
