//! Chooses the installed device that `--device` or `--compare` asks for.
//!
//! Drivers are loaded with signals blocked, since their threads must not take signals that are meant for the program.

use std::ffi::OsString;

use clsan_ipc::Settings;
use clsan_ipc::settings::{DEVICE_LIBRARY_VARIABLE, variable};
use clsan_os::signal::with_signals_blocked;

use crate::error::Error;

/// The variables that give the driver the device and its limits. A limit that is too large for clsan is halved until it
/// fits.
pub fn choose(wanted: &str, takes_limits: bool) -> Result<Vec<(String, OsString)>, Error> {
    let Some(device) = with_signals_blocked(|| clsan_vendor::find(&clsan_vendor::libraries(), wanted)) else {
        let known: String = list().iter().map(|line| format!("\n  {line}")).collect();
        let known = if known.is_empty() { "none is installed".into() } else { format!("there are:{known}") };
        return Err(Error::Usage(format!("no OpenCL device has `{wanted}` in its name; {known}")));
    };
    let limits = device.limits.into_iter().filter(|_| takes_limits).filter_map(|(option, limit)| {
        let is_accepted = |value: &u64| Settings::read(|asked| (asked == option).then(|| value.to_string())).is_ok();
        let value = (0..u64::BITS).map(|halvings| limit >> halvings).find(is_accepted)?;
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
    let mut lines: Vec<String> =
        with_signals_blocked(|| clsan_vendor::libraries().into_iter().flat_map(describe).collect());
    // A driver may be listed under two names.
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}
