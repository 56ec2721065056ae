//! Finds room for our volumes among the pod's own.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::view::{self, Container, Spec, Volume};
use crate::names::quoted;
use crate::patch::Patch;
use crate::rules::Mount;

/// Our volumes, each under a name that suits one pod.
pub(super) struct Mounting<'a> {
    spec: &'a Spec<'a>,
    volumes: Vec<NewVolume<'a>>,
}

struct NewVolume<'a> {
    name: String,
    mount: &'a Mount,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct VolumeMount<'a> {
    name: &'a str,
    mount_path: &'a str,
    read_only: bool,
}

impl Serialize for NewVolume<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut volume = serializer.serialize_map(Some(2))?;
        volume.serialize_entry("name", &self.name)?;
        volume.serialize_entry(self.mount.kind, &self.mount.source)?;
        volume.end()
    }
}

impl<'a> Mounting<'a> {
    pub(super) fn new(spec: &'a Spec<'a>, mounts: &'a [Mount]) -> Result<Self, String> {
        let named = |mount| Ok(NewVolume { name: volume_name(spec, mount)?, mount });
        Ok(Self { spec, volumes: mounts.iter().map(named).collect::<Result<_, String>>()? })
    }

    /// The mounts that a container lacks, or what of its own is in the way.
    pub(super) fn missing_from(
        &self,
        container: &Container<'_>,
    ) -> Result<Vec<VolumeMount<'_>>, String> {
        let mut missing = Vec::with_capacity(self.volumes.len());
        for NewVolume { name, mount } in &self.volumes {
            if self.is_mounted(container, mount) {
                continue;
            }
            if let Some(path) = self.obstacle(container, mount.directory) {
                let (container, path) = (quoted(&container.name), quoted(path));
                return Err(format!("container {container} has its own volume at {path}"));
            }
            missing.push(VolumeMount { name, mount_path: mount.directory, read_only: true });
        }
        Ok(missing)
    }

    /// Adds those of our volumes that `mounts` use and the pod lacks.
    pub(super) fn add_volumes<'m>(
        &self,
        mounts: impl Iterator<Item = &'m VolumeMount<'m>> + Clone,
        patch: &mut Patch,
    ) {
        let is_needed = |volume: &&NewVolume<'_>| {
            self.spec.volume(&volume.name).is_none()
                && mounts.clone().any(|mount| mount.name == volume.name)
        };
        let needed: Vec<_> = self.volumes.iter().filter(is_needed).collect();
        patch.extend("/spec/volumes", self.spec.volumes.exists(), &needed);
    }

    /// Whether the container already has these very files in our directory, and nothing else there.
    fn is_mounted(&self, container: &Container<'_>, ours: &Mount) -> bool {
        let mounts = container.volume_mounts.iter();
        let mut inside = mounts.filter(|mount| is_within(&mount.mount_path, ours.directory));
        let (Some(only), None) = (inside.next(), inside.next()) else { return false };
        is_within(ours.directory, &only.mount_path)
            && only.sub_path.is_empty()
            && only.sub_path_expr.is_empty()
            && self.spec.volume(&only.name).is_some_and(|volume| is_same(volume, ours))
    }

    /// A path of the container's that we would hide, or that leaves nowhere to mount.
    fn obstacle<'c>(&self, container: &'c Container<'_>, directory: &str) -> Option<&'c str> {
        let mounts = container.volume_mounts.iter();
        let devices = container.volume_devices.iter().map(|device| &*device.device_path);
        let mut paths = mounts.clone().map(|mount| &*mount.mount_path).chain(devices);
        paths.find(|path| is_within(path, directory)).or_else(|| {
            let above = mounts.filter(|mount| is_within(directory, &mount.mount_path));
            let nearest = above.max_by_key(|mount| segments(&mount.mount_path).count())?;
            self.is_sealed(nearest).then_some(&*nearest.mount_path)
        })
    }

    /// Whether no mount point can be made in it. In its own volumes, the kubelet makes them.
    fn is_sealed(&self, mount: &view::VolumeMount<'_>) -> bool {
        mount.read_only && self.spec.volume(&mount.name).and_then(Volume::kubelet_source).is_none()
    }
}

/// The first name that is free or already has this source, so that a second call finds the same.
fn volume_name(spec: &Spec<'_>, mount: &Mount) -> Result<String, String> {
    // A mount that names no volume must not come to name ours.
    let is_mounted = |name: &str| {
        let mut mounts =
            spec.containers().flat_map(|(.., container)| container.volume_mounts.iter());
        mounts.any(|mount| *mount.name == *name)
    };
    let numbered = (2..=9).map(|number| format!("{:.61}-{number}", mount.volume));
    std::iter::once(mount.volume.clone())
        .chain(numbered)
        .find(|name| spec.volume(name).map_or_else(|| !is_mounted(name), |v| is_same(v, mount)))
        .ok_or_else(|| format!("the pod's own volumes take every name like `{}`", mount.volume))
}

fn is_same(volume: &Volume<'_>, ours: &Mount) -> bool {
    // Ours are short, and so a long one need not be decoded.
    const LONGEST_SOURCE: usize = 8 << 10;
    let Some((kind, source)) = volume.kubelet_source() else { return false };
    if kind != ours.kind || source.get().len() > LONGEST_SOURCE {
        return false;
    }
    let Ok(Value::Object(mut source)) = serde_json::from_str(source.get()) else { return false };
    source.entry("defaultMode").or_insert(Mount::MODE.into());
    source.remove("optional");
    ours.source.as_object() == Some(&source)
}

/// Whether `path` is `directory` or below it.
pub(super) fn is_within(path: &str, directory: &str) -> bool {
    let mut path = segments(path);
    segments(directory).all(|segment| path.next() == Some(segment))
}

/// As bytes, which are quicker to split when the pieces are this short.
fn segments(path: &str) -> impl Iterator<Item = &[u8]> {
    path.as_bytes().split(|&byte| byte == b'/').filter(|segment| !matches!(segment, [] | [b'.']))
}
