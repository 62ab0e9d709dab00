//! The rules for `cl_mem_flags` and `cl_map_flags`.

use clsan_runtime::memory::{MapAccess, Permissions};
use clsan_runtime::objects::Memory;
use opencl_sys::*;

use super::imitation;
use crate::opencl::error::Result;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

macro_rules! named {
    ($($flag:ident),*) => { [$(($flag, stringify!($flag))),*] };
}

/// Reads `CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY`.
fn names(flags: u64) -> String {
    let all = named!(
        CL_MEM_READ_WRITE,
        CL_MEM_WRITE_ONLY,
        CL_MEM_READ_ONLY,
        CL_MEM_USE_HOST_PTR,
        CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_COPY_HOST_PTR,
        CL_MEM_HOST_WRITE_ONLY,
        CL_MEM_HOST_READ_ONLY,
        CL_MEM_HOST_NO_ACCESS
    );
    all.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, name)| *name).collect::<Vec<_>>().join(" and ")
}

/// `extra` holds the flags that this call accepts beyond those of every memory object.
pub fn check(flags: u64, extra: u64) -> Result {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | extra);
    ensure!(unknown == 0, CL_INVALID_VALUE, "`flags` has the unknown bits {unknown:#x}");
    for group in [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ] {
        ensure!((flags & group).count_ones() <= 1, CL_INVALID_VALUE, "{} exclude each other", names(flags & group));
    }
    Ok(())
}

pub fn check_svm(flags: u64) -> Result {
    check(flags, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS)?;
    let misplaced = flags & (HOST_ACCESS | HOST_POINTER);
    ensure!(misplaced == 0, CL_INVALID_VALUE, "SVM cannot have {}", names(misplaced));
    ensure!(flags & CL_MEM_SVM_ATOMICS == 0, CL_INVALID_VALUE, "the device lacks CL_DEVICE_SVM_ATOMICS");
    let capabilities = imitation::svm_capabilities();
    ensure!(capabilities != 0, CL_INVALID_OPERATION, "the device has no SVM");
    ensure!(
        flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 || capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
        CL_INVALID_VALUE,
        "the device lacks CL_DEVICE_SVM_FINE_GRAIN_BUFFER"
    );
    Ok(())
}

pub fn check_host_pointer(flags: u64, address: usize) -> Result {
    let users = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    ensure!(users == 0 || address != 0, CL_INVALID_HOST_PTR, "{} is set, but `host_ptr` is null", names(users));
    if users == 0 && address != 0 {
        let error = error!(CL_INVALID_HOST_PTR, "`host_ptr` is given, but no flag says what to do with it");
        return Err(error.help("add CL_MEM_COPY_HOST_PTR to fill the object from the pointer"));
    }
    Ok(())
}

/// The flags of an object made from `parent`, which may narrow its access but not widen it.
pub fn inherit(flags: u64, parent: &Memory) -> Result<u64> {
    check(flags, 0)?;
    ensure!(
        flags & HOST_POINTER == 0,
        CL_INVALID_VALUE,
        "an object made from another cannot have {}",
        names(flags & HOST_POINTER)
    );
    let mut result = flags | parent.flags & HOST_POINTER;
    for (group, widest, narrowest) in [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)] {
        let own = flags & group;
        let inherited = parent.flags & group;
        let is_allowed = [0, inherited, narrowest].contains(&own) || [0, widest].contains(&inherited);
        ensure!(
            is_allowed,
            CL_INVALID_VALUE,
            "an object with {} cannot be made from one with {}",
            names(own),
            names(inherited)
        );
        result |= if own == 0 { inherited } else { 0 };
    }
    Ok(result)
}

pub fn permissions(flags: u64) -> Permissions {
    Permissions { read: flags & CL_MEM_WRITE_ONLY == 0, write: flags & CL_MEM_READ_ONLY == 0 }
}

pub fn check_host_reads(memory: &Memory) -> Result {
    let barring = memory.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
    ensure!(barring == 0, CL_INVALID_OPERATION, "the host cannot read an object with {}", names(barring));
    Ok(())
}

pub fn check_host_writes(memory: &Memory) -> Result {
    let barring = memory.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    ensure!(barring == 0, CL_INVALID_OPERATION, "the host cannot write an object with {}", names(barring));
    Ok(())
}

/// `memory` is `None` for SVM.
pub fn map_access(flags: cl_map_flags, memory: Option<&Memory>) -> Result<MapAccess> {
    let both = CL_MAP_READ | CL_MAP_WRITE;
    ensure!(
        flags & !(both | CL_MAP_WRITE_INVALIDATE_REGION) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} has bits that are no map flags"
    );
    let replaces = flags & CL_MAP_WRITE_INVALIDATE_REGION != 0;
    ensure!(
        !replaces || flags & both == 0,
        CL_INVALID_VALUE,
        "CL_MAP_WRITE_INVALIDATE_REGION excludes CL_MAP_READ and CL_MAP_WRITE"
    );
    if let Some(memory) = memory {
        if flags & CL_MAP_READ != 0 {
            check_host_reads(memory)?;
        }
        if flags & !CL_MAP_READ != 0 {
            check_host_writes(memory)?;
        }
    }
    Ok(match flags {
        CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Replace,
        _ => MapAccess::Write,
    })
}

pub fn check_migration(flags: cl_mem_migration_flags) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} has bits that are no migration flags");
    Ok(())
}
