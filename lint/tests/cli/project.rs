//! A scratch repository to run the program in.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const CRDLINT: &str = env!("CARGO_BIN_EXE_crdlint");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A file of `examples/`.
pub fn example(path: &str) -> String {
    std::fs::read_to_string(repository().join("examples").join(path)).unwrap()
}

pub fn old_crd() -> String {
    example("base/crds/profiles.yaml")
}

pub fn broken_crd() -> String {
    example("broken/crds/profiles.yaml")
}

pub fn fixed_crd() -> String {
    example("fixed/crds/profiles.yaml")
}

pub fn profile() -> String {
    example("broken/samples/profile.yaml")
}

/// Little-endian, with a byte order mark only if `text` has one.
pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A CRD whose `spec` has these properties.
pub fn widgets(properties: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{kind: Widget, plural: widgets}}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {{type: object, properties: {{name: {{type: string}}, {properties}}}}}
"
    )
}

pub struct Project(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A git repository with no commit yet, on `main`.
    pub fn in_git() -> Self {
        let project = Self::new();
        project.git("init --initial-branch main");
        project
    }

    /// A git repository whose `main` has the v1beta1 CRD in `crds/profiles.yaml`.
    pub fn with_history() -> Self {
        let project = Self::in_git();
        project.write("crds/profiles.yaml", old_crd()).commit();
        project
    }

    /// The pruning CRD and a Profile that loses its account to it.
    pub fn broken() -> Self {
        let project = Self::new();
        project.write("crd.yaml", broken_crd()).write("profile.yaml", profile());
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// Arguments are split at spaces.
    pub fn git(&self, arguments: &str) -> String {
        let run = Run::of(self.command("git").args(arguments.split(' ')), "");
        assert_eq!(run.status, 0, "git {arguments}: {}", run.err);
        run.out.trim().to_owned()
    }

    pub fn commit(&self) -> String {
        self.git("add --all");
        self.git("commit --message change");
        self.git("rev-parse HEAD")
    }

    /// Only the latest commit of the current branch, as CI systems check it out.
    pub fn shallow_clone(&self) -> Self {
        let clone = Self::new();
        clone.git(&format!("clone --depth 1 file://{} .", self.0.path().display()));
        clone
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: &str, arguments: &str) -> Run {
        Run::of(self.command(CRDLINT).args(arguments.split(' ')), input)
    }

    /// The errors and warnings of `crdlint ARGUMENTS`, as `rule file:line:column`.
    pub fn findings(&self, arguments: &str) -> Vec<String> {
        self.run(&format!("{arguments} --format json")).findings()
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn findings(&self) -> Vec<String> {
        let report = self.json();
        let shown = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["severity"] != "note");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        shown
            .map(|found| {
                format!(
                    "{} {}:{}:{}",
                    text(&found["rule"]),
                    text(&found["file"]),
                    found["line"],
                    found["column"]
                )
            })
            .collect()
    }

    #[track_caller]
    pub fn assert_prints(&self, status: i32, text: &str) {
        assert!(
            self.status == status && self.out.contains(text),
            "expected {status} and {text:?}, got {}:\n{}{}",
            self.status,
            self.out,
            self.err
        );
    }

    #[track_caller]
    pub fn assert_stops(&self, reason: &str) {
        assert!(
            self.status == 2 && self.err.contains(reason),
            "expected 2 and {reason:?}, got {}:\n{}{}",
            self.status,
            self.out,
            self.err
        );
    }
}
