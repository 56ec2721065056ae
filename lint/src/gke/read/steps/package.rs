//! Opens the `.tar.gz` and `.zip` packages that kfp compiles to.

use std::io::{self, Cursor, Read};
use std::path::Path;

use crdlint_manifest::{Limit, Tree};
use flate2::read::GzDecoder;

use crate::gke::facts::Facts;
use crate::input::files::read_bounded;
use crate::input::resource::Resource;
use crate::input::{Input, Unreadable};
use crate::model::Document;

/// A member's name and bytes.
type Member = (String, Vec<u8>);

pub(crate) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let members = if input.bytes.starts_with(b"PK") { unzip(input) } else { untar(input) };
    let members = match members {
        Ok(members) => members,
        // Whatever it is, it is not a package that kfp wrote.
        Err(error) if !input.is_named && error.kind() != io::ErrorKind::FileTooLarge => Vec::new(),
        Err(error) => return Err(Unreadable(format!("cannot unpack it: {error}"))),
    };
    let archive = input.binary_source();
    for (name, bytes) in members {
        let in_member = |error| Unreadable(format!("in {name}: {error}"));
        let (text, _) = crdlint_manifest::decode(&bytes).map_err(in_member)?;
        if ["argoproj.io/", "tekton.dev/", "deploymentSpec"].iter().any(|word| text.contains(word))
        {
            let source = archive.inner(Some(name.clone()), text, Vec::new());
            let tree = Tree::parse(source.text.clone()).map_err(in_member)?;
            let documents = tree.documents().map(|root| Document::new(&source, root));
            super::read(&documents.map(Resource::new).collect::<Vec<_>>(), facts);
        }
    }
    Ok(())
}

/// A package keeps its pipeline at the top. Charts, sources and data have a folder around them.
fn may_be_pipeline(name: &str) -> bool {
    let name = name.strip_prefix("./").unwrap_or(name);
    !name.contains('/')
        && !name.starts_with("._")
        && crate::input::manifest::is_manifest(Path::new(name))
}

fn untar(input: &Input<'_>) -> io::Result<Vec<Member>> {
    // The first member shows whether a discovered archive is a package, at the cost of one header.
    if !input.is_named {
        let mut archive = tar::Archive::new(GzDecoder::new(&input.bytes[..]).take(1 << 16));
        let first =
            archive.entries()?.flatten().find(|entry| entry.header().entry_type().is_file());
        if !first
            .is_some_and(|entry| may_be_pipeline(&String::from_utf8_lossy(&entry.path_bytes())))
        {
            return Ok(Vec::new());
        }
    }
    let unpacked = read_bounded(GzDecoder::new(&input.bytes[..]), 0)?;
    let mut members = Vec::new();
    for entry in tar::Archive::new(&unpacked[..]).entries()? {
        let entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if entry.header().entry_type().is_file() && may_be_pipeline(&name) {
            members.push((name, read_bounded(entry, 0)?));
        }
    }
    Ok(members)
}

fn unzip(input: &Input<'_>) -> io::Result<Vec<Member>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(&input.bytes))?;
    let names: Vec<_> =
        archive.file_names().filter(|name| may_be_pipeline(name)).map(str::to_owned).collect();
    let (mut members, mut size) = (Vec::new(), 0);
    for name in names {
        let bytes = read_bounded(archive.by_name(&name)?, 0)?;
        size += bytes.len();
        if size > Limit::Size.most() {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, Limit::Size.to_string()));
        }
        members.push((name, bytes));
    }
    Ok(members)
}
