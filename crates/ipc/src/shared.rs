//! The file that every process of a run maps, and how a process finds it.

use std::fs::{
    File, {self},
};
use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use memmap2::MmapRaw;

use crate::DIRECTORY_VARIABLE;
use crate::counters::{
    Counters, {self},
};
use crate::mailbox::Mailboxes;

const FILE_NAME: &str = "clsan-channel";
/// Bounds the walk up the process tree, which reused ids could make circular.
const MAX_ANCESTORS: usize = 256;

/// All zeros is the starting state, and every field is atomic.
#[repr(C)]
pub(super) struct Shared {
    /// The launcher's machine. MPI hands the environment to other machines, which may see the file through NFS.
    boot_id: [AtomicU8; 36],
    /// Set when `--halt-on-error` has met its error.
    pub halted: AtomicBool,
    /// Set by the process that writes the capture.
    pub captured: AtomicBool,
    counters: [AtomicU64; counters::SLOTS],
    pub mailboxes: Mailboxes,
}

impl Shared {
    /// The launcher keeps the file open, for [`Self::find`].
    pub fn create(directory: &Path) -> io::Result<(&'static Self, File)> {
        clsan_os::files::output::check_size_limit(size_of::<Self>())?;
        let mut file = File::options().read(true).write(true).create_new(true).open(directory.join(FILE_NAME))?;
        // A sparse file would turn a full disk into SIGBUS in the checked program.
        file.write_all(&vec![0; size_of::<Self>()])?;
        let shared = Self::map(&file)?;
        shared.boot_id.iter().zip(boot_id()).for_each(|(to, byte)| to.store(byte, Relaxed));
        Ok((shared, file))
    }

    /// Opens the file by its name. Where that is gone, or the environment was cleared, the launcher's descriptor
    /// still leads to it.
    pub fn find() -> Option<&'static Self> {
        let open = |path: PathBuf| Self::map(&File::options().read(true).write(true).open(path).ok()?).ok();
        let named =
            std::env::var_os(DIRECTORY_VARIABLE).and_then(|directory| open(Path::new(&directory).join(FILE_NAME)));
        let ancestors = std::iter::successors(Some(std::os::unix::process::parent_id()), |&id| parent_of(id));
        let shared = named.or_else(|| ancestors.take(MAX_ANCESTORS).find_map(held_by).and_then(open))?;
        let is_here =
            shared.boot_id.iter().zip(boot_id()).all(|(known, byte)| [0, byte].contains(&known.load(Relaxed)));
        is_here.then_some(shared)
    }

    fn map(file: &File) -> io::Result<&'static Self> {
        let memory = MmapRaw::map_raw(file)?;
        if memory.len() != size_of::<Self>() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // SAFETY: the mapping is page-aligned, has this size and is never unmapped. It starts as zeros.
        Ok(unsafe { &*std::mem::ManuallyDrop::new(memory).as_ptr().cast() })
    }

    pub fn counters(&'static self) -> Counters {
        Counters::new(&self.counters)
    }
}

/// Empty where `/proc` is not mounted.
fn boot_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

fn parent_of(process: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

/// The path of the descriptor by which a process holds the file, if it is a launcher.
fn held_by(process: u32) -> Option<PathBuf> {
    // A removed file's name ends in ` (deleted)`.
    let is_the_file = |target: PathBuf| {
        target.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FILE_NAME.as_bytes()))
    };
    let mut descriptors = fs::read_dir(format!("/proc/{process}/fd")).ok()?.flatten().map(|entry| entry.path());
    descriptors.find(|descriptor| descriptor.read_link().is_ok_and(is_the_file))
}
