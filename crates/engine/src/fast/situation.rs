//! Describes a launch to the passes.

use clsan_ir::{Level, Op, Sync};
use clsan_passes::lanes::{Lanes, Widening};
use clsan_passes::prove::{Extent, Proof, Shared, Situation};
use clsan_report::Group;

use crate::exec::{Backing, Bindings, Target};
use crate::{Argument, Kernel, Launch, Range};

/// Fewer lanes do not pay for their masks.
const FEWEST_LANES: usize = 4;

pub fn situation(bindings: &Bindings, launch: &Launch) -> Situation {
    let extent = |(index, target): (usize, &Target)| {
        let (readable, writable) = target.rights();
        let shared = match &target.backing {
            Backing::Local(_) => Some(Shared::Local),
            Backing::Device(region) => {
                let first = bindings.targets.iter().position(|other| other.lies_in(&region.allocation));
                Some(Shared::Global { first: first.unwrap_or(index), offset: region.offset as u64 })
            }
            _ => None,
        };
        let extent = Extent { readable, writable, shared, ..Extent::default() };
        match (launch.arguments.get(index), target.region()) {
            (Some(Argument::Value(bytes)), _) => Extent { value: bytes.clone(), ..extent },
            (Some(Argument::Pointer { offset, .. }), _) => Extent { start: *offset as u64, ..extent },
            (Some(Argument::Address(address)), Some(region)) => {
                Extent { start: address.wrapping_sub(region.start()), ..extent }
            }
            (Some(Argument::Image(image)), _) => Extent { geometry: image.geometry(), ..extent },
            _ => extent,
        }
    };
    let (Range { dimensions, offset, global, local }, options) = (launch.range, launch.options);
    let objects = bindings.targets.iter().enumerate().map(extent).collect();
    Situation {
        dimensions,
        offset,
        global,
        local,
        objects,
        strict: options.checks.has(Group::Races).then_some(options.strict),
    }
}

pub fn lanes_for(
    kernel: &Kernel,
    prepared: &clsan_passes::Kernel,
    range: &Range,
    proof: &Proof,
    is_wary: bool,
    forced: Option<usize>,
) -> Lanes {
    let mut insts = prepared.code.body.insts();
    // Sub-groups go their own ways, so a vector must not span two.
    let has_sub_groups = insts
        .any(|inst| matches!(inst.op, Op::Sync(Sync::Barrier(Level::SubGroup) | Sync::Collective(Level::SubGroup, _))));
    let (items, row) = (range.group_items(), range.local[0] as usize);
    let mut width = forced.unwrap_or_else(clsan_codegen::native_lanes).min(items.next_power_of_two());
    if has_sub_groups {
        width = width.min(kernel.info().sub_groups().size());
    }
    if width < FEWEST_LANES || prepared.usage.waits {
        return Lanes::SCALAR;
    }
    let has_even_rows = range.global[0].is_multiple_of(range.local[0]);
    if row != items && has_even_rows && row % FEWEST_LANES == 0 {
        width = width.min(1 << row.trailing_zeros());
    }
    let full = has_even_rows && row % width == 0;
    let widening = match (proof.never_wraps, is_wary) {
        (true, _) => Widening::Proved,
        (false, false) => Widening::Checked,
        (false, true) => Widening::Unknown,
    };
    Lanes { width, in_one_row: full || row == items, full, widening, is_forced: forced.is_some() }
}
