//! What each of a kernel's objects stands for in one launch.

use std::sync::Arc;

use clsan_ir::{EntityRef, VariableId};
use clsan_passes::{MAX_ALIGN, ObjectKind, ObjectUse};

use crate::memory::Arena;
use crate::program::Linked;
use crate::{Allocation, Argument, HostMemory, Launch, Located, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectName {
    Parameter(usize),
    Variable(VariableId),
    /// Reached through a pointer in memory, or made from an integer.
    Unnamed,
}

#[derive(Clone)]
pub enum Backing {
    /// No memory lies behind this address.
    Nowhere(u64),
    Host(u64, HostMemory),
    /// The offset in a work-item's frame.
    Private(u64),
    /// The offset in a group's local memory.
    Local(u64),
    /// The offset in [`Bindings::values`].
    Value(u64),
    Device(Region),
}

impl Backing {
    pub fn at(address: u64, launch: &Launch) -> Self {
        match if address == 0 { Located::Nothing } else { launch.addresses.locate(address) } {
            Located::Device(region) => Self::Device(region),
            Located::Host(memory) => Self::Host(address, memory),
            Located::Nothing => Self::Nowhere(address),
        }
    }
}

/// An object as the executor knows it.
#[derive(Clone)]
pub struct BoundObject {
    pub name: ObjectName,
    pub backing: Backing,
    pub size: u64,
    /// What the code may do to its memory, under any name.
    pub usage: ObjectUse,
}

impl BoundObject {
    pub fn new(name: ObjectName, backing: Backing, usage: ObjectUse) -> Self {
        let size = if let Backing::Device(region) = &backing { region.size as u64 } else { 0 };
        Self { name, backing, size, usage }
    }

    pub fn region(&self) -> Option<&Region> {
        if let Backing::Device(region) = &self.backing { Some(region) } else { None }
    }

    /// How many of its bytes may be read, and how many written.
    pub fn accessible_bytes(&self) -> (u64, u64) {
        let size_if = |allowed: bool| if allowed { self.size } else { 0 };
        match &self.backing {
            Backing::Device(region) if region.released.is_some() => (0, 0),
            Backing::Device(region) => (size_if(region.readable), size_if(region.writable)),
            Backing::Value(_) => (self.size, 0),
            _ => (self.size, self.size),
        }
    }

    /// The memory in which a bad access is still carried out: how many bytes of it come before the object, and its size.
    pub fn allocation_around(&self) -> (u64, u64) {
        match &self.backing {
            Backing::Device(region) if region.released.is_some() => (0, 0),
            Backing::Device(region) if !matches!(self.name, ObjectName::Variable(_)) => {
                (region.offset as u64, region.allocation.size() as u64)
            }
            _ => (0, self.size),
        }
    }

    pub fn lies_in(&self, allocation: &Arc<Allocation>) -> bool {
        self.region().is_some_and(|region| Arc::ptr_eq(&region.allocation, allocation))
    }

    /// Whether so many work-items are taken to touch most of it. Preparing it whole beforehand is then cheaper than
    /// watching each access.
    pub fn is_dense(&self, items: u64) -> bool {
        const BYTES_PER_ITEM: u64 = 256;
        self.size / BYTES_PER_ITEM <= items
    }

    pub fn is_local(&self) -> bool {
        matches!(self.backing, Backing::Local(_))
    }

    /// Whether two work-items could conflict here.
    #[inline]
    pub fn may_race(&self) -> bool {
        self.usage.writes && self.usage.plain && matches!(self.backing, Backing::Local(_) | Backing::Device(_))
    }
}

pub struct Bindings {
    /// By object.
    pub objects: Vec<BoundObject>,
    /// The arguments that are passed by value.
    pub values: Arena,
    pub local_bytes: u64,
}

/// Gives the offset of a new part. Parts keep apart, so that a pointer just past one is not inside the next.
fn reserve(end: &mut u64, size: u64) -> u64 {
    std::mem::replace(end, (*end + size + 1).next_multiple_of(MAX_ALIGN))
}

impl Bindings {
    pub fn new(linked: &Linked, prepared: &clsan_passes::PreparedKernel, launch: &Launch) -> Option<Self> {
        let mut local_bytes = 0;
        let mut local_align = 1;
        let mut value_bytes = 0;
        let targets = prepared.objects.iter().enumerate().map(|(index, &object)| {
            let usage = prepared.usage.of(index);
            let sized = |name, backing, size| BoundObject { name, backing, size, usage };
            let mut local = |name, size, align: u64| {
                local_align = local_align.max(align);
                local_bytes = u64::next_multiple_of(local_bytes, align);
                sized(name, Backing::Local(reserve(&mut local_bytes, size)), size)
            };
            let name = ObjectName::Parameter(index);
            match object {
                ObjectKind::Nowhere => BoundObject::new(ObjectName::Unnamed, Backing::Nowhere(0), usage),
                ObjectKind::Private { variable, offset, size } => {
                    sized(ObjectName::Variable(variable), Backing::Private(offset), size)
                }
                ObjectKind::Shared { variable, size } => match linked.variables.get(variable) {
                    Some(region) => {
                        BoundObject::new(ObjectName::Variable(variable), Backing::Device(region.clone()), usage)
                    }
                    None => local(
                        ObjectName::Variable(variable),
                        size,
                        linked.module.variables[variable.index()].align.max(1),
                    ),
                },
                ObjectKind::Parameter => match &launch.arguments[index] {
                    Argument::Value(bytes) => {
                        sized(name, Backing::Value(reserve(&mut value_bytes, bytes.len() as u64)), bytes.len() as u64)
                    }
                    Argument::Local(size) => local(name, *size as u64, 1),
                    Argument::Pointer { region, .. } => BoundObject::new(name, Backing::Device(region.clone()), usage),
                    Argument::Image(image) => {
                        let splits_words = image.format.pixel_size().is_none_or(|size| size % 4 != 0);
                        BoundObject::new(
                            name,
                            Backing::Device(image.region.clone()),
                            ObjectUse { splits_words, ..usage },
                        )
                    }
                    Argument::Address(address) => BoundObject::new(name, Backing::at(*address, launch), usage),
                    Argument::Sampler(_) => BoundObject::new(name, Backing::Nowhere(0), usage),
                },
            }
        });
        let mut targets: Vec<BoundObject> = targets.collect();
        // Each variable has memory of its own.
        for index in 0..prepared.parameters {
            targets[index].usage = usage_with_aliases(&targets[..prepared.parameters], &targets[index]);
        }
        // The second half is the first one's shadow, and stays clear.
        let values = Arena::new(2 * value_bytes)?;
        for (target, argument) in targets.iter().zip(launch.arguments) {
            if let (&Backing::Value(offset), Argument::Value(bytes)) = (&target.backing, argument) {
                values.bytes().slice(offset as usize..offset as usize + bytes.len()).write(bytes);
            }
        }
        Some(Self { objects: targets, values, local_bytes: local_bytes.next_multiple_of(local_align) })
    }
}

/// What the code may do to a target's bytes, through it or through others that overlap it.
pub fn usage_with_aliases(targets: &[BoundObject], target: &BoundObject) -> ObjectUse {
    let Some(region) = target.region() else { return target.usage };
    let overlaps = |other: &Region| {
        other.start() < region.start() + target.size && region.start() < other.start() + other.size as u64
    };
    let aliases = targets.iter().filter(|other| other.region().is_some_and(overlaps));
    aliases.fold(target.usage, |usage, other| usage.union(other.usage))
}
