//! The facts of uninitialised values and undefined arithmetic.

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::kernel::{ArithmeticFault, KernelProblem, UninitOrigin, UninitRead, ValueUse};
use clsan_ir::{Binary, SourceLocId, Type, VariableId, VariableRole};
use clsan_passes::SiteKind;

use super::objects::{path_within, variable_name};
use super::{DiagnosticContext, UninitSource, UninitUse};

impl DiagnosticContext<'_> {
    fn value_use(&self, how: UninitUse) -> ValueUse {
        match how {
            UninitUse::Decides(decision) => ValueUse::Decides(decision),
            UninitUse::StoredIn(object) => ValueUse::StoredIn(self.name(object)),
        }
    }

    pub(super) fn uninit(&self, loc: SourceLocId, source: &UninitSource, how: UninitUse) -> KernelProblem {
        let origin = match *source {
            UninitSource::SpareLane => UninitOrigin::SpareLane,
            UninitSource::Variable { variable, offset } => self.uninit_variable(VariableId(variable), offset),
            UninitSource::Memory { object, offset, ref run, read_at } => {
                let place = read_at.and_then(|site| self.place_on_other_line(self.run.code.loc(site), loc));
                let read = UninitRead { part: self.part(object, offset), run: run.clone(), place };
                let region = self.objects[object].region();
                if region.is_some_and(|region| self.run.launch.loads_stale_value(region.start() + offset)) {
                    return KernelProblem::Stale(self.name(object), self.object(object), Detail(read));
                }
                UninitOrigin::Memory(self.name(object), self.object(object), Detail(read))
            }
        };
        let is_update =
            matches!((source, how), (&UninitSource::Memory { object, .. }, UninitUse::StoredIn(to)) if to == object);
        KernelProblem::Uninit(origin, if is_update { ValueUse::Updated } else { self.value_use(how) })
    }

    fn uninit_variable(&self, id: VariableId, offset: u64) -> UninitOrigin {
        let variable = self.variable(id);
        if variable.role == VariableRole::MaskedLanes {
            return UninitOrigin::MaskedLane(Detail((offset, self.place(variable.loc))));
        }
        // The front end names the slot for a function's result `function()`.
        if let Some(function) = variable.name.strip_suffix("()") {
            return UninitOrigin::MissingReturn(function.into(), Detail(self.place(variable.loc)));
        }
        let path = variable.layout.as_ref().map(|layout| path_within(layout, offset)).unwrap_or_default();
        UninitOrigin::Variable(variable_name(variable, &path), Detail(self.variable_object(id)))
    }

    /// The result of the conversion or division at `site` is undefined, and was used.
    pub(super) fn undefined_result(&self, site: u32, how: UninitUse) -> ArithmeticFault {
        match self.run.code.site(site).kind {
            SiteKind::Quotient { op, ty, by_zero } => {
                operand_fault(op, ty, if by_zero { [0, 0] } else { [1 << (ty.bits() - 1), ty.mask()] })
            }
            SiteKind::Conversion { to, signed } => {
                ArithmeticFault::Conversion { bits: to.bits(), signed, result: self.value_use(how) }
            }
            ref other => unreachable!("an undefined result comes from the site {other:?}"),
        }
    }
}

pub fn bad_operands(op: Binary, ty: Type, operands: [u64; 2]) -> KernelProblem {
    KernelProblem::Arithmetic { fault: operand_fault(op, ty, operands), used_at: Detail(None) }
}

fn operand_fault(op: Binary, ty: Type, operands: [u64; 2]) -> ArithmeticFault {
    let is_signed = matches!(op, Binary::SDiv | Binary::SRem | Binary::SMul24);
    let is_remainder = matches!(op, Binary::SRem | Binary::URem);
    match operands.map(|bits| if is_signed { ty.signed(bits) } else { (bits & ty.mask()) as i64 }) {
        operands if !op.is_division() => ArithmeticFault::Mul24Overflow(Detail(operands)),
        [_, 0] => ArithmeticFault::DivisionByZero { is_remainder },
        operands => ArithmeticFault::DivisionOverflow { is_remainder, bits: ty.bits(), operands: Detail(operands) },
    }
}
