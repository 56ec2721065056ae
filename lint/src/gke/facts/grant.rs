//! IAM roles given to accounts.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use super::{Answer, Repositories, Root, Text};
use crate::model::Place;

/// Writes, in the file's own language, what lets an account read one repository, if one is named
/// whole, or else a project. If that is not known either, it takes the one that the file names.
pub(crate) type Remedy = Arc<dyn Fn(&Repositories) -> String + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Grant {
    /// An account's email.
    pub member: Text,
    pub role: Text,
    /// Whether the role can download an image.
    pub pulls: Answer,
    /// A hash of the statements that decide what is not known of it.
    pub digest: Option<u64>,
    /// `None` for a bucket, an account or anything else that holds no image.
    pub on: Option<Repositories>,
    pub place: Place,
    /// It has an IAM condition, or whether it exists is not known.
    pub is_conditional: bool,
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
    /// `None` if that cannot be worked out.
    pub is_disabled: Option<bool>,
    pub root: Option<Arc<Root>>,
}

impl Grant {
    pub const REGISTRY_READER: &str = "roles/artifactregistry.reader";

    /// Stands for what something that is not followed may give to `member`.
    pub fn possible(member: Text, place: &Place) -> Self {
        Self {
            member,
            role: Text::value_of("role"),
            pulls: Answer::Maybe,
            digest: None,
            on: Some(Repositories::of_project(None)),
            place: place.clone(),
            is_conditional: true,
            remedy: None,
            root: None,
        }
    }

    /// Whether a role can download an image. A custom role may, and one that is not known.
    pub fn can_pull(role: &Text) -> Answer {
        static ROLES: LazyLock<HashSet<&str>> =
            LazyLock::new(|| include_str!("pulling-roles.txt").lines().collect());
        match role.known() {
            Some(role) if role.starts_with("roles/") => ROLES.contains(role).into(),
            Some(_) => Answer::Maybe,
            None if role.starts_with("roles/") => {
                ROLES.iter().map(|&known| role.may_be(&known.into())).fold(Answer::No, Answer::max)
            }
            None => Answer::Maybe,
        }
    }

    /// The images that it may let its member read.
    pub fn may_read(&self) -> Option<&Repositories> {
        self.on.as_ref().filter(|_| self.pulls != Answer::No)
    }
}
