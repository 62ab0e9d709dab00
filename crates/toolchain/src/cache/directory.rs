//! Directories that hold machine code, which nobody but the user may be able to change.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

pub fn user() -> u32 {
    nix::unistd::geteuid().as_raw()
}

/// clsan's part of the user's cache directory. It may not exist yet.
pub fn home() -> Option<PathBuf> {
    Some(dirs::cache_dir().filter(|path| path.is_absolute())?.join("clsan"))
}

/// Creates the directory if need be, and checks that it is the user's alone.
pub fn claim(directory: &Path) -> io::Result<()> {
    // Under sudo, this keeps root's files out of the caller's home.
    let nearest = directory.ancestors().find_map(|directory| directory.metadata().ok());
    if nearest.is_some_and(|nearest| nearest.uid() != user() && nearest.mode() & libc::S_IWOTH == 0) {
        return Err(io::Error::other("it belongs to another user"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    // The owner of a link can point it elsewhere later.
    let link = directory.symlink_metadata()?;
    let found = directory.metadata()?;
    if link.uid() != user() || found.uid() != user() || found.mode() & (libc::S_IWGRP | libc::S_IWOTH) != 0 {
        return Err(io::Error::other("other users can change it"));
    }
    Ok(())
}
