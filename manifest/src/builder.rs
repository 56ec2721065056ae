//! Assembles an [`Arena`] from a reader's events, and enforces the limits.

use std::collections::HashSet;
use std::ops::Range;

use crate::arena::{Arena, Data, Extent, Id, Slot, WIDE};
use crate::error::{Fault, Limit};

/// The room that a short file starts with. A long one, mostly descriptions, is less dense.
const FEW_NODES: usize = 256;

pub(crate) struct Builder<'s> {
    source: &'s str,
    arena: Arena,
    open: Vec<Open>,
    /// The children of every open collection, innermost last.
    pending: Vec<Id>,
    total: Weight,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Collection {
    List,
    Map,
}

struct Open {
    collection: Collection,
    flow: bool,
    start: usize,
    first_child: usize,
    total_before: Weight,
    tallest_child: usize,
    merges_next_value: bool,
    has_merged: bool,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: usize,
    bytes: usize,
}

/// A finished node, with what it would cost if its aliases were expanded.
#[derive(Clone, Copy)]
pub(crate) struct Built {
    id: Id,
    weight: Weight,
    height: usize,
}

impl<'s> Builder<'s> {
    pub fn new(source: &'s str) -> Self {
        let nodes = (source.len() / 32).max(FEW_NODES);
        let (slots, children) = (Vec::with_capacity(nodes), Vec::with_capacity(nodes));
        let arena = Arena { slots, children, ..Arena::default() };
        let (open, pending) = (Vec::with_capacity(8), Vec::with_capacity(32));
        Self { source, arena, open, pending, total: Weight::default() }
    }

    pub fn finish(mut self) -> Arena {
        // Thousands of short files are kept at once, and the next one can use what this gives back.
        if self.arena.slots.len() <= FEW_NODES {
            self.arena.slots.shrink_to_fit();
            self.arena.children.shrink_to_fit();
        }
        self.arena
    }

    pub fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| {
            open.collection == Collection::Map
                && !open.merges_next_value
                && (self.pending.len() - open.first_child).is_multiple_of(2)
        })
    }

    /// Stores a string that is not in the source as it stands.
    pub fn decoded(&mut self, text: &str) -> Data {
        let start = self.arena.decoded.len();
        self.arena.decoded.push_str(text);
        Data::DecodedText(Extent::of(start..self.arena.decoded.len()))
    }

    pub fn scalar(&mut self, data: Data, span: Range<usize>) -> Result<Built, Fault> {
        let weight = Weight { nodes: 1, bytes: span.len() };
        let built = Built { id: self.store(data, span.clone()), weight, height: 0 };
        self.repeat(built, span.start)?;
        Ok(built)
    }

    /// Adds a finished node at this place, as an alias does.
    pub fn repeat(&mut self, built: Built, offset: usize) -> Result<(), Fault> {
        self.spend(built.weight, offset)?;
        if self.open.len() + built.height > Limit::Depth.most() {
            return Err(Fault::past(Limit::Depth, offset));
        }
        self.attach(built, offset)
    }

    /// Takes the place of a `<<` key.
    pub fn merge_next_value(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.merges_next_value = true;
            open.has_merged = true;
        }
    }

    pub fn open(&mut self, collection: Collection, flow: bool, start: usize) -> Result<(), Fault> {
        if self.open.len() == Limit::Depth.most() {
            return Err(Fault::past(Limit::Depth, start));
        }
        let (first_child, total_before) = (self.pending.len(), self.total);
        self.open.push(Open {
            collection,
            flow,
            start,
            first_child,
            total_before,
            tallest_child: 0,
            merges_next_value: false,
            has_merged: false,
        });
        self.spend(Weight { nodes: 1, bytes: 0 }, start)
    }

    pub fn close(&mut self, end: usize) -> Result<Built, Fault> {
        let open = self.open.pop().ok_or_else(|| Fault::new(end, "nothing is open here"))?;
        if open.collection == Collection::Map {
            let overridden = self.drop_overridden_keys(open.first_child);
            if !open.has_merged {
                self.arena.overridden.extend(overridden.into_iter().rev());
            }
        }
        let first = self.arena.children.len();
        self.arena.children.extend(self.pending.drain(open.first_child..));
        let (children, flow) = (Extent::of(first..self.arena.children.len()), open.flow);
        if open.collection == Collection::Map && children.range().len() > 2 * WIDE {
            self.arena.index(self.source, children.range());
        }
        let data = match open.collection {
            Collection::List => Data::List { children, flow },
            Collection::Map => Data::Map { children, flow },
        };
        let before = open.total_before;
        let built = Built {
            id: self.store(data, open.start..end.max(open.start)),
            weight: Weight {
                nodes: self.total.nodes - before.nodes,
                bytes: self.total.bytes - before.bytes,
            },
            height: open.tallest_child + 1,
        };
        self.attach(built, open.start)?;
        Ok(built)
    }

    fn store(&mut self, data: Data, span: Range<usize>) -> Id {
        self.arena.slots.push(Slot { span: Extent::of(span), data });
        (self.arena.slots.len() - 1) as Id
    }

    fn spend(&mut self, weight: Weight, offset: usize) -> Result<(), Fault> {
        self.total.nodes += weight.nodes;
        self.total.bytes += weight.bytes;
        if self.total.nodes > Limit::Nodes.most() {
            Err(Fault::past(Limit::Nodes, offset))
        } else if self.total.bytes > Limit::Size.most() {
            Err(Fault::past(Limit::Size, offset))
        } else {
            Ok(())
        }
    }

    fn attach(&mut self, built: Built, offset: usize) -> Result<(), Fault> {
        let id = if self.expects_key() { self.as_key(built.id, offset)? } else { built.id };
        let Some(parent) = self.open.last_mut() else {
            self.arena.roots.push(id);
            return Ok(());
        };
        parent.tallest_child = parent.tallest_child.max(built.height);
        if std::mem::take(&mut parent.merges_next_value) {
            return self.merge(id, offset);
        }
        self.pending.push(id);
        Ok(())
    }

    /// JSON keys are strings, so the key `on` reaches the server as `"true"`.
    fn as_key(&mut self, id: Id, offset: usize) -> Result<Id, Fault> {
        let slot = self.arena.slot(id);
        let text = match slot.data {
            Data::SourceText(_) | Data::DecodedText(_) => return Ok(id),
            Data::Bool(value) => value.to_string(),
            Data::Int(value) => value.to_string(),
            Data::Float(value) => (value as f32).to_string(),
            Data::Null => return Err(Fault::new(offset, "a key cannot be empty or null")),
            Data::List { .. } | Data::Map { .. } => {
                return Err(Fault::new(offset, "a key cannot be a list or a map"));
            }
        };
        let data = self.decoded(&text);
        Ok(self.store(data, slot.span.range()))
    }

    /// kubectl applies a merge where it stands, so it overrides the keys written above it.
    fn merge(&mut self, id: Id, offset: usize) -> Result<(), Fault> {
        let maps = match self.arena.slot(id).data {
            Data::List { children, .. } => &self.arena.children[children.range()],
            _ => &[id],
        };
        for &map in maps.iter().rev() {
            let Data::Map { children, .. } = self.arena.slot(map).data else {
                return Err(Fault::new(offset, "`<<` needs a map, or a list of maps"));
            };
            self.pending.extend_from_slice(&self.arena.children[children.range()]);
        }
        Ok(())
    }

    /// Of two equal keys the last wins. Returns the entries that lost, last first.
    fn drop_overridden_keys(&mut self, first_child: usize) -> Vec<[Id; 2]> {
        const CHEAPER_THAN_HASHING: usize = 16;
        let (entries, _) = self.pending[first_child..].as_chunks::<2>();
        let name = |&[key, _]: &[Id; 2]| self.arena.string(self.source, key).unwrap_or_default();
        if entries.len() <= CHEAPER_THAN_HASHING {
            let mut names = [""; CHEAPER_THAN_HASHING];
            let distinct = entries.iter().enumerate().all(|(index, entry)| {
                names[index] = name(entry);
                !names[..index].contains(&names[index])
            });
            if distinct {
                return Vec::new();
            }
        }
        let mut seen = HashSet::with_capacity(entries.len());
        let (kept, lost): (Vec<[Id; 2]>, Vec<[Id; 2]>) =
            entries.iter().rev().copied().partition(|entry| seen.insert(name(entry)));
        self.pending.truncate(first_child);
        self.pending.extend(kept.iter().rev().flatten());
        lost
    }
}
