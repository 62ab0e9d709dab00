//! The pointers through which a call takes its own parameters and gives its answers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clsan_os::heap;
use clsan_report::{Draft, Kind};

use super::{report_freed, with_origin};
use crate::StackId;
use crate::findings::{self, bytes};
use crate::memory::host::{self, Extent};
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
    let draft = with_origin(Draft::new(Kind::HostOverflow, StackId::capture().site(), message), &extent);
    let draft = extent.note(draft, &format!("the pointer is {}", position(address, extent.bounds.clone())));
    findings::report(
        draft.help("allocate one byte more and set it to 0; a program's source may have a length instead"),
    );
    Some(room)
}

/// Checks a parameter that points to an array or a value of `size` bytes, and gives how many of them exist.
pub fn check_parameter(name: &str, address: usize, size: usize) -> usize {
    if has_fitted_before(address, size) {
        return size;
    }
    let extent = findings::is_enabled(Kind::HostOverflow).then(|| host::known_extent(address)).flatten();
    let is_wrong =
        |extent: &Extent| extent.freed().is_some() || extent.is_exact() && extent.bounds.end - address < size;
    let Some(extent) = extent.filter(is_wrong) else {
        note_fit(address, size);
        return size;
    };
    if extent.freed().is_some() {
        report_freed_parameter(name, &extent);
        return 0;
    }
    let room = extent.bounds.end - address;
    let message = format!("the call needs {} at `{name}`, but that pointer has only {room}", bytes(size));
    let draft = Draft::new(Kind::HostOverflow, StackId::capture().site(), message)
        .label(format!("{} too many", bytes(size - room)));
    let subject = format!("the pointer is {}", position(address, extent.bounds.clone()));
    let draft = extent.note(with_origin(draft, &extent), &subject);
    findings::report(draft.note("the bytes past the end were left alone").help(match name {
        "origin" | "region" => "give all three coordinates, even for fewer dimensions",
        "arg_value" | "param_value" | "pattern" => "pass a variable of the type whose size is given",
        _ => "make the array as long as the count that is given for it",
    }));
    room
}

/// Parameters that fitted lately, by address and size. A look-up costs several times as much as a small call, so a
/// program that has had many is trusted to pass the same variable at the same address.
static FITTED: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];

fn fit_slot(address: usize, size: usize) -> (&'static AtomicUsize, usize) {
    (&FITTED[address / 4 % FITTED.len()], address ^ size.rotate_right(16))
}

fn has_fitted_before(address: usize, size: usize) -> bool {
    let (slot, key) = fit_slot(address, size);
    slot.load(Relaxed) == key
}

fn note_fit(address: usize, size: usize) {
    const ALWAYS_LOOKED_UP: usize = 10_000;
    static LOOKED_UP: AtomicUsize = AtomicUsize::new(0);
    if LOOKED_UP.fetch_add(1, Relaxed) >= ALWAYS_LOOKED_UP {
        let (slot, key) = fit_slot(address, size);
        slot.store(key, Relaxed);
    }
}
