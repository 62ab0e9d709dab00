//! Writing a user's file so that a failure leaves the old one whole.

use std::fs::{
    Permissions, {self},
};
use std::io::{
    Write, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};

/// How a capture starts. The first byte is no text, and the line end shows a transfer that changed line ends.
pub const CAPTURE_SIGNATURE: &[u8] = b"\x89clsan capture\r\n";

/// Fails when writing so many bytes to a file would kill the process with SIGXFSZ.
pub fn check_size_limit(bytes: usize) -> io::Result<()> {
    if bytes as u64 > getrlimit(Resource::RLIMIT_FSIZE)?.0 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than `ulimit -f` allows"));
    }
    Ok(())
}

/// Writes beside the file and renames. `path` must not be a symbolic link, which would be replaced itself.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    check_size_limit(bytes.len())?;
    let directory = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".clsan-partial-").permissions(Permissions::from_mode(0o666));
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
        // A file in a closed directory, or one that is mounted into a container, can only be written in place.
        Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy) => {
            fs::write(path, bytes)
        }
        result => result,
    }
}
