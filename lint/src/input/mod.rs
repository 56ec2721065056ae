//! What is checked: files, git, a cluster, packages, kustomize and Helm, as documents.

pub(crate) mod cluster;
mod file;
pub(crate) mod files;
pub(crate) mod grammar;
pub(crate) mod helm;
pub(crate) mod kustomize;
pub(crate) mod manifest;
mod program;
pub(crate) mod resource;

pub(crate) use file::{Input, Unreadable};
