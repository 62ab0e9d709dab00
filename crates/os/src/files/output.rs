//! Writing a user's file so that a failure leaves the old one whole.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::fs::{as_new_file, check_size_limit, temporary_directory};

/// Writes a temporary file beside `path` and renames it. `path` must not be a symbolic link, which would be replaced.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    check_size_limit(bytes.len())?;
    let directory = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    as_new_file(builder.prefix(".clsan-partial-"));
    let renamed = builder.tempfile_in(directory).and_then(|mut partial| {
        if let Ok(old) = path.metadata() {
            // Some file systems have no permissions to keep.
            let _ = partial.as_file().set_permissions(old.permissions());
        }
        partial.as_file_mut().write_all(bytes)?;
        partial.persist(path).map(drop).map_err(|failure| failure.error)
    });
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    match renamed {
        // A file in a read-only directory, or one that is mounted into a container, can only be written in place.
        Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy) => {
            std::fs::write(path, bytes)
        }
        result => result,
    }
}

/// Like [`replace`], but fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    check_size_limit(bytes.len())?;
    let mut builder = tempfile::Builder::new();
    as_new_file(builder.prefix(".clsan-partial-"));
    let mut partial = builder.tempfile_in(path.parent().unwrap_or(path))?;
    partial.write_all(bytes)?;
    partial.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

/// Keeps other runs of clsan from changing a file while the result lives. Some network file systems have no locks.
pub fn lock(path: &Path) -> io::Result<File> {
    // The file itself is about to be replaced, and Windows cannot lock a directory.
    let lockable = match cfg!(windows) {
        true => File::create(temporary_directory().join("clsan-output.lock"))?,
        false => File::open(path.parent().unwrap_or(path))?,
    };
    lockable.lock().map(|()| lockable)
}
