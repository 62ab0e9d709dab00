//! The memory of the group that one thread is running.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use clsan_ir::abi::{Context, FINISHED, Object};
use clsan_passes::values::{SLOT_BYTES, SLOT_POISONED};

use super::hangs::SpinDetector;
use super::objects::Objects;
use super::schedule::NamedBarriers;
use super::{AsyncCopy, Backing, BoundObject, InterruptFlag, RunContext};
use crate::api::{Argument, WorkItem};
use crate::memory::{Arena, POISONED, SharedBytes};

/// An address, with the object that it was derived from.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub address: u64,
    pub object: usize,
    /// The object's address.
    pub base: u64,
}

impl Pointer {
    /// From the start of its object. A negative one wraps.
    #[inline]
    pub fn offset(self) -> u64 {
        self.address.wrapping_sub(self.base)
    }
}

#[repr(C)]
pub struct Machine<'a> {
    pub context: Context,
    pub run: RunContext<'a>,
    pub objects: Objects,
    /// The linear id of the running group.
    pub group: u64,
    /// For each of its work-items, the sync point at which it waits, or [`FINISHED`].
    pub sync_point_ids: Vec<u32>,
    /// Empty unless races are checked.
    pub copies_in_flight: Vec<AsyncCopy>,
    /// How many events the group's copies have returned.
    pub(super) copy_events: u64,
    pub(super) named_barriers: NamedBarriers,
    pub spin: SpinDetector,
    pub(super) interrupt_flag: InterruptFlag,
    pub(super) frames: Arena,
    interleaved: Arena,
    /// Local memory, then its shadow.
    local: Arena,
    has_local_shadow: bool,
    /// Generated code reads them through the context.
    _arguments: Vec<u64>,
}

impl<'a> Machine<'a> {
    /// `None` when the group's memory cannot be allocated.
    pub(super) fn new(run: RunContext<'a>, interrupt_flag: InterruptFlag) -> Option<Self> {
        let range = run.launch.range;
        let executable = &run.code.executable;
        let for_all = |bytes: u64| Arena::new(bytes.checked_mul(executable.frames(range.group_items()) as u64)?);
        let frames = for_all(executable.frame_bytes)?;
        let interleaved = for_all(executable.interleaved_bytes)?;
        let local = Arena::new(2 * run.bindings.local_bytes)?;
        let objects = Objects::new(&run, &frames, &local);
        let variant = &run.code.variant;
        let mut local_objects = (0..).zip(&run.bindings.objects).filter(|(_, object)| object.is_local());
        let has_local_shadow = variant.uninit && local_objects.any(|(index, _)| variant.tracking(Some(index)).uninit);
        let arguments = run.launch.arguments.iter().enumerate().map(|(index, argument)| match argument {
            Argument::Pointer { region, offset } => region.start().wrapping_add(*offset as u64),
            Argument::Address(address) => *address,
            Argument::Image(_) => index as u64,
            Argument::Sampler(sampler) => sampler.to_bits(),
            Argument::Value(_) | Argument::Local(_) => objects.descriptor(index).base,
        });
        let arguments: Vec<u64> = arguments.collect();
        let context = Context {
            enqueued_local_size: range.local,
            global_size: range.global,
            global_offset: range.offset,
            group_count: range.group_counts(),
            dimensions: range.dimensions.into(),
            objects: objects.address_of(0),
            frames: frames.start(),
            interleaved: interleaved.start(),
            interrupt_flag: interrupt_flag.address(),
            arguments: arguments.as_ptr() as u64,
            coverage: run.module.coverage.as_ptr() as u64,
            ..Context::default()
        };
        Some(Self {
            context,
            run,
            objects,
            group: 0,
            sync_point_ids: Vec::new(),
            copies_in_flight: Vec::new(),
            copy_events: 0,
            named_barriers: NamedBarriers::default(),
            spin: SpinDetector::default(),
            interrupt_flag,
            frames,
            interleaved,
            local,
            has_local_shadow,
            _arguments: arguments,
        })
    }

    pub(super) fn start_group(&mut self, number: u64) {
        let range = &self.run.launch.range;
        // Avoids divisions for consecutive groups, since they cost as much as a small group's whole work.
        let mut id = self.context.group_id;
        id[0] += 1;
        if number != self.group + 1 || id[0] == self.context.group_count[0] {
            id = range.group(number).0;
        }
        let size = range.group_size(id);
        self.group = number;
        self.copy_events = 0;
        self.named_barriers.start_group();
        self.context.group_id = id;
        self.context.local_size = size;
        self.context.group_start = [0, 1, 2].map(|axis| range.offset[axis].wrapping_add(id[axis] * range.local[axis]));
        self.sync_point_ids.resize(size.iter().product::<u64>() as usize, FINISHED);
        self.context.sync_point_ids = self.sync_point_ids.as_mut_ptr() as u64;
        // What uninitialised memory holds may decide a finding, so it must not depend on the thread's previous group.
        if self.run.code.variant.tier.makes_findings() {
            self.frames.bytes().fill(0);
            self.local.bytes().slice(0..self.run.bindings.local_bytes as usize).fill(0);
        }
        if self.has_local_shadow {
            self.local.bytes().slice(self.run.bindings.local_bytes as usize..self.local.size() as usize).fill(POISONED);
        }
    }

    pub fn items(&self) -> usize {
        self.sync_point_ids.len()
    }

    /// The running work-item.
    pub fn item(&self) -> WorkItem {
        WorkItem { group: self.group, local: self.context.item as u32 }
    }

    pub fn object(&self, object: usize) -> &BoundObject {
        &self.objects.bound[object]
    }

    /// What generated code knows of an object.
    #[inline]
    pub fn descriptor(&self, object: usize) -> &Object {
        self.objects.descriptor(object)
    }

    /// A pointer into an object that is not private, and so has one address.
    #[inline]
    pub fn pointer(&self, object: usize, address: u64) -> Pointer {
        Pointer { address, object, base: self.descriptor(object).base }
    }

    pub fn local_addresses(&self) -> Range<u64> {
        self.local.start()..self.local.start() + self.run.bindings.local_bytes
    }

    /// Whether the address is in private or local memory.
    pub fn is_private_or_local(&self, address: u64) -> bool {
        self.frames.addresses().contains(&address) || self.local.addresses().contains(&address)
    }

    /// An address that stands for this one in every thread, though each has its own private and local memory.
    pub fn portable_address(&self, address: u64) -> u64 {
        let arenas = [(&self.frames, 1 << 62), (&self.local, 1 << 63)];
        let holding = arenas.into_iter().find(|(arena, _)| arena.addresses().contains(&address));
        holding.map_or(address, |(arena, tag)| tag | (address - arena.start()))
    }

    /// Hashes the group's private and local memory, and where its work-items wait.
    pub fn hash_group_state(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.sync_point_ids.hash(&mut hasher);
        for arena in [&self.frames, &self.interleaved, &self.local] {
            arena.bytes().hash_into(&mut hasher);
        }
        hasher.finish()
    }

    /// A word of the area in a work-item's frame through which it passes arguments and gets results.
    fn slot(&self, item: usize, slot: usize) -> SharedBytes<'_> {
        let executable = &self.run.code.executable;
        let offset = ((item as u64 & executable.frame_mask()) * executable.frame_bytes + executable.exchange) as usize
            + 8 * slot;
        self.frames.bytes().slice(offset..offset + 8)
    }

    pub fn read_slot(&self, item: usize, slot: usize) -> u64 {
        u64::from_ne_bytes(self.slot(item, slot).load(0))
    }

    /// The latest value that a work-item has kept in a slot, unless that is undefined.
    pub fn read_kept(&self, item: usize, slot: u32) -> Option<u64> {
        let executable = &self.run.code.executable;
        let start = executable.kept - executable.exchange + u64::from(slot) * SLOT_BYTES;
        let [bits, poisoned] = [0, SLOT_POISONED].map(|offset| self.read_slot(item, (start + offset) as usize / 8));
        (poisoned == 0).then_some(bits)
    }

    pub fn write_results(&self, item: usize, results: &[u64]) {
        for (slot, result) in results.iter().enumerate() {
            self.slot(item, slot).write(&result.to_ne_bytes());
        }
    }

    /// Bytes within an object's allocation.
    pub fn data(&self, object: usize, address: u64, size: usize) -> SharedBytes<'_> {
        self.view(object, address, size, 0)
    }

    pub fn shadow(&self, object: usize, address: u64, size: usize) -> SharedBytes<'_> {
        self.view(object, address, size, self.descriptor(object).shadow_offset)
    }

    fn view(&self, object: usize, address: u64, size: usize, distance: u64) -> SharedBytes<'_> {
        let bound = self.object(object);
        let base = self.descriptor(object).base;
        let extent = match &bound.backing {
            Backing::Device(region) => {
                let start = region.allocation.as_ptr() as u64;
                start..start + region.allocation.size() as u64
            }
            Backing::Private(_) => self.frames.start()..self.frames.addresses().end - distance,
            _ => base..base + bound.size,
        };
        assert!(extent.start <= address && address + size as u64 <= extent.end);
        // SAFETY: the bytes lie in an object's allocation or its shadow, which outlive the machine and are never
        // dereferenced.
        unsafe { SharedBytes::from_raw((address + distance) as *mut u8, size) }
    }
}
