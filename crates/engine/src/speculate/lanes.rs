//! Chooses how a launch's work-items fill the lanes of vectors.

use clsan_ir::KernelInfo;
use clsan_os::arch;
use clsan_passes::prove::Proof;
use clsan_passes::vectorise::{Lanes, Widening};

use crate::api::NdRange;

/// Fewer lanes do not pay for their masks.
const MIN_LANES: usize = 4;

pub fn lanes_for(
    info: &KernelInfo,
    prepared: &clsan_passes::PreparedKernel,
    range: &NdRange,
    proof: &Proof,
    conservative: bool,
    forced: Option<usize>,
) -> Lanes {
    let items = range.group_items();
    let row = range.local[0] as usize;
    let mut width = forced.unwrap_or_else(arch::vector_lanes).min(items.next_power_of_two());
    // Sub-groups are scheduled separately, so a vector must not span two.
    if prepared.usage.has_sub_group_sync {
        width = width.min(info.sub_groups().size());
    }
    // An ESIMD kernel has vectors of its own.
    if width < MIN_LANES || prepared.usage.may_spin || info.is_esimd() {
        return Lanes::SCALAR;
    }
    let has_even_rows = range.global[0].is_multiple_of(range.local[0]);
    if row != items && has_even_rows && row.is_multiple_of(MIN_LANES) {
        width = width.min(1 << row.trailing_zeros());
    }
    let full = has_even_rows && row.is_multiple_of(width);
    let widening = match (proof.never_wraps, conservative) {
        (true, _) => Widening::Proved,
        (false, false) => Widening::Checked,
        (false, true) => Widening::Unknown,
    };
    Lanes {
        width,
        in_one_row: full || row == items,
        full,
        widening,
        is_forced: forced.is_some(),
        has_masked_accesses: arch::HAS_MASKED_ACCESSES,
        has_mask_registers: arch::has_mask_registers(),
    }
}
