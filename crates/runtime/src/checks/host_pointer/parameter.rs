//! The pointers through which a call takes its own parameters and gives its answers.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::stack::{
    Walk, {self},
};
use clsan_os::{heap, modules};
use rustc_hash::FxBuildHasher;

use super::{report_freed, with_origin};
use crate::StackId;
use crate::findings::{
    bytes, {self},
};
use crate::memory::host::{
    Extent, {self},
};
use crate::memory::registry::position;

fn report_freed_parameter(name: &str, extent: &Extent) {
    report_freed(StackId::capture(), format!("`{name}` points to host memory that was freed"), extent);
}

/// Checks a C string on the heap. If it is not one, gives how many of its bytes may be read.
pub fn check_string(name: &str, address: usize) -> Option<usize> {
    let extent = Extent::of_block(heap::block_at(address).filter(|_| findings::is_enabled(Kind::HostOverflow))?);
    if extent.freed().is_some() {
        report_freed_parameter(name, &extent);
        return Some(0);
    }
    let room = extent.bounds.end - address;
    // SAFETY: these are the bytes of a live block from the address on.
    if unsafe { std::slice::from_raw_parts(address as *const u8, room) }.contains(&0) {
        return None;
    }
    let message = format!("`{name}` must end with a zero byte, but has none in its {}", bytes(room));
    let diagnostic = with_origin(Diagnostic::new(Kind::HostOverflow, StackId::capture().site(), message), &extent);
    let diagnostic = extent.note(diagnostic, &format!("the pointer is {}", position(address, extent.bounds.clone())));
    findings::report(
        diagnostic.help("allocate one byte more and set it to 0; a program's source may have a length instead"),
    );
    Some(room)
}

/// Checks a parameter that points to an array or a value of `size` bytes, and gives how many of them exist.
pub fn check_parameter(name: &str, address: usize, size: usize) -> usize {
    let key = lasting_key(address, size);
    if key.map_or_else(|| heap::is_within_block(&(address..address + size)), |key| fit_slot(key).load(Relaxed) == key) {
        return size;
    }
    let extent = findings::is_enabled(Kind::HostOverflow).then(|| host::known_extent(address)).flatten();
    let is_wrong =
        |extent: &Extent| extent.freed().is_some() || extent.is_exact() && extent.bounds.end - address < size;
    let Some(extent) = extent.filter(is_wrong) else {
        key.inspect(|&key| fit_slot(key).store(key, Relaxed));
        return size;
    };
    if extent.freed().is_some() {
        report_freed_parameter(name, &extent);
        return 0;
    }
    let room = extent.bounds.end - address;
    let message = format!("the call needs {} at `{name}`, but that pointer has only {room}", bytes(size));
    let diagnostic = Diagnostic::new(Kind::HostOverflow, StackId::capture().site(), message)
        .label(format!("{} too many", bytes(size - room)));
    let subject = format!("the pointer is {}", position(address, extent.bounds.clone()));
    let diagnostic = extent.note(with_origin(diagnostic, &extent), &subject);
    findings::report(diagnostic.note("the bytes past the end were left alone").help(match name {
        "origin" | "region" => "give all three coordinates, even for fewer dimensions",
        "arg_value" | "param_value" | "pattern" => "pass a variable of the type whose size is given",
        _ => "make the array as long as the count that is given for it",
    }));
    room
}

/// Names a parameter whose bounds cannot change: by its address in the executable, or by its place in the frame of a
/// function that is stopped at one call.
fn lasting_key(address: usize, size: usize) -> Option<u64> {
    let (code, offset) = match stack::is_on_this_stack(address) {
        true => Walk::from_here().find(|frame| address < frame.end).map(|frame| (frame.pc, frame.end - address))?,
        false => modules::is_in_executable(&(address..address + size)).then_some((0, address))?,
    };
    Some(FxBuildHasher.hash_one((code, offset, size)))
}

/// The keys of such parameters that fitted lately. A look-up costs several times as much as a small call.
fn fit_slot(key: u64) -> &'static AtomicU64 {
    static FITTED: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];
    &FITTED[key as usize % FITTED.len()]
}
