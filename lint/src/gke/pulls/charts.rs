//! The private images that a chart is given, where only Helm can tell which pods run them.

use std::collections::HashSet;

use super::registries::Registries;
use crate::gke::Context;
use crate::gke::facts::{Answer, Repositories, StepImage};
use crate::model::{Cause, Finding, Hides, Severity, Unchecked};

const HELP: &str = "give crdlint what Helm prints with these values";

fn private_images<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a StepImage> + use<'a> {
    let registries = Registries::with(&context.settings.public_registries);
    let has_pools = !context.head.pools.is_empty();
    context
        .head
        .chart_images
        .iter()
        .filter(move |image| has_pools && registries.is_private(&image.reference))
}

fn message(image: &StepImage) -> String {
    format!("whether the chart's pods can pull {} is not known", image.name())
}

pub(crate) fn unchecked<'a>(context: &Context<'a>) -> impl Iterator<Item = Unchecked> + use<'a> {
    private_images(context).map(|image| {
        let message = format!("{}: {HELP}", message(image));
        Unchecked::new(image.place.clone(), Cause::Unfollowed, Hides::Pool, message)
    })
}

/// `unchecked-change` for each that the change brings, unless every pool could pull it.
pub(crate) fn brought(context: &Context<'_>) -> Vec<Finding> {
    let Some(base) = context.base else { return Vec::new() };
    let old = base.steps.iter().flat_map(|step| &step.images).chain(&base.chart_images);
    let old: HashSet<_> = old.map(StepImage::name).collect();
    let finding = |image: &StepImage| {
        let wanted = Repositories::of_image(&image.reference);
        let unable =
            context.head.pools.iter().find(|pool| context.fleet().can_pull(pool) != Answer::Yes);
        let (place, why) = match unable {
            Some(pool) => (&pool.identity.place, context.fleet().why(pool)),
            None => {
                let account = context
                    .access()
                    .accounts
                    .iter()
                    .find(|account| account.may_be_denied(&wanted))?;
                (account.place(), format!("{} is not known to read {wanted}", account.title()))
            }
        };
        let mut finding = Finding::new(Severity::Warning, image.place.clone(), message(image))
            .resource(image.name())
            .related(place.clone(), why)
            .help(format!("{HELP}; or review it, and accept it"));
        finding.rule = "unchecked-change";
        Some(finding)
    };
    private_images(context)
        .filter(|image| !old.contains(image.name()))
        .filter_map(finding)
        .collect()
}
