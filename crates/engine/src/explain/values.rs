//! The facts of uninitialised values and undefined arithmetic.

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::kernel::{
    ArgumentFault, ArithmeticFault, Decision, FloatOperation, KernelProblem, Number, Operator, UninitOrigin,
    UninitRead, ValueUse,
};
use clsan_ir::{Binary, Collective, Op, Precondition, SourceLocId, SyncOp, Type, VariableId, VariableRole};
use clsan_passes::SiteKind;

use super::objects::{path_within, variable_name};
use super::{DiagnosticContext, UninitSource, UninitUse};
use crate::exec::to_float;

impl DiagnosticContext<'_> {
    fn value_use(&self, how: UninitUse) -> ValueUse {
        match how {
            UninitUse::Decides(decision) => ValueUse::Decides(decision),
            UninitUse::StoredIn(object) => ValueUse::StoredIn(self.name(object)),
            UninitUse::Tested => ValueUse::Decides(Decision::Branch),
        }
    }

    pub(super) fn uninit(&self, loc: SourceLocId, source: &UninitSource, how: UninitUse) -> KernelProblem {
        let origin = match *source {
            UninitSource::SpareLane => UninitOrigin::SpareLane,
            UninitSource::Variable { variable, offset } => self.uninit_variable(VariableId(variable), offset),
            UninitSource::Memory { object, offset, ref run, read_at } => {
                let place = read_at.and_then(|site| self.place_on_other_line(self.run.code.loc(site), loc));
                let region = self.objects[object].region();
                let writers_of = |region| self.run.launch.addresses.writers_around(region, run.clone());
                let writers = region.map(writers_of).unwrap_or_default();
                let read = UninitRead { part: self.part(object, offset), run: run.clone(), writers, place };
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

    /// The result of the operation at `site` is suspect, and was used. `numbers` are three operands and that result.
    pub(super) fn undefined_result(&self, site: u32, numbers: [u64; 4], how: UninitUse) -> ArithmeticFault {
        let result = self.value_use(how);
        let [a, b, ..] = numbers;
        if let Some(SyncOp::Collective(scope, collective)) = self.run.code.sync_at(site) {
            let is_broadcast = collective == Collective::Broadcast;
            return match (a < b, is_broadcast) {
                (true, _) => ArithmeticFault::InactiveSource { is_broadcast, source: Detail(a), result },
                (_, true) => ArithmeticFault::BroadcastOutOfRange { scope: super::scope(scope), source: a, size: b },
                _ => precondition_fault(Precondition::ShuffleSource, Type::I64, [a, b], result),
            };
        }
        match self.run.code.site(site).kind {
            SiteKind::Quotient { op, ty, by_zero } => {
                operand_fault(op, ty, if by_zero { [0, 0] } else { [1 << (ty.bits() - 1), ty.mask()] })
            }
            SiteKind::Conversion { to, signed } => ArithmeticFault::Conversion { bits: to.bits(), signed, result },
            SiteKind::Overflow(op, ty) => {
                // Only an optimiser makes a signed shift, from a product.
                let second = if op == Binary::Shl { 1 << (b % u64::from(ty.bits())) } else { ty.signed(b) };
                let operands = Detail([ty.signed(a), second]);
                ArithmeticFault::Overflow { operator: operator(op), bits: ty.bits(), operands, result }
            }
            SiteKind::Precondition(precondition, ty) => precondition_fault(precondition, ty, [a, b], result),
            SiteKind::Float { ref op, ref args, result: ty } => ArithmeticFault::NotFinite {
                operation: float_operation(op, ty),
                operands: Detail(args.iter().zip(numbers).map(|(&ty, bits)| number(ty, bits)).collect()),
                is_nan: to_float(ty, numbers[3]).is_nan(),
                stored: (!matches!(how, UninitUse::Tested)).then_some(result),
                is_fast_math: self.run.info.assumes_finite,
            },
            SiteKind::NanTest => ArithmeticFault::NanTest,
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

fn number(ty: Type, bits: u64) -> Number {
    match ty {
        Type::F32 => Number::Float(bits as u32),
        Type::F64 => Number::Double(bits),
        _ => Number::Signed(ty.signed(bits)),
    }
}

fn operator(op: Binary) -> Operator {
    match op {
        Binary::Add | Binary::FAdd => Operator::Add,
        Binary::Sub | Binary::FSub => Operator::Subtract,
        Binary::FDiv => Operator::Divide,
        _ => Operator::Multiply,
    }
}

fn float_operation(op: &Op, result: Type) -> FloatOperation {
    match op {
        Op::Binary(op) => FloatOperation::Operator(operator(*op)),
        Op::MulAdd { .. } => FloatOperation::MultiplyAdd,
        Op::Unary(op) => FloatOperation::Function(op.name().into()),
        // The library has names such as `exp_f32` and `float_to_half`.
        Op::LibCall(name) if !name.contains("_to_") => {
            FloatOperation::Function(name.rsplit_once('_').map_or(&**name, |(function, _)| function).into())
        }
        _ => FloatOperation::Conversion(result.bits()),
    }
}

fn precondition_fault(precondition: Precondition, ty: Type, [a, b]: [u64; 2], result: ValueUse) -> ArithmeticFault {
    let fault = match precondition {
        Precondition::ShiftCount => {
            return ArithmeticFault::Shift { bits: b as u32, count: Detail(ty.signed(a)), result };
        }
        Precondition::ShuffleSource => {
            // The id is a `uint`, which wraps below the first work-item.
            return ArithmeticFault::ShuffleOutOfRange { source: Detail(Type::I32.signed(a)), size: Detail(b), result };
        }
        Precondition::Clamp | Precondition::UnsignedClamp => ArgumentFault::Clamp,
        Precondition::Smoothstep => ArgumentFault::Smoothstep,
        Precondition::BitField => ArgumentFault::BitField,
        Precondition::HalfAngle => ArgumentFault::HalfAngle,
        Precondition::BroadcastCoordinate => ArgumentFault::BroadcastCoordinate,
        Precondition::ClusterSize => ArgumentFault::ClusterSize,
    };
    let read =
        |bits| if precondition == Precondition::UnsignedClamp { Number::Unsigned(bits) } else { number(ty, bits) };
    ArithmeticFault::Arguments { fault, numbers: Detail([a, b].map(read)), result }
}
