//! Checks on freeing SVM and USM blocks.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{BlockFamily, MemoryError, ObjectError};

use crate::memory::{classify_pointer, redzone, registry};
use crate::objects::Context;
use crate::objects::block::{self, Block};
use crate::order::Task;
use crate::{Call, StackId, findings};

/// Checks the free of a live block. `command` is the running command, if the free was enqueued.
pub fn check(call: Call, context: &Context, block: &Block, command: Option<&Arc<Task>>) {
    let storage = &block.storage;
    let report = |error| findings::report_memory(call.stack, error, storage.record.summary().info());
    if !block.belongs_to(context) {
        report(MemoryError::FreeInOtherContext { call: call.name.into() });
    }
    let user = match command {
        Some(command) => storage.uses.all().into_iter().find(|user| !user.precedes(command)),
        None => storage.uses.pending(),
    };
    // A runtime frees the memory of a buffer with its last reference, and counts on the driver to keep it for commands.
    if let Some(user) = user.filter(|_| !block.is_buffer) {
        report(MemoryError::BlockFreedInUse { command: user.info(), is_enqueued: command.is_some() });
    }
}

/// Reports the free of an address at which no live block starts. `family` is what the call frees.
pub fn report_invalid(call: Call, family: BlockFamily, address: usize) {
    let Some(record) = registry::find(address).map(|entry| entry.record).filter(|record| record.kind.is_block()) else {
        let error = ObjectError::NotABlock { call: call.name.into(), family, pointer: classify_pointer(address) };
        return findings::report(call.stack, error);
    };
    let error = match record.released.get().filter(|_| address == record.start()) {
        Some(first) => MemoryError::DoubleFree { first: findings::detail(*first) },
        None => MemoryError::InteriorFree { call: call.name.into() },
    };
    findings::report_memory(call.stack, error, record.summary().info().at(address));
}

/// Reports a free that a runtime has refused, and returns whether the pointer is to blame.
pub fn check_refused(call: Call, address: usize) -> bool {
    let is_invalid = block::find(address).is_none_or(|block| block.addresses().start != address);
    if is_invalid {
        report_invalid(call, BlockFamily::Usm, address);
    }
    is_invalid
}

/// Runs inside the C library's `free`, which would crash on device memory. Returns whether `address` is such memory.
pub fn on_libc_free(address: usize, stack: StackId) -> bool {
    let Some(record) = registry::find(address).map(|entry| entry.record).filter(|r| r.start() == address) else {
        return false;
    };
    findings::report_memory(stack, MemoryError::LibcFree, record.summary().info());
    // Removing the block avoids a second finding, a leak, for the same error.
    block::remove(address).inspect(|block| redzone::check(&block.storage.record, stack));
    true
}
