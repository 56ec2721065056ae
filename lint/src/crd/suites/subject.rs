//! The CRD that a suite runs against.

use anyhow::{Context as _, anyhow, bail, ensure};
use crdlint_manifest::Path;
use crdlint_schema::{ApiServer, Crd};
use json_patch::Patch;

use crate::crd::facts::CrdCopy;
use crate::crd::secrets::{passwords, without_passwords};

/// A CRD that its server would install.
pub(crate) struct Subject<'a> {
    pub(super) server: &'a ApiServer,
    /// The defaults of its passwords, which no output may show.
    pub(super) passwords: Vec<String>,
    pub(super) copy: &'a CrdCopy,
    /// With only the suite's version, if it names one.
    pub(super) crd: Crd,
    version: Option<String>,
}

/// The copy of the CRD with this name, or else the only CRD. Copies that agree count as one.
pub(crate) fn choose<'a>(
    copies: &'a [CrdCopy],
    name: Option<&str>,
) -> anyhow::Result<Option<&'a CrdCopy>> {
    let named: Vec<_> =
        copies.iter().filter(|copy| name.is_none_or(|name| copy.crd.name == name)).collect();
    let Some(&first) = named.first() else { return Ok(None) };
    let (one, others) = (&first.crd, named.iter());
    for other in others.skip(1) {
        let (a, b, two) = (first.name_place(), other.name_place(), &other.crd);
        ensure!(
            one.name == two.name,
            "the CRD is ambiguous: {a} is {}, and {b} is {}",
            one.name,
            two.name
        );
        ensure!(
            (&one.versions, &one.scope, &one.names.kind)
                == (&two.versions, &two.scope, &two.names.kind),
            "{} is ambiguous: its copies at {a} and {b} differ; name one with --crd",
            one.name
        );
    }
    Ok(Some(first))
}

impl<'a> Subject<'a> {
    pub fn new(
        server: &'a ApiServer,
        copy: &'a CrdCopy,
        version: Option<&str>,
    ) -> anyhow::Result<Self> {
        let versions = Path::from(["spec", "versions"]);
        if let Some(doubt) = copy
            .doubts
            .iter()
            .find(|doubt| doubt.at.covers(&versions) || versions.covers(&doubt.at))
        {
            bail!(
                "the CRD is not fully known: {}: {}; render it, and name that with --crd",
                doubt.place,
                doubt.message
            );
        }
        if let Some(problem) = server.problems(&copy.crd).first() {
            let (place, kubernetes) = (copy.document.place(&problem.path), server.version());
            let why = without_passwords(&copy.crd, &problem.message);
            bail!("Kubernetes {kubernetes} would refuse the CRD: {place}: {why}");
        }
        let crd = narrowed(Crd::clone(&copy.crd), version)?;
        let passwords = passwords(&crd, [].into_iter());
        Ok(Self { server, passwords, copy, crd, version: version.map(str::to_owned) })
    }

    pub(super) fn patched(&self, patch: &Patch) -> anyhow::Result<Crd> {
        let mut document = self.copy.document.root().to_json();
        let mut growth = crdlint_manifest::Growth::default();
        for (index, operation) in patch.iter().enumerate() {
            // Each copy may double the document.
            if let json_patch::PatchOperation::Copy(copy) = operation {
                let copied = document.pointer(copy.from.as_str()).unwrap_or_default();
                let depth = copy.path.count();
                growth.add(copied, depth).map_err(|limit| anyhow!("the patched CRD is {limit}"))?;
            }
            json_patch::patch_unsafe(&mut document, std::slice::from_ref(operation)).map_err(
                |error| anyhow!("patch {} fails at {}: {}", index + 1, error.path, error.kind),
            )?;
        }
        let crd = Crd::from_json(&document);
        if let Some(problem) = self.server.problems(&crd).first() {
            let why = without_passwords(&crd, &problem.message);
            bail!("the patched CRD is refused at {}: {why}", problem.path);
        }
        narrowed(crd, self.version.as_deref())
    }
}

/// As in the format's own runner, the version is then served and stored, and the only one.
fn narrowed(mut crd: Crd, name: Option<&str>) -> anyhow::Result<Crd> {
    let Some(name) = name else { return Ok(crd) };
    let mut only =
        crd.version(name).with_context(|| format!("{} has no version {name}", crd.name))?.clone();
    (only.served, only.storage) = (true, true);
    crd.versions = vec![only];
    Ok(crd)
}
