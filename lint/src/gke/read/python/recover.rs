//! Survives a known panic in someone else's code, without the user seeing it.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// `None` if `job` panics. Any other panic is still printed.
pub(super) fn unless_it_panics<T>(job: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                print(panic);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(job).ok();
    IS_EXPECTED.set(false);
    result
}
