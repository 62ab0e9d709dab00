//! Where an output's name leads, and whether clsan may write there.

use std::fs::File;
use std::io::{
    Write, {self},
};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::{FileKind, names};
use crate::error::Error;

/// Linux's limit on the links in one path.
const MAX_LINKS: usize = 40;
/// Names that harm no file, wherever a `clsan.toml` lies.
const HARMLESS: [&str; 4] = ["-", "/dev/null", "/dev/stdout", "/dev/stderr"];

/// An output as an option names it.
#[derive(Clone)]
pub struct OutputName {
    /// It may hold `%p` and its like.
    pub pattern: PathBuf,
    /// The `clsan.toml` that gave the name, if clsan found that file unasked.
    pub found_in: Option<PathBuf>,
}

pub struct Target {
    pub form: FileKind,
    /// As the user knows it.
    pub name: PathBuf,
    pub destination: Destination,
}

pub enum Destination {
    /// A terminal, a pipe, a device or an inherited descriptor, which is only ever added to.
    Stream(File),
    /// A regular file, which need not exist, by its real path.
    File(PathBuf),
}

impl Target {
    /// Finds a bad name before a long run, and changes no file.
    pub fn open(form: FileKind, output: &OutputName) -> Result<Self, Error> {
        let name = names::expand(&output.pattern)?;
        let failed = |error| Error::Write(name.clone(), error);
        let real = resolve(&name).map_err(failed)?;
        if let Some(config) = output.found_in.as_ref().filter(|_| !HARMLESS.map(Path::new).contains(&&*name)) {
            let directory = std::path::absolute(config).and_then(|config| config.with_file_name("").canonicalize());
            if !real.starts_with(directory.map_err(failed)?) || real.starts_with("/proc") {
                return Err(Error::OutsideProject { config: config.clone(), option: form.option(), path: real });
            }
        }
        let destination = destination(&name, real).map_err(failed)?;
        let target = Self { form, name, destination };
        target.check_content()?;
        Ok(target)
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.destination {
            Destination::Stream(_) => None,
            Destination::File(path) => Some(path),
        }
    }

    pub fn existing(&self) -> Option<&Path> {
        self.path().filter(|path| path.exists())
    }

    /// In `clsan --json ./app input`, where the report's name was forgotten, the program is taken for it.
    fn check_content(&self) -> Result<(), Error> {
        match self.existing().map(|path| self.form.may_replace(path)) {
            None | Some(Ok(true)) => Ok(()),
            Some(Ok(false)) => {
                let mistake =
                    (self.form == FileKind::Suppressions).then(|| super::suppressions::mistake_in(&self.name));
                Err(mistake.flatten().unwrap_or_else(|| Error::NotOurs(self.name.clone(), self.form)))
            }
            Some(Err(error)) => Err(Error::Write(self.name.clone(), error)),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        // The program may have written a file of this name meanwhile.
        self.check_content()?;
        let written = match &self.destination {
            Destination::Stream(stream) => { stream }.write_all(bytes),
            Destination::File(path) if self.form == FileKind::Suppressions => super::suppressions::add_to(path, bytes),
            Destination::File(path) => clsan_os::files::output::replace(path, bytes),
        };
        written.map_err(|error| Error::Write(self.name.clone(), error))
    }
}

/// Follows every link, even one to a file that does not exist yet. A link in `/proc` stands for a descriptor, and stays.
fn resolve(name: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(name)?;
    for _ in 0..MAX_LINKS {
        let file = path.file_name().filter(|_| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let (directory, file) = path.parent().zip(file).ok_or(io::ErrorKind::IsADirectory)?;
        let directory = directory.canonicalize()?;
        path = directory.join(file);
        match path.read_link() {
            Ok(target) if !directory.starts_with("/proc") => path = directory.join(target),
            _ => return Ok(path),
        }
    }
    Err(nix::errno::Errno::ELOOP.into())
}

fn destination(name: &Path, real: PathBuf) -> io::Result<Destination> {
    let share = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
    if name == Path::new("-") {
        return share(io::stdout().as_fd()).map(Destination::Stream);
    }
    // A second opening of standard output would have a position of its own, and write over the program's text.
    let wanted = real.metadata().ok().map(|file| identity(&file));
    for stream in [share(io::stdout().as_fd())?, share(io::stderr().as_fd())?] {
        if wanted.is_some() && stream.metadata().ok().map(|file| identity(&file)) == wanted {
            return Ok(Destination::Stream(stream));
        }
    }
    if real.starts_with("/proc") || real.exists() && !real.is_file() {
        return File::options().append(true).open(&real).map(Destination::Stream);
    }
    access(if real.exists() { real.as_path() } else { real.parent().unwrap_or(&real) }, AccessFlags::W_OK)?;
    Ok(Destination::File(real))
}

/// `same_file` would open the path, which waits on a named pipe and fails on a socket.
fn identity(file: &std::fs::Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}
