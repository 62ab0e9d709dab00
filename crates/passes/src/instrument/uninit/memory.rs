//! How unwritten bits enter and leave memory, images and collective functions.

use clsan_ir::abi::Hook;
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{
    AtomicOp, Binary, Compare, Constant, EntityRef, Inst, MemFlags, Op, RuntimeCall, Space, SyncOp, Type, Value,
};

use super::{Shadow, Tracker};
use crate::instrument::bounds::{Guard, column, private_shadow};
use crate::instrument::{ask_if, forbid, hook_args};
use crate::kernel::known_object;
use crate::{Decision, ObjectKind};

/// The longest copy whose shadow is tested without a loop.
const MAX_INSPECTED: u64 = 128;

/// A guard, with the address of the written-state that it gives.
#[derive(Clone, Copy)]
struct Target {
    guard: Guard,
    state: Value,
}

impl Tracker<'_> {
    pub fn access(&mut self, inst: Inst) {
        let stored = match inst.op {
            Op::Store(_) => self.shadows_of(&inst.args[1..]),
            Op::Atomic(_) => self.shadows_of(&inst.args[3..]),
            Op::MemSet(_) => self.shadows_of(&inst.args[1..2]),
            _ => Vec::new(),
        };
        if matches!(inst.op, Op::MemMove(_) | Op::MemSet(_)) {
            self.check(&inst.args[2..], Decision::Extent);
        }
        // A copy cannot know without looking.
        let poisoned = if matches!(inst.op, Op::MemMove(_)) { self.b.bool(true) } else { self.first_of(&stored).0 };
        let mut targets = Vec::new();
        for mut guard in std::mem::take(&mut self.guards) {
            guard.args[6] = poisoned;
            targets.extend(Guard::of(&guard).map(|parts| Target { guard: parts, state: guard.results[1] }));
            self.b.push(guard);
        }
        self.b.push(inst.clone());
        assert!(!matches!(inst.op, Op::MemMove(_)) || targets.len() == 2, "a copy comes right after both its guards");
        let Some(&target) = targets.last() else { return };
        match inst.op {
            Op::Load(_) => drop(self.load(target, &inst.results)),
            Op::Store(_) => self.store(target, &stored),
            Op::Atomic(atomic) => {
                let old = self.load(target, &inst.results);
                match atomic.op {
                    AtomicOp::Load => {}
                    // Threads and lanes would race for the shadow, so it may only be clear or become so.
                    _ if !self.is_baseline() => {
                        let any = self.first_of(&[old, stored].concat()).0;
                        forbid(&mut self.b, any);
                        if atomic.op == AtomicOp::Store {
                            let zero = self.b.int(self.b.ty(inst.args[3]), 0);
                            let clear = self.shadow(zero);
                            self.store(target, &[clear]);
                        }
                    }
                    AtomicOp::Store | AtomicOp::Exchange => self.store(target, &stored),
                    _ => {
                        let (any, origin) = self.computed_from(&[old, stored].concat());
                        let new = self.whole(any, self.b.ty(inst.results[0]), origin);
                        self.store(target, &[new]);
                    }
                }
            }
            _ if !self.variant.uninit => {}
            Op::MemSet(_) if self.is_trusted(target) => forbid(&mut self.b, stored[0].any),
            Op::MemMove(_) if self.is_trusted(target) => self.require_written(targets[0]),
            Op::MemMove(_) if self.is_trusted(targets[0]) => {
                let clear = self.b.int(Type::I8, 0);
                self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[target.state, clear, inst.args[2]]);
            }
            Op::MemSet(_) => {
                self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[target.state, stored[0].bits, inst.args[2]])
            }
            _ => {
                self.b.effect(Op::MemMove(MemFlags::UNCHECKED), &[target.state, targets[0].state, inst.args[2]]);
                if self.is_baseline() {
                    let args = hook_args(&mut self.b, target.guard.site, &inst.args);
                    self.b.effect(Op::CallHook(Hook::Copied), &args);
                }
            }
        }
    }

    /// Whether the memory is written whole and must stay so, which spares it a shadow.
    fn is_trusted(&self, target: Target) -> bool {
        !self.variant.tracking(known_object(self.b.function, target.guard.object)).uninit
    }

    fn require_written(&mut self, source: Target) {
        if self.is_trusted(source) {
            return;
        }
        let any = match self.b.bits(source.guard.bytes).filter(|bytes| (1..=MAX_INSPECTED).contains(bytes)) {
            None => self.b.bool(true),
            Some(bytes) => {
                let ty = if bytes % 4 == 0 { Type::I32 } else { Type::I8 };
                let parts = self.b.load(MemFlags::UNCHECKED, source.state, ty, (bytes / ty.bytes()) as usize);
                let all = parts.iter().skip(1).fold(parts[0], |all, &part| self.b.or(all, part));
                self.b.compare_imm(Compare::Ne, all, 0)
            }
        };
        forbid(&mut self.b, any);
    }

    fn load(&mut self, Target { guard, state }: Target, lanes: &[Value]) -> Vec<Shadow> {
        let Some(ty) = lanes.first().filter(|lane| self.suspects[lane.index()]).map(|&lane| self.b.ty(lane)) else {
            return Vec::new();
        };
        let is_global = matches!(self.b.ty(guard.pointer), Type::Ptr(Space::Global | Space::Constant));
        let address = self.b.to_word(guard.pointer);
        for (index, (&lane, bits)) in
            (0..).zip(lanes.iter().zip(self.b.load(MemFlags::UNCHECKED, state, ty.as_int(), lanes.len())))
        {
            let origin = if self.is_baseline() {
                self.b.binary_imm(
                    Binary::Add,
                    address,
                    Origin::Memory { address: index * ty.bytes(), site: Some(guard.site.0) }.pack(),
                )
            } else {
                self.b.i64(if is_global { 0 } else { COMPUTED })
            };
            // What lies at an address that came from an invalid read is beside the point.
            let always = self.b.bool(true);
            let counts = self.taints.unless_tainted(&mut self.b, always, &[guard.pointer]);
            let clear = self.b.int(ty.as_int(), 0);
            let bits = self.b.select(counts, bits, clear);
            let shadow = self.exact(bits, origin, false);
            self.shadows.insert(lane, shadow);
        }
        self.shadows_of(lanes)
    }

    fn store(&mut self, target @ Target { guard, state }: Target, lanes: &[Shadow]) {
        if self.is_trusted(target) {
            let any = self.first_of(lanes).0;
            return forbid(&mut self.b, any);
        }
        if self.variant.uninit {
            self.b.store(MemFlags::UNCHECKED, state, &lanes.iter().map(|lane| lane.bits).collect::<Vec<_>>());
        }
        // Fast code has no origins to keep, so only global memory concerns it.
        if !self.is_baseline() && matches!(self.b.ty(guard.pointer), Type::Ptr(Space::Private | Space::Local)) {
            return;
        }
        let (any, origin) = self.first_of(lanes);
        if self.b.bits(any) != Some(0) {
            let whole = lanes.iter().fold(self.b.bool(true), |all, lane| self.b.and(all, lane.any));
            ask_if(
                &mut self.b,
                any,
                Hook::StoredUninit,
                guard.site,
                &[guard.pointer, guard.object, state, origin, whole],
            );
        }
    }

    pub fn begin(&mut self, address: Value) {
        if let Some(Constant::Address(variable)) = self.b.function.constant(address)
            && let ObjectKind::Private { size, .. } = self.kernel.objects[self.kernel.object_of(variable) as usize]
            && self.variant.uninit
        {
            let start = self.b.i64(0);
            let ones = self.b.int(Type::I8, 0xff);
            let size = self.b.i64(size);
            let state = match column(&mut self.b, self.kernel, self.variant, self.kernel.object_of(variable), start) {
                Some((_, state)) => state,
                None => private_shadow(&mut self.b, self.kernel, address),
            };
            self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[state, ones, size]);
            if self.is_baseline() {
                let address = self.b.to_word(address);
                self.b.effect(Op::CallHook(Hook::Begin), &[address, size]);
            }
        }
    }

    /// Image reads get two more results and writes two more arguments: a bit for each unwritten lane, and an origin.
    pub fn runtime_call(&mut self, mut inst: Inst) {
        match inst.op {
            Op::RuntimeCall(RuntimeCall::ReadImage(_)) => {
                self.check(&inst.args[1..], Decision::Coordinate);
                let lanes = inst.results.clone();
                let [mask, origin] = self.add_results(&mut inst);
                self.b.push(inst);
                for (index, lane) in
                    lanes.into_iter().enumerate().filter(|(_, lane)| self.suspects[lane.index()]).collect::<Vec<_>>()
                {
                    let bit = self.b.binary_imm(Binary::And, mask, 1 << index);
                    let any = self.b.compare_imm(Compare::Ne, bit, 0);
                    let shadow = self.whole(any, self.b.ty(lane), origin);
                    self.shadows.insert(lane, Shadow { computed: false, ..shadow });
                }
                return;
            }
            Op::RuntimeCall(RuntimeCall::WriteImage(_)) => {
                self.check(&inst.args[1..4], Decision::Coordinate);
                let lanes = self.shadows_of(&inst.args[4..]);
                let mask = (0..).zip(&lanes).fold(self.b.i64(0), |mask, (index, lane)| {
                    let bit = self.b.to_word(lane.any);
                    let bit = self.b.binary_imm(Binary::Shl, bit, index);
                    self.b.or(mask, bit)
                });
                inst.args.extend([mask, self.first_of(&lanes).1]);
            }
            Op::RuntimeCall(RuntimeCall::Printf(_)) => self.check(&inst.args, Decision::Output),
            _ => {}
        }
        self.b.push(inst);
    }

    /// A collective gets two more arguments and results: the unwritten bits of its value, and their origin.
    pub fn sync(&mut self, mut inst: Inst) {
        if !matches!(inst.op, Op::Sync(SyncOp::Collective(..))) {
            self.check(&inst.args, Decision::Extent);
            return self.b.push(inst);
        }
        self.check(&inst.args[1..], Decision::Extent);
        let shadow = self.shadow(inst.args[0]);
        let result = inst.results[0];
        inst.args.extend([shadow.bits, shadow.origin]);
        let [bits, origin] = self.add_results(&mut inst);
        self.b.push(inst);
        let bits = self.b.word_as(bits, self.b.ty(result).as_int());
        self.receive(result, bits, origin);
    }

    fn add_results(&mut self, inst: &mut Inst) -> [Value; 2] {
        let added = [(); 2].map(|()| self.b.function.add_value(Type::I64));
        inst.results.extend(added);
        added
    }
}
