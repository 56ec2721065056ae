//! The versions of Kubernetes that the model knows, and what came with each.

use std::fmt;
use std::str::FromStr;

/// A minor version of Kubernetes that the model knows. It parses from `1.31`, `v1.31` or `1.31.4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kubernetes(u8);

/// A text that names no version of the model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a version of Kubernetes from {oldest} to {newest}", oldest = Kubernetes::OLDEST, newest = Kubernetes::NEWEST)]
pub struct UnknownKubernetes(String);

/// Something that the oldest version of the model lacks.
#[allow(missing_docs, reason = "the names and `since` say it all")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Ratcheting,
    OptionalOldSelf,
    SelectableFields,
    SetsLibrary,
    StringFormatting,
    MacroResultCost,
    OptionalTypeName,
    LibraryEqualityCost,
    WrappedValueCost,
    NetworkLibrary,
    CaBundleCheck,
    FormatLibrary,
    UnescapedReservedWords,
    StatusRatcheting,
    TwoVariableMacros,
    OptionalListFunctions,
    SemverLibrary,
    BoundedIntOrStringCost,
    NameFormatsInDefaults,
    ListExtensions,
    NameFormats,
    Int32Range,
    BoundedNameCost,
    StatusInErrors,
    BytesInErrors,
    JsonInErrors,
    ValuesInRuleErrors,
}

impl Feature {
    /// A server compiles a new rule as the version before it would, so a CEL library stands here
    /// one version after it arrived. The rows past 1.34 are from Kubernetes' source alone.
    pub fn since(self) -> Kubernetes {
        use Feature::*;
        Kubernetes(match self {
            Ratcheting | OptionalOldSelf | SelectableFields | SetsLibrary | StringFormatting => 30,
            MacroResultCost => 30,
            NetworkLibrary | CaBundleCheck | OptionalTypeName | StatusInErrors => 31,
            FormatLibrary | UnescapedReservedWords | LibraryEqualityCost | BytesInErrors => 32,
            StatusRatcheting | TwoVariableMacros | OptionalListFunctions | WrappedValueCost => 33,
            SemverLibrary | BoundedIntOrStringCost | NameFormatsInDefaults | JsonInErrors => 34,
            ListExtensions | NameFormats | ValuesInRuleErrors => 35,
            Int32Range => 36,
            BoundedNameCost => 37,
        })
    }
}

impl Kubernetes {
    /// The oldest that the model knows.
    pub const OLDEST: Self = Self(29);
    /// The newest that the model knows.
    pub const NEWEST: Self = Self(37);

    /// Each, from the oldest.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (Self::OLDEST.0..=Self::NEWEST.0).map(Self)
    }

    /// 31, for 1.31.
    pub fn minor(self) -> u8 {
        self.0
    }
}

/// The newest that the model is tested against.
impl Default for Kubernetes {
    fn default() -> Self {
        Self(34)
    }
}

impl FromStr for Kubernetes {
    type Err = UnknownKubernetes;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_patch =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_named = |version: &Self| {
            let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix(&version.to_string());
            rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('.').is_some_and(is_patch))
        };
        Self::all().find(is_named).ok_or_else(|| UnknownKubernetes(text.to_owned()))
    }
}

impl fmt::Display for Kubernetes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
