//! Clocks and gauges. Linux only.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cluster_tests::{Daemon, children_cpu_time, find_tool};

/// A program and its arguments.
pub type Invocation = Vec<OsString>;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// With that of the programs that it runs.
    pub cpu: Duration,
    pub mebibytes: f64,
}

impl Cost {
    /// This time, with the server's peak memory so far.
    pub fn of(server: &Daemon, time: Duration) -> Self {
        Self { time, cpu: server.cpu_time(), mebibytes: server.peak_mebibytes() }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {:.0} MiB", brief(self.time), self.mebibytes)
    }
}

pub fn brief(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds >= 1.0 => format!("{seconds:.2} s"),
        seconds if seconds >= 0.01 => format!("{:.0} ms", seconds * 1e3),
        seconds if seconds >= 0.001 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{:.0} µs", seconds * 1e6),
    }
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The median wall time, the mean CPU time and the peak memory of each, run in turn so that drift
/// touches all alike.
pub fn side_by_side<const N: usize>(invocations: [Invocation; N], rounds: u32) -> [Cost; N] {
    // This run also warms the page cache.
    let memory = invocations.each_ref().map(peak_memory);
    let (mut times, mut cpu) = ([const { Vec::new() }; N], [Duration::ZERO; N]);
    for _ in 0..rounds {
        for (index, invocation) in invocations.iter().enumerate() {
            let before = children_cpu_time();
            times[index].push(timed(|| drop(run(invocation))));
            cpu[index] += children_cpu_time() - before;
        }
    }
    std::array::from_fn(|index| Cost {
        time: median(times[index].clone()),
        cpu: cpu[index] / rounds,
        mebibytes: memory[index],
    })
}

/// `argument` is the script's `$0`.
pub fn shell(folder: &Path, script: &str, argument: impl AsRef<OsStr>) {
    let mut shell = Command::new("sh");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "bench");
        shell.env(format!("GIT_{role}_EMAIL"), "bench@example.com");
    }
    let status = shell.args(["-ec", script]).arg(argument).current_dir(folder).status().unwrap();
    assert!(status.success(), "{script}");
}

/// Returns standard error. Exit status 1 is crdlint reporting findings.
fn run(invocation: &[OsString]) -> String {
    let output =
        Command::new(&invocation[0]).args(&invocation[1..]).stdout(Stdio::null()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        matches!(output.status.code(), Some(0 | 1)) && !errors.contains("Traceback"),
        "{:?}: {errors}",
        invocation[0]
    );
    errors
}

/// Through GNU time, since a direct child's figure would start from this process's own.
fn peak_memory(invocation: &Invocation) -> f64 {
    let report = run(&[&[tool("time"), "--format=%M".into()], &invocation[..]].concat());
    report.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn tool(name: &str) -> OsString {
    find_tool(name)
        .unwrap_or_else(|| panic!("{name} is not on the PATH; scripts/bench installs it"))
        .into()
}

pub fn print_growth(what: &str, small: Cost, large: Cost) {
    let (time, memory) =
        (large.time.div_duration_f64(small.time), large.mebibytes / small.mebibytes);
    println!("| {what} | {small} | {large} | {time:.1}× | {memory:.1}× |");
}
