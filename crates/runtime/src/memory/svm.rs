//! Blocks that host and device know by one address: shared virtual memory and unified shared memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::Protection;
use parking_lot::Mutex;

use super::registry::{
    Identity, Purpose, Usm, {self},
};
use super::{Access, Mappings, Rights, Storage, describe_address};
use crate::checks::host_overrun;
use crate::handles::Ticket;
use crate::objects::Context;
use crate::order::{Task, scheduler};
use crate::{Call, StackId, findings};

pub(crate) struct Block {
    pub storage: Arc<Storage>,
    context: Ticket,
    /// Those that the program has not yet asked to unmap.
    pub mappings: Mutex<Mappings>,
}

static BLOCKS: Mutex<BTreeMap<usize, Arc<Block>>> = Mutex::new(BTreeMap::new());

/// `None` when the system has no memory for it.
pub fn allocate(call: Call, context: &Context, size: usize, rights: Rights, purpose: Purpose) -> Option<usize> {
    let storage = Storage::new(call, purpose, size, rights, None)?;
    if matches!(purpose, Purpose::Unified(Usm::Device, _)) {
        keep_for_device(&storage);
    } else {
        storage.expose_new();
        host_overrun::arm(&storage.record);
        require_mapping(&storage, None);
    }
    let address = storage.record.start();
    let block = Block { storage, context: context.handle.ticket(), mappings: Mutex::default() };
    BLOCKS.lock().insert(address, Arc::new(block));
    Some(address)
}

/// The live block that holds an address.
pub(crate) fn block_at(address: usize) -> Option<Arc<Block>> {
    let blocks = BLOCKS.lock();
    let (_, block) = blocks.range(..=address).next_back()?;
    block.storage.record.addresses().contains(&address).then(|| block.clone())
}

/// The bytes from an address to the end of its block, and whether the block is one of `context`.
pub fn room_at(address: usize, context: &Context) -> Option<(usize, bool)> {
    let block = block_at(address)?;
    Some((block.storage.record.addresses().end - address, block.context == context.handle.ticket()))
}

/// The purpose and the addresses of the live block of `context` that holds an address.
pub fn describe(address: usize, context: &Context) -> Option<(Purpose, Range<usize>)> {
    let block = block_at(address).filter(|block| block.context == context.handle.ticket())?;
    Some((block.storage.record.purpose, block.storage.record.addresses()))
}

fn keep_for_device(storage: &Storage) {
    let identity = storage.record.identity();
    storage.keep_host_out(Kind::Mapping, Protection::Everything, move |touch| {
        let message = format!("the host {} USM that only the device can reach", Access::of(&touch).verb());
        let diagnostic = Diagnostic::new(Kind::Mapping, touch.stack.site(), message)
            .help("copy the data with clEnqueueMemcpyINTEL, or allocate it with clSharedMemAllocINTEL");
        identity.note_address(diagnostic, touch.address)
    });
}

/// Guards a block again once the host has broken in, so that one mistake does not hide the next.
pub(crate) fn restore_guard(storage: &Storage) {
    let has_fired = storage.record.guard.lock().as_ref().is_some_and(|guard| !guard.is_armed());
    match storage.record.purpose {
        _ if !has_fired || storage.record.released.get().is_some() => {}
        Purpose::Unified(Usm::Device, _) => keep_for_device(storage),
        _ => require_mapping(storage, None),
    }
}

/// Waits for the commands that may use a block.
pub fn wait_for_users(address: usize) {
    scheduler::run_ready();
    block_at(address).iter().flat_map(|block| block.storage.uses.all()).for_each(|user| _ = scheduler::wait(&user));
}

/// Keeps the host out of coarse-grained memory until it is mapped.
pub(crate) fn require_mapping(storage: &Storage, unmapped: Option<StackId>) {
    if storage.record.purpose != (Purpose::Shared { fine: false }) || storage.record.released.get().is_some() {
        return;
    }
    let identity = storage.record.identity();
    storage.keep_host_out(Kind::Mapping, Protection::Everything, move |touch| {
        let message = format!("the host {} coarse-grained SVM that is not mapped", Access::of(&touch).verb());
        let mut diagnostic = Diagnostic::new(Kind::Mapping, touch.stack.site(), message).help(
            "put the access between clEnqueueSVMMap and clEnqueueSVMUnmap, or allocate with CL_MEM_SVM_FINE_GRAIN_BUFFER",
        );
        if let Some(unmapped) = unmapped {
            diagnostic = diagnostic.related("unmapped here", unmapped.site());
        }
        identity.note_address(diagnostic, touch.address)
    });
}

/// Frees a block at once, or as a running `command`.
pub fn free(call: Call, context: &Context, address: usize, command: Option<&Arc<Task>>) {
    if command.is_none() {
        // Only running a kernel shows which blocks it reaches through pointers in memory.
        scheduler::run_ready();
    }
    let removed = BLOCKS.lock().remove(&address);
    let Some(block) = removed else { return findings::report(bad_free(call, address)) };
    let storage = &block.storage;
    let identity = block.storage.record.identity();
    let family = identity.purpose.family();
    if block.context != context.handle.ticket() {
        let message = format!("`{}` frees {family} that belongs to another context", call.name);
        findings::report(identity.note(Diagnostic::new(Kind::InvalidHandle, call.site(), message), "it is"));
    }
    let user = match command {
        Some(command) => storage.uses.all().into_iter().find(|user| !user.precedes(command)),
        None => storage.uses.unfinished(),
    };
    if let Some(user) = user {
        let message = format!("{family} is freed while {} may still use it", user.describe());
        let diagnostic = Diagnostic::new(Kind::UseAfterFree, call.site(), message)
            .related("enqueued here, and not waited for since", user.call.site())
            .help(match command {
                Some(_) => "put the command's event in the wait list of clEnqueueSVMFree",
                None if family == "USM" => "clMemFreeINTEL does not wait for commands: use clMemBlockingFreeINTEL",
                None => "clSVMFree does not wait for commands: call clFinish first, or use clEnqueueSVMFree",
            });
        findings::report(identity.note(diagnostic, "it is"));
    }
    block.mappings.lock().iter().for_each(|mapping| mapping.allow_writes());
    host_overrun::check(&storage.record, call.stack);
    storage.release(call.stack);
    storage.keep_host_out(Kind::HostUseAfterFree, Protection::Everything, move |touch| {
        let message = format!("the host {} {family} that was freed", Access::of(&touch).verb());
        let diagnostic =
            Diagnostic::new(Kind::HostUseAfterFree, touch.stack.site(), message).related("freed here", call.site());
        identity.note_address(diagnostic, touch.address)
    });
}

fn bad_free(call: Call, address: usize) -> Diagnostic {
    let entry = registry::find(address).filter(|entry| entry.record.purpose.is_block());
    let Some(record) = entry.map(|entry| entry.record) else {
        let family = if call.name.contains("SVM") { "SVM" } else { "USM" };
        let what = describe_address(address).unwrap_or("a pointer to nothing");
        let message = format!("`{}` is given {what}, which is no {family} block", call.name);
        return Diagnostic::new(Kind::InvalidHandle, call.site(), message);
    };
    match record.released.get().filter(|_| address == record.start()) {
        Some(first) => {
            let diagnostic =
                Diagnostic::new(Kind::UseAfterFree, call.site(), format!("{} is freed twice", record.purpose.family()));
            record.identity().note(diagnostic.related("first freed here", first.site()), "it is")
        }
        None => {
            let message = format!("`{}` is given a pointer that is not the start of its block", call.name);
            let diagnostic = Diagnostic::new(Kind::InvalidHandle, call.site(), message)
                .help("pass the pointer that the allocation returned");
            record.identity().note_address(diagnostic, address)
        }
    }
}

/// Called inside `free`, which would crash on memory of ours. Says whether this is such memory.
pub(crate) fn on_free(address: usize, stack: StackId) -> bool {
    let Some(record) = registry::find(address).map(|entry| entry.record).filter(|r| r.start() == address) else {
        return false;
    };
    let (what, help) = match record.purpose {
        block if block.is_block() => (block.family(), format!("free it with {}", block.free_call())),
        _ => ("a mapped region", "give it back with clEnqueueUnmapMemObject".into()),
    };
    let diagnostic =
        Diagnostic::new(Kind::InvalidHandle, stack.site(), format!("{what} is passed to `free` or `delete`"));
    findings::report(record.identity().note(diagnostic.help(help), "it is"));
    // It would be a second finding for one mistake if the block then leaked.
    let block = BLOCKS.lock().remove(&address);
    block.inspect(|block| host_overrun::check(&block.storage.record, stack));
    true
}

pub(crate) fn unfreed() -> Vec<Identity> {
    BLOCKS.lock().values().map(|block| block.storage.record.identity()).collect()
}

/// Where the block that held an address was freed.
pub fn freed_at(address: usize) -> Option<StackId> {
    let record = registry::find(address)?.record;
    record.released.get().copied().filter(|_| record.purpose.is_block())
}
