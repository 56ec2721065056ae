//! Expands a template as far as its chart's values decide it.

use std::collections::HashMap;
use std::ops::Range;

use super::actions::{Action, Kind, erase, scan};
use super::expression::{Scope, Term, condition};
use super::gaps::{Effect, Gap};

/// Blocks that are nested deeper are left to Helm.
const MOST_LEVELS: usize = 64;

/// The expression of a condition, and how it is taken.
pub(super) type Choice<'t> = (&'t str, bool);

pub(super) struct Expanded<'t> {
    /// Has the template's length and line breaks, so every span in it holds for the original. Each
    /// value that is printed is a placeholder.
    pub blanked: String,
    /// With the values that are known, if there are any.
    pub rendered: Option<String>,
    /// In order.
    pub gaps: Vec<Gap>,
    pub switches: Vec<Switch>,
    /// Each may give another CRD, or another form of one.
    pub other_choices: Vec<Choice<'t>>,
}

/// A branch that holds a CRD, and that the chart's values are not known to take.
pub(super) struct Switch {
    pub body: Range<usize>,
    /// The condition that they do not decide. `None` if they decide against it.
    pub undecided: Option<Range<usize>>,
}

struct Block<'t> {
    /// The text around it is printed.
    is_reached: bool,
    outer_dot: Term,
    has_taken_branch: bool,
    is_undecided: bool,
    /// It is undecided and within one line, which is then one unknown value.
    is_value: bool,
    /// The chart's values would take another branch.
    is_off: bool,
    /// The first condition that they do not decide.
    unknown: Option<Range<usize>>,
    /// What would get past the branch that was taken.
    way_past: Option<Choice<'t>>,
}

enum Print {
    Known(String),
    Unknown,
}

struct Expander<'t> {
    template: &'t str,
    blanked: Vec<u8>,
    /// `None` outside a chart, where no condition is decided.
    scope: Option<Scope<'t>>,
    choices: HashMap<&'t str, bool>,
    /// Conditions that count as decided this way throughout the file, whatever they come to.
    assumed: HashMap<&'t str, bool>,
    switches: Vec<Switch>,
    other_choices: Vec<Choice<'t>>,
    blocks: Vec<Block<'t>>,
    is_printing: bool,
    gaps: Vec<Gap>,
    needs_rendering: bool,
    /// Where each document's `kind` is, each CRD's, and each mention of v1beta1 CRDs.
    landmarks: [Vec<usize>; 3],
}

/// `None` if `template` has no actions, or is nested too deep.
pub(super) fn expand<'t>(
    template: &'t str,
    scope: Option<Scope<'t>>,
    choices: &[Choice<'t>],
) -> Option<Expanded<'t>> {
    let (actions, blanked) = scan(template);
    let landmarks = ["\nkind:", "\nkind: CustomResourceDefinition", "apiextensions.k8s.io/v1beta1"]
        .map(|text| memchr::memmem::find_iter(&blanked, text).collect());
    let (blocks, gaps) = (Vec::new(), Vec::new());
    let mut expander = Expander {
        template,
        blanked,
        scope,
        choices: choices.iter().copied().collect(),
        assumed: HashMap::new(),
        switches: Vec::new(),
        other_choices: Vec::new(),
        blocks,
        is_printing: true,
        gaps,
        needs_rendering: false,
        landmarks,
    };
    let (mut rendered, mut from, mut trims_start) = (String::new(), 0, false);
    for action in &actions {
        let was_printing = expander.is_printing;
        let print = expander.run(action).filter(|_| expander.blocks.len() <= MOST_LEVELS)?;
        let source = &template[action.span.clone()];
        // What an unknown action prints may be the very line break that it trims.
        let trims = matches!(print, Print::Known(_));
        if was_printing {
            let text = &template[from..action.span.start];
            let text = if trims_start { text.trim_start() } else { text };
            rendered += if trims && source.starts_with("{{-") { text.trim_end() } else { text };
        } else {
            erase(&mut expander.blanked[from..action.span.start]);
        }
        rendered += match &print {
            Print::Known(text) => text,
            Print::Unknown => str::from_utf8(&expander.blanked[action.span.clone()]).ok()?.trim(),
        };
        (from, trims_start) = (action.span.end, trims && source.ends_with("-}}"));
    }
    rendered += if trims_start { template[from..].trim_start() } else { &template[from..] };
    let Expander { blanked, mut gaps, needs_rendering, switches, other_choices, .. } = expander;
    gaps.sort_by_key(|gap| gap.offset);
    let blanked = String::from_utf8(blanked).ok().filter(|_| !actions.is_empty())?;
    Some(Expanded {
        blanked,
        rendered: needs_rendering.then_some(rendered),
        gaps,
        switches,
        other_choices,
    })
}

impl<'t> Expander<'t> {
    fn run(&mut self, action: &Action<'t>) -> Option<Print> {
        let nothing = Print::Known(String::new());
        Some(match action.kind {
            Kind::Open | Kind::Define => {
                self.blocks.push(Block {
                    is_reached: self.is_printing,
                    outer_dot: self.scope.as_ref().map_or(Term::UNKNOWN, |scope| scope.dot.clone()),
                    has_taken_branch: action.kind == Kind::Define,
                    is_undecided: false,
                    is_value: false,
                    is_off: false,
                    unknown: None,
                    way_past: None,
                });
                self.branch(action)?
            }
            Kind::Else => self.branch(action).unwrap_or(nothing),
            Kind::End => match self.blocks.pop() {
                Some(block) if block.is_value => self.unknown_value(action),
                Some(block) => {
                    self.is_printing = block.is_reached;
                    self.scope.iter_mut().for_each(|scope| scope.dot = block.outer_dot.clone());
                    nothing
                }
                None => nothing,
            },
            _ if !self.is_printing => nothing,
            Kind::Silent => {
                let is_sure = !self.blocks.iter().any(|block| block.is_undecided);
                self.scope.iter_mut().for_each(|scope| scope.assign(action.code, is_sure));
                nothing
            }
            Kind::Output => self.output(action),
        })
    }

    /// Starts a branch of the innermost block.
    fn branch(&mut self, action: &Action<'t>) -> Option<Print> {
        let mut block = self.blocks.pop()?;
        let is_inline = !self.template[action.body.clone()].contains('\n');
        let ([_, has_crd, _], mut holds) = (self.landmarks_in(&action.body), false);
        self.other_choices.extend(block.way_past.filter(|_| has_crd));
        if block.is_reached && !block.has_taken_branch && !block.is_value {
            self.scope.iter_mut().for_each(|scope| scope.dot = block.outer_dot.clone());
            let condition = self.decide(action, &mut block);
            (holds, block.has_taken_branch) = (condition.is_true(), condition.is_true());
            block.is_undecided |= !condition.is_known();
            block.is_value =
                block.is_undecided && is_inline && !action.is_alone && action.kind == Kind::Open;
        }
        if holds && has_crd && (block.is_off || block.unknown.is_some()) {
            let undecided = block.unknown.clone().filter(|_| !block.is_off);
            self.switches.push(Switch { body: action.body.clone(), undecided });
        }
        self.is_printing = holds || block.is_value;
        let print =
            if block.is_value { self.unknown_value(action) } else { Print::Known(String::new()) };
        if block.is_reached && !block.is_value && action.kind != Kind::Define {
            self.needs_rendering |= is_inline && self.scope.is_some();
            self.note_branch(action, !block.is_undecided);
        }
        self.blocks.push(block);
        Some(print)
    }

    fn decide(&mut self, action: &Action<'t>, block: &mut Block<'t>) -> Term {
        let [_, has_crd, has_v1beta1] = self.landmarks_in(&action.body);
        let (word, expression, is_negated) = condition(action.code);
        if word.is_empty() {
            return Term::of(true);
        }
        let own = self.scope.as_mut().map_or(Term::UNKNOWN, |scope| scope.enter(action.code));
        if has_v1beta1 && action.has_else && !own.is_known() && self.scope.is_some() {
            // No supported cluster would be given that branch.
            self.assumed.insert(expression, is_negated);
            return Term::of(false);
        }
        let assumed = self.assumed.get(expression).filter(|_| word == "if");
        let mut term = match (self.choices.get(expression), assumed) {
            (Some(&truth), _) => own.with_truth(truth != is_negated),
            (None, Some(&truth)) => Term::of(truth != is_negated),
            (None, None) => own.clone(),
        };
        let is_install_switch = has_crd && !action.has_else && action.kind == Kind::Open;
        if is_install_switch && !term.is_true() {
            // Whoever turns it on gets this CRD.
            self.assumed.insert(expression, !is_negated);
            term = Term::of(true);
        }
        let opposite = (expression, term.is_true() == is_negated);
        let shapes_crd = !term.is_known() && !has_crd && !self.landmarks[1].is_empty();
        self.other_choices.extend((shapes_crd || has_crd && !term.is_true()).then_some(opposite));
        block.way_past = term.is_true().then_some(opposite);
        if !own.is_known() {
            block.unknown.get_or_insert_with(|| action.span.clone());
        } else if own.is_true() != term.is_true() {
            block.is_off = true;
            if let Some(scope) = self.scope.as_mut().filter(|_| word != "if") {
                scope.dot = Term::UNKNOWN;
            }
        }
        term
    }

    fn landmarks_in(&self, span: &Range<usize>) -> [bool; 3] {
        let first = |offsets: &Vec<usize>| {
            offsets.get(offsets.partition_point(|&at| at < span.start)).copied()
        };
        self.landmarks.each_ref().map(|offsets| first(offsets).is_some_and(|at| at < span.end))
    }

    /// Records the entries that stand or fall with a branch, unless those are whole documents.
    fn note_branch(&mut self, action: &Action<'_>, is_known: bool) {
        let [has_document, ..] = self.landmarks_in(&action.body);
        if is_known || has_document {
            let gap = Gap::new(action, usize::MAX, Effect::Entry(None), true);
            return self.gaps.extend((!has_document).then_some(gap));
        }
        let (mut offset, mut outermost) = (action.body.start, None);
        let body = String::from_utf8_lossy(&self.blanked[action.body.clone()]).into_owned();
        for line in body.split_inclusive('\n') {
            let (text, is_first) = (line.trim(), offset == action.body.start);
            let column = line.len() - line.trim_start().len();
            let is_content = !text.is_empty() && !text.starts_with('#');
            if is_content && (is_first || column <= *outermost.get_or_insert(column)) {
                let (column, key) = match text.split_once(':') {
                    _ if is_first => (usize::MAX, None),
                    // An item that is left out has no index, so its list is in doubt.
                    _ if text.starts_with('-') => {
                        (column + 1 + usize::from(self.is_printing), None)
                    }
                    entry => {
                        (column, entry.map(|(key, _)| key.trim_matches(['"', '\'']).to_owned()))
                    }
                };
                let gap = Gap::new(action, column, Effect::Entry(key), false);
                self.gaps.push(Gap { offset: offset + line.trim_end().len(), ..gap });
            }
            offset += line.len();
        }
    }

    fn output(&mut self, action: &Action<'t>) -> Print {
        let known = self.scope.as_mut().and_then(|scope| scope.print(action.code));
        self.needs_rendering |= known.is_some();
        if action.is_alone || action.code.contains("nindent") {
            let column = printed_column(self.template, action);
            self.gaps.push(Gap::new(action, column, Effect::Lines, known.is_some()));
        } else if known.is_some() {
            self.write_placeholder(action);
            self.gaps.push(Gap::new(action, usize::MAX, Effect::Value, true));
        } else {
            return self.unknown_value(action);
        }
        known.map_or(Print::Unknown, Print::Known)
    }

    fn unknown_value(&mut self, action: &Action<'_>) -> Print {
        self.write_placeholder(action);
        self.gaps.push(Gap::new(action, usize::MAX, Effect::Value, false));
        Print::Unknown
    }

    /// `{{ .Values.name }}` becomes `$(_.Values.name__)`, which is a plain scalar anywhere.
    fn write_placeholder(&mut self, action: &Action<'_>) {
        let first_line = self.template[action.span.clone()].lines().next().unwrap_or_default();
        let erased = &mut self.blanked[action.span.start..][..first_line.len()];
        for (slot, byte) in erased.iter_mut().zip(first_line.bytes()) {
            *slot = if byte.is_ascii_alphanumeric() || byte == b'.' { byte } else { b'_' };
        }
        if let [dollar, open, .., close] = erased {
            (*dollar, *open, *close) = (b'$', b'(', b')');
        }
    }
}

/// The column of the lines that an action prints. One at the margin may indent them as it likes.
fn printed_column(template: &str, action: &Action<'_>) -> usize {
    let width = action.code.rsplit_once("indent ").and_then(|(_, rest)| {
        rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    let before = &template[..action.span.start];
    width.unwrap_or_else(|| (before.len() - before.trim_end_matches(' ').len()).max(1))
}
