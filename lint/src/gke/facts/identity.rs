//! Who a machine is to Google, and how its file's language writes that.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Scope, Text};
use crate::model::Place;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Identity {
    pub account: Account,
    pub scopes: Scopes,
    /// The scopes, or the block that would hold them.
    pub place: Place,
    pub spelling: Spelling,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Account {
    /// The project's Compute Engine account.
    Default,
    Custom {
        email: Text,
        /// What to write to name the same account elsewhere in the file.
        written: String,
        place: Place,
    },
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scopes {
    /// Left to a default.
    Omitted,
    /// Set, perhaps with more that could not be worked out; `unknown` is the first such part.
    Listed {
        known: Vec<Scope>,
        unknown: Option<String>,
    },
    Unknown,
}

impl Account {
    pub const DEFAULT_SUFFIX: &str = "-compute@developer.gserviceaccount.com";

    pub fn email(&self) -> Text {
        match self {
            Self::Default => Text::concat([Text::value_of("number"), Self::DEFAULT_SUFFIX.into()]),
            Self::Custom { email, .. } => email.clone(),
            Self::Unknown => Text::unknown(),
        }
    }
}

impl Identity {
    /// The same for all the pools that take their scopes from one list.
    pub fn culprit(&self) -> String {
        let first = self.scopes.known().first();
        format!("scopes {}", first.map_or(&self.place, |scope| &scope.place))
    }
}

impl Scopes {
    pub fn known(&self) -> &[Scope] {
        if let Self::Listed { known, .. } = self { known } else { &[] }
    }

    /// The whole list, if it is set and fully known.
    pub fn complete(&self) -> Option<&[Scope]> {
        if let Self::Listed { known, unknown: None } = self { Some(known) } else { None }
    }

    /// Whether some of them are not known.
    pub fn is_open(&self) -> bool {
        *self != Self::Omitted && self.complete().is_none()
    }

    /// The valid URLs that are known, each once.
    pub fn urls(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let valid = self.known().iter().filter(|scope| scope.fault().is_none());
        valid.filter(|scope| seen.insert(&scope.url)).map(|scope| scope.url.clone()).collect()
    }
}

/// Enough about a format to write advice that can be pasted into it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spelling {
    pub language: Language,
    /// The block that the two settings go in, if the file does not have it yet.
    pub missing_block: Option<&'static str>,
    /// `None` if the account is not set beside the scopes.
    pub account: Option<&'static str>,
    pub scopes: Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    Yaml,
    Hcl,
    Flags,
}

impl Spelling {
    /// Sets the account, if one is given as it is written, and the scopes, if there are any.
    pub fn write(&self, account: Option<&str>, scopes: &[String]) -> String {
        let mut lines = Vec::new();
        lines.extend(
            self.account.zip(account).map(|(key, account)| self.language.setting(key, account)),
        );
        if !scopes.is_empty() {
            lines.push(self.language.list(&self.scopes, scopes));
        }
        let body = lines.join(if self.language == Language::Flags { " " } else { "\n" });
        let nested = || body.replace('\n', "\n  ");
        match (self.missing_block, self.language) {
            (Some(block), Language::Yaml) => format!("{block}:\n  {}", nested()),
            (Some(block), Language::Hcl) => format!("{block} {{\n  {}\n}}", nested()),
            _ => body,
        }
    }
}

impl Language {
    fn setting(self, key: &str, value: &str) -> String {
        match self {
            Self::Yaml => format!("{key}: {value}"),
            Self::Hcl => format!("{key} = {value}"),
            Self::Flags => format!("{key}={value}"),
        }
    }

    fn list(self, key: &str, items: &[String]) -> String {
        match self {
            Self::Yaml => format!("{key}:\n- {}", items.join("\n- ")),
            Self::Hcl => format!("{key} = [\n  \"{}\",\n]", items.join("\",\n  \"")),
            Self::Flags => format!("{key}={}", items.join(",")),
        }
    }
}
