//! IAM roles given to accounts.

use std::sync::Arc;

use super::{Repositories, Root, Text};
use crate::model::Place;

const READS_REGISTRY: &[&str] = &[
    "roles/admin",
    "roles/cloudbuild.builds.builder",
    "roles/container.nodeServiceAgent",
    "roles/editor",
    "roles/owner",
    "roles/reader",
    "roles/viewer",
    "roles/writer",
];

/// Writes, in the file's own language, what lets an account read the registry of the given project,
/// or else of the one that the file names.
pub(crate) type Remedy = Arc<dyn Fn(Option<&str>) -> String + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Grant {
    /// An account's email.
    pub member: Text,
    pub role: Text,
    /// `None` for a bucket, an account or anything else that holds no image.
    pub on: Option<Repositories>,
    pub place: Place,
    /// Only a grant on a project or a repository has one, as only that shows that the member's
    /// roles are kept in these files.
    pub remedy: Option<Remedy>,
    pub root: Option<Arc<Root>>,
}

/// A Google service account that the inputs create, and so give its roles.
#[derive(Clone)]
pub(crate) struct CreatedAccount {
    pub email: Text,
    pub place: Place,
    pub remedy: Remedy,
    pub root: Option<Arc<Root>>,
}

impl Grant {
    pub const REGISTRY_READER: &str = "roles/artifactregistry.reader";

    /// Stands for what something that is not followed may give to `member`, or to anyone.
    pub fn possible(member: Option<Text>, place: &Place) -> Self {
        Self {
            member: member.unwrap_or_else(Text::unknown),
            role: Self::REGISTRY_READER.into(),
            on: Some(Repositories::default()),
            place: place.clone(),
            remedy: None,
            root: None,
        }
    }

    pub fn is_registry_role(&self) -> bool {
        self.role.starts_with("roles/artifactregistry.")
    }

    /// The images that it may let its member read. A custom role may, and one that is not known.
    pub fn may_read(&self) -> Option<&Repositories> {
        let role = &*self.role;
        self.on.as_ref().filter(|_| {
            !role.starts_with("roles/")
                || !self.role.is_known()
                || self.is_registry_role()
                || READS_REGISTRY.contains(&role)
        })
    }
}
