//! What is checked: files, a git revision or a cluster, as documents.

pub(crate) mod cluster;
mod file;
pub(crate) mod files;
pub(crate) mod kustomize;
pub(crate) mod manifest;
pub(crate) mod template;

pub(crate) use file::{Input, Unreadable};
