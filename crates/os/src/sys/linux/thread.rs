//! Identifies threads and forks.

use std::io;
use std::sync::Once;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::processes::read_text;
pub use crate::sys::common::thread_info::ThreadInfo;

/// A number that changes in the child of a fork, which has none of its parent's threads.
pub fn generation() -> u32 {
    static FORKS: AtomicU32 = AtomicU32::new(0);
    static COUNTING: Once = Once::new();
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only changes an atomic.
    COUNTING.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(count));
    });
    FORKS.load(Relaxed)
}

pub fn is_main_thread() -> bool {
    nix::unistd::gettid() == nix::unistd::getpid()
}

/// Unique among the threads that are alive.
pub fn thread_id() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// A file of `/proc` for each thread of the process.
pub fn thread_files(name: &str) -> io::Result<impl Iterator<Item = io::Result<String>>> {
    Ok(std::fs::read_dir("/proc/self/task")?.map(move |thread| read_text(thread?.path().join(name))))
}

/// The name of each thread of the process. An unnamed thread has the name of the one that started it.
pub(super) fn thread_names() -> io::Result<Vec<String>> {
    thread_files("comm")?.map(|name| Ok(name?.trim_end().into())).collect()
}

/// The system's number for the calling thread.
pub fn thread_number() -> u32 {
    nix::unistd::gettid().as_raw() as u32
}

/// The threads of the process, without any that ends meanwhile.
pub fn threads() -> io::Result<Vec<ThreadInfo>> {
    let numbers =
        std::fs::read_dir("/proc/self/task")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let numbers: Vec<u32> = numbers.collect();
    let info = |&number: &u32| {
        let read = |file| read_text(std::path::PathBuf::from(format!("/proc/self/task/{number}/{file}"))).ok();
        let switches =
            || read("status")?.split_once("\nvoluntary_ctxt_switches:")?.1.split_whitespace().next()?.parse().ok();
        let is_blocked = read("syscall").is_some_and(|call| is_endless_wait(&call, &numbers));
        Some(ThreadInfo {
            number,
            name: read("comm")?.trim_end().into(),
            blocked_at: is_blocked.then(switches).flatten(),
        })
    };
    Ok(numbers.iter().filter_map(info).collect())
}

/// Whether a line of `/proc` shows a futex wait that has no timeout, and that no other process can end.
fn is_endless_wait(call: &str, threads: &[u32]) -> bool {
    let mut words = call.split_whitespace();
    let is_futex = words.next().and_then(|number| number.parse().ok()) == Some(libc::SYS_futex);
    let arguments: Vec<_> = words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
    let [_, operation, value, 0, ..] = arguments[..] else { return false };
    let command = operation as i32 & libc::FUTEX_CMD_MASK;
    // `pthread_join` does not mark its futex as private. Its value is the number of the thread.
    let is_private = operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0 || threads.contains(&(value as u32));
    is_futex && is_private && [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].contains(&command)
}

#[test]
fn only_a_private_wait_without_a_timeout_is_endless() {
    let waits =
        |arguments| is_endless_wait(&format!("{} 0x7f00 {arguments} 0x0 0x0 0x7ffc 0x7f12", libc::SYS_futex), &[77]);
    assert!(waits("0x80 0x2 0x0") && waits("0x189 0x0 0x0") && waits("0x109 0x4d 0x0"));
    assert!(!waits("0x189 0x0 0x7ffc") && !waits("0x109 0x0 0x0") && !waits("0x81 0x1 0x0"));
    assert!(!is_endless_wait("running", &[]) && !is_endless_wait("-1 0x7ffc 0x7f12", &[]));
}
