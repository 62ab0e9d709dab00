//! Binds each of a kernel's objects (its parameters and variables) to memory, for one launch.

use std::sync::Arc;

use clsan_ir::{EntityRef, Module, VariableId};
use clsan_passes::{MAX_ALIGN, ObjectKind, ObjectUse, PreparedKernel};

use crate::api::{Argument, HostMemory, Launch, Located};
use crate::memory::{Allocation, Arena, ProgramVariables, Region};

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

/// One of the kernel's objects, with the memory that it has in this launch.
#[derive(Clone)]
pub struct BoundObject {
    pub name: ObjectName,
    pub backing: Backing,
    pub size: u64,
    /// What the code may do to its memory, through it or through an alias.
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

    /// The memory within which an invalid access is still carried out: the object's offset in it, and its size.
    pub fn allocation_around(&self) -> (u64, u64) {
        match &self.backing {
            Backing::Device(region) if region.released.is_some() => (0, 0),
            Backing::Device(region) if !matches!(self.name, ObjectName::Variable(_)) => {
                (region.offset as u64, region.allocation.size() as u64)
            }
            _ => (0, self.size),
        }
    }

    pub(super) fn allocation_addresses(&self, base: u64) -> std::ops::Range<u64> {
        let (before, size) = self.allocation_around();
        base - before..base - before + size
    }

    pub fn is_accessible(&self) -> bool {
        self.accessible_bytes() != (0, 0)
    }

    pub fn lies_in(&self, allocation: &Arc<Allocation>) -> bool {
        self.region().is_some_and(|region| Arc::ptr_eq(&region.allocation, allocation))
    }

    /// Guesses whether a launch of so many work-items touches most of it. Preparing all its shadow and undo log
    /// beforehand is then cheaper than tracking each access. `seen` is how many bytes of an undo log an earlier launch
    /// took for each work-item.
    pub fn is_dense(&self, items: u64, seen: u64) -> bool {
        const BYTES_PER_ITEM: u64 = 256;
        self.size / BYTES_PER_ITEM.max(4 * seen) <= items
    }

    pub fn is_local(&self) -> bool {
        matches!(self.backing, Backing::Local(_))
    }

    /// Whether two work-items could conflict here.
    #[inline]
    pub fn may_race(&self) -> bool {
        self.usage.writes && self.usage.non_atomic && matches!(self.backing, Backing::Local(_) | Backing::Device(_))
    }
}

pub struct Bindings {
    /// By object.
    pub objects: Vec<BoundObject>,
    /// The arguments that are passed by value.
    pub values: Arena,
    pub local_bytes: u64,
}

/// Returns the offset of a new block. A gap follows it, so that a pointer just past its end is not inside the next.
fn reserve(end: &mut u64, size: u64) -> u64 {
    std::mem::replace(end, (*end + size + 1).next_multiple_of(MAX_ALIGN))
}

impl Bindings {
    pub fn new(
        module: &Module,
        variables: &ProgramVariables,
        prepared: &PreparedKernel,
        launch: &Launch,
    ) -> Option<Self> {
        let mut local_bytes = 0;
        let mut local_align = 1;
        let mut value_bytes = 0;
        let in_region = |name, region: &Region, usage| BoundObject::new(name, Backing::Device(region.clone()), usage);
        let objects = prepared.objects.iter().enumerate().map(|(index, &kind)| {
            let usage = prepared.usage.of(index);
            let sized = |name, backing, size| BoundObject { name, backing, size, usage };
            let mut local = |name, size, align: u64| {
                local_align = local_align.max(align);
                local_bytes = u64::next_multiple_of(local_bytes, align);
                sized(name, Backing::Local(reserve(&mut local_bytes, size)), size)
            };
            let name = ObjectName::Parameter(index);
            match kind {
                ObjectKind::Nowhere => BoundObject::new(ObjectName::Unnamed, Backing::Nowhere(0), usage),
                ObjectKind::Private { variable, offset, size } => {
                    sized(ObjectName::Variable(variable), Backing::Private(offset), size)
                }
                ObjectKind::Shared { variable, size } => match variables.get(variable) {
                    Some(region) => in_region(ObjectName::Variable(variable), region, usage),
                    None => {
                        local(ObjectName::Variable(variable), size, module.variables[variable.index()].align.max(1))
                    }
                },
                ObjectKind::Parameter => match &launch.arguments[index] {
                    Argument::Value(bytes) => {
                        sized(name, Backing::Value(reserve(&mut value_bytes, bytes.len() as u64)), bytes.len() as u64)
                    }
                    Argument::Local(size) => local(name, *size as u64, 1),
                    Argument::Pointer { region, .. } => in_region(name, region, usage),
                    Argument::Image(image) => {
                        let splits_words = image.format.pixel_size().is_none_or(|size| size % 4 != 0);
                        in_region(name, &image.region, ObjectUse { splits_words, ..usage })
                    }
                    Argument::Address(address) => BoundObject::new(name, Backing::at(*address, launch), usage),
                    Argument::Sampler(_) => BoundObject::new(name, Backing::Nowhere(0), usage),
                },
            }
        });
        let mut objects: Vec<BoundObject> = objects.collect();
        // Only parameters can alias.
        for index in 0..prepared.parameters {
            objects[index].usage = usage_with_aliases(&objects[..prepared.parameters], &objects[index]);
        }
        // The second half is the shadow of the first, and stays zero.
        let values = Arena::new(2 * value_bytes)?;
        for (object, argument) in objects.iter().zip(launch.arguments) {
            if let (&Backing::Value(offset), Argument::Value(bytes)) = (&object.backing, argument) {
                values.bytes().slice(offset as usize..offset as usize + bytes.len()).write(bytes);
            }
        }
        Some(Self { objects, values, local_bytes: local_bytes.next_multiple_of(local_align) })
    }
}

/// What the code may do to an object's bytes, through it or through others that overlap it.
pub fn usage_with_aliases(objects: &[BoundObject], object: &BoundObject) -> ObjectUse {
    let Some(region) = object.region() else { return object.usage };
    let overlaps = |other: &Region| {
        other.start() < region.start() + object.size && region.start() < other.start() + other.size as u64
    };
    let aliases = objects.iter().filter(|other| other.region().is_some_and(overlaps));
    aliases.fold(object.usage, |usage, other| usage.union(other.usage))
}
