//! Reports divisions, multiplications and conversions whose result is undefined.

use clsan_diagnostic::Kind;
use clsan_ir::SourceLocId;
use clsan_passes::SiteKind;

use super::reporter::{FindingId, Reporter};
use crate::exec::Machine;
use crate::explain::{Facts, UninitUse, bad_operands};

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

/// For an operation that is a mistake only because its result is used.
pub fn report_result(
    machine: &Machine,
    reporter: &mut Reporter,
    site: u32,
    used_at: SourceLocId,
    how: UninitUse,
) -> FindingId {
    let is_by_zero = matches!(machine.run.code.site(site).kind, SiteKind::Quotient { by_zero: true, .. });
    let mut occurrence = reporter.occurrence(machine, kind(is_by_zero), site).varying_by((site, how));
    // One bad result may be used again after it has decided an address, and is not its own symptom.
    occurrence.follows_from.take_if(|cause| reporter.entry(*cause).finding.loc == occurrence.loc);
    reporter.add(machine, occurrence, || Facts::UndefinedResult { site, used_at, how })
}
