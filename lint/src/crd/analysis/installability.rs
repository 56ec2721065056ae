//! Which versions of Kubernetes would install each CRD.

use std::sync::Arc;

use crdlint_manifest::Path;
use crdlint_schema::{Crd, Kubernetes, Problem};

use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::model::placeholder::hides_problem;
use crate::model::{Basis, Cause, Finding, Memo, Severity};

pub(crate) struct Installability<'a> {
    pub copy: &'a CrdCopy,
    /// From the oldest version, without the problems that a placeholder may cause.
    pub by_version: Vec<(Kubernetes, Vec<Problem>)>,
}

/// By the address of a canonical form.
pub(crate) type Problems = Memo<usize, Vec<(Kubernetes, Vec<Problem>)>>;

pub(crate) fn of<'a>(
    context: &Context<'a>,
    copy: &'a CrdCopy,
    by_canonical: &Problems,
) -> Installability<'a> {
    let canonical = &copy.canonical;
    let mut by_version = by_canonical
        .get(Arc::as_ptr(canonical).addr(), || context.server.problems_by_version(canonical));
    if !Arc::ptr_eq(&copy.crd, &copy.canonical) {
        take_own_outside_spec(context, &copy.crd, &mut by_version);
    }
    for (version, problems) in by_version.iter_mut().filter(|_| !copy.is_literal) {
        let hidden =
            problems.extract_if(.., |problem| hides_problem(copy.document.root(), &problem.path));
        for Problem { path, message, .. } in hidden.filter(|_| *version == context.server.version())
        {
            let place = copy.document.place(&path);
            context.unchecked(
                place,
                Cause::Unfollowed,
                format!("a placeholder hides whether {message}"),
            );
        }
    }
    Installability { copy, by_version }
}

/// Makes the problems of its canonical form those of `crd`, whose schemas need no second look.
fn take_own_outside_spec(
    context: &Context<'_>,
    crd: &Crd,
    by_version: &mut [(Kubernetes, Vec<Problem>)],
) {
    let (mut shell, spec) = (crd.clone(), Path::from(["spec"]));
    shell.versions.iter_mut().for_each(|version| version.schema = None);
    for ((_, problems), (_, own)) in
        by_version.iter_mut().zip(context.server.problems_by_version(&shell))
    {
        problems.retain(|problem| spec.covers(&problem.path));
        problems.extend(own.into_iter().filter(|problem| !spec.covers(&problem.path)));
    }
}

impl Installability<'_> {
    /// The versions that install it.
    pub fn versions(&self) -> impl Iterator<Item = Kubernetes> {
        self.by_version
            .iter()
            .filter(|(_, problems)| problems.is_empty())
            .map(|&(version, _)| version)
    }

    /// A finding at the place of `problem`, with its help.
    pub fn finding(&self, severity: Severity, message: String, problem: &Problem) -> Finding {
        let (copy, path) = (self.copy, &problem.path);
        let mut finding =
            Finding::new(severity, copy.document.place(path), message).cause(&problem.message);
        finding.help.clone_from(&problem.help);
        if let Some((version, place)) = super::mentions::described_field(&copy.crd, path) {
            finding = finding.version(&version.name).path(place);
        }
        if !copy.document.written().locate(path).exact {
            for patch in &copy.patches {
                finding = finding.related(patch.clone(), "patched here");
            }
        }
        finding.basis(Basis::FieldAndKey(path.clone()))
    }
}
