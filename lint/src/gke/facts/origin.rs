//! What deploys a pool or a step, from which its environment is told.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::input::files::display;
use crate::input::resource::Resource;
use crate::model::{Cause, Hides, Place, Unchecked};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    /// The file that asks for it. A module or a template that it calls may serve others too.
    pub file: PathBuf,
    pub root: Option<Arc<Root>>,
}

/// Something that is applied as a whole.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Root {
    Terraform {
        folder: PathBuf,
        variables: Option<PathBuf>,
    },
    /// What `terraform show -json` printed. A file may hold several, so it says which.
    Plan {
        file: PathBuf,
        index: usize,
    },
    Kustomize {
        folder: PathBuf,
    },
}

/// Something that may make or alter pools, and that no reader follows.
#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub unchecked: Unchecked,
    pub origin: Origin,
    /// It may alter the grants of pools that are made elsewhere, and makes none.
    pub is_about_grants: bool,
}

impl Gap {
    /// `message` says what it is, and how to get it checked.
    pub fn new(origin: Origin, place: Place, message: String) -> Self {
        let unchecked = Unchecked::new(place, Cause::Unfollowed, Hides::Pool, message);
        Self { unchecked, origin, is_about_grants: false }
    }
}

impl Origin {
    pub fn at(place: &Place) -> Self {
        Self { file: place.source.path.clone(), root: None }
    }

    /// Each way in which `resource` is deployed.
    pub fn all_of(resource: &Resource) -> Vec<Self> {
        let origin = |root| Self { file: resource.document.source.path.clone(), root };
        let root = |folder: &PathBuf| Some(Arc::new(Root::Kustomize { folder: folder.clone() }));
        match &resource.install.roots[..] {
            [] => vec![origin(None)],
            roots => roots.iter().map(root).map(origin).collect(),
        }
    }
}

impl Root {
    pub fn folder(&self) -> &Path {
        match self {
            Self::Terraform { folder, .. } | Self::Kustomize { folder } => folder,
            Self::Plan { file, .. } => file.parent().unwrap_or(Path::new("")),
        }
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = display(self.folder());
        let folder = if folder.is_empty() { "." } else { &folder };
        match self {
            Self::Terraform { variables: None, .. } => write!(f, "the Terraform root `{folder}`"),
            Self::Terraform { variables: Some(file), .. } => {
                write!(f, "the Terraform root `{folder}` with `{}`", display(file))
            }
            Self::Plan { file, .. } => write!(f, "`{}`", display(file)),
            Self::Kustomize { .. } => write!(f, "the kustomize root `{folder}`"),
        }
    }
}
