//! The objects beside a pod that change how it pulls.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{PullSecret, Text};

/// An object of a namespace, and the file that it is in.
#[derive(Clone, Debug)]
pub(crate) struct Named<T> {
    pub name: Text,
    pub namespace: Option<String>,
    pub file: PathBuf,
    pub content: T,
}

#[derive(Clone, Debug)]
pub(crate) struct ServiceAccount {
    pub pull_secrets: Vec<PullSecret>,
    /// It has opted in to pulling with Workload Identity.
    pub pulls_as_itself: bool,
}

/// What the kubelet makes of a Secret. None of its credentials is kept.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Secret {
    /// Its type is not one that the kubelet reads.
    OtherType,
    /// It has a login for each of these, as Docker's configuration writes them.
    Logins(Vec<Text>),
    /// It may be for any registry.
    Unknown,
}

/// A Namespace's labels.
pub(crate) type Labels = BTreeMap<String, String>;
