//! The file of `--log`. It is written in place, so that it can be read while the program runs.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};

use clsan_os::fs::Destination;

pub struct Log {
    file: File,
    /// Whether the file may still hold the text of an earlier run.
    is_stale: Cell<bool>,
}

impl Log {
    pub fn open(destination: Destination) -> io::Result<Self> {
        let (file, is_stale) = match destination {
            Destination::Stream(stream) => (stream, false),
            Destination::File(path) => (File::options().append(true).create(true).open(path)?, true),
        };
        Ok(Self { file, is_stale: is_stale.into() })
    }

    pub fn start(&self) -> io::Result<()> {
        if self.is_stale.take() { self.file.set_len(0) } else { Ok(()) }
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        self.start()?;
        (&self.file).write_all(text.as_bytes())
    }
}
