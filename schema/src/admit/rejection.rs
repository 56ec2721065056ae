//! The whole message with which the server refuses a write.

use std::collections::HashSet;
use std::ops::Range;

use crdlint_manifest::Path;
use serde_json::Value;

use crate::field_error::{FieldError, Kind, Origin, Pass, Wording};
use crate::{Admission, ApiServer, Crd, Kubernetes, Schema, Version, Violation, Write, go_text};

const RULES_NOT_RUN: &str = "some validation rules were not checked because the object was invalid; \
    correct the existing errors to complete validation";

/// A refusal as a client gets it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// `Widget.acme.io "w" is invalid: [ERROR, ERROR]`.
    pub message: String,
    /// Each violation as the server words it, `spec.size: Required value`, also one that the message
    /// keeps for later.
    pub errors: Vec<String>,
    /// For each constraint that it reports: its place in the CRD's document, and a part of the
    /// message that is about it and that every version words alike.
    pub breaches: Vec<(Path, String)>,
    /// The parts of the message where the server has other words, in order.
    ours: Vec<Range<usize>>,
}

impl Rejection {
    /// Whether the server's message holds `text`. `None` if that rests on words that are not known.
    pub fn says(&self, text: &str) -> Option<bool> {
        let starts = [0].into_iter().chain(self.ours.iter().map(|part| part.end));
        let ends = self.ours.iter().map(|part| part.start).chain([self.message.len()]);
        let mut exact = starts.zip(ends).filter_map(|(start, end)| self.message.get(start..end));
        let is_found = exact.any(|part| part.contains(text));
        (is_found || self.ours.is_empty()).then_some(is_found)
    }
}

impl ApiServer {
    /// How the server words its refusal of a write to `crd`. `None` if it accepts the write.
    pub fn rejection(&self, crd: &Crd, admission: &Admission) -> Option<Rejection> {
        let Admission { stored, violations, .. } = admission;
        violations.first()?;
        let mut metadata = stored["metadata"].clone();
        crd.fill_in(&mut metadata);
        let version = crd.serving(stored, Write::Create).ok();
        let speaker = Speaker { kubernetes: self.version(), crd, version };
        Some(speaker.rejection(violations, metadata["name"].as_str().unwrap_or_default()))
    }
}

/// Words what is wrong with one object.
struct Speaker<'a> {
    kubernetes: Kubernetes,
    crd: &'a Crd,
    version: Option<&'a Version>,
}

impl Speaker<'_> {
    fn error(&self, violation: &Violation) -> String {
        let first = violation.errors().first().cloned();
        let mut error = first.unwrap_or_else(|| FieldError::standing_for(violation));
        // The server leaves out the message of such a rule, and a person needs it.
        if (error.pass, error.kind) == (Pass::Rules, Kind::Duplicate) {
            error.detail.clone_from(&violation.message);
        }
        error.line(self.schema(), self.kubernetes).0
    }

    fn rejection(&self, violations: &[Violation], name: &str) -> Rejection {
        let mut errors: Vec<_> =
            violations.iter().flat_map(|violation| violation.errors().into_owned()).collect();
        let breaches = errors.iter().filter_map(|error| self.breach(error)).collect();
        errors.sort_by_key(|error| error.pass);
        if errors.iter().any(FieldError::blocks_rules)
            && self.schema().is_some_and(|root| root.any(Schema::has_rules))
        {
            errors.push(FieldError::invalid(
                Pass::Rules,
                &Path::root(),
                Value::Null,
                RULES_NOT_RUN,
            ));
        }
        let mut lines: Vec<_> =
            errors.iter().map(|error| error.line(self.schema(), self.kubernetes)).collect();
        let mut seen = HashSet::new();
        lines.retain(|(line, _)| seen.insert(line.clone()));

        let (kind, group, name) = (&self.crd.names.kind, &self.crd.group, go_text::quoted(name));
        let (open, close) = if lines.len() > 1 { ("[", "]") } else { ("", "") };
        let (mut message, mut ours) = (format!("{kind}.{group} {name} is invalid: "), Vec::new());
        // An error in our words may be several of the server's, or stand elsewhere in its list.
        let is_ordered = errors.iter().all(|error| error.wording != Wording::Ours);
        for (index, (line, part)) in lines.into_iter().enumerate() {
            let before = message.len();
            message += if index == 0 { open } else { ", " };
            let start = message.len();
            ours.extend((!is_ordered).then_some(before..start));
            ours.extend((!part.is_empty()).then(|| start + part.start..start + part.end));
            message += &line;
        }
        ours.extend((!is_ordered).then(|| message.len()..message.len() + close.len()));
        message += close;
        if violations.iter().any(|violation| violation.is_unread) {
            ours = Vec::from([0..message.len(); 1]);
        }
        let errors = violations.iter().map(|violation| self.error(violation)).collect();
        Rejection { message, errors, breaches, ours }
    }

    fn breach(&self, error: &FieldError) -> Option<(Path, String)> {
        let Origin { node, keyword, entry } = error.origin.as_ref()?;
        let (_, at) = self.version?.locate(node)?;
        let source = at.child(*keyword).join(&entry.iter().copied().collect());
        Some((source, error.gist(self.schema())))
    }

    fn schema(&self) -> Option<&Schema> {
        self.version?.schema.as_deref()
    }
}
