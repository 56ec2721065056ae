//! What every rule has: a name, and a page in the manual.

pub(crate) struct Rule {
    /// States the fault, never the remedy.
    pub name: &'static str,
    pub about: About,
    /// What it finds, in one sentence.
    pub summary: &'static str,
    /// Why that matters, and how the severity is chosen. Markdown.
    pub why: &'static str,
    /// What to do about it. Markdown.
    pub fix: &'static str,
    /// A rule that finds some of the same faults. Where both do, only that one reports.
    pub overlaps: Option<&'static str>,
    pub example: Example,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum About {
    /// A CRD against its base. An edit to an old release is still a change to what its users have.
    Change,
    /// A CRD as it is.
    Crd,
    /// An object against its CRD.
    Object,
    /// An object against its base.
    Update,
    /// A pipeline, or the cluster that it runs on.
    Gke,
    /// The text of a file.
    File,
}

/// Files that raise the rule and files that do not. They run as tests.
pub(crate) struct Example {
    /// Empty for a rule that needs no `--base`.
    pub base: &'static [Sample],
    pub bad: &'static [Sample],
    pub good: &'static [Sample],
}

pub(crate) enum Sample {
    /// A file's name and text.
    File(&'static str, &'static str),
    /// The `openAPIV3Schema` of a v1 CRD in `crd.yaml`, for the kind `Widget` in `example.com/v1`.
    Schema(&'static str),
    /// The rest of that CRD's version, after `name`, `served` and `storage`. A `---` starts another.
    Version(&'static str),
    /// More of that CRD's `spec`.
    Spec(&'static str),
    /// The name of a file that holds that CRD.
    Crd(&'static str),
    /// The fields of that CRD's `spec` in Go.
    Go(&'static str),
}

impl Rule {
    /// Whether it compares, and so blocks nothing without a base.
    pub fn needs_base(&self) -> bool {
        matches!(self.about, About::Change | About::Update)
    }

    /// The page in Markdown, without a title.
    pub fn manual(&self) -> String {
        let Example { base, bad, good } = self.example;
        let sections = [("In the base", base), ("Reported", bad), ("Not reported", good)];
        let samples = sections
            .iter()
            .flat_map(|(title, samples)| samples.iter().map(move |sample| sample.markdown(title)));
        format!(
            "{}\n\n{}\n\n{}**Fix.** {}\n",
            self.summary,
            self.why.trim(),
            samples.collect::<String>(),
            self.fix.trim()
        )
    }
}

impl Sample {
    fn markdown(&self, title: &str) -> String {
        let (caption, language, text) = match self {
            Self::Schema(text) => ("the schema of a v1 CRD".to_owned(), "yaml", text),
            Self::Version(text) => ("the versions of a CRD, from `v1` on".to_owned(), "yaml", text),
            Self::Spec(text) => ("part of a CRD's `spec`".to_owned(), "yaml", text),
            Self::Go(text) => ("the fields of `WidgetSpec` in Go".to_owned(), "go", text),
            Self::Crd(name) => return format!("**{title}:** a CRD in `{name}`\n\n"),
            Self::File(name, text) => {
                (format!("`{name}`"), name.rsplit('.').next().unwrap_or_default(), text)
            }
        };
        format!("**{title}:** {caption}\n\n```{language}\n{}\n```\n\n", text.trim_matches('\n'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::registry;
    use crate::testing::{Check, go_types, indented, widget_crd};

    fn check(rule: &Rule, head: &[Sample]) -> Check {
        let file = |sample: &Sample| match *sample {
            Sample::File(name, text) => (name, text.to_owned()),
            Sample::Schema(schema) => ("crd.yaml", widget_crd(schema)),
            Sample::Version(text) => {
                let start = widget_crd("").replace("    schema:\n      openAPIV3Schema:\n", "");
                ("crd.yaml", start + &indented(text, 4).replace("    ---\n    ", "  - "))
            }
            Sample::Spec(text) => ("crd.yaml", widget_crd("type: object") + &indented(text, 2)),
            Sample::Go(fields) => ("api/v1/types.go", go_types(fields)),
            Sample::Crd(name) => (name, widget_crd("type: object")),
        };
        let check =
            head.iter().map(file).fold(Check::new(), |check, (name, text)| check.file(name, text));
        rule.example.base.iter().map(file).fold(check, |check, (name, text)| check.base(name, text))
    }

    fn raises(rule: &Rule, head: &[Sample]) -> bool {
        !check(rule, head).findings(rule.name).is_empty()
    }

    #[test]
    fn every_bad_example_reads_as_its_snapshot() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/rules");
        insta::with_settings!(
            {snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true},
            {
                for rule in registry::rules() {
                    insta::assert_snapshot!(rule.name, check(rule, rule.example.bad).text());
                }
            }
        );
    }

    #[test]
    fn every_example_shows_what_it_claims() {
        for rule in registry::rules() {
            assert!(
                raises(rule, rule.example.bad),
                "the bad example of {} raises nothing",
                rule.name
            );
            assert!(
                !raises(rule, rule.example.good),
                "the good example of {} is reported",
                rule.name
            );
        }
    }
}
