//! The table of objects that code checks against, and finding the object that an address belongs to.

use std::collections::BTreeMap;

use clsan_ir::abi::Object;
use rustc_hash::FxHashMap;

use super::bindings::usage_with_aliases;
use super::{Backing, BoundObject, Machine, ObjectName, RunContext};
use crate::memory::Arena;
use crate::{Argument, HostMemory};

/// What makes two lookups by address find the same object.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Device { start: u64, size: usize },
    Host(ObjectName, HostMemory),
    Nowhere(ObjectName),
}

impl Identity {
    fn of(name: ObjectName, backing: &Backing) -> Option<Self> {
        match backing {
            Backing::Device(region) => Some(Self::Device { start: region.start(), size: region.size }),
            Backing::Host(_, memory) => Some(Self::Host(name, *memory)),
            Backing::Nowhere(_) => Some(Self::Nowhere(name)),
            _ => None,
        }
    }
}

pub struct Objects {
    /// The objects that the code names.
    table: Vec<Object>,
    /// Those that it found by address.
    #[expect(clippy::vec_box, reason = "code holds their addresses")]
    located: Vec<Box<Object>>,
    /// By object.
    pub bound: Vec<BoundObject>,
    /// The start, end and index of the named objects that have one address, largest first.
    spans: Vec<(u64, u64, usize)>,
    /// The end and index of the objects that were found by address, by their starts. They do not overlap.
    located_spans: BTreeMap<u64, (u64, usize)>,
    /// Filled at the first lookup, which most launches never make.
    by_identity: FxHashMap<Identity, usize>,
    /// The frame offset and index of each private variable, in order.
    private: Vec<(u64, usize)>,
    /// The object and base of each pointer that was outside its object when it went to memory.
    strays: FxHashMap<u64, (usize, u64)>,
}

fn device_object(target: &BoundObject, index: usize) -> Object {
    let Some(region) = target.region() else { return Object { index: index as u64, ..Object::default() } };
    let (readable, writable) = target.accessible_bytes();
    Object {
        base: region.start(),
        readable,
        writable,
        shadow_offset: region.allocation.shadow_offset() as u64,
        index: index as u64,
        ..Object::default()
    }
}

impl Objects {
    pub(super) fn new(run: &RunContext, local: &Arena) -> Self {
        let targets = run.bindings.objects.clone();
        let values = &run.bindings.values;
        let mut spans = Vec::new();
        let mut private = Vec::new();
        let table = targets.iter().enumerate().map(|(index, target)| {
            let blank = device_object(target, index);
            let size = target.size;
            let open = |base, shadow_offset| Object { base, readable: size, writable: size, shadow_offset, ..blank };
            let object = match target.backing {
                Backing::Device(_) => match run.launch.arguments.get(index) {
                    Some(Argument::Image(image)) => Object { geometry: image.geometry(), ..blank },
                    _ => blank,
                },
                Backing::Nowhere(base) | Backing::Host(base, _) => return Object { base, ..blank },
                Backing::Local(offset) => open(local.start() + offset, local.size() / 2),
                Backing::Value(offset) => Object { writable: 0, ..open(values.start() + offset, values.size() / 2) },
                Backing::Private(offset) => {
                    private.push((offset, index));
                    return open(0, run.prepared.private_bytes);
                }
            };
            spans.push((object.base, object.base + size, index));
            object
        });
        let table = table.collect();
        spans.sort_by_key(|&(start, end, _)| start.wrapping_sub(end));
        Self {
            table,
            located: Vec::new(),
            bound: targets,
            spans,
            located_spans: BTreeMap::new(),
            by_identity: FxHashMap::default(),
            private,
            strays: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Object {
        self.table.get(index).unwrap_or_else(|| &self.located[index - self.table.len()])
    }

    pub fn get_mut(&mut self, index: usize) -> &mut Object {
        match index.checked_sub(self.table.len()) {
            Some(position) => &mut self.located[position],
            None => &mut self.table[index],
        }
    }

    /// How code refers to an object.
    pub fn address_of(&self, index: usize) -> u64 {
        std::ptr::from_ref(self.get(index)) as u64
    }

    /// The index of the object that code refers to by this address.
    #[inline]
    pub fn index_at(&self, address: u64) -> usize {
        let position = address.wrapping_sub(self.table.as_ptr() as u64) as usize / size_of::<Object>();
        if position < self.table.len() {
            return position;
        }
        // SAFETY: code passes only addresses of this table's objects, which do not move.
        unsafe { (*(address as *const Object)).index as usize }
    }

    fn add(&mut self, target: BoundObject) -> usize {
        let index = self.bound.len();
        let object = device_object(&target, index);
        if target.region().is_some() {
            self.located_spans.insert(object.base, (object.base + target.size, index));
        }
        self.located.push(Box::new(object));
        self.bound.push(target);
        index
    }
}

impl Machine<'_> {
    /// The object that a pointer belongs to, and that object's address.
    pub fn locate(&mut self, address: u64) -> (usize, u64) {
        let stray = if self.objects.strays.is_empty() { None } else { self.objects.strays.get(&address).copied() };
        match (stray, self.object_holding(address)) {
            (Some(found), None) | (None, Some(found)) => found,
            // The end of one sub-buffer is the start of the next, so only their buffer can be blamed.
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

    pub fn remember_stray(&mut self, address: u64, object: usize, base: u64) {
        if address.wrapping_sub(base) >= self.target(object).size.max(1) {
            self.objects.strays.insert(address, (object, base));
        }
    }

    fn share_allocation(&self, one: usize, other: usize) -> bool {
        self.target(one).region().is_some_and(|region| self.target(other).lies_in(&region.allocation))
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
        if objects.by_identity.is_empty() {
            // Of several names for one memory, the first is kept.
            let named = objects.bound.iter().enumerate().rev();
            objects
                .by_identity
                .extend(named.filter_map(|(index, it)| Some((Identity::of(it.name, &it.backing)?, index))));
        }
        let identity = Identity::of(name, &backing).expect("private and local memory is never looked up");
        let index = *objects.by_identity.entry(identity).or_insert(objects.bound.len());
        if index == objects.bound.len() {
            let mut target = BoundObject::new(name, backing, prepared.usage.located);
            target.usage = usage_with_aliases(&objects.bound[..objects.table.len()], &target);
            objects.add(target);
        }
        (index, base)
    }
}
