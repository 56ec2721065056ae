//! The constants of each named type, in whichever package that was read they are declared.

use std::collections::HashMap;

use serde_json::Value;

use super::types::{TypeId, Types};
use crate::model::Place;

#[derive(Clone)]
pub(crate) struct Constant {
    pub name: String,
    pub value: Value,
    pub place: Place,
}

/// Only those whose value is a literal, or the name of one.
pub(super) fn by_type(types: &Types) -> HashMap<TypeId, Vec<Constant>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for package in types.packages.values() {
        let named = |(path, name): &(Option<String>, String)| {
            types.imported(package, path.as_deref())?.literals.get(name)
        };
        for (source, file) in &package.files {
            for constant in &file.constants {
                let ty = types.written(package, source, &constant.ty).resolve().own;
                if let Some((ty, value)) = ty.zip(constant.value.as_ref().map_or_else(named, Some))
                {
                    let (name, place) =
                        (constant.name.clone(), source.place(constant.span.clone()));
                    found.entry(ty.id()).or_default().push(Constant {
                        name,
                        value: value.clone(),
                        place,
                    });
                }
            }
        }
    }
    found
}
