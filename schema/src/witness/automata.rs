//! Running several patterns side by side, to find a string for each way that they can disagree.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::Searcher;
use crate::ApiServer;

const MAX_STATES: usize = 10_000;
const MAX_AUTOMATON_BYTES: usize = 4 << 20;
/// How many transitions make one step of the budget.
const TRANSITIONS_A_STEP: usize = 32;
/// How many bytes of a compiled pattern make one.
const AUTOMATON_BYTES_A_STEP: usize = 128;
/// The characters that make the most readable strings, best first.
const READABLE: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-._/:@+=!";

/// Patterns in Rust's syntax, and the lengths at which a new class begins.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Question {
    /// Only strings that match all of these count.
    pub required: Vec<String>,
    pub optional: Vec<String>,
    pub cuts: BTreeSet<usize>,
}

/// Strings, and whether there is one for every class.
#[derive(Clone, Default)]
pub(super) struct Explored {
    pub strings: Vec<String>,
    pub complete: bool,
    steps: usize,
    /// The steps that compiling the patterns took.
    overhead: usize,
}

/// The questions that were answered so far.
#[derive(Default)]
pub(crate) struct Explorations(Mutex<HashMap<Question, Explored>>);

/// Finds a shortest string for each combination of matching patterns and length class.
///
/// Answers are remembered, as CRDs repeat their patterns. Each is paid for every time, so that no
/// result depends on which thread asked first.
pub(super) fn explore(question: Question, searcher: &Searcher) -> Explored {
    if searcher.ran_out() {
        return Explored::default();
    }
    let answers = || searcher.server.explorations.0.lock().unwrap_or_else(PoisonError::into_inner);
    let known = answers().get(&question).cloned();
    let explored = known.unwrap_or_else(|| {
        let explored = answer(&question);
        answers().insert(question, explored.clone());
        explored
    });
    // Half, so that a search outlives the largest question and can use what it found.
    searcher.spend(explored.steps / 2);
    searcher.spend_on_overhead(explored.overhead);
    explored
}

fn answer(Question { required, optional, cuts }: &Question) -> Explored {
    let searcher = Searcher::new(ApiServer::default());
    let mut overhead = 0;
    let product = Product::new(required, optional, &mut overhead);
    let graph = product.map(|product| Graph::build(product, &searcher));
    Explored {
        strings: graph.iter().flat_map(|graph| graph.spell_classes(cuts, &searcher)).collect(),
        complete: graph.is_some_and(|graph| graph.complete) && !searcher.ran_out(),
        steps: searcher.spent(),
        overhead,
    }
}

/// One pattern, searched for anywhere in the string.
struct Matcher {
    dfa: DFA,
    cache: Cache,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Undecided(LazyStateID),
    Matched,
    Failed,
}

impl Matcher {
    fn new(hir: &Hir) -> Option<Self> {
        let limits = thompson::Config::new()
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let nfa = thompson::Compiler::new().configure(limits).build_from_hir(hir).ok()?;
        // Clearing the cache would void the states that we hold, so a full cache ends the search.
        let config =
            DFA::config().cache_capacity(MAX_AUTOMATON_BYTES).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa })
    }

    fn start(&mut self) -> Option<State> {
        // Starting anchored where the pattern is lets a mismatch fail at once.
        let nfa = self.dfa.get_nfa();
        let mut config = start::Config::new();
        if nfa.is_always_start_anchored() {
            config = config.anchored(regex_automata::Anchored::Yes);
        }
        self.dfa.start_state(&mut self.cache, &config).ok().map(State::from)
    }

    fn step(&mut self, state: State, letter: char) -> Option<State> {
        letter.encode_utf8(&mut [0; 4]).bytes().try_fold(state, |state, byte| match state {
            State::Undecided(id) => {
                self.dfa.next_state(&mut self.cache, id, byte).ok().map(State::from)
            }
            decided => Some(decided),
        })
    }

    fn accepts(&mut self, state: State) -> Option<bool> {
        match state {
            State::Undecided(id) => {
                Some(self.dfa.next_eoi_state(&mut self.cache, id).ok()?.is_match())
            }
            decided => Some(decided == State::Matched),
        }
    }
}

impl From<LazyStateID> for State {
    fn from(id: LazyStateID) -> Self {
        match (id.is_match(), id.is_dead()) {
            (true, _) => Self::Matched,
            (_, true) => Self::Failed,
            _ => Self::Undecided(id),
        }
    }
}

/// The product of the patterns' automata. It starts at node 0.
struct Graph {
    nodes: Vec<GraphNode>,
    complete: bool,
}

struct GraphNode {
    /// Which optional patterns match a string that ends here; `None` unless all the required do.
    verdicts: Option<Vec<bool>>,
    edges: Vec<(char, usize)>,
}

/// A node that strings of one length reach, with the last step of one such string.
#[derive(Clone, Copy, PartialEq)]
struct Reached {
    node: usize,
    /// The position of the node before, in the layer before.
    from: usize,
    letter: char,
}

impl Graph {
    fn build(mut product: Product, searcher: &Searcher) -> Self {
        let mut nodes = Vec::new();
        let cost = 1 + product.letters.len() * product.matchers.len() / TRANSITIONS_A_STEP;
        while nodes.len() < MAX_STATES && searcher.spend(cost) {
            let Some(node) = product.expand(nodes.len()) else { break };
            nodes.push(node);
        }
        Self { complete: nodes.len() == product.states.len(), nodes }
    }

    /// Walks the graph one length at a time, and spells the first string of each class.
    fn spell_classes(&self, cuts: &BTreeSet<usize>, searcher: &Searcher) -> Vec<String> {
        let mut layers = vec![vec![Reached { node: 0, from: 0, letter: ' ' }]];
        let (mut strings, mut spelt, mut visited) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut length = 0;
        while let Some(layer) = layers.last().filter(|layer| !layer.is_empty()) {
            if cuts.contains(&length) {
                spelt.clear();
                visited.clear();
            }
            let seen = visited.len();
            for (position, reached) in layer.iter().enumerate() {
                visited.insert(reached.node);
                let verdicts = self.nodes.get(reached.node).and_then(|node| node.verdicts.as_ref());
                if verdicts.is_some_and(|verdicts| spelt.insert(verdicts)) {
                    strings.push(spell(&layers, length, position));
                }
            }
            let next_cut = cuts.range(length + 1..).next();
            let next = self.next_layer(layer);
            if (next_cut.is_none() && visited.len() == seen) || !searcher.spend(1 + next.len() / 8)
            {
                break;
            }
            if length > 0 && next == *layer {
                // Every later layer is this one again, so no class begins before the next cut.
                let Some(cut) = next_cut else { break };
                length = *cut;
            } else {
                layers.push(next);
                length += 1;
            }
        }
        strings
    }

    fn next_layer(&self, layer: &[Reached]) -> Vec<Reached> {
        let mut next = Vec::new();
        for (from, reached) in layer.iter().enumerate() {
            let edges = self.nodes.get(reached.node).into_iter().flat_map(|node| &node.edges);
            next.extend(edges.map(|&(letter, node)| Reached { node, from, letter }));
        }
        next.sort_by_key(|reached| reached.node);
        next.dedup_by_key(|reached| reached.node);
        next
    }
}

/// The string of this length that leads to a position in its layer. The last layer repeats for
/// ever.
fn spell(layers: &[Vec<Reached>], length: usize, mut position: usize) -> String {
    let backwards = (1..=length).rev().filter_map(|length| {
        let reached = layers.get(length).or(layers.last())?.get(position)?;
        position = reached.from;
        Some(reached.letter)
    });
    backwards.collect::<Vec<char>>().into_iter().rev().collect()
}

/// The states of a [`Graph`] while it is being built.
struct Product {
    matchers: Vec<Matcher>,
    /// How many of the matchers, from the first, must match.
    required: usize,
    letters: Vec<char>,
    states: Vec<Vec<State>>,
    ids: HashMap<Vec<State>, usize>,
}

impl Product {
    /// `None` if a pattern is too large. Adds the steps that compiling takes to `overhead`.
    fn new(required: &[String], optional: &[String], overhead: &mut usize) -> Option<Self> {
        let parsed =
            required.iter().chain(optional).map(|pattern| regex_syntax::parse(pattern).ok());
        let patterns: Vec<Hir> = parsed.collect::<Option<_>>()?;
        let compile = |pattern| {
            let matcher = Matcher::new(pattern);
            let bytes = matcher.as_ref().map(|matcher| matcher.dfa.get_nfa().memory_usage());
            *overhead += bytes.unwrap_or(MAX_AUTOMATON_BYTES) / AUTOMATON_BYTES_A_STEP;
            matcher
        };
        let mut matchers: Vec<Matcher> = patterns.iter().map(compile).collect::<Option<_>>()?;
        let start: Vec<State> = matchers.iter_mut().map(Matcher::start).collect::<Option<_>>()?;
        Some(Self {
            matchers,
            required: required.len(),
            letters: alphabet(&patterns),
            ids: HashMap::from([(start.clone(), 0)]),
            states: vec![start],
        })
    }

    /// Works out one node; `None` if there is no such state, or an automaton has grown too large.
    fn expand(&mut self, id: usize) -> Option<GraphNode> {
        let states = self.states.get(id)?.clone();
        let mut edges: Vec<(char, usize)> = Vec::new();
        let mut next = states.clone();
        'letters: for &letter in &self.letters {
            for (index, matcher) in self.matchers.iter_mut().enumerate() {
                next[index] = matcher.step(states[index], letter)?;
                if index < self.required && next[index] == State::Failed {
                    continue 'letters;
                }
            }
            // Most letters lead where an earlier one did, which is cheaper to see than to hash.
            if edges.iter().any(|&(_, target)| self.states[target] == next) {
                continue;
            }
            let target = *self.ids.entry(next.clone()).or_insert_with(|| {
                self.states.push(next.clone());
                self.states.len() - 1
            });
            edges.push((letter, target));
        }
        let ends = self.matchers.iter_mut().zip(&states);
        let mut verdicts: Vec<bool> =
            ends.map(|(matcher, state)| matcher.accepts(*state)).collect::<Option<_>>()?;
        let optional = verdicts.split_off(self.required);
        Some(GraphNode { verdicts: (!verdicts.contains(&false)).then_some(optional), edges })
    }
}

/// One character from each set that the patterns treat alike, the most readable first.
fn alphabet(patterns: &[Hir]) -> Vec<char> {
    // Assertions look at line ends and word characters.
    let word = vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
    let mut sets = BTreeSet::from([vec![('\n', '\n')], word]);
    let mut pending: Vec<&Hir> = patterns.iter().collect();
    while let Some(hir) = pending.pop() {
        pending.extend(hir.kind().subs());
        match hir.kind() {
            HirKind::Literal(text) => {
                sets.extend(String::from_utf8_lossy(&text.0).chars().map(|c| vec![(c, c)]));
            }
            HirKind::Class(Class::Unicode(class)) => {
                sets.insert(class.iter().map(|range| (range.start(), range.end())).collect());
            }
            HirKind::Class(Class::Bytes(class)) => {
                sets.insert(class.iter().map(|r| (r.start().into(), r.end().into())).collect());
            }
            _ => {}
        }
    }
    let edges =
        sets.iter().flatten().flat_map(|&(start, end)| [Some(start), (end..=char::MAX).nth(1)]);
    let candidates =
        READABLE.chars().chain(' '..='~').chain(['é', '\t', '\0']).chain(edges.flatten());
    let holds = |set: &[(char, char)], letter: char| {
        set.get(set.partition_point(|(_, end)| *end < letter))
            .is_some_and(|(start, _)| *start <= letter)
    };
    let mut classes = HashSet::new();
    candidates
        .filter(|&letter| {
            classes.insert(sets.iter().map(|set| holds(set, letter)).collect::<Vec<_>>())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(required: &str, optional: &str, cuts: &[usize]) -> Vec<String> {
        let cuts = cuts.iter().copied().collect();
        let found = answer(&Question {
            required: vec![required.into()],
            optional: vec![optional.into()],
            cuts,
        });
        assert!(found.complete);
        found.strings
    }

    #[test]
    fn equivalent_patterns_leave_one_class() {
        assert_eq!(strings("^[0-9]+$", "^[0-9][0-9]*$", &[]), ["1"]);
    }

    #[test]
    fn finds_the_shortest_string_that_only_one_pattern_matches() {
        assert_eq!(strings("^a+$", "^a{1,3}$", &[]), ["a", "aaaa"]);
        assert_eq!(strings("", "^.*$", &[]), ["", "\n"]);
    }

    #[test]
    fn reaches_a_distant_length_in_a_few_steps() {
        let lengths: Vec<_> = strings("^[a-z]+$", "", &[60_000]).iter().map(String::len).collect();
        assert_eq!(lengths, [1, 60_000]);
    }

    #[test]
    fn skips_the_lengths_that_a_pattern_cannot_have() {
        assert_eq!(strings("^(ab)+$", "", &[5]), ["ab", "ababab"]);
    }

    #[test]
    fn says_when_the_automaton_is_too_large() {
        let required = vec!["^[ab]*a[ab]{24}$".to_owned()];
        assert!(
            !answer(&Question { required, optional: Vec::new(), cuts: BTreeSet::new() }).complete
        );
    }
}
