//! Gives a digest to each file and step that shapes a CRD or a pool, and was not followed.

use std::path::PathBuf;

use super::Side;
use crate::crd::facts::CrdCopy;
use crate::input::digest::Digests;
use crate::model::{Cause, Hides, Unchecked};
use crate::{crd, gke};

impl Side<'_> {
    /// `rendered` are the folders of the charts that Helm has printed.
    pub(super) fn note_unfollowed(
        &self,
        crd: &mut crd::facts::Facts,
        gke: &mut gke::facts::Facts,
        mut steps: Vec<Unchecked>,
        rendered: &[PathBuf],
    ) {
        let compared = crd.crds.iter().map(|copy| copy.document.source.member_path()).collect();
        let mut digests = Digests::new(self.files, &self.charts, compared);
        steps.retain(|step| {
            let is_rendered = rendered.iter().any(|folder| step.path().starts_with(folder));
            if is_rendered || step.cause == Cause::OtherTemplate || step.hides == Hides::Crd {
                return !is_rendered || step.cause == Cause::OtherTemplate;
            }
            let named = digests.named_crds(step);
            let is_printed =
                |copy: &&CrdCopy| named.get(&copy.document.source.member_path()) == Some(&true);
            let printed = crd.crds.iter().filter(is_printed);
            crd.printed.extend(printed.map(|copy| (copy.crd.name.clone(), step.place.clone())));
            !named.is_empty()
        });
        let files = crd
            .unparsed
            .iter_mut()
            .filter(|file| matches!(file.hides, Hides::Crd | Hides::Pool | Hides::Anything));
        files.chain(&mut steps).for_each(|step| digests.add_to(step));
        for copy in &mut crd.crds {
            copy.install.switches.iter_mut().for_each(|step| digests.add_to(step));
            for doubt in &mut copy.doubts {
                if crd::may_matter(doubt) {
                    digests.add_to(doubt);
                } else if doubt.at.covers(&["metadata", "annotations"].into()) {
                    digests.add_if_it_uses("helm.sh/hook", doubt);
                }
            }
        }
        gke::read::read_chart_images(gke, self.files, &self.charts, &crd.pins, rendered);
        gke::read::digest_grants(gke, self.files);
        steps.extend(gke::read::unjudged_pools(gke, self.files));
        crd.unfollowed = steps;
    }
}
