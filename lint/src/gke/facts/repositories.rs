//! Where in Artifact Registry an image is kept, or a role is given.

use crate::model::placeholder::is_placeholder;

/// A part that is `None` may be anything: it is not known, or a grant covers all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Repositories {
    pub project: Option<String>,
    location: Option<String>,
    pub name: Option<String>,
}

impl Repositories {
    pub fn of_project(project: Option<&str>) -> Self {
        Self::named(project, None, None)
    }

    /// `name` may be a whole path, `projects/P/locations/L/repositories/R`, which then wins.
    pub fn named(project: Option<&str>, location: Option<&str>, name: Option<&str>) -> Self {
        let parts: Vec<_> = name.unwrap_or_default().split('/').collect();
        let (project, location, name) = match parts[..] {
            ["projects", project, "locations", location, "repositories", name]
            | [project, location, name] => (Some(project), Some(location), Some(name)),
            [_] => (project, location, name),
            _ => (project, location, None),
        };
        let known = |part: Option<&str>| {
            part.filter(|it| !it.is_empty() && !is_placeholder(it)).map(str::to_ascii_lowercase)
        };
        // A project's number does not say which id it has.
        let project = known(project.map(|it| it.trim_start_matches("projects/")))
            .filter(|it| !it.bytes().all(|byte| byte.is_ascii_digit()));
        Self { project, location: known(location), name: known(name) }
    }

    pub fn of_image(reference: &str) -> Self {
        let mut parts = reference.trim().split('/');
        let host = parts.next().unwrap_or_default();
        let project = match parts.next().unwrap_or_default() {
            // It may stand for several parts.
            open if is_placeholder(open) => return Self::default(),
            domain if domain.contains('.') => format!("{domain}:{}", parts.next().unwrap_or("")),
            project => project.to_owned(),
        };
        match host.strip_suffix("-docker.pkg.dev") {
            Some(location) => Self::named(Some(&project), Some(location), parts.next()),
            // Each `gcr.io` host is a repository of that name.
            None => {
                Self::named(Some(&project), None, Some(host).filter(|it| it.ends_with("gcr.io")))
            }
        }
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        agree(&self.project, &other.project)
            && agree(&self.location, &other.location)
            && agree(&self.name, &other.name)
    }
}

#[cfg(test)]
mod tests {
    use super::Repositories;

    #[test]
    fn an_image_is_in_one_project_location_and_repository() {
        let repository = |path| Repositories::named(None, None, Some(path));
        let project = |id| Repositories::of_project(Some(id));
        let image = "us-docker.pkg.dev/acme/ml/train:1";
        for (image, granted, counts) in [
            (image, project("projects/acme"), true),
            (image, project("acme-ml"), false),
            (image, project("1234567"), true),
            (image, repository("ml"), true),
            (image, repository("web"), false),
            (image, repository("projects/acme/locations/us/repositories/ml"), true),
            (image, repository("projects/acme/locations/europe/repositories/ml"), false),
            ("gcr.io/acme/ml/train", repository("ml"), false),
            ("eu.gcr.io/acme/train", repository("eu.gcr.io"), true),
            ("gcr.io/example.com/acme/train", project("example.com:acme"), true),
            ("us-docker.pkg.dev/${PATH}/train", repository("ml"), true),
        ] {
            assert_eq!(Repositories::of_image(image).may_overlap(&granted), counts, "{granted:?}");
        }
    }
}
