//! Which versions of Kubernetes would install each CRD.

use crdlint_schema::{Kubernetes, Problem};
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::finding::{Finding, Severity};
use crate::placeholder::hides_problem;

pub(crate) struct Install<'a> {
    pub copy: &'a CrdCopy,
    /// From the oldest version, without the problems that a placeholder may cause.
    pub by_version: Vec<(Kubernetes, Vec<Problem>)>,
}

pub(crate) fn of_each<'a>(context: &Context<'a>) -> Vec<Install<'a>> {
    let examine = |copy: &'a CrdCopy| {
        let mut by_version = context.server.problems_by_version(&copy.crd);
        for (version, problems) in by_version.iter_mut().filter(|_| !copy.is_literal) {
            let hidden =
                problems.extract_if(.., |it| hides_problem(copy.document.root(), &it.path));
            for Problem { path, message, .. } in
                hidden.filter(|_| *version == context.server.version())
            {
                let place = copy.document.place(&path);
                context.unknown(place, format!("a placeholder hides whether {message}"));
            }
        }
        Install { copy, by_version }
    };
    context.head.crds.par_iter().with_max_len(1).map(examine).collect()
}

impl Install<'_> {
    /// The versions that install it.
    pub fn versions(&self) -> impl Iterator<Item = Kubernetes> {
        self.by_version.iter().filter(|(_, it)| it.is_empty()).map(|&(version, _)| version)
    }

    /// A finding at the place of `problem`, with its help.
    pub fn finding(&self, severity: Severity, message: String, problem: &Problem) -> Finding {
        let (copy, path) = (self.copy, &problem.path);
        let finding = Finding::new(severity, copy.document.place(path), message);
        let mut finding = Finding { help: problem.help.clone(), ..finding }.cause(&problem.message);
        if let Some((version, place)) = super::mentions::described_field(&copy.crd, path) {
            finding = finding.version(&version.name).path(place);
        }
        if !copy.document.written().locate(path).exact {
            for patch in &copy.patches {
                finding = finding.related(patch.clone(), "patched here");
            }
        }
        finding.about(copy).resting_on_key(copy, path)
    }
}
