//! What a launch passes to device code for each object.

use std::sync::Arc;

use clsan_codegen::opencl_c::{Facts, Home, value_words};
use clsan_diagnostic::Group;
use clsan_passes::prove::Proof;
use clsan_vendor::{Argument as Passed, Buffer};

use crate::exec::{Backing, Bindings};
use crate::{Argument, Launch};

/// Local memory gets made-up addresses from here on.
const LOCAL_ADDRESSES: u64 = 1 << 47;

pub fn homes(bindings: &Bindings, launch: &Launch, proof: &Proof) -> Vec<Home> {
    let homes = bindings.objects.iter().zip(&proof.may_conflict).map(|(target, &may_conflict)| match target.backing {
        Backing::Device(_) => Home::Global,
        Backing::Local(_) => {
            let is_tracked = may_conflict && target.may_race() && launch.options.checks.has(Group::Races);
            Home::Local { cells: is_tracked.then_some(if target.usage.splits_words { 0 } else { 2 }) }
        }
        Backing::Value(_) => Home::Value { size: target.size },
        Backing::Private(_) => Home::Private,
        Backing::Nowhere(_) | Backing::Host(..) => Home::Nowhere,
    });
    homes.collect()
}

fn ulong8<const N: usize>(lanes: [u64; N]) -> Passed<'static> {
    Passed::Bytes(lanes.into_iter().chain(std::iter::repeat_n(0, 8 - N)).flat_map(u64::to_le_bytes).collect())
}

/// `buffers` holds, by object, the device's copy of its allocation.
pub fn list<'a>(
    records: &'a Buffer,
    homes: &[Home],
    bindings: &Bindings,
    launch: &Launch,
    buffers: &'a [Option<Arc<Buffer>>],
) -> Vec<Passed<'a>> {
    let mut list = vec![Passed::Buffer(records)];
    for (object, target) in bindings.objects.iter().enumerate() {
        let given = launch.arguments.get(object);
        let (readable, writable) = target.accessible_bytes();
        let (base, origin) = match &target.backing {
            Backing::Device(region) => (region.start(), region.offset as u64),
            Backing::Local(offset) => (LOCAL_ADDRESSES + offset, 0),
            Backing::Nowhere(address) | Backing::Host(address, _) => (*address, 0),
            Backing::Private(_) | Backing::Value(_) => (0, 0),
        };
        let argument = match given {
            Some(Argument::Pointer { offset, .. }) => base + *offset as u64,
            Some(Argument::Address(address)) => *address,
            _ => base,
        };
        let (lead, span) = target.allocation_around();
        let facts = ulong8(Facts { argument, base, readable, writable, origin, lead, span }.lanes());
        match (homes[object], given, &buffers[object]) {
            (Home::Global, _, Some(buffer)) => {
                let geometry = if let Some(Argument::Image(image)) = given { image.geometry() } else { [0; 5] };
                list.extend([facts, ulong8(geometry), Passed::Buffer(buffer)]);
            }
            (Home::Local { cells }, ..) => {
                let size = target.size.max(1) as usize;
                list.extend([facts, Passed::Local(size)]);
                list.extend(cells.map(|shift| Passed::Local(4 * size.div_ceil(1 << shift))));
            }
            (Home::Value { size }, Some(Argument::Value(bytes)), _) => {
                let mut bytes = bytes.clone();
                bytes.resize(8 * value_words(size) as usize, 0);
                list.push(Passed::Bytes(bytes));
            }
            (Home::Private, ..) => {}
            _ => list.push(facts),
        }
    }
    list
}
