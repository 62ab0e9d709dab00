//! Arithmetic and comparisons, lane by lane. Halves are computed as floats and rounded after each step.

use clsan_ir::{Binary, Compare, Precondition, Type, Unary, Value, Values};
use smallvec::smallvec;
use spirv::{Decoration, FPFastMathMode, Op};

use super::{Expression, Lowered, Lowering, Operand, Result, Sign};
use crate::builtins::dot_product::sum_of_products;
use crate::builtins::float::compare_floats;
use crate::spirv::read::{Instruction, Kind, SpirvModule};

/// The instructions that are an OpenCL C builtin under another name.
fn builtin(op: Op) -> Option<(&'static str, Sign)> {
    use Sign::{Signed, Unsigned};
    Some(match op {
        Op::FRem => ("fmod", Signed),
        Op::FmaKHR => ("fma", Signed),
        Op::Dot => ("dot", Signed),
        Op::IsNan => ("isnan", Signed),
        Op::IsInf => ("isinf", Signed),
        Op::IsFinite => ("isfinite", Signed),
        Op::IsNormal => ("isnormal", Signed),
        Op::SignBitSet => ("signbit", Signed),
        Op::BitReverse => ("bit_reverse", Unsigned),
        Op::BitFieldInsert => ("bitfield_insert", Unsigned),
        Op::BitFieldSExtract => ("bitfield_extract_signed", Unsigned),
        Op::BitFieldUExtract => ("bitfield_extract_unsigned", Unsigned),
        Op::UCountLeadingZerosINTEL => ("clz", Unsigned),
        Op::UCountTrailingZerosINTEL => ("ctz", Unsigned),
        _ => return None,
    })
}

fn integer_op(op: Op) -> Option<Binary> {
    Some(match op {
        Op::IAdd => Binary::Add,
        Op::ISub => Binary::Sub,
        Op::IMul => Binary::Mul,
        Op::UDiv => Binary::UDiv,
        Op::SDiv => Binary::SDiv,
        Op::UMod => Binary::URem,
        Op::SRem | Op::SMod => Binary::SRem,
        Op::ShiftLeftLogical => Binary::Shl,
        Op::ShiftRightLogical => Binary::LShr,
        Op::ShiftRightArithmetic => Binary::AShr,
        Op::BitwiseAnd | Op::LogicalAnd => Binary::And,
        Op::BitwiseOr | Op::LogicalOr => Binary::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Binary::Xor,
        _ => return None,
    })
}

fn float_op(op: Op) -> Option<Binary> {
    Some(match op {
        Op::FAdd => Binary::FAdd,
        Op::FSub => Binary::FSub,
        Op::FMul | Op::VectorTimesScalar => Binary::FMul,
        Op::FDiv => Binary::FDiv,
        _ => return None,
    })
}

/// The comparison, and whether its operands are swapped.
fn integer_comparison(op: Op) -> Option<(Compare, bool)> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => (Compare::Eq, false),
        Op::INotEqual => (Compare::Ne, false),
        Op::ULessThan | Op::UGreaterThan => (Compare::ULt, op == Op::UGreaterThan),
        Op::SLessThan | Op::SGreaterThan => (Compare::SLt, op == Op::SGreaterThan),
        Op::ULessThanEqual | Op::UGreaterThanEqual => (Compare::ULe, op == Op::UGreaterThanEqual),
        Op::SLessThanEqual | Op::SGreaterThanEqual => (Compare::SLe, op == Op::SGreaterThanEqual),
        _ => return None,
    })
}

/// The predicate of the same `fcmp` in LLVM.
fn float_predicate(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FOrdEqual => "oeq",
        Op::FOrdNotEqual | Op::LessOrGreater => "one",
        Op::FOrdLessThan => "olt",
        Op::FOrdLessThanEqual => "ole",
        Op::FOrdGreaterThan => "ogt",
        Op::FOrdGreaterThanEqual => "oge",
        Op::Ordered => "ord",
        Op::FUnordEqual => "ueq",
        Op::FUnordNotEqual => "une",
        Op::FUnordLessThan => "ult",
        Op::FUnordLessThanEqual => "ule",
        Op::FUnordGreaterThan => "ugt",
        Op::FUnordGreaterThanEqual => "uge",
        Op::Unordered => "uno",
        _ => return None,
    })
}

/// Whether the module was compiled with an option such as `-ffast-math`. Most of its float arithmetic must say so,
/// since an optimiser may infer the flag for one instruction, and a linked library may have been compiled otherwise.
pub fn assumes_finite(input: &SpirvModule) -> bool {
    let promises = |inst: Instruction| {
        let mode = inst.word(1).ok().and_then(|id| input.decoration_literal(id, Decoration::FPFastMathMode));
        mode.is_some_and(|mode| mode & (FPFastMathMode::NOT_NAN | FPFastMathMode::FAST).bits() != 0)
    };
    let insts = input.functions.iter().flat_map(|function| function.instructions());
    let votes = insts.filter(|inst| float_op(inst.op).is_some()).map(|inst| if promises(inst) { 1 } else { -1 });
    votes.sum::<i64>() > 0
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn arithmetic(&mut self, e: &Expression<'a, '_>) -> Lowered {
        if let Some((name, sign)) = builtin(e.op) {
            return self.builtin(name, sign, e.args, e.ty).map(Some);
        }
        if e.op == Op::FMod {
            return self.float_modulo(e).map(Some);
        }
        if let Some(op) = integer_op(e.op) {
            let signed = matches!(op, Binary::SDiv | Binary::SRem | Binary::AShr);
            let pairs = self.integer_pairs(e, signed)?.into_iter();
            let lanes = pairs.map(|(x, y)| match op {
                Binary::Shl | Binary::LShr | Binary::AShr => self.shift(e, op, x, y),
                _ => self.integer_lane(self.with_declared_wrap(e, op), e.op == Op::SMod, x, y),
            });
            return Ok(Some(lanes.collect()));
        }
        if let Some(op) = float_op(e.op) {
            return Ok(Some(self.float_pairs(e)?.into_iter().map(|(x, y)| self.b.float_binary(op, x, y)).collect()));
        }
        if let Some((op, swapped)) = integer_comparison(e.op) {
            let pairs = self.integer_pairs(e, matches!(op, Compare::SLt | Compare::SLe))?.into_iter();
            let compare = |(x, y)| if swapped { self.b.compare(op, y, x) } else { self.b.compare(op, x, y) };
            return Ok(Some(pairs.map(compare).collect()));
        }
        if let Some(predicate) = float_predicate(e.op) {
            let pairs = self.float_pairs(e)?.into_iter();
            return Ok(pairs.map(|(x, y)| compare_floats(&mut self.b, predicate, x, y)).collect());
        }
        Ok(Some(match e.op {
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let pairs = self.integer_pairs(e, false)?.into_iter();
                let (low, high): (Values, Values) = pairs.map(|(x, y)| self.double_width(e.op, x, y)).unzip();
                low.into_iter().chain(high).collect()
            }
            Op::Any | Op::All => {
                let op = if e.op == Op::Any { Binary::Or } else { Binary::And };
                self.integers(e, 0, false)?.into_iter().reduce(|x, y| self.b.binary(op, x, y)).into_iter().collect()
            }
            Op::Not | Op::LogicalNot => self.integers(e, 0, false)?.into_iter().map(|x| self.b.not(x)).collect(),
            Op::SNegate => {
                let zero = self.b.int(e.ty.scalar()?, 0);
                let op = self.with_declared_wrap(e, Binary::Sub);
                self.integers(e, 0, false)?.into_iter().map(|x| self.b.binary(op, zero, x)).collect()
            }
            Op::BitCount => {
                let ty = e.ty.scalar()?;
                let counts = self.integers(e, 0, false)?.into_iter().map(|x| {
                    let count = self.b.unary(Unary::Popcount, x);
                    self.b.resize(count, ty, false)
                });
                counts.collect()
            }
            Op::FNegate => self.floats(e, 0)?.into_iter().map(|x| self.b.fneg(x)).collect(),
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(e)?
            }
            _ => return Ok(None),
        }))
    }

    /// `OpFMod` has the sign of the divisor, where C's `fmod` has that of the dividend.
    fn float_modulo(&mut self, e: &Expression<'a, '_>) -> Result<Values> {
        let remainders = self.builtin("fmod", Sign::Signed, e.args, e.ty)?;
        let ty = e.ty.scalar()?;
        let lanes = remainders.into_iter().zip(self.float_pairs(e)?).map(|(remainder, (_, divisor))| {
            let b = &mut self.b;
            let [remainder, divisor] = [remainder, divisor].map(|lane| b.widen(lane));
            let with_sign = b.binary(Binary::CopySign, remainder, divisor);
            let has_other_sign = b.compare(Compare::FNe, with_sign, remainder);
            let wrapped = b.binary(Binary::FAdd, remainder, divisor);
            let result = b.select(has_other_sign, wrapped, with_sign);
            b.round_to(result, ty)
        });
        Ok(lanes.collect())
    }

    /// The form of `op` that tells whether the instruction may overflow.
    fn with_declared_wrap(&self, e: &Expression, op: Binary) -> Binary {
        let is_signed = self.input.decoration(e.id, Decoration::NoSignedWrap).is_some();
        if is_signed && matches!(e.ty.element().kind, Kind::Int(32 | 64)) { op.with_nsw() } else { op }
    }

    /// The count has a width of its own. Unlike in OpenCL C, it must be less than the value's.
    fn shift(&mut self, e: &Expression, op: Binary, x: Value, count: Value) -> Value {
        let ty = self.b.ty(x);
        // An optimiser turns a signed product into a shift by a constant.
        let op = if self.b.bits(count).is_some() { self.with_declared_wrap(e, op) } else { op };
        let shifted = self.integer_lane(op, false, x, count);
        // The functions with which LLVM's translator emulates a funnel shift shift by the width for a count of 0.
        if self.b.function.name.starts_with("spirv.llvm_") || self.b.ty(count) == Type::I1 {
            return shifted;
        }
        let width = self.b.int(self.b.ty(count), ty.bits().into());
        let is_too_far = self.b.compare(Compare::ULe, width, count);
        self.b.undefined_if(is_too_far, Precondition::ShiftCount, [count, width], shifted)
    }

    fn integer_lane(&mut self, op: Binary, takes_divisors_sign: bool, x: Value, y: Value) -> Value {
        let y = self.b.resize(y, self.b.ty(x), false);
        let result = self.b.binary(op, x, y);
        if !takes_divisors_sign {
            return result;
        }
        let signs = self.b.xor(result, y);
        let moved = self.b.add(result, y);
        let differ = self.b.compare_imm(Compare::SLt, signs, 0);
        let inexact = self.b.compare_imm(Compare::Ne, result, 0);
        let moves = self.b.and(differ, inexact);
        self.b.select(moves, moved, result)
    }

    /// The low and the high half of a result.
    fn double_width(&mut self, op: Op, x: Value, y: Value) -> (Value, Value) {
        let (low, before, after) = match op {
            Op::UMulExtended => return (self.b.mul(x, y), self.b.binary(Binary::UMulHi, x, y)),
            Op::SMulExtended => return (self.b.mul(x, y), self.b.binary(Binary::SMulHi, x, y)),
            Op::ISubBorrow => (self.b.sub(x, y), x, y),
            _ => {
                let sum = self.b.add(x, y);
                (sum, sum, x)
            }
        };
        let wrapped = self.b.compare(Compare::ULt, before, after);
        (low, self.b.resize(wrapped, self.b.ty(x), false))
    }

    fn integer_dot(&mut self, e: &Expression) -> Result<Values> {
        let ty = e.ty.scalar()?;
        let is_unsigned = matches!(e.op, Op::UDot | Op::UDotAccSat);
        let mut factors = Vec::new();
        for (index, signed) in [(0, !is_unsigned), (1, matches!(e.op, Op::SDot | Op::SDotAccSat))] {
            let lanes = self.integers(e, index, signed)?;
            // A scalar is four packed bytes.
            let lanes = if lanes.len() == 1 { self.b.bitcast_lanes(&lanes, Type::I8) } else { lanes.to_vec() };
            factors.push(lanes.into_iter().map(|lane| self.b.resize(lane, ty, signed)).collect::<Values>());
        }
        let mut sum = sum_of_products(&mut self.b, &factors[0], &factors[1], ty);
        if matches!(e.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
            let start = self.integer(e.arg(2)?, ty)?;
            sum = self.b.binary(if is_unsigned { Binary::UAddSat } else { Binary::SAddSat }, sum, start);
        }
        Ok(smallvec![sum])
    }

    /// The lanes of an integer, sign-extended if it has an odd width.
    pub fn sign_extended(&mut self, operand: &Operand) -> Values {
        let Some(bits) = operand.ty.odd_width() else { return operand.lanes.clone() };
        let lanes = operand.lanes.iter().map(|&lane| {
            let excess = u64::from(self.b.ty(lane).bits() - bits);
            let raised = self.b.binary_imm(Binary::Shl, lane, excess);
            self.b.binary_imm(Binary::AShr, raised, excess)
        });
        lanes.collect()
    }

    fn integers(&mut self, e: &Expression, index: usize, signed: bool) -> Result<Values> {
        let operand = self.operand(e.arg(index)?)?;
        match operand.ty.element().kind {
            Kind::Int(_) if signed => Ok(self.sign_extended(&operand)),
            Kind::Int(_) | Kind::Bool => Ok(operand.lanes),
            Kind::Pointer(..) => Ok(operand.lanes.into_iter().map(|lane| self.b.to_word(lane)).collect()),
            _ => Err(e.bad_operands()),
        }
    }

    fn integer_pairs(&mut self, e: &Expression, signed: bool) -> Result<Vec<(Value, Value)>> {
        Ok(self.integers(e, 0, signed)?.into_iter().zip(self.integers(e, 1, signed)?).collect())
    }

    fn floats(&mut self, e: &Expression, index: usize) -> Result<Values> {
        let operand = self.operand(e.arg(index)?)?;
        match operand.ty.element().kind {
            Kind::Float(_) => Ok(operand.lanes),
            _ => Err(e.bad_operands()),
        }
    }

    /// A scalar second operand is broadcast.
    fn float_pairs(&mut self, e: &Expression) -> Result<Vec<(Value, Value)>> {
        Ok(self.floats(e, 0)?.into_iter().zip(self.floats(e, 1)?.iter().copied().cycle()).collect())
    }
}
