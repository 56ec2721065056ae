//! Child processes and directories that never outlive the test process.
//!
//! `Drop` is not enough: statics are never dropped, and a test runner can be killed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::eventually;

/// A shell that cleans up when its input closes, which the kernel sees to however we exit.
struct Watchdog(Child);

impl Watchdog {
    fn start(cleanup: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _ || {{ {cleanup}; }}"), "watchdog"]).arg(argument);
        // Its own process group, so that Ctrl-C does not reach it.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(shell.spawn().expect("sh starts"))
    }

    fn dismiss(&mut self) {
        if let Some(mut input) = self.0.stdin.take() {
            let _ = input.write_all(b"\n");
            let _ = self.0.wait();
        }
    }
}

/// A running server whose output goes to a log file. Killed when dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
    watchdog: Watchdog,
}

impl Daemon {
    /// Starts `command`, with both its outputs in the file `log`.
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).expect("the log file can be created");
        Self::spawn(command.stdout(file.try_clone().expect("a second handle")).stderr(file), log)
    }

    /// Starts `command`, with a pipe for its standard error that nothing reads.
    pub fn start_unheard(command: &mut Command) -> Self {
        Self::spawn(command.stdout(Stdio::null()).stderr(Stdio::piped()), Path::new(""))
    }

    fn spawn(command: &mut Command, log: &Path) -> Self {
        let child = command
            .stdin(Stdio::null())
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let watchdog = Watchdog::start(r#"kill -9 "$1""#, child.id().to_string());
        Self { child, log: log.to_owned(), watchdog }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Everything that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The user and system time that it has used. Linux only.
    pub fn cpu_time(&self) -> Duration {
        cpu_time_in(&self.process_file("stat"), 11)
    }

    /// The most memory that it has held, in MiB. Linux only.
    pub fn peak_mebibytes(&self) -> f64 {
        let status = self.process_file("status");
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak.and_then(|peak| peak.trim().parse::<f64>().ok()).expect("a peak") / 1024.0
    }

    fn process_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.id())).expect("the process runs")
    }

    /// Sends SIGTERM.
    pub fn terminate(&self) {
        let status = Command::new("sh").args(["-c", &format!("kill {}", self.id())]).status();
        assert!(status.is_ok_and(|status| status.success()), "the process is still there");
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("the child can be waited for")?;
        self.watchdog.dismiss();
        Some(status)
    }

    /// Like [`eventually`], but fails at once, with the log, if the process ends.
    #[track_caller]
    pub fn wait_until<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(what, || {
            if let Some(status) = self.exit_status() {
                panic!("{status} while waiting until {what}:\n{}", self.log());
            }
            probe(self)
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.watchdog.dismiss();
        let _ = self.child.wait();
    }
}

/// A temporary directory.
pub struct Scratch {
    directory: tempfile::TempDir,
    watchdog: Watchdog,
}

impl Scratch {
    /// Creates an empty one.
    pub fn create() -> Self {
        let directory = tempfile::tempdir().expect("a temporary directory");
        // The pause lets the other watchdogs first kill whatever writes here.
        let watchdog = Watchdog::start(r#"sleep 1; rm -rf -- "$1""#, directory.path());
        Self { directory, watchdog }
    }

    /// The path of an entry, which need not exist.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Creates or replaces a file in one step, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let (draft, path) = (self.path(&format!("{name}.draft")), self.path(name));
        fs::create_dir_all(path.with_file_name("")).expect("a new folder");
        fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &path)).expect("a new file");
        path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.watchdog.dismiss();
    }
}

/// The user and system time of the children that this process has waited for. Linux only.
pub fn children_cpu_time() -> Duration {
    cpu_time_in(&fs::read_to_string("/proc/self/stat").expect("this is Linux"), 13)
}

/// The sum of two fields of `stat`, counted from the end of the program's name, which may hold spaces.
fn cpu_time_in(stat: &str, first: usize) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(first).take(2);
    TICK * ticks.map(|ticks| ticks.parse::<u32>().expect("a number of ticks")).sum::<u32>()
}
