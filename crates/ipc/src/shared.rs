//! The file that every process of a run maps, and how a process finds it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use clsan_os::atomic_struct;
use clsan_os::shared_memory::{boot_id, find_in_ancestors, map};

use crate::counters::{self, Counters};
use crate::mailbox::Mailboxes;

/// The variable that names the launcher's directory.
pub const DIRECTORY_VARIABLE: &str = "CLSAN_CHANNEL";
const FILE_NAME: &str = "clsan-channel";

atomic_struct! {
    /// It starts as zeros.
    pub(super) struct Shared {
        /// The launcher's machine. MPI passes the environment to other machines, which may see the file through NFS.
        boot_id: [AtomicU8; 36],
        /// Set when `--halt-on-error` has met its error.
        pub halted: AtomicBool,
        /// Set by the process that writes the capture.
        pub captured: AtomicBool,
        counters: [AtomicU64; counters::SLOTS],
        pub mailboxes: Mailboxes,
    }
}

impl Shared {
    /// The launcher keeps the file open, for [`Self::find`].
    pub fn create(directory: &Path) -> io::Result<(&'static Self, File)> {
        clsan_os::fs::check_size_limit(size_of::<Self>())?;
        let mut file = File::options().read(true).write(true).create_new(true).open(directory.join(FILE_NAME))?;
        // A sparse file would turn a full disk into a crash of the checked program.
        file.write_all(&vec![0; size_of::<Self>()])?;
        let shared = map::<Self>(&file)?;
        shared.boot_id.iter().zip(boot_id()).for_each(|(to, byte)| to.store(byte, Relaxed));
        Ok((shared, file))
    }

    /// Opens the file by its name. Where that is gone, or the environment was cleared, the launcher's descriptor
    /// still leads to it.
    pub fn find() -> Option<&'static Self> {
        let open = |path: PathBuf| map::<Self>(&File::options().read(true).write(true).open(path).ok()?).ok();
        let named =
            std::env::var_os(DIRECTORY_VARIABLE).and_then(|directory| open(Path::new(&directory).join(FILE_NAME)));
        let shared = named.or_else(|| open(find_in_ancestors(FILE_NAME)?))?;
        let is_here =
            shared.boot_id.iter().zip(boot_id()).all(|(known, byte)| [0, byte].contains(&known.load(Relaxed)));
        is_here.then_some(shared)
    }

    pub fn counters(&'static self) -> Counters {
        Counters(&self.counters)
    }
}
