//! The memory of the group that one thread is running.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clsan_ir::abi::{Context, FINISHED};
use clsan_passes::MAX_ALIGN;

use super::objects::Objects;
use super::{Backing, BoundObject, RunContext};
use crate::Argument;
use crate::api::WorkItem;
use crate::memory::{NEVER_WRITTEN, Pages};

/// The greatest `aligned` attribute that is honoured.
const MAX_VARIABLE_ALIGN: u64 = 4096;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; MAX_ALIGN as usize]);

/// Zeroed memory that is aligned for any access, and that generated code changes behind Rust's back.
pub struct Arena {
    start: u64,
    size: u64,
    _owner: (Vec<Line>, Option<Pages>),
}

impl Arena {
    pub fn new(size: u64) -> Option<Self> {
        if size as usize > Pages::WORTHWHILE {
            let pages = Pages::new(size as usize)?;
            return Some(Self { start: pages.start() as u64, size, _owner: (Vec::new(), Some(pages)) });
        }
        // The size is a multiple of the greatest alignment that a variable in it asks for.
        let align = (1 << size.trailing_zeros().min(MAX_VARIABLE_ALIGN.ilog2())).max(MAX_ALIGN);
        let slack = if size == 0 { 0 } else { align - MAX_ALIGN };
        let mut lines = vec![Line([0; _]); (size + slack).div_ceil(MAX_ALIGN) as usize];
        Some(Self { start: (lines.as_mut_ptr() as u64).next_multiple_of(align), size, _owner: (lines, None) })
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.size
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the owner keeps this many bytes alive, and code does not run while they are borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.size as usize) }
    }
}

#[repr(C)]
pub struct Machine<'a> {
    pub context: Context,
    pub run: RunContext<'a>,
    pub objects: Objects,
    /// The linear id of the running group.
    pub group: u64,
    /// For each of its work-items, where it waits.
    pub sync_point_ids: Vec<u32>,
    pub(super) frames: Arena,
    interleaved: Arena,
    /// Local memory, then its shadow.
    local: Arena,
    arguments: Vec<u64>,
}

impl<'a> Machine<'a> {
    /// `None` when the group's memory cannot be had.
    pub fn new(run: RunContext<'a>, interrupt_flag: u64) -> Option<Self> {
        let range = run.launch.range;
        let executable = &run.code.executable;
        let for_all = |bytes: u64| Arena::new(bytes.checked_mul(executable.frames(range.group_items()) as u64)?);
        let frames = for_all(executable.frame_bytes)?;
        let interleaved = for_all(executable.interleaved_bytes)?;
        let local = Arena::new(2 * run.bindings.local_bytes)?;
        let objects = Objects::new(&run, &local);
        let arguments = run.launch.arguments.iter().enumerate().map(|(index, argument)| match argument {
            Argument::Pointer { region, offset } => region.start() + *offset as u64,
            Argument::Address(address) => *address,
            Argument::Image(_) => index as u64,
            Argument::Sampler(sampler) => sampler.to_bits(),
            Argument::Value(_) | Argument::Local(_) => objects.get(index).base,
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
            interrupt_flag,
            ..Context::default()
        };
        let mut machine =
            Self { context, run, objects, group: 0, sync_point_ids: Vec::new(), frames, interleaved, local, arguments };
        machine.context.arguments = machine.arguments.as_ptr() as u64;
        Some(machine)
    }

    pub fn start_group(&mut self, number: u64) {
        let range = &self.run.launch.range;
        // Dividing costs as much as a small group's whole work.
        let mut id = self.context.group_id;
        id[0] += 1;
        if number != self.group + 1 || id[0] == self.context.group_count[0] {
            id = range.group(number).0;
        }
        let size = range.group_size(id);
        self.group = number;
        (self.context.group_id, self.context.local_size) = (id, size);
        self.context.group_start = [0, 1, 2].map(|axis| range.offset[axis].wrapping_add(id[axis] * range.local[axis]));
        self.sync_point_ids.resize(size.iter().product::<u64>() as usize, FINISHED);
        self.context.sync_point_ids = self.sync_point_ids.as_mut_ptr() as u64;
        if self.run.code.variant.uninit && self.local.size() > 0 {
            self.local.bytes()[self.run.bindings.local_bytes as usize..].fill(NEVER_WRITTEN);
        }
    }

    pub fn wants_attention(&self) -> bool {
        // SAFETY: the context holds the address of a static flag.
        unsafe { AtomicU8::from_ptr(self.context.interrupt_flag as *mut u8) }.load(Relaxed) != 0
    }

    pub fn items(&self) -> usize {
        self.sync_point_ids.len()
    }

    /// The running work-item.
    pub fn item(&self) -> WorkItem {
        WorkItem { group: self.group, local: self.context.item as u32 }
    }

    pub fn target(&self, object: usize) -> &BoundObject {
        &self.objects.bound[object]
    }

    pub fn local_addresses(&self) -> Range<u64> {
        self.local.start()..self.local.start() + self.run.bindings.local_bytes
    }

    /// Whether the address is in private or local memory.
    pub fn is_private_or_local(&self, address: u64) -> bool {
        self.frames.addresses().contains(&address) || self.local.addresses().contains(&address)
    }

    /// Stands for the group's private and local memory, and for where its work-items wait.
    pub fn hash_of_own_memory(&mut self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.sync_point_ids.hash(&mut hasher);
        [&mut self.frames, &mut self.interleaved, &mut self.local]
            .into_iter()
            .for_each(|arena| hasher.write(arena.bytes()));
        hasher.finish()
    }

    /// A word of a work-item's exchange area.
    fn slot(&mut self, item: usize, slot: usize) -> &mut [u8] {
        let executable = &self.run.code.executable;
        let offset = ((item as u64 & executable.frame_mask()) * executable.frame_bytes + executable.exchange) as usize
            + 8 * slot;
        &mut self.frames.bytes()[offset..offset + 8]
    }

    pub fn receive(&mut self, item: usize, slot: usize) -> u64 {
        u64::from_ne_bytes(self.slot(item, slot).try_into().expect("a slot is a word"))
    }

    pub fn answer(&mut self, item: usize, results: &[u64]) {
        for (slot, result) in results.iter().enumerate() {
            self.slot(item, slot).copy_from_slice(&result.to_ne_bytes());
        }
    }

    /// Bytes within an object's allocation.
    pub fn data(&mut self, object: usize, address: u64, size: usize) -> &mut [u8] {
        self.view(object, address, size, 0)
    }

    pub fn shadow(&mut self, object: usize, address: u64, size: usize) -> &mut [u8] {
        self.view(object, address, size, self.objects.get(object).shadow_offset)
    }

    fn view(&mut self, object: usize, address: u64, size: usize, distance: u64) -> &mut [u8] {
        let target = self.target(object);
        let base = self.objects.get(object).base;
        let extent = match &target.backing {
            Backing::Device(region) => {
                let start = region.allocation.as_ptr() as u64;
                start..start + region.allocation.size() as u64
            }
            Backing::Private(_) => self.frames.start()..self.frames.addresses().end - distance,
            _ => base..base + target.size,
        };
        assert!(extent.start <= address && address + size as u64 <= extent.end);
        // SAFETY: the bytes lie in an object or its shadow, which live as long as the launch. Another thread touches
        // them only in a race, and then the launch is run again.
        unsafe { std::slice::from_raw_parts_mut((address + distance) as *mut u8, size) }
    }
}
