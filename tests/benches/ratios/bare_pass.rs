//! The floor for a check: find the files, read them, and run the YAML parser over them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        if entry.file_type().unwrap().is_dir() && entry.file_name() != ".git" {
            files.extend(yaml_files(&path));
        } else if path
            .extension()
            .is_some_and(|extension| extension == "yaml" || extension == "yml")
        {
            files.push(path);
        }
    }
    files
}

pub fn run(folder: &Path) {
    let events = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        granit_parser::Parser::new_from_str(&text).take_while(Result::is_ok).count()
    };
    println!("{} events", yaml_files(folder).par_iter().with_max_len(1).map(events).sum::<usize>());
}
