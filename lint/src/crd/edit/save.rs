//! Replaces a file in one step, so that no reader or crash sees half of it.

use std::fs;
use std::io::Write as _;
use std::path::Path;

use anyhow::{Context as _, ensure};
use crdlint_manifest::decode;

use crate::model::Source;

/// Writes `text` over the file that `source` was read from, in its encoding and with its
/// permissions.
pub(crate) fn save(source: &Source, text: &str, cwd: &Path) -> anyhow::Result<()> {
    replace(source, text, cwd).with_context(|| format!("cannot write {}", source.file()))
}

/// Writes a file that must not exist yet.
pub(crate) fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = builder.tempfile_in(path.with_file_name(""))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    Ok(())
}

fn replace(source: &Source, text: &str, cwd: &Path) -> anyhow::Result<()> {
    // A link stays a link: what it points to is replaced.
    let path = cwd.join(&source.path).canonicalize()?;
    let metadata = fs::metadata(&path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    // Replacing it needs only the folder's permission, but the file's own should count.
    fs::OpenOptions::new().write(true).open(&path)?;
    let is_as_read = decode(fs::read(&path)?).is_ok_and(|(now, _)| now == source.text);
    ensure!(is_as_read, "it has changed since it was read");

    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(cwd))?;
    draft.write_all(&source.encoding.encode(text))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt as _, fchown};
        // Only root may give a file away, and only root's would otherwise surprise its owner.
        let _ = fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
