//! Tracks uninitialised bits through values and memory, as MemorySanitizer does.
//!
//! Each value that may be poisoned gets a shadow: a mask of its uninitialised bits and, in the reporting tiers, their
//! [`Origin`]. Copying such a value is silent, and a use that decides something ([`Decision`]) is reported. An
//! undefined result is poisoned too, so that it is reported only when used: an out-of-range float conversion, a quotient
//! by zero, the result of an operation whose precondition fails, and a shuffle from a missing work-item.

mod memory;
mod propagate;

use clsan_ir::abi::Hook;
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{
    Binary, BlockId, Builder, Cast, Compare, Constant, EntityRef, Function, Inst, Op, Precondition, RuntimeCall,
    SyncOp, Terminator, Type, Value,
};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::taint::Taints;
use crate::bounds::{AccessCheck, known_object};
use crate::emit::{abort_if, hook_if};
use crate::{Code, Decision, PreparedKernel, SiteKind, Sites, Variant};

#[derive(Clone, Copy)]
struct Shadow {
    /// An integer of the value's width, with a one for each uninitialised bit.
    bits: Value,
    /// Whether `bits` is not zero.
    any: Value,
    /// In speculative code only 0, for a plain copy of global memory, or [`COMPUTED`].
    origin: Value,
    /// The origin is known to have [`COMPUTED`].
    computed: bool,
}

/// Whether an invalid division is reported where its result is used. In OpenCL C that result is only unspecified,
/// whereas in C++ the division itself is undefined. ESIMD divides in all lanes, and then discards those it does not want.
pub fn reports_quotient_on_use(kernel: &PreparedKernel, variant: &Variant) -> bool {
    variant.arithmetic && variant.tier.makes_findings() && (kernel.is_esimd || !kernel.is_sycl)
}

/// Whether a result is poisoned when its precondition fails. If not, speculative code deoptimises at once, which is
/// cheaper. Correct kernels often shuffle from beyond the edge.
fn poisons_result(variant: &Variant, precondition: Precondition) -> bool {
    variant.arithmetic
        && (variant.tier.makes_findings() || variant.conservative || precondition == Precondition::ShuffleSource)
}

pub fn track(code: &mut Code, kernel: &PreparedKernel, variant: &Variant, taints: &[Taints]) {
    let mut taints = taints.iter();
    code.rewrite(|function, sites, is_body| {
        let taints = taints.next().expect("each function has its taints");
        let (suspects, clean_vectors) = suspects_and_clean_vectors(function, kernel, variant, is_body);
        let used = function.blocks.iter().flat_map(|block| block.uses()).map(Value::index).collect();
        let b = Builder::new(function, BlockId::ENTRY);
        let shadows = FxHashMap::default();
        Tracker { b, sites, kernel, variant, taints, suspects, used, clean_vectors, shadows, checks: Vec::new() }
            .run(is_body);
    });
}

/// The [`suspects`], and those of [`PreparedKernel::vectors`] in which none is stored, which need no shadow.
fn suspects_and_clean_vectors(
    function: &Function,
    kernel: &PreparedKernel,
    variant: &Variant,
    is_body: bool,
) -> (FxHashSet<Value>, FxHashSet<u32>) {
    let checks = AccessCheck::by_result(function);
    let mut clean: FxHashSet<u32> = kernel.vectors.iter().copied().collect();
    loop {
        let suspects = suspects(function, kernel, variant, is_body, &clean);
        let stores = function.insts().filter(|inst| matches!(inst.op, Op::Store(_)));
        let poisoning = stores.filter(|store| store.args[1..].iter().any(|lane| suspects.contains(lane)));
        let targets = poisoning.filter_map(|store| known_object(function, checks.get(&store.args[0])?.object));
        if targets.filter(|target| clean.remove(target)).count() == 0 {
            return (suspects, clean);
        }
    }
}

/// The values that may be poisoned, if the `clean` objects hold no poison. The others need no shadow.
fn suspects(
    function: &Function,
    kernel: &PreparedKernel,
    variant: &Variant,
    is_body: bool,
    clean: &FxHashSet<u32>,
) -> FxHashSet<Value> {
    let is_uninit = |&value: &Value| variant.uninit && matches!(function.constant(value), Some(Constant::Uninit(_)));
    let constants = (0..function.value_count()).map(Value::new).filter(is_uninit);
    let seeds = constants.chain(function.params().iter().copied().filter(|_| !is_body));
    let checks = AccessCheck::by_result(function);
    let may_be_uninit = |object| {
        let object = known_object(function, object);
        variant.uninit && variant.tracking(object).uninit && !object.is_some_and(|object| clean.contains(&object))
    };
    let may_be_undefined = |divisor: Value| {
        let is_safe = function.bits(divisor).is_some_and(|bits| bits != 0 && bits != function.ty(divisor).mask());
        reports_quotient_on_use(kernel, variant) && !is_safe
    };
    let tracks_conversions = variant.arithmetic && variant.tier.makes_findings();
    crate::analysis::propagate(function, seeds, |inst, suspects| match inst.op {
        Op::Load(_) | Op::Atomic(_) => {
            variant.follows_uninit && checks.get(&inst.args[0]).is_some_and(|check| may_be_uninit(check.object))
        }
        Op::RuntimeCall(RuntimeCall::ReadImage(_)) => may_be_uninit(inst.args[0]),
        Op::Call(_) | Op::Sync(SyncOp::Collective(..)) => true,
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) if tracks_conversions => true,
        Op::Binary(op) if op.is_division() && may_be_undefined(inst.args[1]) => true,
        Op::UndefinedIf(precondition) if poisons_result(variant, precondition) => true,
        Op::UncheckedLoad | Op::ZeroIfUninit => false,
        ref op => (op.is_pure() || matches!(op, Op::Binary(_))) && inst.args.iter().any(|arg| suspects.contains(arg)),
    })
}

struct Tracker<'a> {
    b: Builder<'a>,
    sites: &'a mut Sites,
    kernel: &'a PreparedKernel,
    variant: &'a Variant,
    taints: &'a Taints,
    suspects: FxHashSet<Value>,
    /// The values that the code used before this pass.
    used: FixedBitSet,
    clean_vectors: FxHashSet<u32>,
    shadows: FxHashMap<Value, Shadow>,
    /// Checks that are held back until their access, which tells whether it stores uninitialised bits.
    checks: Vec<Inst>,
}

impl Tracker<'_> {
    fn run(mut self, is_body: bool) {
        let params: Vec<Vec<Value>> = self.b.function.blocks.iter().map(|block| block.params.clone()).collect();
        for ty in self.b.function.results.clone() {
            self.b.function.results.extend([ty.as_int(), Type::I64]);
        }
        for block in self.b.function.block_ids() {
            let insts = self.b.take(block);
            for &param in &params[block.index()] {
                if self.suspects.contains(&param) && !(is_body && block == BlockId::ENTRY) {
                    let [bits, origin] =
                        [self.b.ty(param).as_int(), Type::I64].map(|ty| self.b.function.add_param(block, ty));
                    self.receive(param, bits, origin);
                }
            }
            insts.into_iter().for_each(|inst| self.inst(inst));
            self.flush_checks(&[]);
            self.b.loc = self.b.function.block(block).end_loc;
            let mut end = std::mem::take(&mut self.b.function.block_mut(block).end);
            match &mut end {
                Terminator::Return(values) => values.extend(self.shadow_args(values.clone())),
                branch => self.check_use(branch.operands(), Decision::Branch),
            }
            for edge in end.edges_mut() {
                let pairs = edge.args.iter().zip(&params[edge.target.index()]);
                let args: Vec<Value> =
                    pairs.filter(|pair| self.suspects.contains(pair.1)).map(|pair| *pair.0).collect();
                edge.args.extend(self.shadow_args(args));
            }
            self.b.function.block_mut(block).end = end;
        }
    }

    fn is_reporting(&self) -> bool {
        self.variant.tier.makes_findings()
    }

    /// The bits and origins of values that leave for another block or function.
    fn shadow_args(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.shadow(value)).flat_map(|shadow| [shadow.bits, shadow.origin]).collect()
    }

    /// Gives `inst` two more results: poisoned bits of type `ty`, and an origin.
    fn add_results(&mut self, inst: &mut Inst, ty: Type) -> [Value; 2] {
        let added = [ty, Type::I64].map(|ty| self.b.function.add_value(ty));
        inst.results.extend(added);
        added
    }

    /// Sets the shadow of a value that comes from another block or function.
    fn receive(&mut self, value: Value, bits: Value, origin: Value) {
        let origin = if self.is_reporting() { origin } else { self.b.i64(COMPUTED) };
        let shadow = self.exact(bits, origin, !self.is_reporting());
        self.shadows.insert(value, shadow);
    }

    fn exact(&mut self, bits: Value, origin: Value, computed: bool) -> Shadow {
        Shadow { bits, any: self.b.compare_imm(Compare::Ne, bits, 0), origin, computed }
    }

    /// The shadow of a value of type `ty` that is either wholly poisoned or clean.
    fn whole(&mut self, any: Value, ty: Type, origin: Value) -> Shadow {
        Shadow { bits: self.b.resize(any, ty.as_int(), true), any, origin, computed: true }
    }

    fn shadow(&mut self, value: Value) -> Shadow {
        if let Some(&shadow) = self.shadows.get(&value) {
            return shadow;
        }
        let (bits, origin) = match self.b.function.constant(value) {
            Some(Constant::Uninit(_)) if self.variant.uninit && !self.is_reporting() => (u64::MAX, COMPUTED),
            Some(Constant::Uninit(Some((variable, offset)))) if self.variant.uninit => {
                (u64::MAX, Origin::Variable { variable: variable.0, offset }.pack())
            }
            Some(Constant::Uninit(None)) if self.variant.uninit => (u64::MAX, Origin::SpareLane.pack()),
            _ => (0, COMPUTED),
        };
        let bits = self.b.int(self.b.ty(value).as_int(), bits);
        let computed = origin == COMPUTED;
        let origin = self.b.i64(origin);
        self.exact(bits, origin, computed)
    }

    /// Whether any of the shadows is poisoned, and the origin of the first that is.
    fn first_of(&mut self, shadows: &[Shadow]) -> (Value, Value) {
        let suspects: Vec<_> = shadows.iter().filter(|shadow| self.b.bits(shadow.any) != Some(0)).collect();
        let Some((last, others)) = suspects.split_last() else { return (self.b.bool(false), self.b.i64(COMPUTED)) };
        others.iter().rfold((last.any, last.origin), |(any, origin), shadow| {
            (self.b.or(shadow.any, any), self.b.select(shadow.any, shadow.origin, origin))
        })
    }

    /// Like [`Self::first_of`], for something computed from the shadows' values.
    fn computed_from(&mut self, shadows: &[Shadow]) -> (Value, Value) {
        let (any, origin) = self.first_of(shadows);
        let marked = shadows.iter().all(|shadow| shadow.computed);
        (any, if marked { origin } else { self.b.binary_imm(Binary::Or, origin, COMPUTED) })
    }

    fn shadows_of(&mut self, values: &[Value]) -> Vec<Shadow> {
        values.iter().map(|&value| self.shadow(value)).collect()
    }

    fn check_use(&mut self, values: &[Value], decision: Decision) {
        let shadows = self.shadows_of(values);
        let (any, origin) = self.first_of(&shadows);
        if self.b.bits(any) == Some(0) {
            return;
        }
        if self.is_reporting() {
            let site = self.sites.add(self.b.loc, SiteKind::Decision(decision));
            hook_if(&mut self.b, any, Hook::Uninit, site, &[origin]);
        } else {
            abort_if(&mut self.b, any);
        }
    }

    /// Emits the held checks that are not for these addresses. Their loads were removed as unused.
    fn flush_checks(&mut self, addresses: &[Value]) {
        let alone: Vec<Inst> = self.checks.extract_if(.., |check| !addresses.contains(&check.results[0])).collect();
        alone.into_iter().for_each(|check| self.b.push(check));
    }

    fn inst(&mut self, mut inst: Inst) {
        self.b.loc = inst.loc;
        if !matches!(inst.op, Op::CheckAccess(_)) {
            self.flush_checks(&inst.args);
        }
        match inst.op {
            Op::CheckAccess(_) => {
                self.check_use(&inst.args[..1], Decision::Address);
                self.checks.push(inst);
            }
            Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) if !self.checks.is_empty() => {
                self.access(inst)
            }
            Op::Cover(_) => self.b.push(inst),
            Op::LifetimeStart => self.start_lifetime(inst.args[0]),
            Op::Keep(_) => {
                let is_suspect = self.suspects.contains(&inst.args[0]);
                let poisoned = is_suspect.then(|| self.shadow(inst.args[0]).any);
                inst.args.extend(poisoned);
                self.b.push(inst);
            }
            Op::ZeroIfUninit => {
                let value = inst.args[0];
                let args = [self.shadow(value).any, self.b.int(self.b.ty(value), 0), value];
                self.b.push(Inst { op: Op::Select, args: args[..].into(), ..inst });
            }
            Op::RuntimeCall(_) => self.runtime_call(inst),
            Op::Sync(_) => self.sync(inst),
            Op::Call(_) => {
                inst.args.extend(self.shadow_args(inst.args.clone()));
                let results = inst.results.clone();
                let shadows: Vec<_> =
                    results.iter().map(|&it| self.add_results(&mut inst, self.b.ty(it).as_int())).collect();
                self.b.push(inst);
                for (result, [bits, origin]) in results.into_iter().zip(shadows) {
                    self.receive(result, bits, origin);
                }
            }
            _ => self.compute(inst),
        }
    }
}
