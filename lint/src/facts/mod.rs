//! The plain facts that readers produce and rules consume. Nothing here knows a file format.

mod crd;
mod object;

pub(crate) use crd::CrdCopy;
pub(crate) use object::Object;

use crate::source::Place;

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crds: Vec<CrdCopy>,
    pub objects: Vec<Object>,
    pub unknowns: Vec<Unknown>,
}

/// Something that could not be worked out. It raises nothing; `--verbose` lists it.
#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    pub place: Place,
    /// What is unknown and why, as in "the image of step `train` comes from the environment".
    pub message: String,
}

impl Facts {
    pub fn unknown(&mut self, place: Place, message: impl Into<String>) {
        self.unknowns.push(Unknown { place, message: message.into() });
    }

    pub fn extend(&mut self, other: Self) {
        // Taken apart so that a new field cannot be forgotten.
        let Self { crds, objects, unknowns } = other;
        self.crds.extend(crds);
        self.objects.extend(objects);
        self.unknowns.extend(unknowns);
    }
}
