//! Unpacks a Helm chart's `.tgz` in memory. Its members get paths below the archive's own.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crdlint_manifest::Limit;
use flate2::read::GzDecoder;

use super::read_bounded;
use crate::input::helm::{CHART_FILE, is_template_name};
use crate::input::manifest::is_manifest;

/// How deep packages may lie in packages.
const MOST_LEVELS: usize = 8;

#[derive(Default)]
pub(super) struct Package {
    /// Its manifests and templates, and those of its subcharts.
    pub members: Vec<(PathBuf, Vec<u8>)>,
    /// It has a `Chart.yaml` where a chart has one.
    pub is_chart: bool,
    unpacked: u64,
}

pub(crate) fn is_package(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".tgz") || name.ends_with(".tar.gz")
}

impl Package {
    /// After a failure it holds what came before that.
    pub fn unpack(&mut self, path: &Path, bytes: &[u8], level: usize) -> io::Result<()> {
        let most = Limit::Size.most() as u64;
        let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, Limit::Size.to_string());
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
