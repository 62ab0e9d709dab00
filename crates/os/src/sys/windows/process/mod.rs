//! This process: its threads, its exit, its limits and its standard streams.

pub(super) mod exit;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::windows::io::AsHandle;
use std::sync::mpsc;
use std::thread::Thread;
use std::time::Duration;

pub use exit::{at_exit, before_destructors, before_leaving, exit_now, has_lost_other_threads, kill_self};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

use super::interpose::c_library;
pub use super::thread::{ThreadInfo, generation, take_thread_refusal, thread_id, thread_number, threads};
use crate::sys::common::own_work;
pub use crate::sys::common::own_work::OwnWork;

/// Starts a thread that works for clsan.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let _own = OwnWork::begin();
    let body = || {
        own_work::set_works_for_clsan(true);
        body();
    };
    Ok(std::thread::Builder::new().name(name.into()).stack_size(stack_size).spawn(body)?.thread().clone())
}

/// Notes that the calling thread, one of clsan's, runs the program's code from now on.
pub fn lend_thread_to_program() {
    own_work::set_works_for_clsan(false);
}

/// Ends the launcher. It skips the destructors of DLLs, which have nothing to save. Under Wine they can deadlock with a
/// thread that is ending, and the exit status is then lost. A process that replays a launch needs the usual exit.
pub fn exit(status: i32) -> ! {
    if super::preload::was_injected() {
        std::process::exit(status);
    }
    // A closed standard output leaves nobody to tell.
    let _ = io::stdout().flush();
    exit_now(status)
}

/// Whether `set_var` is safe now. Windows locks the environment.
pub fn can_change_environment() -> bool {
    true
}

/// The sum of the kernel and user times that `get` fills in, after the two dates.
pub(super) fn cpu_time(get: impl FnOnce([*mut FILETIME; 4])) -> Duration {
    let mut times = [FILETIME::default(); 4];
    get(times.each_mut().map(std::ptr::from_mut));
    let ticks = times[2..].iter().map(|time| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime));
    Duration::from_nanos(100 * ticks.sum::<u64>())
}

/// The processor time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    // SAFETY: all four times are writable.
    cpu_time(|[start, end, kernel, user]| _ = unsafe { GetThreadTimes(GetCurrentThread(), start, end, kernel, user) })
}

pub fn host_name() -> OsString {
    std::env::var_os("COMPUTERNAME").unwrap_or_default()
}

/// A console has no background jobs.
pub fn is_foreground() -> bool {
    true
}

/// The limit on the process's memory, in words for a message, if it is nearly reached.
pub fn memory_limits() -> Option<String> {
    const LOW: u64 = 512 << 20;
    let available = memory_status()?.ullAvailPageFile;
    (available < LOW).then(|| format!("only {} MiB more can be committed (see the page file)", available >> 20))
}

/// Windows limits only what is committed.
pub fn address_space_limit() -> Option<u64> {
    None
}

/// The bytes of the machine's memory.
pub fn machine_memory() -> Option<u64> {
    Some(memory_status()?.ullTotalPhys)
}

fn memory_status() -> Option<MEMORYSTATUSEX> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure states its size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status)
}

/// Writes to the program's standard output, after whatever the program has printed so far.
pub fn print(bytes: &[u8]) {
    if bytes.is_empty() {
        return;
    }
    // The wait is bounded, since the thread that has locked a stream may be waiting for this output.
    let (done, flushed) = mpsc::channel();
    let flush = move || {
        c_library::flush_stdout();
        done.send(())
    };
    if std::thread::Builder::new().spawn(flush).is_ok() {
        let _ = flushed.recv_timeout(Duration::from_secs(1));
    }
    // Rust's own stream would refuse bytes that are not UTF-8 on a console. A closed standard output loses the text, as
    // it would for the program.
    let _ = io::stdout().as_handle().try_clone_to_owned().and_then(|stdout| File::from(stdout).write_all(bytes));
}
