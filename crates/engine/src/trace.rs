//! Lets tests see which code ran, and make it fail.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use clsan_passes::Tier;

/// Appends a line such as `speculative completed` to the file that `CLSAN_TRACE` names.
pub fn record(tier: Tier, result: &str) {
    static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("CLSAN_TRACE").map(Into::into));
    if let Some(path) = &*FILE {
        // The test that reads the file notices what is missing.
        let file = std::fs::File::options().create(true).append(true).open(path);
        let _ = file.and_then(|mut file| writeln!(file, "{} {result}", tier.name()));
    }
}

/// In a debug build, panics if `CLSAN_PANIC` names this tier.
pub fn panic_if_asked(tier: Tier) {
    static ASKED: LazyLock<String> = LazyLock::new(|| std::env::var("CLSAN_PANIC").unwrap_or_default());
    assert!(!cfg!(debug_assertions) || *ASKED != tier.name(), "CLSAN_PANIC asked for this");
}
