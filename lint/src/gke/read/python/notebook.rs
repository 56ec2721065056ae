//! Takes the code cells out of a Jupyter notebook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use crate::input::Unreadable;
use crate::input::files::normalize;
use crate::model::Source;

/// The cell magics whose body still runs as Python.
const PYTHON_MAGICS: &[&str] = &["time", "timeit", "capture", "prun", "python", "python3"];

/// The files that `%%writefile` cells make, each with its cells.
pub(super) type Written = BTreeMap<PathBuf, Vec<Arc<Source>>>;

pub(super) struct Notebook {
    pub code: Vec<Arc<Source>>,
    pub written: Written,
}

impl Notebook {
    pub fn read(file: &Arc<Source>, folder: &Path) -> Result<Self, Unreadable> {
        let tree = Tree::parse(Arc::clone(&file.text))?;
        let mut notebook = Self { code: Vec::new(), written: Written::new() };
        for (index, cell) in tree.documents().flat_map(|root| root.items_at(&["cells"])).enumerate()
        {
            if let Some(lines) = cell.get("source")
                && cell.str_at(&["cell_type"]) == Some("code")
            {
                notebook.add(file, folder, index + 1, lines);
            }
        }
        Ok(notebook)
    }

    fn add(&mut self, file: &Arc<Source>, folder: &Path, number: usize, lines: Node<'_>) {
        let lines: Vec<_> = if lines.is_list() { lines.items().collect() } else { vec![lines] };
        let text: String = lines.iter().filter_map(|line| line.as_str()).collect();
        let cell = |text: String| {
            let offsets = lines.iter().map(|line| line.span().start + 1).collect();
            file.inner(Some(format!("cell {number}")), text, offsets)
        };
        let Some(magic) = text.trim_start().strip_prefix("%%") else {
            return self.code.push(cell(text));
        };
        let words: Vec<_> = magic.lines().next().unwrap_or_default().split_whitespace().collect();
        // As a comment, the magic's line is harmless in Python and in YAML, and every offset holds.
        let body = || cell(text.replacen("%%", "##", 1));
        match words[..] {
            ["writefile" | "file", ref flags @ .., name] => {
                let path = normalize(&folder.join(name.trim_matches(['"', '\''])));
                let cells = self.written.entry(path).or_default();
                if !flags.iter().any(|&flag| flag == "-a" || flag == "--append") {
                    cells.clear();
                }
                cells.push(body());
            }
            ["bash" | "sh", ..] => self.code.push(cell(text.clone())),
            [name, ..] if PYTHON_MAGICS.contains(&name) => self.code.push(body()),
            _ => {}
        }
    }
}
