//! The versions of Kubernetes that a project supports.

use std::fmt;
use std::str::FromStr;

use crdlint_schema::{ApiServer, Kubernetes};

/// Never empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub oldest: Kubernetes,
    pub newest: Kubernetes,
}

impl Default for Range {
    fn default() -> Self {
        Self { oldest: Kubernetes::default(), newest: Kubernetes::NEWEST }
    }
}

impl Range {
    /// From the first of `versions` to the last.
    pub fn spanning(mut versions: impl Iterator<Item = Kubernetes>) -> Option<Self> {
        let oldest = versions.next()?;
        Some(Self { oldest, newest: versions.last().unwrap_or(oldest) })
    }

    /// The versions of the model that a chart's `kubeVersion` admits, if it parses and admits any.
    pub fn of_constraint(constraint: &str) -> Option<Self> {
        let choices: Vec<_> = constraint.split("||").map(requirement).collect::<Option<_>>()?;
        Self::spanning(Kubernetes::all().filter(|version| {
            let patches =
                [0, 99].map(|patch| semver::Version::new(1, version.minor().into(), patch));
            choices.iter().any(|choice| patches.iter().any(|patch| choice.matches(patch)))
        }))
    }

    /// The servers that must accept a CRD which crdlint writes: each of the `given` range, or else
    /// the default one.
    pub fn servers(given: Option<Self>) -> Vec<ApiServer> {
        let server = ApiServer::default();
        let Some(range) = given else { return vec![server] };
        let versions = Kubernetes::all().filter(|version| range.contains(*version));
        versions.map(|version| server.with_version(version)).collect()
    }

    pub fn contains(self, version: Kubernetes) -> bool {
        (self.oldest..=self.newest).contains(&version)
    }
}

/// Helm parts comparisons with spaces, has `a - b`, and takes a bare version as exact.
fn requirement(choice: &str) -> Option<semver::VersionReq> {
    let choice = match choice.split_once(" - ") {
        Some((from, to)) => format!(">={from} <={to}"),
        None => choice.to_owned(),
    };
    let (mut comparisons, mut operator) = (Vec::new(), "");
    for word in choice.split([' ', ',']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^', '!']);
        if version.len() < word.len() {
            operator = &word[..word.len() - version.len()];
        }
        // `-0` only lets a provider's builds, such as 1.30.2-gke.1, match.
        let version = version.trim_start_matches('v').split('-').next().unwrap_or_default();
        match (operator, version) {
            (_, "") => continue,
            ("!=", _) | (_, "*") => {}
            ("", _) => comparisons.push(format!("={version}")),
            _ => comparisons.push(format!("{operator}{version}")),
        }
        operator = "";
    }
    if comparisons.is_empty() { "*".parse() } else { comparisons.join(",").parse() }.ok()
}

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |text: &str| {
            let forms = "a range is written 1.31, 1.31..1.34 or 1.31..";
            text.parse::<Kubernetes>().map_err(|unknown| format!("{unknown}; {forms}"))
        };
        let (oldest, newest) = text.split_once("..").unwrap_or((text, text));
        let oldest = parse(oldest)?;
        let newest = if newest.is_empty() { Kubernetes::NEWEST } else { parse(newest)? };
        if oldest > newest {
            let known = Self { oldest: Kubernetes::OLDEST, newest: Kubernetes::NEWEST };
            return Err(format!(
                "the older version comes first, as in {newest}..{oldest}; crdlint knows {known}"
            ));
        }
        Ok(Self { oldest, newest })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { oldest, newest } if oldest == newest => write!(f, "{oldest}"),
            Self { oldest, newest } => write!(f, "{oldest} to {newest}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_three_forms_and_a_refusal_names_what_is_known() {
        let parse = |text: &str| text.parse::<Range>().map(|range| range.to_string());
        assert_eq!(parse("v1.31.4").unwrap(), "1.31");
        assert_eq!(parse("1.31..1.34").unwrap(), "1.31 to 1.34");
        assert_eq!(parse("1.31..").unwrap(), "1.31 to 1.37");
        for wrong in ["", "..", "..1.34", "1.19", "1.3", "1.310", "1.31..1.38", "1.34..1.31", "new"]
        {
            assert!(parse(wrong).unwrap_err().contains("1.29 to 1.37"), "{wrong}");
        }
    }

    #[test]
    fn a_charts_constraint_is_read_as_helm_reads_it() {
        for (constraint, range) in [
            (">=1.16.0-0", "1.29 to 1.37"),
            (">= v1.30.2-0 < 1.33.0-0", "1.30 to 1.32"),
            (">=1.31-0, !=1.32.1", "1.31 to 1.37"),
            ("^1.32.0-0", "1.32 to 1.37"),
            ("~1.30", "1.30"),
            ("1.30.x || 1.31.x", "1.30 to 1.31"),
            ("1.30 - 1.33", "1.30 to 1.33"),
            ("*", "1.29 to 1.37"),
            ("<1.25.0", "none"),
            ("recent", "none"),
        ] {
            let found = Range::of_constraint(constraint).map_or("none".into(), |it| it.to_string());
            assert_eq!(found, range, "{constraint}");
        }
    }
}
