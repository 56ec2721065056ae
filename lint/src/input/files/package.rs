//! Unpacks a Helm chart's `.tgz` in memory. Its members get paths below the archive's own.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::Limit;
use flate2::read::GzDecoder;
use rayon::prelude::*;

use super::bounded::{read_bounded, too_large};
use super::{Entry, Files};
use crate::input::helm::{CHART_FILE, is_template_name};
use crate::input::manifest::is_manifest;
use crate::model::Unchecked;

/// How deep packages may lie in packages.
const MOST_LEVELS: usize = 8;

#[derive(Default)]
struct Package {
    /// Its manifests and templates, and those of its subcharts.
    members: Vec<(PathBuf, Vec<u8>)>,
    /// It has a `Chart.yaml` where a chart has one.
    is_chart: bool,
    unpacked: u64,
}

pub(crate) fn is_package(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".tgz") || name.ends_with(".tar.gz")
}

impl Files {
    /// Adds the files within each chart package, as if the package were a folder.
    pub fn unpacked(self) -> Self {
        self.unpacked_if(|_| true)
    }

    pub fn unpacked_if(mut self, is_wanted: impl Fn(&Path) -> bool + Sync) -> Self {
        let unpack = |entry: &Entry| {
            let mut package = Package::default();
            let outcome = package.unpack(&entry.path, &self.bytes(&entry.path).ok()?, 0);
            package.is_chart.then(|| (entry.clone(), outcome.map(|()| package.members)))
        };
        let packages =
            self.entries.par_iter().filter(|it| is_package(&it.path) && is_wanted(&it.path));
        for (Entry { path, is_named }, members) in packages.filter_map(unpack).collect::<Vec<_>>() {
            let package = Arc::<Path>::from(&*path);
            let members = members.unwrap_or_else(|error| {
                let reason = format!("cannot unpack this chart: {error}");
                self.left_out.push(Unchecked::file(path, reason, is_named));
                Vec::new()
            });
            for (path, bytes) in members {
                self.entries.push(Entry { path: path.clone(), is_named: false });
                self.members.insert(path, (Arc::clone(&package), bytes));
            }
        }
        self.entries.sort();
        self.entries.dedup();
        self
    }
}

impl Package {
    /// After a failure it holds what came before that.
    fn unpack(&mut self, path: &Path, bytes: &[u8], level: usize) -> io::Result<()> {
        let most = Limit::Size.most() as u64;
        if level == MOST_LEVELS {
            return Err(io::Error::other(format!("packages are nested over {MOST_LEVELS} deep")));
        }
        let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(2 * most));
        for entry in archive.entries()? {
            let entry = entry?;
            self.unpacked = self.unpacked.saturating_add(entry.size()).saturating_add(512);
            if self.unpacked > most {
                return Err(too_large());
            }
            let name = super::normalize(&entry.path()?);
            let stays_inside = name.components().all(|it| matches!(it, Component::Normal(_)));
            if !entry.header().entry_type().is_file() || !stays_inside {
                continue;
            }
            self.is_chart |= level == 0 && name.iter().skip(1).eq([CHART_FILE]);
            let (is_subchart, member) =
                (name.with_file_name("").ends_with("charts"), path.join(name));
            if is_subchart && is_package(&member) {
                self.unpack(&member, &read_bounded(entry, 0)?, level + 1)?;
            } else if is_manifest(&member) || is_template_name(&member) {
                self.members.push((member, read_bounded(entry, 0)?));
            }
        }
        Ok(())
    }
}
