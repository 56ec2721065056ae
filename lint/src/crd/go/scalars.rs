//! The types that are known without reading them: Go's own, and a few of apimachinery's.

use crdlint_schema::Type;

const META: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Bool,
    Int,
    Uint,
    Float,
    String,
    Bytes,
    Duration,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    /// It keeps any JSON as it is.
    Raw,
}

impl Scalar {
    /// The type with this name in the package with this import path, or else among Go's own.
    pub fn named(package: Option<&str>, name: &str) -> Option<Self> {
        Some(match (package.unwrap_or_default(), name) {
            ("", "bool") => Self::Bool,
            ("", "int" | "int8" | "int16" | "int32" | "int64" | "rune") | ("time", "Duration") => {
                Self::Int
            }
            ("", "uint" | "uint8" | "uint16" | "uint32" | "uint64" | "byte") => Self::Uint,
            ("", "float32" | "float64") => Self::Float,
            ("", "string") | ("k8s.io/apimachinery/pkg/types", "UID") => Self::String,
            (META, "Duration") => Self::Duration,
            (META | "time", "Time") => Self::Time,
            (META, "MicroTime") => Self::MicroTime,
            ("k8s.io/apimachinery/pkg/api/resource", "Quantity") => Self::Quantity,
            ("k8s.io/apimachinery/pkg/util/intstr", "IntOrString") => Self::IntOrString,
            ("k8s.io/apimachinery/pkg/runtime", "RawExtension")
            | ("k8s.io/apimachinery/pkg/apis/meta/v1/unstructured", "Unstructured")
            | ("k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1", "JSON")
            | ("encoding/json", "RawMessage") => Self::Raw,
            _ => return None,
        })
    }

    /// Whether it decodes itself.
    pub fn has_methods(self) -> bool {
        !matches!(
            self,
            Self::Bool | Self::Int | Self::Uint | Self::Float | Self::String | Self::Bytes
        )
    }

    /// The types of JSON of which it decodes some value.
    pub fn json_types(self) -> &'static [Type] {
        match self {
            Self::Bool => &[Type::Boolean],
            Self::Int | Self::Uint => &[Type::Integer],
            Self::Float => &[Type::Integer, Type::Number],
            Self::String | Self::Duration | Self::Time | Self::MicroTime => &[Type::String],
            Self::Bytes => &[Type::String, Type::Array],
            Self::Quantity => &[Type::String, Type::Integer, Type::Number],
            Self::IntOrString => &[Type::String, Type::Integer],
            Self::Raw => &Type::KNOWN,
        }
    }

    /// What it is called, the values of its own JSON type that people write and it refuses, and the
    /// marker that keeps those out.
    pub fn pitfalls(self) -> Option<(&'static str, &'static str, &'static str)> {
        Some(match self {
            Self::Uint => ("an unsigned integer", "[-1]", "Minimum=0"),
            Self::Bytes => ("`[]byte`", r#"["not base64"]"#, "Format=byte"),
            Self::Duration => (
                "`metav1.Duration`",
                r#"["1d", "1w", "1y", "30", "1H", "example", ""]"#,
                r#"Pattern="^([0-9]+(\\.[0-9]+)?(ns|us|ms|s|m|h))+$""#,
            ),
            Self::Time | Self::MicroTime => {
                ("a time", r#"["2024-01-31", "example"]"#, "Format=date-time")
            }
            Self::Quantity => (
                "`resource.Quantity`",
                r#"["1GB", "example"]"#,
                r#"XValidation:rule="isQuantity(string(self))""#,
            ),
            _ => return None,
        })
    }
}
