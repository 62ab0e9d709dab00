//! Dynamic taint tracking, for values that are suspect but not [poisoned](super::uninit).
//!
//! The zero that an invalid read returns is tainted, so that its uses are not reported as further errors. The result of
//! a signed overflow, and a NaN or an infinity that is made from finite numbers, are tainted so that some of their uses
//! are reported; [`arithmetic`] has their rules. [`clsan_ir::abi::taint`] gives the form of a taint.
//!
//! Taints are separate from the uninit shadow, so they work whichever checks are on, and hide no uninitialised value
//! that they are mixed with. The engine keeps the taint of private and local memory. A store to global memory drops it.

mod arithmetic;

use std::mem::offset_of;

use clsan_ir::abi::taint::INVALID_READ;
use clsan_ir::abi::{Context, Hook};
use clsan_ir::{
    AtomicOp, Binary, BlockId, Builder, Compare, EntityRef, Function, Inst, MemFlags, Op, RuntimeCall, SiteId, Space,
    SyncOp, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::floats::{FloatChecks, rsqrt_arguments};
use super::overflow;
use crate::analysis::propagate;
use crate::bounds::AccessCheck;
use crate::emit::{hook_args, hook_if};
use crate::site::OverflowSites;
use crate::{Code, Decision, PreparedKernel, SiteKind, Sites, Variant};

/// The taint of each value of one function that can have any.
#[derive(Default)]
pub struct Taints(FxHashMap<Value, Value>);

impl Taints {
    /// Whether `condition` holds, and none of the values comes from an invalid read.
    pub fn unless_tainted(&self, b: &mut Builder, condition: Value, values: &[Value]) -> Value {
        let taint = self.union(b, values);
        let is_clean = b.compare_imm(Compare::ULt, taint, INVALID_READ);
        b.and(condition, is_clean)
    }

    fn union(&self, b: &mut Builder, values: &[Value]) -> Value {
        let taints = values.iter().filter_map(|value| self.0.get(value).copied());
        let union = taints.reduce(|one, other| if one == other { one } else { b.binary(Binary::UMax, one, other) });
        union.unwrap_or_else(|| b.i64(0))
    }
}

/// Returns the taints of each function, in the order of [`Code::functions`].
pub fn track(code: &mut Code, kernel: &PreparedKernel, variant: &Variant) -> Vec<Taints> {
    if !variant.tier.makes_findings() {
        return code.functions().map(|_| Taints::default()).collect();
    }
    let overflows = overflow::unproved(kernel, variant);
    let floats = FloatChecks::of(kernel, variant);
    let has_arithmetic = floats != FloatChecks::Off || overflows.iter().any(|sites| !sites.is_empty());
    let [sources, arithmetic_sources] = [true, false].map(|includes_invalid_reads| {
        let overflows = &overflows[code.helpers.len()];
        let sources = Sources {
            variant,
            overflows,
            floats,
            includes_invalid_reads,
            includes_memory: false,
            splits_blocks: kernel.is_esimd,
        };
        let includes_memory = kernel.usage.copies_asynchronously
            || !code.helpers.is_empty()
            || sources.reach_memory(&code.body, &code.sites);
        Sources { includes_memory, ..sources }
    });
    let mut all = Vec::new();
    code.rewrite(|function, sites, is_body| {
        let [sources, arithmetic_sources] =
            [sources, arithmetic_sources].map(|sources| Sources { overflows: &overflows[all.len()], ..sources });
        let reached = sources.reach(function, sites, is_body);
        let suspects =
            if has_arithmetic { arithmetic_sources.reach(function, sites, is_body) } else { FxHashSet::default() };
        let has_suspect_memory = has_arithmetic && arithmetic_sources.includes_memory;
        let rsqrt_arguments = rsqrt_arguments(function);
        let b = Builder::new(function, BlockId::ENTRY);
        let mut tracker = Tracker {
            b,
            sites,
            sources,
            reached,
            suspects,
            has_suspect_memory,
            rsqrt_arguments,
            taints: Taints::default(),
            checks: Vec::new(),
        };
        tracker.run(is_body);
        all.push(tracker.taints);
    });
    all
}

/// Tells which instructions can give a tainted value.
#[derive(Clone, Copy)]
struct Sources<'a> {
    variant: &'a Variant,
    /// Those of the function at hand.
    overflows: &'a OverflowSites,
    floats: FloatChecks,
    includes_invalid_reads: bool,
    /// Whether the kernel can store taint in private or local memory.
    includes_memory: bool,
    /// Whether the engine carries out the valid lanes of an invalid access.
    splits_blocks: bool,
}

fn may_keep_taint(sites: &Sites, site: SiteId) -> bool {
    matches!(sites.access(site).space, Space::Private | Space::Local | Space::Generic)
}

fn may_be_global(sites: &Sites, site: SiteId) -> bool {
    matches!(sites.access(site).space, Space::Global | Space::Generic)
}

impl Sources<'_> {
    fn may_be_invalid(self, sites: &Sites, site: SiteId) -> bool {
        self.includes_invalid_reads
            && !sites.access(site).is_statically_valid
            && !self.variant.proof.site(site).in_bounds
    }

    fn has_memory_taint(self, sites: &Sites, site: SiteId) -> bool {
        self.includes_memory && may_keep_taint(sites, site)
    }

    /// The values that taint can reach.
    fn reach(self, function: &Function, sites: &Sites, is_body: bool) -> FxHashSet<Value> {
        let checks = AccessCheck::by_result(function);
        let params = function.params().iter().copied().filter(|_| !is_body);
        propagate(function, params, |inst, reached| match inst.op {
            Op::Load(_) | Op::Atomic(_) => checks.get(&inst.args[0]).is_some_and(|check| {
                self.may_be_invalid(sites, check.site)
                    || self.has_memory_taint(sites, check.site)
                    || self.includes_invalid_reads && reached.contains(&check.pointer)
            }),
            Op::Call(_) => true,
            Op::RuntimeCall(RuntimeCall::ReadImage(_)) => self.includes_invalid_reads,
            _ if inst.results.first().is_some_and(|result| self.overflows.contains_key(result)) => true,
            _ if self.floats.is_source(function, inst) || self.floats.tested_for_nan(function, inst).is_some() => true,
            ref op => {
                (op.is_pure() || matches!(op, Op::Binary(_) | Op::Sync(SyncOp::Collective(..))))
                    && inst.args.iter().any(|arg| reached.contains(arg))
            }
        })
    }

    /// Whether the body can store a tainted value in private or local memory.
    fn reach_memory(self, body: &Function, sites: &Sites) -> bool {
        let reached = self.reach(body, sites, true);
        let checks = AccessCheck::by_result(body);
        body.insts().any(|inst| {
            let is_tainted = match inst.op {
                Op::Store(_) | Op::MemSet(_) | Op::Atomic(_) => inst.args[1..].iter().any(|arg| reached.contains(arg)),
                Op::MemMove(_) if self.includes_invalid_reads => checks
                    .get(&inst.args[1])
                    .is_some_and(|source| self.may_be_invalid(sites, source.site) || reached.contains(&source.pointer)),
                _ => false,
            };
            is_tainted && checks.get(&inst.args[0]).is_some_and(|target| may_keep_taint(sites, target.site))
        })
    }
}

struct Tracker<'a> {
    b: Builder<'a>,
    sites: &'a mut Sites,
    sources: Sources<'a>,
    reached: FxHashSet<Value>,
    /// Those of them that can have a taint from arithmetic.
    suspects: FxHashSet<Value>,
    /// Whether private or local memory can have one.
    has_suspect_memory: bool,
    rsqrt_arguments: FxHashMap<Value, Value>,
    taints: Taints,
    /// Checks that are held back until their access, so that no hook is emitted between the two.
    checks: Vec<Inst>,
}

impl Tracker<'_> {
    fn run(&mut self, is_body: bool) {
        let params: Vec<Vec<Value>> = self.b.function.blocks.iter().map(|block| block.params.clone()).collect();
        let results = self.b.function.results.len();
        self.b.function.results.extend(std::iter::repeat_n(Type::I64, results));
        for block in self.b.function.block_ids() {
            for &param in params[block.index()].iter().filter(|param| self.reached.contains(param)) {
                debug_assert!(!is_body || block != BlockId::ENTRY, "a kernel's arguments have no taint");
                self.taints.0.insert(param, self.b.function.add_param(block, Type::I64));
            }
            self.b.take(block).into_iter().for_each(|inst| self.inst(inst));
            self.flush_checks();
            self.b.loc = self.b.function.block(block).end_loc;
            let mut end = std::mem::take(&mut self.b.function.block_mut(block).end);
            match &mut end {
                Terminator::Return(values) => values.extend(self.taints_of(&values.clone())),
                branch => self.sink(branch.operands(), Decision::Branch),
            }
            for edge in end.edges_mut() {
                let pairs = edge.args.iter().zip(&params[edge.target.index()]);
                let args: Vec<Value> =
                    pairs.filter(|(_, param)| self.reached.contains(param)).map(|pair| *pair.0).collect();
                edge.args.extend(self.taints_of(&args));
            }
            self.b.function.block_mut(block).end = end;
        }
    }

    fn taints_of(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.taints.union(&mut self.b, &[value])).collect()
    }

    fn set(&mut self, values: &[Value], taint: Value) {
        self.taints.0.extend(values.iter().filter(|value| self.reached.contains(value)).map(|&value| (value, taint)));
    }

    /// Calls the engine when tainted values decide something, and passes it the first of the values.
    fn sink(&mut self, values: &[Value], decision: Decision) {
        if values.iter().any(|value| self.taints.0.contains_key(value)) {
            let taint = self.taints.union(&mut self.b, values);
            self.sink_taint(taint, values[0], decision);
        }
    }

    fn sink_taint(&mut self, taint: Value, value: Value, decision: Decision) {
        let is_tainted = self.b.compare_imm(Compare::Ne, taint, 0);
        let site = self.sites.add(self.b.loc, SiteKind::Decision(decision));
        hook_if(&mut self.b, is_tainted, Hook::Tainted, site, &[taint, value]);
    }

    /// The taint that the values have from an invalid read.
    fn invalid_read_in(&mut self, values: &[Value]) -> Value {
        let taint = self.taints.union(&mut self.b, values);
        if values.iter().all(|value| !self.suspects.contains(value)) {
            return taint;
        }
        // The flag is the sign bit.
        let mask = self.b.binary_imm(Binary::AShr, taint, INVALID_READ.ilog2().into());
        self.b.and(taint, mask)
    }

    fn flush_checks(&mut self) -> Vec<Inst> {
        let checks = std::mem::take(&mut self.checks);
        checks.iter().for_each(|check| self.b.push(check.clone()));
        checks
    }

    fn inst(&mut self, mut inst: Inst) {
        self.b.loc = inst.loc;
        match inst.op {
            Op::CheckAccess(_) => {
                self.sink(&inst.args[..1], Decision::Address);
                self.sink(&inst.args[5..6], Decision::Branch);
                return self.checks.push(inst);
            }
            Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) => return self.access(inst),
            _ => drop(self.flush_checks()),
        }
        match inst.op {
            Op::Call(_) => {
                inst.args.extend(self.taints_of(&inst.args.clone()));
                for result in inst.results.clone() {
                    let taint = self.b.function.add_value(Type::I64);
                    inst.results.push(taint);
                    self.set(&[result], taint);
                }
                return self.b.push(inst);
            }
            Op::RuntimeCall(RuntimeCall::ReadImage(_)) => self.sink(&inst.args[1..], Decision::Coordinate),
            Op::RuntimeCall(RuntimeCall::WriteImage(_)) => {
                self.sink(&inst.args[1..4], Decision::Coordinate);
                self.write_pixel(&inst.args[4..]);
            }
            Op::Sync(SyncOp::Collective(scope, collective)) if self.suspects.contains(&inst.results[0]) => {
                return self.collective(inst, scope, collective);
            }
            Op::Sync(_) => self.sink(&inst.args, Decision::Extent),
            _ => {}
        }
        self.b.push(inst.clone());
        if !inst.results.iter().any(|result| self.reached.contains(result)) {
            return;
        }
        let taint = match inst.op {
            Op::RuntimeCall(RuntimeCall::ReadImage(_)) => self.b.value(Op::CallHook(Hook::PixelTaint), &[], Type::I64),
            _ if self.suspects.contains(&inst.results[0]) => self.compute(&inst),
            Op::Select => {
                let taints = self.taints_of(&inst.args);
                let chosen = self.b.select(inst.args[0], taints[1], taints[2]);
                self.b.binary(Binary::UMax, taints[0], chosen)
            }
            _ => self.taints.union(&mut self.b, &inst.args),
        };
        self.set(&inst.results, taint);
    }

    fn access(&mut self, inst: Inst) {
        let checks = self.flush_checks();
        self.b.push(inst.clone());
        let check_of = |pointer| AccessCheck::of(checks.iter().find(|check| check.results[0] == pointer)?);
        let Some(check) = check_of(inst.args[0]) else { return };
        let pointer = inst.args[0];
        match inst.op {
            Op::Load(_) if inst.results.iter().any(|result| self.reached.contains(result)) => {
                let of_read = self.taint_of_read(check, pointer);
                let taint = self.load_taint(check, pointer, of_read);
                for &lane in &inst.results {
                    let taint = self.unless_finite(taint, lane);
                    self.set(&[lane], taint);
                }
            }
            Op::Store(_) | Op::MemSet(_) => {
                if self.sources.splits_blocks && inst.args.len() > 2 {
                    let clean = self.b.i64(0);
                    self.finish_redirected(check, pointer, clean);
                }
                if matches!(inst.op, Op::Store(_)) && inst.args[1..].iter().any(|lane| self.suspects.contains(lane)) {
                    return self.store_suspects(check, pointer, &inst.args[1..]);
                }
                let taint = self.taints.union(&mut self.b, &inst.args[1..]);
                self.store_taint(check, pointer, taint, None);
            }
            Op::MemMove(_) => {
                let Some(source) = check_of(inst.args[1]) else { return };
                let taint = self.taint_of_read(source, inst.args[1]);
                if self.has_suspect_memory && may_be_global(self.sites, check.site) {
                    let copied = self.load_taint(source, inst.args[1], taint);
                    self.report_store(check, copied);
                }
                self.store_taint(check, pointer, taint, Some(inst.args[1]));
            }
            Op::Atomic(atomic) => {
                let of_address = self.invalid_read_in(&[check.pointer]);
                let old = self.finish_redirected(check, pointer, of_address);
                let old = self.load_taint(check, pointer, old);
                self.set(&inst.results, old);
                let operands = self.taints.union(&mut self.b, &inst.args[3..]);
                if inst.args[3..].iter().any(|operand| self.suspects.contains(operand)) {
                    self.report_store(check, operands);
                }
                let new = match atomic.op {
                    AtomicOp::Load => return,
                    AtomicOp::Store | AtomicOp::Exchange => operands,
                    _ => self.b.binary(Binary::UMax, old, operands),
                };
                self.store_taint(check, pointer, new, None);
            }
            _ => {}
        }
    }

    /// Lets the engine complete a write that it has redirected. Gives the taint of an atomic's result, or `otherwise`.
    fn finish_redirected(&mut self, check: AccessCheck, used: Value, otherwise: Value) -> Value {
        if !self.sources.may_be_invalid(self.sites, check.site) {
            return otherwise;
        }
        let is_redirected = self.is_redirected(check, used);
        let args = [vec![is_redirected, otherwise], hook_args(&mut self.b, check.site, &[])].concat();
        self.b.value(Op::CallHookIf(Hook::Redirected), &args, Type::I64)
    }

    /// Whether the check redirected the access to scratch memory.
    fn is_redirected(&mut self, check: AccessCheck, used: Value) -> Value {
        let wanted = self.b.to_word(check.pointer);
        let used = self.b.to_word(used);
        self.b.compare(Compare::Ne, wanted, used)
    }

    /// The taint of an invalid read, or else that of its address.
    fn taint_of_read(&mut self, check: AccessCheck, used: Value) -> Value {
        let of_address = self.invalid_read_in(&[check.pointer]);
        if !self.sources.may_be_invalid(self.sites, check.site) {
            return of_address;
        }
        let is_redirected = self.is_redirected(check, used);
        let own = self.b.i64(INVALID_READ | u64::from(check.site.0));
        self.b.select(is_redirected, own, of_address)
    }

    fn memory_has_taint(&mut self) -> Value {
        let context = self.b.value(Op::Context, &[], Type::RAW_PTR);
        let address = self.b.ptr_add_imm(context, offset_of!(Context, tainted_bytes) as u64);
        let count = self.b.load(MemFlags { volatile: true, ..MemFlags::UNCHECKED }, address, Type::I64, 1)[0];
        self.b.compare_imm(Compare::Ne, count, 0)
    }

    /// The taint of the bytes that were read, or else `otherwise`.
    fn load_taint(&mut self, check: AccessCheck, pointer: Value, otherwise: Value) -> Value {
        if !self.sources.has_memory_taint(self.sites, check.site) {
            return otherwise;
        }
        let args = [self.memory_has_taint(), otherwise, self.b.to_word(pointer), check.bytes, otherwise];
        self.b.value(Op::CallHookIf(Hook::LoadTaint), &args, Type::I64)
    }

    /// Without a taint of their own, the bytes get that of `source`, if there is one.
    fn store_taint(&mut self, check: AccessCheck, pointer: Value, taint: Value, source: Option<Value>) {
        if self.sources.has_memory_taint(self.sites, check.site) {
            let is_tainted = self.b.compare_imm(Compare::Ne, taint, 0);
            let may_overwrite_taint = self.memory_has_taint();
            let matters = self.b.or(is_tainted, may_overwrite_taint);
            let source = source.unwrap_or_else(|| self.b.i64(0));
            let args = [matters, self.b.to_word(pointer), check.bytes, taint, self.b.to_word(source)];
            self.b.effect(Op::CallHookIf(Hook::StoreTaint), &args);
        }
    }
}
