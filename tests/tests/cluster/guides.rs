//! Runs every command of the guides, and compares its output with what they show.

use std::fmt::Write as _;
use std::process::Command;

use cluster_tests::{ControlPlane, Helm, Scratch, find_tool, program, repository};
use regex::Regex;

/// Ends the output of a command, before its exit status.
const END: char = '\u{1e}';

struct Step<'a> {
    command: &'a str,
    shown: Vec<&'a str>,
}

/// The guide as one shell script, and its commands. A block with a `title` is a file to save.
fn read(guide: &str) -> (String, Vec<Step<'_>>) {
    let (mut script, mut steps) = (String::from("exec 2>&1\n"), Vec::<Step<'_>>::new());
    for block in guide.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        assert!(!["sh", "bash"].contains(&info), "this would not be run:\n{body}");
        if let Some(file) = info.split('"').nth(1) {
            write!(script, "cat >{file} <<'EOF'\n{body}EOF\n").unwrap();
        }
        for line in body.lines().filter(|_| info == "console") {
            match line.strip_prefix("$ ") {
                Some(command) => {
                    writeln!(script, "{command}\nprintf \"{END}$?{END}\"").unwrap();
                    steps.push(Step { command, shown: Vec::new() });
                }
                None => steps.last_mut().unwrap().shown.push(line),
            }
        }
    }
    (script, steps)
}

/// Whether `shown` is the whole output. A line `...` stands for any lines, and `...` in a line for any text.
fn shows(shown: &[&str], output: &str) -> bool {
    let pattern = shown.iter().map(|line| {
        if line.trim() == "..." {
            return r"(?:.*\n)*".to_owned();
        }
        line.split("...").map(regex::escape).collect::<Vec<_>>().join(".*") + r" *\n"
    });
    Regex::new(&format!(r"^{}\s*$", pattern.collect::<String>())).unwrap().is_match(output)
}

fn follow(name: &str, cluster: Option<&ControlPlane>) {
    let guide = std::fs::read_to_string(repository().join(format!("docs/{name}.md"))).unwrap();
    let (script, steps) = read(&guide);
    let scratch = Scratch::create();
    let programs = [program("crdlint"), program("credhook")].into_iter().chain(find_tool("helm"));
    let path = std::env::var_os("PATH").unwrap();
    let folders =
        programs.map(|program| program.with_file_name("")).chain(std::env::split_paths(&path));
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("cp -R \"$0\"/{{examples,charts}} .\n{script}")]).arg(repository());
    shell.current_dir(scratch.path("")).env("PATH", std::env::join_paths(folders).unwrap());
    shell.env("KUBECONFIG", cluster.map_or_else(|| scratch.path("none"), ControlPlane::kubeconfig));
    shell.env("XDG_CACHE_HOME", scratch.path("cache")).env("TMPDIR", scratch.path(""));
    shell.env(
        "GIT_CONFIG_GLOBAL",
        scratch.write("gitconfig", "[user]\nname = test\nemail = test@example.com"),
    );
    let printed = String::from_utf8(shell.env("NO_COLOR", "1").output().unwrap().stdout).unwrap();

    let mut parts = printed.split(END);
    assert!(!steps.is_empty(), "{name} has no commands");
    for Step { command, shown } in steps {
        let (output, status) = (parts.next().unwrap(), parts.next());
        let expected = command.split_once("# exits ").map_or("0", |(_, status)| status);
        assert_eq!(status, Some(expected), "{command}\n{output}");
        assert!(shows(&shown, output), "docs/{name}.md does not show this:\n$ {command}\n{output}");
    }
}

#[test]
fn a_guide_shows_whole_lines_and_marks_what_it_leaves_out() {
    let output = "a (1)\nb\nc\n";
    for shown in [&["a (1)", "b", "c"][..], &["a (...)", "..."], &["...", "c"]] {
        assert!(shows(shown, output), "{shown:?}");
    }
    for shown in [&["a", "b", "c"][..], &["a (1)", "c"], &["b", "c"], &["a (1)"], &["a...c"], &[]] {
        assert!(!shows(shown, output), "{shown:?}");
    }
}

#[test]
fn the_guides_to_crdlint_can_be_followed() {
    for name in ["guides/guard-your-crd", "guides/fix-a-pull", "testing-a-crd"] {
        follow(name, None);
    }
    assert_eq!(std::fs::read_dir(repository().join("docs/guides")).unwrap().count(), 4);
}

#[test]
fn the_guide_to_upgrades_can_be_followed() {
    let Some(_) = Helm::find() else { return };
    follow("guides/check-an-upgrade", None);
}

#[test]
fn the_guide_to_credhook_can_be_followed() {
    // Its webhook would be asked about the pods of other tests.
    let Some(cluster) = Helm::find().and_then(|_| ControlPlane::private(&[])) else { return };
    follow("guides/run-credhook", Some(&cluster));
}
