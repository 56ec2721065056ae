//! One model for `v1beta1` and `v1` CustomResourceDefinitions, with the server's defaults applied.

mod compiled;
mod crd;
mod schema;
mod walk;

pub(crate) use compiled::Built;
pub use crd::{
    Api, Column, Conversion, Crd, Misread, MisreadKind, Names, Scale, SelectableField, Version,
};
pub(crate) use crd::{Layout, Service, WebhookClient};
pub use schema::{
    Additional, Keywords, ListType, MapType, Properties, Schema, Type, ValidationRule,
};
pub(crate) use walk::{Node, Step};
