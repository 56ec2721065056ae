//! Where in Artifact Registry an image is kept, or a role is given.

use super::Text;

/// A part that is `None` may be anything: it is not known, or a grant covers all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Repositories {
    pub project: Option<String>,
    location: Option<String>,
    pub name: Option<String>,
}

impl Repositories {
    pub fn of_project(project: Option<Text>) -> Self {
        Self::named(project, None, None)
    }

    /// `name` may be a whole path, `projects/P/locations/L/repositories/R`, which then wins.
    pub fn named(project: Option<Text>, location: Option<Text>, name: Option<Text>) -> Self {
        let name = name.unwrap_or_default();
        let parts: Vec<_> = name.split('/').collect();
        let [project, location, name] = match parts[..] {
            ["projects", project, "locations", location, "repositories", last]
            | [project, location, last] => {
                [project, location, last].map(|part| Some(name.part(part)))
            }
            [_] => [project, location, Some(name)],
            _ => [project, location, None],
        };
        let known = |part: Option<Text>| {
            part?.known().filter(|part| !part.is_empty()).map(str::to_ascii_lowercase)
        };
        // A project's number does not say which id it has.
        let project = known(project.map(|id| id.part(id.trim_start_matches("projects/"))))
            .filter(|id| !id.bytes().all(|byte| byte.is_ascii_digit()));
        Self { project, location: known(location), name: known(name) }
    }

    pub fn of_image(reference: &Text) -> Self {
        let mut parts = reference.trim().split('/').map(|part| reference.part(part));
        let host = parts.next().unwrap_or_default();
        let project = Some(match parts.next().unwrap_or_default() {
            // It may stand for several parts.
            open if !open.is_known() => return Self::default(),
            domain if domain.contains('.') => {
                Text::concat([domain, ":".into(), parts.next().unwrap_or_default()])
            }
            project => project,
        });
        match host.strip_suffix("-docker.pkg.dev") {
            Some(location) => Self::named(project, Some(host.part(location)), parts.next()),
            // Each `gcr.io` host is a repository of that name.
            None => Self::named(project, None, Some(host).filter(|host| host.ends_with("gcr.io"))),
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
        let repository = |path: &str| Repositories::named(None, None, Some(path.into()));
        let project = |id: &str| Repositories::of_project(Some(id.into()));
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
            assert_eq!(
                Repositories::of_image(&image.into()).may_overlap(&granted),
                counts,
                "{granted:?}"
            );
        }
    }
}
