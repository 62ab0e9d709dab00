//! Chooses the installed device that `--device` asks for.

use std::ffi::OsString;
use std::mem::MaybeUninit;

use clsan_ipc::Settings;
use clsan_ipc::settings::{DEVICE_LIBRARY_VARIABLE, variable};

use crate::error::Error;

/// The variables that tell the driver of the device and its limits. One that clsan cannot honour is halved until it can.
pub fn choose(wanted: &str) -> Result<Vec<(String, OsString)>, Error> {
    let Some(device) = without_signals(|| clsan_vendor::find(&clsan_vendor::libraries(), wanted)) else {
        let known: String = list().iter().map(|line| format!("\n  {line}")).collect();
        let known = if known.is_empty() { "none is installed".into() } else { format!("there are:{known}") };
        return Err(Error::Usage(format!("no OpenCL device has `{wanted}` in its name; {known}")));
    };
    let limits = [
        ("max-work-group-size", device.max_work_group_size),
        ("local-memory", device.local_memory),
        ("constant-memory", device.constant_memory),
        ("global-memory", device.global_memory),
        ("max-allocation", device.max_allocation),
        ("compute-units", device.compute_units),
        ("sub-buffer-alignment", device.sub_buffer_alignment),
    ];
    let limits = limits.into_iter().filter_map(|(option, limit)| {
        let is_taken = |value: &u64| Settings::read(|asked| (asked == option).then(|| value.to_string())).is_ok();
        let value = (0..u64::BITS).map(|halvings| limit >> halvings).find(is_taken)?;
        Some((variable(option), value.to_string().into()))
    });
    Ok(limits.chain([(DEVICE_LIBRARY_VARIABLE.into(), device.library.into())]).collect())
}

/// A line for each installed device, and for each driver that does not load.
pub fn list() -> Vec<String> {
    let describe = |library: std::path::PathBuf| match clsan_vendor::describe(&library) {
        Ok(devices) => devices.iter().map(ToString::to_string).collect(),
        Err(why) => vec![format!("none from {}: {why}", library.display())],
    };
    let mut lines: Vec<String> = without_signals(|| clsan_vendor::libraries().into_iter().flat_map(describe).collect());
    // A driver may be listed under two names.
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}

/// Drivers start threads, which must not take the signals that are meant for the program.
fn without_signals<T>(load: impl FnOnce() -> T) -> T {
    let mut all = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let loaded = load();
    // SAFETY: filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    loaded
}
