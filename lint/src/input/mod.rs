//! What is checked: files, git, a cluster, packages, kustomize and Helm, as documents that each
//! have their role and their install.

pub(crate) mod cluster;
pub(crate) mod digest;
mod file;
pub(crate) mod files;
pub(crate) mod fixtures;
pub(crate) mod gitops;
pub(crate) mod grammar;
pub(crate) mod helm;
pub(crate) mod install;
pub(crate) mod kustomize;
pub(crate) mod manifest;
mod program;
pub(crate) mod resource;
pub(crate) mod role;
pub(crate) mod secrets;
pub(crate) mod shipped;
mod strings;
pub(crate) mod unparsed;
pub(crate) mod unread;
pub(crate) mod xrd;

pub(crate) use file::{Input, Unreadable};
