//! IAM roles given to accounts.

use crate::placeholder::is_placeholder;
use crate::source::Place;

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

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Grant {
    /// An account's email, with placeholders for the parts that are not known.
    pub member: String,
    /// May hold placeholders too.
    pub role: String,
    pub place: Place,
    /// What to add to let the member read the registry. Only a grant on a whole project has it, as
    /// only that shows that the member's roles are kept in these files.
    pub remedy: Option<String>,
}

impl Grant {
    pub const REGISTRY_READER: &str = "roles/artifactregistry.reader";

    /// Also true of a custom role and of one that is not known.
    pub fn may_read_registry(&self) -> bool {
        let role = self.role.as_str();
        !role.starts_with("roles/")
            || is_placeholder(role)
            || role.starts_with("roles/artifactregistry.")
            || READS_REGISTRY.contains(&role)
    }
}
