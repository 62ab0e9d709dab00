//! The one directory for temporary files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const DEFAULT: &str = "/tmp";

static TMPDIR: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    std::path::absolute(std::env::var_os("TMPDIR")?).ok().filter(|directory| tempfile::tempfile_in(directory).is_ok())
});

/// `TMPDIR` if that can be written, and otherwise `/tmp`.
pub fn directory() -> &'static Path {
    TMPDIR.as_deref().unwrap_or(DEFAULT.as_ref())
}

pub fn is_tmpdir_usable() -> bool {
    TMPDIR.is_some()
}
