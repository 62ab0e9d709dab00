//! What is known when the program dies of a signal.

use clsan_diagnostic::Note;
use clsan_ipc::{Crash, Message};
use clsan_os::signal::FatalSignal;
use clsan_os::{guard, heap, process};
use parking_lot::Mutex;

use crate::findings::bytes;
use crate::memory::registry::{
    position, {self},
};
use crate::{Call, StackId, handles, lifecycle};

static LAST_FAILURE: Mutex<Option<(Call, &'static str)>> = Mutex::new(None);

/// Remembers that a call failed with the error of this name.
pub fn note_failure(call: Call, error: &'static str) {
    *LAST_FAILURE.lock() = Some((call, error));
}

fn note(text: String, stack: StackId, tail: &str) -> Note {
    Note { text, site: stack.is_known().then(|| stack.site()), tail: tail.into() }
}

fn notes_on(address: usize) -> Vec<Note> {
    /// How far past its end a heap block still counts as near.
    const NEAR: usize = 4096;
    if let Some(record) = registry::find(address).map(|entry| entry.record) {
        let text = format!("the address is {} {}", position(address, record.addresses()), record.identity().describe());
        let released = record.released.get().map(|&stack| note("it was given up".into(), stack, ""));
        return [note(text, record.created.stack, "")].into_iter().chain(released).collect();
    }
    if let Some(life) = handles::life_at(address & !15) {
        let text = format!("the address is the handle of {} created", life.kind.a_noun());
        return vec![note(text, life.created.stack, ", not a pointer to its contents")];
    }
    let Some(block) = (0..=NEAR).step_by(16).find_map(|back| heap::block_at(address.checked_sub(back)?)) else {
        return Vec::new();
    };
    let place = position(address, block.start..block.start + block.size);
    let text = format!("the address is {place} a heap block of {} allocated", bytes(block.size));
    let freed = block.freed.map(|stack| note("it was freed".into(), stack, ""));
    [note(text, block.allocated, "")].into_iter().chain(freed).collect()
}

pub(crate) fn report(death: FatalSignal) {
    // A child that a test forks to see it die is none of clsan's business.
    if !lifecycle::uses_opencl() {
        return;
    }
    // The program may have lent a command memory that lacks the rights for it.
    let is_lent = |address| guard::is_unprotected(address) && registry::find(address).is_none();
    let internal = death.is_in_clsan && !death.address.is_some_and(is_lent);
    let mut notes = death.address.map(notes_on).unwrap_or_default();
    if let Some((call, error)) = LAST_FAILURE.try_lock().and_then(|failure| *failure) {
        notes.push(note(
            format!("the last OpenCL call that failed was `{}`, with {error},", call.name),
            call.stack,
            "",
        ));
    }
    if internal {
        notes.extend(process::memory_limits().map(|limits| note(limits, StackId::default(), "")));
    }
    let FatalSignal { signal, address, stack, handled, .. } = death;
    let address = address.map(|address| address as u64);
    clsan_ipc::send(&Message::Crash(Crash { signal, address, stack: stack.resolve(), notes, handled, internal }));
}
