//! Tracks unwritten bits through values and memory.
//!
//! Each value that may hold such bits gets a shadow, as in MemorySanitizer: a mask of them, and in careful code
//! their [`origin`]. A float that does not fit the integer it is converted to, and a quotient by zero, are tracked
//! in the same way, so that they are reported only when they are used.

mod memory;
mod reach;
mod rules;

use clsan_ir::abi::Hook;
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{Binary, BlockId, Builder, Compare, Constant, EntityRef, Inst, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::taint::Taints;
use super::{forbid, hook_if};
use crate::kernel::Code;
use crate::{Decision, PreparedKernel, SiteKind, Sites, Variant};

#[derive(Clone, Copy)]
struct Shadow {
    /// An integer of the value's width, with a one for each unwritten bit.
    bits: Value,
    /// Whether there is any.
    any: Value,
    /// In fast code only 0, for a plain copy of global memory, or [`COMPUTED`].
    origin: Value,
    /// The origin is known to have [`COMPUTED`].
    computed: bool,
}

pub fn track(code: &mut Code, kernel: &PreparedKernel, variant: &Variant, taints: &[Taints]) {
    let mut taints = taints.iter();
    code.rewrite(|function, sites, is_body| {
        let taints = taints.next().expect("each function has its taints");
        let suspects = reach::suspects(function, kernel, variant, is_body);
        let b = Builder::new(function, BlockId::ENTRY);
        let shadows = FxHashMap::default();
        Tracker { b, sites, kernel, variant, taints, suspects, shadows, guards: Vec::new() }.run(is_body);
    });
}

struct Tracker<'a> {
    b: Builder<'a>,
    sites: &'a mut Sites,
    kernel: &'a PreparedKernel,
    variant: &'a Variant,
    taints: &'a Taints,
    /// By value: whether it may hold unwritten bits.
    suspects: Vec<bool>,
    shadows: FxHashMap<Value, Shadow>,
    /// Guards held back until their access says whether it stores unwritten bits.
    guards: Vec<Inst>,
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
                if self.suspects[param.index()] && !(is_body && block == BlockId::ENTRY) {
                    let [bits, origin] =
                        [self.b.ty(param).as_int(), Type::I64].map(|ty| self.b.function.add_param(block, ty));
                    self.receive(param, bits, origin);
                }
            }
            insts.into_iter().for_each(|inst| self.inst(inst));
            self.release_guards(&[]);
            self.b.loc = self.b.function.block(block).end_loc;
            let mut end = std::mem::take(&mut self.b.function.block_mut(block).end);
            match &mut end {
                Terminator::Return(values) => values.extend(self.pass_on(values.clone())),
                Terminator::Branch(value, _) | Terminator::Switch(value, ..) => self.check(&[*value], Decision::Branch),
                Terminator::Jump(_) => {}
            }
            for edge in end.edges_mut() {
                let args = edge
                    .args
                    .iter()
                    .zip(&params[edge.target.index()])
                    .filter(|(_, param)| self.suspects[param.index()]);
                let args: Vec<Value> = args.map(|(&arg, _)| arg).collect();
                edge.args.extend(self.pass_on(args));
            }
            self.b.function.block_mut(block).end = end;
        }
    }

    fn is_baseline(&self) -> bool {
        self.variant.tier.makes_findings()
    }

    /// The bits and origins of values that leave for another block or function.
    fn pass_on(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.shadow(value)).flat_map(|shadow| [shadow.bits, shadow.origin]).collect()
    }

    fn receive(&mut self, value: Value, bits: Value, origin: Value) {
        let origin = if self.is_baseline() { origin } else { self.b.i64(COMPUTED) };
        let shadow = self.exact(bits, origin, !self.is_baseline());
        self.shadows.insert(value, shadow);
    }

    fn exact(&mut self, bits: Value, origin: Value, computed: bool) -> Shadow {
        Shadow { bits, any: self.b.compare_imm(Compare::Ne, bits, 0), origin, computed }
    }

    /// The shadow of a value of type `ty` that is unwritten as a whole, or not at all.
    fn whole(&mut self, any: Value, ty: Type, origin: Value) -> Shadow {
        Shadow { bits: self.b.resize(any, ty.as_int(), true), any, origin, computed: true }
    }

    fn shadow(&mut self, value: Value) -> Shadow {
        if let Some(&shadow) = self.shadows.get(&value) {
            return shadow;
        }
        let (bits, origin) = match self.b.function.constant(value) {
            Some(Constant::Uninit(_)) if self.variant.uninit && !self.is_baseline() => (u64::MAX, COMPUTED),
            Some(Constant::Uninit(piece)) if self.variant.uninit => {
                let variable =
                    |(variable, offset): (clsan_ir::VariableId, u32)| Origin::Variable { variable: variable.0, offset };
                (u64::MAX, piece.map_or(Origin::SpareLane, variable).pack())
            }
            _ => (0, COMPUTED),
        };
        let bits = self.b.int(self.b.ty(value).as_int(), bits);
        let computed = origin == COMPUTED;
        let origin = self.b.i64(origin);
        self.exact(bits, origin, computed)
    }

    /// Whether any of the shadows has an unwritten bit, and the origin of the first that has.
    fn first_of(&mut self, shadows: &[Shadow]) -> (Value, Value) {
        let mut suspects = shadows
            .iter()
            .rev()
            .filter(|shadow| self.b.bits(shadow.any) != Some(0))
            .copied()
            .collect::<Vec<_>>()
            .into_iter();
        let Some(last) = suspects.next() else { return (self.b.bool(false), self.b.i64(COMPUTED)) };
        suspects.fold((last.any, last.origin), |(any, origin), shadow| {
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

    fn check(&mut self, values: &[Value], decision: Decision) {
        let shadows = self.shadows_of(values);
        let (any, origin) = self.first_of(&shadows);
        if self.b.bits(any) == Some(0) {
            return;
        }
        if self.is_baseline() {
            let site = self.sites.add(self.b.loc, SiteKind::Decision(decision));
            hook_if(&mut self.b, any, Hook::Uninit, site, &[origin]);
        } else {
            forbid(&mut self.b, any);
        }
    }

    /// Lets go of the guards that are not for these addresses: those of loads that went because nothing used them.
    fn release_guards(&mut self, addresses: &[Value]) {
        let alone: Vec<Inst> = self.guards.extract_if(.., |guard| !addresses.contains(&guard.results[0])).collect();
        alone.into_iter().for_each(|guard| self.b.push(guard));
    }

    fn inst(&mut self, mut inst: Inst) {
        self.b.loc = inst.loc;
        if !matches!(inst.op, Op::CheckAccess(_)) {
            self.release_guards(&inst.args);
        }
        match inst.op {
            Op::CheckAccess(_) => {
                self.check(&inst.args[..1], Decision::Address);
                self.guards.push(inst);
            }
            Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) if !self.guards.is_empty() => {
                self.access(inst)
            }
            Op::LifetimeStart => self.begin(inst.args[0]),
            Op::RuntimeCall(_) => self.runtime_call(inst),
            Op::Sync(_) => self.sync(inst),
            Op::Call(_) => {
                inst.args.extend(self.pass_on(inst.args.clone()));
                let results = inst.results.clone();
                for &result in &results {
                    inst.results
                        .extend([self.b.ty(result).as_int(), Type::I64].map(|ty| self.b.function.add_value(ty)));
                }
                let shadows = inst.results[results.len()..].to_vec();
                self.b.push(inst);
                results
                    .iter()
                    .zip(shadows.chunks(2))
                    .for_each(|(&result, shadow)| self.receive(result, shadow[0], shadow[1]));
            }
            _ => self.compute(inst),
        }
    }
}
