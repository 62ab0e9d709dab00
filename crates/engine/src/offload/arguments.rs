//! The memories that a launch's objects have on the device, and the kernel arguments that pass them.

use std::sync::Arc;

use clsan_codegen::opencl_c::value_words;
use clsan_diagnostic::Group;
use clsan_passes::instrument::device::{Descriptor, DeviceMemory, MemoryKind};
use clsan_passes::prove::Proof;
use clsan_vendor::{Argument as VendorArgument, Buffer};

use crate::exec::{Backing, Bindings, BoundObject};
use crate::{Argument, Launch};

pub fn memories(bindings: &Bindings, launch: &Launch, proof: &Proof) -> Vec<DeviceMemory> {
    let memories = bindings.objects.iter().enumerate().flat_map(|(object, bound)| {
        let checks_races = proof.may_conflict[object] && bound.may_race() && launch.options.checks.has(Group::Races);
        let cells = MemoryKind::RaceCells(if bound.usage.splits_words { 0 } else { 2 });
        let kinds = match bound.backing {
            Backing::Device(_) => vec![MemoryKind::Descriptor, MemoryKind::Global],
            Backing::Local(_) if checks_races => vec![MemoryKind::Descriptor, MemoryKind::Local, cells],
            Backing::Local(_) => vec![MemoryKind::Descriptor, MemoryKind::Local],
            Backing::Value(_) => vec![MemoryKind::Value(bound.size)],
            Backing::Private(_) => vec![MemoryKind::Private(bound.size)],
            Backing::Nowhere(_) | Backing::Host(..) => vec![MemoryKind::Descriptor],
        };
        kinds.into_iter().map(move |kind| DeviceMemory { kind, object })
    });
    memories.collect()
}

/// `buffers` holds, by object, the device's copy of its allocation.
pub fn list<'a>(
    memories: &[DeviceMemory],
    records: &'a Buffer,
    bindings: &Bindings,
    launch: &Launch,
    buffers: &'a [Option<Arc<Buffer>>],
) -> Vec<VendorArgument<'a>> {
    let arguments = memories.iter().filter_map(|&DeviceMemory { kind, object }| {
        let bound = &bindings.objects[object];
        let size = bound.size.max(1) as usize;
        Some(match (kind, launch.arguments.get(object)) {
            (MemoryKind::Global, _) => VendorArgument::Buffer(buffers[object].as_ref()?),
            (MemoryKind::Local, _) => VendorArgument::Local(size),
            (MemoryKind::RaceCells(shift), _) => VendorArgument::Local(4 * size.div_ceil(1 << shift)),
            (MemoryKind::Descriptor, argument) => {
                VendorArgument::Bytes(descriptor(object, bound, argument).words().flat_map(u64::to_le_bytes).collect())
            }
            (MemoryKind::Value(size), Some(Argument::Value(bytes))) => {
                let mut bytes = bytes.clone();
                bytes.resize(8 * value_words(size) as usize, 0);
                VendorArgument::Bytes(bytes)
            }
            (MemoryKind::Records, _) => VendorArgument::Buffer(records),
            (MemoryKind::Value(_) | MemoryKind::Private(_) | MemoryKind::Rendezvous, _) => return None,
        })
    });
    arguments.collect()
}

fn descriptor(object: usize, bound: &BoundObject, given: Option<&Argument>) -> Descriptor {
    let (base, origin) = match &bound.backing {
        Backing::Device(region) => (region.start(), region.offset as u64),
        Backing::Nowhere(address) | Backing::Host(address, _) => (*address, 0),
        Backing::Local(_) | Backing::Private(_) | Backing::Value(_) => {
            return Descriptor::synthetic(object, bound.size);
        }
    };
    let argument = match given {
        Some(Argument::Pointer { offset, .. }) => base.wrapping_add(*offset as u64),
        Some(Argument::Address(address)) => *address,
        _ => base,
    };
    let (readable, writable) = bound.accessible_bytes();
    let (allocation_offset, allocation_size) = bound.allocation_around();
    let geometry = if let Some(Argument::Image(image)) = given { image.geometry() } else { [0; 5] };
    Descriptor { base, readable, writable, argument, origin, allocation_offset, allocation_size, geometry }
}
