//! Notices the pools that a Makefile makes. Its recipes are not followed.

use regex::regex;

use crate::gke::facts::Facts;
use crate::input::{Input, Unreadable};

pub(crate) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if !input.mentions_any(&["gcloud", "GCLOUD"]) {
        return Ok(());
    }
    let source = input.source()?;
    let creation = regex!(r"(?m)^[^#\n]*?\b(container[\s\\]+(clusters|node-pools)[\s\\]+create)\b");
    for command in creation.captures_iter(&source.text).filter_map(|found| found.get(1)) {
        let message = "`gcloud` in a Makefile is not followed; to check its pools, move the command \
            to a `.sh` file, or give crdlint the output of `gcloud container clusters describe`";
        facts.gap(source.place(command.range()), message.to_owned());
    }
    Ok(())
}
