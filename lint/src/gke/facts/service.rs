//! Services, and the scripts that pick one of their ports by position.

use super::Text;
use crate::model::Place;

#[derive(Clone, Debug)]
pub(crate) struct Service {
    pub name: String,
    /// `None` if it is not given or not known.
    pub namespace: Option<String>,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub name: Option<String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct PortPick {
    pub service: Text,
    /// `None` if it is not given or not known.
    pub namespace: Option<String>,
    pub index: usize,
    pub place: Place,
    /// What picks by name in the same query language, with `NAME` for the name.
    pub by_name: String,
    /// A port that the same script picks by name, from what may be the same Service.
    pub named_elsewhere: Option<Port>,
}
