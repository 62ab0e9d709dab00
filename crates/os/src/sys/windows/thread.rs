//! Identifies threads, and passes on to a new thread whether it works for clsan.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::System::Diagnostics::Debug::RtlLookupFunctionEntry;
use windows_sys::Win32::System::Diagnostics::ToolHelp::*;
use windows_sys::Win32::System::Threading::*;

use super::detour::hooks;
use super::modules::Image;
use super::win32::{keeping_last_error, own, terminated, wide};
use crate::sys::common::own_work;
pub use crate::sys::common::thread_info::ThreadInfo;

static WAS_REFUSED: AtomicBool = AtomicBool::new(false);
/// How many of clsan's threads have been created, and have not reached their own code yet.
static STARTING: AtomicUsize = AtomicUsize::new(0);

type Routine = unsafe extern "system" fn(*mut c_void) -> u32;

struct Start {
    routine: Routine,
    argument: *mut c_void,
    name: String,
}

unsafe extern "system" fn run_thread(start: *mut c_void) -> u32 {
    // SAFETY: the hook made the box for this thread alone.
    let Start { routine, argument, name } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    STARTING.fetch_sub(1, Relaxed);
    own_work::set_works_for_clsan(true);
    // SAFETY: the name is terminated, and this is the routine that the thread was started for.
    unsafe {
        SetThreadDescription(GetCurrentThread(), wide(name).as_ptr());
        routine(argument)
    }
}

/// Whether an address is in [`run_thread`].
pub fn starts_threads(pc: usize) -> bool {
    let mut base = 0;
    // SAFETY: any address may be asked about, and the result is null or an entry of a loaded module.
    let function = unsafe { RtlLookupFunctionEntry(pc as u64, &mut base, null_mut()).as_ref() };
    function.is_some_and(|function| base as usize + function.BeginAddress as usize == run_thread as *const () as usize)
}

/// # Safety
/// No other thread may be running the library's functions.
pub unsafe fn install_hooks(library: Image, name: &str) {
    if name == "kernelbase.dll" {
        // SAFETY: as the caller promises.
        unsafe { install(library) };
    }
}

hooks! { install, real:
    /// `CreateThread` and `_beginthreadex` lead here.
    fn CreateRemoteThreadEx(
        process: HANDLE, security: usize, stack: usize, routine: Routine, argument: *mut c_void, flags: u32,
        attributes: usize, id: usize
    ) -> HANDLE {
        if process != GetCurrentProcess() || !own_work::works_for_clsan() {
            return real(process, security, stack, routine, argument, flags, attributes, id);
        }
        let start = Box::into_raw(Box::new(Start { routine, argument, name: name_of(GetCurrentThread()) }));
        STARTING.fetch_add(1, Relaxed);
        let thread = real(process, security, stack, run_thread, start.cast(), flags, attributes, id);
        if thread.is_null() {
            keeping_last_error(|| drop(Box::from_raw(start)));
            WAS_REFUSED.store(true, Relaxed);
            STARTING.fetch_sub(1, Relaxed);
        }
        thread
    }
}

/// Keeps the end of the process from cutting off one of clsan's threads as it starts, which Wine reports as an error.
/// The wait is bounded, since no thread starts while the caller holds the loader's lock.
pub fn wait_for_starts() {
    let began = Instant::now();
    while STARTING.load(Relaxed) != 0 && began.elapsed() < Duration::from_millis(500) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether the system has refused clsan a thread since the last call.
pub fn take_thread_refusal() -> bool {
    WAS_REFUSED.swap(false, Relaxed)
}

/// A number that changes in the child of a fork, which Windows does not have.
#[inline]
pub fn generation() -> u32 {
    0
}

/// Unique among the threads that are alive.
pub fn thread_id() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { GetCurrentThreadId() as usize }
}

fn name_of(thread: HANDLE) -> String {
    let mut text = null_mut();
    // SAFETY: a bad handle only fails the call. Otherwise the text is terminated, and ours to free.
    unsafe {
        if GetThreadDescription(thread, &mut text) < 0 {
            return String::new();
        }
        let name = String::from_utf16_lossy(terminated(text));
        LocalFree(text.cast());
        name
    }
}

/// The threads of a process, oldest first, opened with these rights.
pub fn threads_of(process: u32, rights: u32) -> io::Result<Vec<io::Result<OwnedHandle>>> {
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    let mut threads = Vec::new();
    // SAFETY: the handles are new, and the entry states its size.
    unsafe {
        let snapshot = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        let mut has_entry = Thread32First(snapshot.as_raw_handle(), &mut entry);
        while has_entry != 0 {
            if entry.th32OwnerProcessID == process {
                threads.push(own(OpenThread(rights, false.into(), entry.th32ThreadID)));
            }
            has_entry = Thread32Next(snapshot.as_raw_handle(), &mut entry);
        }
    }
    Ok(threads)
}

/// The system's number for the calling thread.
pub fn thread_number() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { GetCurrentThreadId() }
}

/// The threads of the process. An unnamed thread of clsan's has the name of the one that started it. Windows does not
/// tell whether a wait has a timeout, so none counts as blocked.
pub fn threads() -> io::Result<Vec<ThreadInfo>> {
    let info = |thread: OwnedHandle| {
        // SAFETY: the handle is open.
        let number = unsafe { GetThreadId(thread.as_raw_handle()) };
        ThreadInfo { number, name: name_of(thread.as_raw_handle()), blocked_at: None }
    };
    threads_of(std::process::id(), THREAD_QUERY_LIMITED_INFORMATION)?
        .into_iter()
        .map(|thread| thread.map(info))
        .collect()
}
