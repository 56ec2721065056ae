//! The charts that a chart or a kustomization of the project pins.

use super::{Field, Pin};
use crate::input::files::{Files, normalize};
use crate::input::helm::{Address, Charts, Values};
use crate::model::Document;

pub(super) fn dependencies(charts: &Charts) -> Vec<Pin> {
    let pins = |(entry, locked, values): (&Document, Option<&Document>, String)| {
        let entry = Field::of(entry);
        let mut pin = pinned(&entry, "repository")?;
        pin.add_values(&entry, values, Values::Text);
        pin.unknown(&entry, "of whatever installs this chart");
        let locked = locked
            .map(Field::of)
            .filter(|locked| locked.scalar(&["version"]) != pin.release.address.version);
        let Some(locked) = locked else { return Some(vec![pin]) };
        let mut built = pin.clone();
        (built.release.address.version, built.place) =
            (locked.scalar(&["version"]), locked.place(&["version"]));
        built.origin.clone_from(&built.place.source.path);
        // An exact version that the lock does not have is what it gets when it is made again.
        Some(if pin.release.address.is_range() { vec![built] } else { vec![pin, built] })
    };
    charts.absent_dependencies().filter_map(pins).flatten().collect()
}

pub(super) fn helm_charts(files: &Files, kustomization: &Document) -> Vec<Pin> {
    let pin = |entry: &Field<'_>| {
        let mut pin = pinned(entry, "repo")?;
        pin.release.name = entry.text(&["releaseName"]).map(str::to_owned);
        pin.release.namespace = entry.text(&["namespace"]).map(str::to_owned);
        pin.release.skips_crds = !entry.is_on(&["includeCRDs"]);
        let add_file = |pin: &mut Pin, file: &Field<'_>| {
            let path = kustomization.source.path.with_file_name(file.scalar(&[]));
            match files.open_values(&normalize(&path)) {
                Some(source) => pin.add_values(file, source.text.to_string(), Values::Text),
                None => pin.unknown(file, "in a file that is elsewhere"),
            }
        };
        entry.at(&["valuesFile"]).iter().for_each(|file| add_file(&mut pin, file));
        entry.at(&["valuesInline"]).iter().for_each(|values| pin.add_inline_values(values));
        entry.items(&["additionalValuesFiles"]).iter().for_each(|file| add_file(&mut pin, file));
        if let Some(merge) = entry.at(&["valuesMerge"]) {
            pin.unknown(&merge, "after `valuesMerge`");
        }
        Some(pin)
    };
    Field::of(kustomization).items(&["helmCharts"]).iter().filter_map(pin).collect()
}

/// `None` if the chart is a folder of the project.
fn pinned(entry: &Field<'_>, repository: &str) -> Option<Pin> {
    let url = entry.text(&[repository]).filter(|url| !url.starts_with("file:"))?;
    let name = entry.text(&["name"])?;
    let address = Address::new(url, name, &entry.scalar(&["version"]));
    let owner = format!("the chart {}", entry.text(&["alias"]).unwrap_or(name));
    Some(Pin { owner, ..Pin::new(entry.document, entry.place(&["version"]), address) })
}
