//! The `images` of a kustomization.

use crdlint_manifest::Path;

use super::item::Item;
use super::select::{Pattern, Selector};
use crate::input::strings::each_string;
use crate::model::image::split;
use crate::model::{Document, Overwrite};

/// `field` is a field spec, which names one more place for an image.
pub(super) fn add_field(field: &Document, items: &mut [Item]) {
    let selector = Selector::new(field.root());
    let path = field.root().str_at(&["path"]).unwrap_or_default().replace("[]", "");
    for item in items.iter_mut().filter(|item| selector.matches(item)) {
        item.image_fields.push(path.clone());
    }
}

/// An app's entry takes the place of the kustomization's `own` for the same image.
pub(super) fn apply(
    own: impl IntoIterator<Item = Document>,
    of_app: &[Document],
    items: &mut [Item],
) {
    let own = Vec::from_iter(own);
    let of_app: Vec<_> = of_app.iter().filter_map(Change::read).collect();
    let own = own.iter().filter_map(Change::read);
    let own: Vec<_> = own.filter(|own| of_app.iter().all(|app| app.name != own.name)).collect();
    let changes: Vec<_> = own.into_iter().chain(of_app).collect();
    if changes.is_empty() {
        return;
    }
    for item in items.iter_mut().filter(|item| !item.is_crd() && item.has(&["spec"])) {
        let (mut edited, mut is_changed) = (item.entries(&["spec"]), false);
        each_string(&mut edited, &mut Path::root(), &mut |at, image| {
            let is_image = is_image(at, &item.image_fields);
            for change in changes.iter().filter(|_| is_image) {
                let Some(new) = image.as_str().and_then(|image| change.of(image)) else { continue };
                (*image, is_changed) = (new.into(), true);
                // Whether an image can be pulled does not go by its tag.
                item.overwrites.extend(change.new_name.map(|_| Overwrite {
                    at: at.clone(),
                    patch: change.entry.clone(),
                    from: ["newName"].into(),
                }));
            }
        });
        if is_changed {
            item.set_entries(&["spec"], edited);
        }
    }
}

struct Change<'a> {
    entry: &'a Document,
    name: &'a str,
    pattern: Pattern<'a>,
    new_name: Option<&'a str>,
    /// The tag and the digest, each after its sign.
    new_version: String,
}

impl<'a> Change<'a> {
    /// Argo CD writes one as `NAME=NEW:TAG` or `NAME:TAG`.
    fn read(entry: &'a Document) -> Option<Self> {
        let setting = |key| entry.root().str_at(&[key]).filter(|text| !text.is_empty());
        let part = |sign, key| setting(key).map(|text| format!("{sign}{text}")).unwrap_or_default();
        let (name, new_name, new_version) = match entry.root().as_str() {
            Some(text) => {
                let (name, new) = text.split_once('=').unzip();
                let (new_name, version) = split(new.unwrap_or(text));
                (name.unwrap_or(new_name), name.and(Some(new_name)), version.to_owned())
            }
            None => {
                (setting("name")?, setting("newName"), part(':', "newTag") + &part('@', "digest"))
            }
        };
        (!name.is_empty()).then(|| Self {
            entry,
            name,
            pattern: Pattern::new(name),
            new_name,
            new_version,
        })
    }

    /// `None` if it is not for `image`.
    fn of(&self, image: &str) -> Option<String> {
        let (name, version) = split(image);
        let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-:@".contains(c));
        let tagged = image.split('@').next().unwrap_or_default();
        let is_match =
            is_plain && [name, tagged, image].iter().any(|text| self.pattern.matches(text));
        let version = if self.new_version.is_empty() { version } else { &self.new_version };
        is_match.then(|| format!("{}{version}", self.new_name.unwrap_or(name)))
    }
}

fn is_image(at: &Path, more_fields: &[String]) -> bool {
    let keys = at.keys().collect::<Vec<_>>();
    matches!(keys[..], [.., "containers" | "initContainers", "image"])
        || keys.ends_with(&["volumes", "image", "reference"])
        || more_fields.contains(&keys.join("/"))
}
