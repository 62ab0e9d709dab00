//! The object descriptors that generated code checks against, and the lookup of an object by address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clsan_ir::abi::Object;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::bindings::usage_with_aliases;
use super::{Backing, BoundObject, Machine, ObjectName, RunContext};
use crate::api::{Argument, HostMemory};
use crate::image::Image;
use crate::memory::Arena;

/// What makes two lookups by address find the same object.
#[derive(PartialEq, Eq, Hash)]
enum LookupKey {
    Device { start: u64, size: usize },
    Host(ObjectName, HostMemory),
    Nowhere(ObjectName),
}

impl LookupKey {
    fn of(name: ObjectName, backing: &Backing) -> Option<Self> {
        match backing {
            Backing::Device(region) => Some(Self::Device { start: region.start(), size: region.size }),
            Backing::Host(_, memory) => Some(Self::Host(name, *memory)),
            Backing::Nowhere(_) => Some(Self::Nowhere(name)),
            _ => None,
        }
    }
}

/// The objects that the threads of a run have found by address. Those that share this list number them alike.
pub type LocatedObjects = Arc<Mutex<Vec<BoundObject>>>;

#[derive(Default)]
pub struct Objects {
    pub shared: Option<LocatedObjects>,
    /// The descriptors of the objects that the code names.
    table: Vec<Object>,
    /// Those of the objects that it found by address.
    #[expect(clippy::vec_box, reason = "code holds their addresses")]
    located: Vec<Box<Object>>,
    /// By object.
    pub bound: Vec<BoundObject>,
    /// By object: where its origin positions start. The last entry is the end of all.
    origin_starts: Vec<u64>,
    /// The start, end and index of the named objects that have one address, largest first.
    spans: Vec<(u64, u64, usize)>,
    /// The end and index of the objects that were found by address, by their starts. They do not overlap.
    located_spans: BTreeMap<u64, (u64, usize)>,
    /// Filled at the first lookup, which most launches never make.
    by_key: FxHashMap<LookupKey, usize>,
    /// The frame offset and index of each private variable, in order.
    private: Vec<(u64, usize)>,
    /// By address: the object and base of each pointer that was out of bounds when it was stored to memory.
    escaped: FxHashMap<u64, (usize, u64)>,
}

/// The descriptor of an object, complete only for one in device memory.
fn describe(object: &BoundObject, index: usize) -> Object {
    let Some(region) = object.region() else { return Object { index: index as u64, ..Object::default() } };
    let (readable, writable) = object.accessible_bytes();
    let shadow_offset = region.allocation.shadow_offset() as u64;
    Object { base: region.start(), readable, writable, shadow_offset, index: index as u64, ..Object::default() }
}

impl Objects {
    pub(super) fn new(run: &RunContext, frames: &Arena, local: &Arena) -> Self {
        let values = &run.bindings.values;
        let count = run.bindings.objects.len();
        let mut objects = Self {
            table: Vec::with_capacity(count),
            bound: run.bindings.objects.clone(),
            origin_starts: Vec::with_capacity(count + 1),
            ..Self::default()
        };
        // Position 0 belongs to no object, so that an origin of 0 names none.
        objects.origin_starts.push(1);
        for (index, object) in run.bindings.objects.iter().enumerate() {
            let blank = describe(object, index);
            let size = object.size;
            let in_arena =
                |base, shadow_offset| Object { base, readable: size, writable: size, shadow_offset, ..blank };
            let mut descriptor = match object.backing {
                Backing::Device(_) => {
                    let image = run.launch.arguments.get(index).and_then(Argument::image);
                    Object { geometry: image.map_or([0; _], Image::geometry), ..blank }
                }
                Backing::Nowhere(base) | Backing::Host(base, _) => Object { base, ..blank },
                Backing::Local(offset) => in_arena(local.start() + offset, local.size() / 2),
                Backing::Value(offset) => {
                    Object { writable: 0, ..in_arena(values.start() + offset, values.size() / 2) }
                }
                Backing::Private(_) => in_arena(0, run.prepared.private_bytes),
            };
            let mut addresses = object.allocation_addresses(descriptor.base);
            match object.backing {
                Backing::Nowhere(_) | Backing::Host(..) => {}
                Backing::Private(offset) => {
                    objects.private.push((offset, index));
                    addresses = frames.addresses();
                }
                _ => objects.spans.push((descriptor.base, descriptor.base + size, index)),
            }
            descriptor.origin_offset = objects.reserve_origins(addresses);
            objects.table.push(descriptor);
        }
        objects.spans.sort_by_key(|&(start, end, _)| start.wrapping_sub(end));
        objects
    }

    /// Gives the next object an origin position for each of these addresses. Returns its `origin_offset`.
    fn reserve_origins(&mut self, addresses: Range<u64>) -> u64 {
        let start = self.origin_starts[self.origin_starts.len() - 1];
        self.origin_starts.push(start + (addresses.end - addresses.start));
        start.wrapping_sub(addresses.start)
    }

    pub fn origin_position(&self, object: usize, address: u64) -> u64 {
        address.wrapping_add(self.descriptor(object).origin_offset)
    }

    /// The inverse of [`Self::origin_position`], or 0 for a position in no object.
    pub fn origin_address(&self, position: u64) -> u64 {
        let object = self.origin_starts.partition_point(|&start| start <= position).wrapping_sub(1);
        if object < self.bound.len() { position.wrapping_sub(self.descriptor(object).origin_offset) } else { 0 }
    }

    #[inline]
    pub fn descriptor(&self, index: usize) -> &Object {
        self.table.get(index).unwrap_or_else(|| &self.located[index - self.table.len()])
    }

    pub fn descriptor_mut(&mut self, index: usize) -> &mut Object {
        let named = self.table.len();
        if index < named { &mut self.table[index] } else { &mut self.located[index - named] }
    }

    /// Generated code refers to an object by the address of its descriptor.
    pub fn address_of(&self, index: usize) -> u64 {
        std::ptr::from_ref(self.descriptor(index)) as u64
    }

    /// The inverse of [`Self::address_of`].
    #[inline]
    pub fn index_at(&self, address: u64) -> usize {
        let position = address.wrapping_sub(self.table.as_ptr() as u64) as usize / size_of::<Object>();
        if position < self.table.len() {
            return position;
        }
        // SAFETY: code passes only addresses of this table's objects, which do not move.
        unsafe { (*(address as *const Object)).index as usize }
    }

    fn add(&mut self, object: BoundObject) -> usize {
        let index = self.bound.len();
        let mut descriptor = describe(&object, index);
        descriptor.origin_offset = self.reserve_origins(object.allocation_addresses(descriptor.base));
        if object.region().is_some() {
            self.located_spans.insert(descriptor.base, (descriptor.base + object.size, index));
        }
        self.by_key.extend(LookupKey::of(object.name, &object.backing).map(|key| (key, index)));
        self.located.push(Box::new(descriptor));
        self.bound.push(object);
        index
    }

    /// Adds the objects that only other threads have found so far.
    pub fn catch_up(&mut self, shared: &[BoundObject]) {
        shared[self.located.len()..].iter().for_each(|object| _ = self.add(object.clone()));
    }
}

impl Machine<'_> {
    /// The object that a pointer belongs to, and that object's address.
    pub fn locate(&mut self, address: u64) -> (usize, u64) {
        let escaped = if self.objects.escaped.is_empty() { None } else { self.objects.escaped.get(&address).copied() };
        match (escaped, self.object_holding(address)) {
            (Some(found), None) | (None, Some(found)) => found,
            // The end of one sub-buffer is the start of the next, so the pointer can only be tied to their buffer.
            (Some((left, _)), Some((entered, _))) if self.share_allocation(left, entered) => self.look_up(address),
            (Some(found), Some(_)) => found,
            (None, None) => self.look_up(address),
        }
    }

    /// Like [`Self::locate`], for an address that was accessed.
    pub fn object_holding(&self, address: u64) -> Option<(usize, u64)> {
        if self.frames.addresses().contains(&address) {
            let offset = (address - self.frames.start()) % self.run.code.executable.frame_bytes;
            let before = self.objects.private.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
            let (start, index) = self.objects.private[before];
            return Some((index, address - (offset - start)));
        }
        let mut spans = self.objects.spans.iter();
        let named = spans.find(|&&(start, end, _)| (start..end).contains(&address));
        named.map(|&(start, _, index)| (index, start)).or_else(|| {
            let (&start, &(end, index)) = self.objects.located_spans.range(..=address).next_back()?;
            (address < end).then_some((index, start))
        })
    }

    pub fn record_escaped_pointer(&mut self, address: u64, object: usize, base: u64) {
        if address.wrapping_sub(base) >= self.object(object).size.max(1) {
            self.objects.escaped.insert(address, (object, base));
        }
    }

    fn share_allocation(&self, one: usize, other: usize) -> bool {
        self.object(one).region().is_some_and(|region| self.object(other).lies_in(&region.allocation))
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> (usize, u64) {
        let RunContext { variables, prepared, launch, .. } = self.run;
        let mut variables = variables.iter();
        let (name, backing) = match variables.find(|(_, at)| address.wrapping_sub(at.start()) <= at.size as u64) {
            Some((variable, region)) => (ObjectName::Variable(variable), Backing::Device(region.clone())),
            None => (ObjectName::Unnamed, Backing::at(address, launch)),
        };
        let base = if let Backing::Device(region) = &backing { region.start() } else { address };
        let objects = &mut self.objects;
        if objects.by_key.is_empty() {
            // Of several names for one memory, the first is kept.
            let named = objects.bound.iter().enumerate().rev();
            objects.by_key.extend(named.filter_map(|(index, it)| Some((LookupKey::of(it.name, &it.backing)?, index))));
        }
        let key = LookupKey::of(name, &backing).expect("private and local memory is never looked up");
        if let Some(&index) = objects.by_key.get(&key) {
            return (index, base);
        }
        let shared = objects.shared.clone();
        let mut shared = shared.as_ref().map(|shared| shared.lock());
        shared.iter().for_each(|shared| objects.catch_up(shared));
        let index = objects.by_key.get(&key).copied().unwrap_or_else(|| {
            let mut object = BoundObject::new(name, backing, prepared.usage.unknown_object);
            object.usage = usage_with_aliases(&objects.bound[..objects.table.len()], &object);
            shared.iter_mut().for_each(|shared| shared.push(object.clone()));
            objects.add(object)
        });
        (index, base)
    }
}
