//! Reports operations whose result is undefined, has overflowed or is not finite. Most are reported where that result
//! is used, which generated code tells by its origin or its taint.

use clsan_diagnostic::Kind;
use clsan_ir::SourceLocId;
use clsan_ir::abi::taint::{ITEM_SHIFT, NOT_FINITE, TESTED};
use clsan_passes::{Decision, SiteKind};

use super::reporter::{FindingId, Operands, Reporter};
use crate::api::WorkItem;
use crate::exec::Machine;
use crate::explain::{Facts, Kept, UninitUse, bad_operands};

fn kind(is_by_zero: bool) -> Kind {
    if is_by_zero { Kind::DivisionByZero } else { Kind::UndefinedArithmetic }
}

/// For an operation that is a mistake in itself.
pub fn report_operands(machine: &Machine, reporter: &mut Reporter, site: u32, operands: [u64; 2]) {
    let SiteKind::Arithmetic(op, ty) = machine.run.code.site(site).kind else { return };
    let mut occurrence = reporter.occurrence(machine, kind(op.is_division() && operands[1] & ty.mask() == 0), site);
    let uninit_divisor = reporter.symptoms.cause_of_address(occurrence.item.local, occurrence.loc);
    occurrence.follows_from = uninit_divisor.or(occurrence.follows_from);
    reporter.add(machine, occurrence, || bad_operands(op, ty, operands).into());
}

/// For an operation that is a mistake only because its result is used. The work-item `item` has run it.
pub fn report_result(
    machine: &Machine,
    reporter: &mut Reporter,
    (site, item): (u32, u16),
    used_at: SourceLocId,
    how: UninitUse,
) -> FindingId {
    let code = machine.run.code;
    let kind = match code.sync_at(site).is_none().then(|| &code.site(site).kind) {
        Some(SiteKind::Float { .. } | SiteKind::NanTest) => Kind::FloatException,
        other => kind(matches!(other, Some(SiteKind::Quotient { by_zero: true, .. }))),
    };
    let mut occurrence = reporter.occurrence(machine, kind, site).varying_by((site, how));
    // One bad result may be used again after it has decided an address, and is not its own symptom.
    occurrence.follows_from.take_if(|cause| reporter.entry(*cause).finding.loc == occurrence.loc);
    let operands = reporter.operands.get(&(site, item.into())).cloned();
    let is_own = |operands: &Operands| occurrence.item == WorkItem { group: operands.group, local: item.into() };
    if !operands.as_ref().is_some_and(is_own) || code.sync_at(site).is_some() {
        occurrence.site = None;
    }
    let Operands { numbers, kept, .. } = operands.unwrap_or_default();
    reporter.add_late(machine, occurrence, Some(&kept), || Facts::UndefinedResult { site, numbers, used_at, how })
}

/// The running work-item has got a suspect result, which is reported if it is used.
pub fn note_operands(machine: &Machine, reporter: &mut Reporter, site: u32, item: u32, numbers: [u64; 4]) {
    let kept = Kept::read(machine, site, item);
    reporter.operands.insert((site, item), Operands { numbers, group: machine.group, kept });
}

/// A value with a taint from arithmetic has reached `site`. At an access it was stored, and `value` is the object.
pub fn taint_used(machine: &Machine, reporter: &mut Reporter, site: u32, taint: u64, value: u64) {
    let is_float = taint & NOT_FINITE != 0;
    let is_tested = taint & TESTED != 0;
    let how = match machine.run.code.site(site).kind {
        SiteKind::Decision(Decision::Colour) => UninitUse::Decides(Decision::Colour),
        // Only the bits of the float are used, as by a hash.
        SiteKind::Decision(_) if is_float && !is_tested => return,
        SiteKind::Decision(decision) => UninitUse::Decides(decision),
        _ => {
            let object = machine.objects.index_at(value);
            if machine.object(object).region().is_none() {
                return;
            }
            UninitUse::StoredIn(object)
        }
    };
    let how = if is_float && is_tested { UninitUse::Tested } else { how };
    report_result(machine, reporter, (taint as u32, (taint >> ITEM_SHIFT) as u16), machine.run.code.loc(site), how);
}
