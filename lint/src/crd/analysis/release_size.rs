//! How much of its Secret a Helm release would take for the CRDs of its chart.

use std::collections::HashSet;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::crd::facts::CrdCopy;
use crate::input::helm::{CHART_FILE, TopChart};

pub(crate) const SECRET_BYTES: usize = 1 << 20;

/// The size, if that is too much. It counts only the files with CRDs, so the real one is larger.
pub(crate) fn overflow(chart: &TopChart, crds: &[CrdCopy]) -> Option<usize> {
    // Helm keeps each file of the top chart in base64, and what all templates print as JSON text.
    let (mut kept, mut printed, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for CrdCopy { install, document, .. } in crds {
        let Some(home) = install.chart.as_ref().filter(|_| install.is_in(chart)) else {
            continue;
        };
        let source = &document.source;
        let is_file = !source.path.ends_with(CHART_FILE);
        if is_file && !home.is_in_subchart && seen.insert((&source.path, source.part())) {
            kept.push(&*source.text);
        }
        printed.extend(source.text.get(document.written().span()).filter(|_| home.is_template));
    }
    let in_base64 = |bytes: usize| bytes.div_ceil(3) * 4;
    let raw =
        kept.iter().map(|text| in_base64(text.len())).chain(printed.iter().map(|text| text.len()));
    let compressed = |level| {
        let mut gzip = GzEncoder::new(Vec::new(), level);
        kept.iter().try_for_each(|text| gzip.write_all(STANDARD.encode(text).as_bytes())).ok()?;
        printed.iter().try_for_each(|text| serde_json::to_writer(&mut gzip, text)).ok()?;
        Some(in_base64(gzip.finish().ok()?.len())).filter(|&bytes| bytes > SECRET_BYTES)
    };
    // Each measure is slower and smaller than the one before. The last is Helm's.
    (in_base64(raw.sum()) > SECRET_BYTES).then_some(())?;
    compressed(Compression::fast())?;
    compressed(Compression::best())
}
