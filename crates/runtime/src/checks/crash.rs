//! Collects what the runtime knows when the program dies of a signal.

use clsan_diagnostic::problem::host::{CrashClue, MemoryClass, MemoryInfo};
use clsan_ipc::{Crash, Message};
use clsan_os::signal::FatalSignal;
use clsan_os::{guard, heap, process};
use parking_lot::Mutex;

use crate::memory::registry;
use crate::{Call, findings, handles};

static LAST_FAILURE: Mutex<Option<(Call, &'static str)>> = Mutex::new(None);

/// Records the latest failed call and the name of its error code.
pub fn note_failure(call: Call, error: &'static str) {
    *LAST_FAILURE.lock() = Some((call, error));
}

fn identify(address: usize) -> Option<CrashClue> {
    /// An address this far past a heap block is still attributed to it.
    const MAX_DISTANCE: usize = 4096;
    /// Of handles and of heap blocks.
    const ALIGNMENT: usize = 16;
    if let Some(record) = registry::find(address).map(|entry| entry.record) {
        let freed = record.released.get().copied().map(findings::detail);
        return Some(CrashClue::Memory { memory: record.summary().info().at(address), freed });
    }
    if let Some(record) = handles::record_at(address / ALIGNMENT * ALIGNMENT) {
        return Some(CrashClue::Handle { kind: record.kind, created: findings::detail(record.created.stack) });
    }
    let block = (0..=MAX_DISTANCE).step_by(ALIGNMENT).find_map(|back| heap::block_at(address.checked_sub(back)?))?;
    let memory =
        MemoryInfo::new(MemoryClass::Heap, block.start..block.start + block.size, Some(block.allocated.site()));
    Some(CrashClue::Memory { memory: memory.at(address), freed: block.freed.map(findings::detail) })
}

pub(crate) fn report(FatalSignal { signal, address, stack, handled, is_in_clsan }: FatalSignal) {
    // A fault in borrowed memory is the program's: it gave a command memory without the needed permissions.
    let is_borrowed = |address| guard::is_unprotected(address) && registry::find(address).is_none();
    let internal = is_in_clsan && !address.is_some_and(is_borrowed);
    let mut clues: Vec<_> = address.and_then(identify).into_iter().collect();
    let last_failure = LAST_FAILURE.try_lock().and_then(|failure| *failure);
    clues.extend(last_failure.map(|(call, code)| CrashClue::FailedCall { call: call.info(), code: code.into() }));
    clues.extend(internal.then(process::memory_limits).flatten().map(CrashClue::MemoryLimits));
    let address = address.map(|address| address as u64);
    clsan_ipc::send(&Message::Crash(Crash { signal, address, stack: stack.resolve(), clues, handled, internal }));
}
