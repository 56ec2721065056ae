//! A certificate that someone else keeps in files, as cert-manager does.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::ServingCertificate;
use crate::files;
use crate::metrics::Metrics;

/// Serves the pair in these files, now and whenever they change.
pub(crate) fn follow_files(
    chain: PathBuf,
    key: PathBuf,
    certificate: ServingCertificate,
    metrics: &Metrics,
) -> Result<()> {
    let contents = [files::read(&chain)?, files::read(&key)?];
    let names = format!("{} and {}", chain.display(), key.display());
    let load = move |[chain, key]: &[Vec<u8>; 2]| {
        certificate.set(chain, key).with_context(|| names.clone())
    };
    load(&contents)?;
    let failures = metrics.certificate_reload_failures.clone();
    tokio::spawn(files::poll([chain, key], contents, move |read| {
        if let Err(error) = read.and_then(&load) {
            failures.inc();
            let error = format!("{error:#}");
            tracing::error!(error, "certificate not reloaded; keeping the old one");
        }
    }));
    Ok(())
}
