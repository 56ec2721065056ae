//! Small things that every test needs: finding programs, waiting, skipping.

use std::env;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// Generous, because it only costs time when a test fails, and CI machines are slow.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// The root of the workspace.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// `crdlint` or `credhook`: the debug build in a test, and the published one in a benchmark.
pub fn program(name: &str) -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    let profile = if cfg!(debug_assertions) { "debug" } else { "dist" };
    let path = repository().join(target).join(profile).join(name);
    assert!(path.is_file(), "{} is missing: run `cargo build -p {name}`", path.display());
    path
}

/// Looks for a tool in `KUBEBUILDER_ASSETS`, then on the `PATH`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    ["KUBEBUILDER_ASSETS", "PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .flat_map(|list| env::split_paths(&list).collect::<Vec<_>>())
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
}

/// Says that the current test cannot run here. With `CI=true` that is a failure.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(env::var("CI").as_deref() != Ok("true"), "CI=true, yet {test} cannot run: {reason}");
    // Not `eprintln!`, whose output the test runner hides when the test passes.
    let _ = std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes());
}

/// Polls until `probe` gives a value, and fails the test if it never does.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Polls until something holds, and fails the test if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// A name that no other test in this process has, for sharing one API server.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    listener.local_addr().expect("a listener has an address").port()
}
