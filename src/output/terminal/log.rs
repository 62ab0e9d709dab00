//! The file of `--log`. It is written in place, so that it can be read while the program runs.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub struct Log {
    file: File,
    /// Whether the file may still hold the text of an earlier run.
    is_stale: Cell<bool>,
}

impl Log {
    pub fn stream(file: File) -> Self {
        Self { file, is_stale: false.into() }
    }

    pub fn file(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::options().append(true).create(true).open(path)?, is_stale: true.into() })
    }

    pub fn start(&self) -> io::Result<()> {
        if self.is_stale.take() { self.file.set_len(0) } else { Ok(()) }
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        self.start()?;
        (&self.file).write_all(text.as_bytes())
    }
}
