//! Finds NaNs and infinities that are made from finite numbers.
//!
//! The reporting tiers [taint](super::taint) such a value. Speculative code keeps no taints. It tests each computed
//! float where that leaves the arithmetic, and deoptimises if it is not finite, whatever its origin.

use clsan_ir::{Binary, Builder, Cast, Compare, EntityRef, Function, Inst, Op, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::propagate;
use crate::emit::{abort_if, append_to, rewrite_insts};
use crate::{Code, PreparedKernel, Variant};

/// The uses of such a value that are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FloatChecks {
    Off,
    Stores,
    /// Under fast-math options, with which the compiler may give a comparison either result.
    StoresAndTests,
}

impl FloatChecks {
    pub fn of(kernel: &PreparedKernel, variant: &Variant) -> Self {
        match kernel.assumes_finite {
            true if variant.floats || variant.arithmetic => Self::StoresAndTests,
            false if variant.floats => Self::Stores,
            _ => Self::Off,
        }
    }

    /// Whether `inst` is checked, because finite operands can give it a result that is not.
    pub fn is_source(self, function: &Function, inst: &Inst) -> bool {
        self != Self::Off
            && match &inst.op {
                Op::Binary(op) => matches!(op, Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv),
                Op::Unary(Unary::Sqrt) | Op::MulAdd { .. } => true,
                Op::Cast(Cast::Float) => function.ty(inst.results[0]) == Type::F32,
                Op::LibCall(_) => function.ty(inst.args[0]).is_float() && gives_float(function, inst),
                _ => false,
            }
    }

    /// The float that `inst` tests for being a NaN, if that is checked. Such a test fails on any NaN.
    pub fn tested_for_nan(self, function: &Function, inst: &Inst) -> Option<Value> {
        let (&Op::Compare(op), &[x, y]) = (&inst.op, &inst.args[..]) else { return None };
        let is_test = match op {
            Compare::FEq | Compare::FNe => x == y,
            Compare::FUnordered => x == y || function.bits(y).is_some(),
            _ => false,
        };
        (is_test && self == Self::StoresAndTests).then_some(x)
    }
}

/// Whether the result is a float or a half. Only the library computes with halves.
pub fn gives_float(function: &Function, inst: &Inst) -> bool {
    let ty = function.ty(inst.results[0]);
    ty.is_float() || ty == Type::I16 && matches!(inst.op, Op::LibCall(_))
}

/// The argument of each `rsqrt`, under the results of the square root and the division that it was expanded to.
pub fn rsqrt_arguments(function: &Function) -> FxHashMap<Value, Value> {
    let pairs = function.blocks.iter().flat_map(|block| block.insts.windows(2));
    let expansions = pairs.filter(|pair| {
        let [root, division] = [&pair[0], &pair[1]];
        root.op == Op::Unary(Unary::Sqrt)
            && division.op == Op::Binary(Binary::FDiv)
            && division.loc == root.loc
            && division.args[1] == root.results[0]
            && function
                .bits(division.args[0])
                .is_some_and(|bits| bits == u64::from(1f32.to_bits()) || bits == 1f64.to_bits())
    });
    expansions.flat_map(|pair| pair.iter().map(|inst| (inst.results[0], pair[0].args[0]))).collect()
}

pub fn add_deopts(code: &mut Code, kernel: &PreparedKernel, variant: &Variant) {
    let checks = FloatChecks::of(kernel, variant);
    if checks != FloatChecks::Off {
        code.rewrite(|function, _, _| Flow::new(function, checks, kernel.usage.writes_images).add_deopts(function));
    }
}

/// How floats flow through one function.
struct Flow {
    checks: FloatChecks,
    /// Image writes are inlined by now, and may clamp or convert a colour before they store it.
    writes_images: bool,
    /// The floats that may be a result of arithmetic.
    computed: FxHashSet<Value>,
    /// Those that may be `INFINITY` or `NAN`, such as a running minimum. What flows into them is tested instead.
    named: FxHashSet<Value>,
}

impl Flow {
    fn new(function: &Function, checks: FloatChecks, writes_images: bool) -> Self {
        let passes_on = |inst: &Inst, floats: &FxHashSet<Value>| {
            inst.op.is_pure() && gives_float(function, inst) && inst.args.iter().any(|arg| floats.contains(arg))
        };
        let is_named = |&value: &Value| match (function.ty(value), function.bits(value)) {
            (Type::F32, Some(bits)) => !f32::from_bits(bits as u32).is_finite(),
            (Type::F64, Some(bits)) => !f64::from_bits(bits).is_finite(),
            _ => false,
        };
        let is_source = |inst: &Inst| checks.is_source(function, inst);
        let constants = (0..function.value_count()).map(Value::new).filter(is_named);
        let named = propagate(function, constants, |inst, named| !is_source(inst) && passes_on(inst, named));
        let computed =
            propagate(function, std::iter::empty(), |inst, computed| is_source(inst) || passes_on(inst, computed));
        Self { checks, writes_images, computed, named }
    }

    fn add_deopts(&self, function: &mut Function) {
        for block in function.block_ids() {
            let end = &function.block(block).end;
            let passed = end.edges().iter().flat_map(|edge| edge.args.iter().zip(&function.block(edge.target).params));
            let merged = passed.filter(|(_, param)| self.named.contains(param)).map(|(arg, _)| arg);
            let leaving: Vec<Value> = merged.chain(end.operands()).copied().collect();
            append_to(function, block, |b| self.require_finite(b, &leaving));
        }
        rewrite_insts(function, |b, inst, _| {
            // The tests come afterwards, since nothing may stand between an access and its check.
            b.push(inst.clone());
            if let Some(number) = self.checks.tested_for_nan(b.function, &inst) {
                let is_nan = b.is_nan(number);
                abort_if(b, is_nan);
            }
            if self.checks.is_source(b.function, &inst) && b.ty(inst.results[0]) == Type::I16 {
                self.require_finite(b, &inst.results);
            } else if self.may_be_use(b.function, &inst) {
                self.require_finite(b, &inst.args);
            }
        });
    }

    fn may_be_use(&self, function: &Function, inst: &Inst) -> bool {
        match inst.op {
            Op::Compare(_) => self.writes_images || self.checks == FloatChecks::StoresAndTests,
            Op::Binary(Binary::FMin | Binary::FMax) if self.writes_images => true,
            _ => !inst.op.is_pure() || !gives_float(function, inst) || self.named.contains(&inst.results[0]),
        }
    }

    fn require_finite(&self, b: &mut Builder, values: &[Value]) {
        let suspects = values.iter().filter(|value| self.computed.contains(value) && !self.named.contains(value));
        let all = suspects.fold(b.bool(true), |all, &value| {
            let is_finite = b.is_finite(value);
            b.and(all, is_finite)
        });
        if b.bits(all).is_none() {
            b.effect(Op::DeoptUnless, &[all]);
        }
    }
}
