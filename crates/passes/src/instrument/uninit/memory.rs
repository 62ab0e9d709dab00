//! Shadow propagation through memory, images and collective functions.

use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::abi::{Hook, Object};
use clsan_ir::{
    AtomicOp, Binary, Compare, Constant, EntityRef, Inst, MemFlags, Op, RuntimeCall, Space, SyncOp, Type, Value,
};

use super::{Shadow, Tracker};
use crate::bounds::{AccessCheck, known_object};
use crate::emit::{abort_if, abortable_hook_if, hook_args, object_field};
use crate::instrument::accesses::{interleaved_addresses, private_shadow};
use crate::{Decision, ObjectKind};

/// The longest copy whose shadow is tested without a loop.
const MAX_INSPECTED: u64 = 128;

/// A check, with the shadow address that it returns.
#[derive(Clone, Copy)]
struct CheckedAccess {
    check: AccessCheck,
    shadow: Value,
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
            self.check_use(&inst.args[2..], Decision::Extent);
        }
        // Whether a copy stores poison is not known without reading the source's shadow, so assume that it does.
        let poisoned = if matches!(inst.op, Op::MemMove(_)) { self.b.bool(true) } else { self.first_of(&stored).0 };
        let mut targets = Vec::new();
        for mut held in std::mem::take(&mut self.checks) {
            if !matches!(held.op, Op::CheckAccess(site) if self.sites.access(site).discarded.is_conditional) {
                held.args[6] = poisoned;
            }
            targets.extend(AccessCheck::of(&held).map(|check| CheckedAccess { check, shadow: held.results[1] }));
            self.b.push(held);
        }
        self.b.push(inst.clone());
        let Some(&target) = targets.last() else { return };
        match inst.op {
            Op::Load(_) if !self.variant.follows_uninit => {
                let used = inst.results.iter().map(|lane| self.used.contains(lane.index()));
                self.require_initialised(target, self.b.ty(inst.results[0]), &used.collect::<Vec<_>>());
            }
            Op::Load(_) => drop(self.load(target, &inst.results)),
            Op::Store(_) => self.store(target, &stored),
            Op::Atomic(atomic) => {
                if let (&[old], false) = (&inst.results[..], self.variant.follows_uninit) {
                    self.require_initialised(target, self.b.ty(old), &[true]);
                }
                let old = self.load(target, &inst.results);
                match atomic.op {
                    AtomicOp::Load => {}
                    // Threads and lanes would race on the shadow, so speculative code handles only clean values.
                    _ if !self.is_reporting() => {
                        let any = self.first_of(&[old, stored].concat()).0;
                        abort_if(&mut self.b, any);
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
            Op::MemSet(_) if self.has_no_shadow(target) => self.store(target, &stored),
            Op::MemMove(_) if self.has_no_shadow(target) => self.abort_if_poisoned(targets[0]),
            Op::MemMove(_) if self.has_no_shadow(targets[0]) => {
                let clear = self.b.int(Type::I8, 0);
                self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[target.shadow, clear, inst.args[2]]);
            }
            Op::MemSet(_) => {
                self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[target.shadow, stored[0].bits, inst.args[2]])
            }
            _ => {
                self.b.effect(Op::MemMove(MemFlags::UNCHECKED), &[target.shadow, targets[0].shadow, inst.args[2]]);
                if self.is_reporting() {
                    let args = hook_args(&mut self.b, target.check.site, &inst.args);
                    self.b.effect(Op::CallHook(Hook::Copied), &args);
                }
            }
        }
    }

    /// Whether the object has no shadow, because it is fully initialised and must stay so.
    fn has_no_shadow(&self, target: CheckedAccess) -> bool {
        let object = known_object(self.b.function, target.check.object);
        !self.variant.tracking(object).uninit || object.is_some_and(|object| self.clean_vectors.contains(&object))
    }

    fn abort_if_poisoned(&mut self, source: CheckedAccess) {
        if self.has_no_shadow(source) {
            return;
        }
        let any = match self.b.bits(source.check.bytes).filter(|bytes| (1..=MAX_INSPECTED).contains(bytes)) {
            None => self.b.bool(true),
            Some(bytes) => {
                let ty = if bytes % 4 == 0 { Type::I32 } else { Type::I8 };
                let parts = self.b.load(MemFlags::UNCHECKED, source.shadow, ty, (bytes / ty.bytes()) as usize);
                let all = parts.iter().skip(1).fold(parts[0], |all, &part| self.b.or(all, part));
                self.b.compare_imm(Compare::Ne, all, 0)
            }
        };
        abort_if(&mut self.b, any);
    }

    /// Deoptimises if one of the loaded lanes that matter has an uninitialised bit.
    fn require_initialised(&mut self, source: CheckedAccess, ty: Type, matters: &[bool]) {
        if !self.variant.uninit || self.has_no_shadow(source) {
            return;
        }
        let lanes = self.b.load(MemFlags::UNCHECKED, source.shadow, ty.as_int(), matters.len());
        let tested = lanes.into_iter().zip(matters).filter(|(_, matters)| **matters).map(|(bits, _)| bits);
        if let Some(bits) = tested.reduce(|all, bits| self.b.or(all, bits)) {
            let any = self.b.compare_imm(Compare::Ne, bits, 0);
            self.b.effect(Op::DeoptIfUninit, &[any]);
        }
    }

    fn load(&mut self, CheckedAccess { check, shadow }: CheckedAccess, lanes: &[Value]) -> Vec<Shadow> {
        let Some(ty) = lanes.first().filter(|lane| self.suspects.contains(lane)).map(|&lane| self.b.ty(lane)) else {
            return Vec::new();
        };
        let is_global = matches!(self.b.ty(check.pointer), Type::Ptr(Space::Global | Space::Constant));
        let address = self.b.to_word(check.pointer);
        let to_position = object_field(&mut self.b, check.object, std::mem::offset_of!(Object, origin_offset));
        let position = self.b.add(address, to_position);
        let shadows = self.b.load(MemFlags::UNCHECKED, shadow, ty.as_int(), lanes.len());
        for (index, (&lane, bits)) in (0..).zip(lanes.iter().zip(shadows)) {
            let origin = if self.is_reporting() {
                let origin = Origin::Memory { position: index * ty.bytes(), site: Some(check.site.0) };
                self.b.binary_imm(Binary::Add, position, origin.pack())
            } else {
                self.b.i64(if is_global { 0 } else { COMPUTED })
            };
            // Ignore the shadow at an address that came from an invalid read: that read is the error.
            let always = self.b.bool(true);
            let counts = self.taints.unless_tainted(&mut self.b, always, &[check.pointer]);
            let clear = self.b.int(ty.as_int(), 0);
            let bits = self.b.select(counts, bits, clear);
            let shadow = self.exact(bits, origin, false);
            self.shadows.insert(lane, shadow);
        }
        self.shadows_of(lanes)
    }

    fn store(&mut self, target @ CheckedAccess { check, shadow }: CheckedAccess, lanes: &[Shadow]) {
        if self.has_no_shadow(target) {
            let any = self.first_of(lanes).0;
            // Private and local memory get their shadow back in code that follows uninitialised bits.
            let is_unshared = matches!(self.b.ty(check.pointer), Type::Ptr(Space::Private | Space::Local));
            if is_unshared && !self.variant.follows_uninit {
                return self.b.effect(Op::DeoptIfUninit, &[any]);
            }
            return abort_if(&mut self.b, any);
        }
        if self.variant.uninit {
            self.b.store(MemFlags::UNCHECKED, shadow, &lanes.iter().map(|lane| lane.bits).collect::<Vec<_>>());
        }
        // Speculative code keeps no origins, so it calls the engine only for global memory.
        if !self.is_reporting() && matches!(self.b.ty(check.pointer), Type::Ptr(Space::Private | Space::Local)) {
            return;
        }
        let (any, origin) = self.first_of(lanes);
        if self.b.bits(any) != Some(0) {
            let [origin, whole] = match self.kernel.is_esimd {
                true => self.worst_lane(lanes),
                false => [origin, lanes.iter().fold(self.b.bool(true), |all, lane| self.b.and(all, lane.any))],
            };
            let args = [check.pointer, check.object, shadow, origin, whole];
            abortable_hook_if(&mut self.b, any, Hook::StoredUninit, check.site, &args);
        }
    }

    /// The origin of the first poisoned lane that was computed, or else of the first that was copied, and one more than
    /// that lane's number.
    fn worst_lane(&mut self, lanes: &[Shadow]) -> [Value; 2] {
        let b = &mut self.b;
        let mut worst = [b.i64(0); 2];
        for (index, lane) in lanes.iter().enumerate().rev() {
            let mut is_worse = lane.any;
            if !lane.computed && b.bits(lane.any) != Some(0) {
                // `COMPUTED` is the sign bit.
                let [own, other] = [lane.origin, worst[0]].map(|origin| b.compare_imm(Compare::SLt, origin, 0));
                let other_is_copy = b.not(other);
                let counts = b.or(own, other_is_copy);
                is_worse = b.and(lane.any, counts);
            }
            let number = b.i64(index as u64 + 1);
            worst = [b.select(is_worse, lane.origin, worst[0]), b.select(is_worse, number, worst[1])];
        }
        worst
    }

    pub fn start_lifetime(&mut self, address: Value) {
        if let Some(Constant::Address(variable)) = self.b.function.constant(address)
            && let ObjectKind::Private { size, .. } = self.kernel.objects[self.kernel.object_of(variable) as usize]
            && self.variant.uninit
            && self.variant.tracking(Some(self.kernel.object_of(variable))).uninit
        {
            let start = self.b.i64(0);
            let ones = self.b.int(Type::I8, 0xff);
            let size = self.b.i64(size);
            let object = self.kernel.object_of(variable);
            let shadow = match interleaved_addresses(&mut self.b, self.kernel, self.variant, object, start) {
                Some([_, shadow]) => shadow,
                None => private_shadow(&mut self.b, self.kernel, address),
            };
            self.b.effect(Op::MemSet(MemFlags::UNCHECKED), &[shadow, ones, size]);
            if self.is_reporting() {
                let address = self.b.to_word(address);
                self.b.effect(Op::CallHook(Hook::LifetimeStart), &[address, size]);
            }
        }
    }

    /// An image read gets two more results, and a write two more arguments: a bit for each poisoned channel, and an
    /// origin.
    pub fn runtime_call(&mut self, mut inst: Inst) {
        match inst.op {
            Op::RuntimeCall(RuntimeCall::ReadImage(_)) => {
                self.check_use(&inst.args[1..], Decision::Coordinate);
                let lanes = inst.results.clone();
                let [mask, origin] = self.add_results(&mut inst, Type::I64);
                self.b.push(inst);
                // A read's channels are all suspects, or none is.
                let count = if self.suspects.contains(&lanes[0]) { lanes.len() } else { 0 };
                for (index, lane) in lanes.into_iter().enumerate().take(count) {
                    let bit = self.b.binary_imm(Binary::And, mask, 1 << index);
                    let any = self.b.compare_imm(Compare::Ne, bit, 0);
                    let shadow = self.whole(any, self.b.ty(lane), origin);
                    self.shadows.insert(lane, Shadow { computed: false, ..shadow });
                }
                return;
            }
            Op::RuntimeCall(RuntimeCall::WriteImage(_)) => {
                self.check_use(&inst.args[1..4], Decision::Coordinate);
                let lanes = self.shadows_of(&inst.args[4..]);
                let mask = (0..).zip(&lanes).fold(self.b.i64(0), |mask, (index, lane)| {
                    let bit = self.b.to_word(lane.any);
                    let bit = self.b.binary_imm(Binary::Shl, bit, index);
                    self.b.or(mask, bit)
                });
                inst.args.extend([mask, self.first_of(&lanes).1]);
            }
            Op::RuntimeCall(RuntimeCall::Printf(_)) => self.check_use(&inst.args, Decision::Output),
            _ => {}
        }
        self.b.push(inst);
    }

    /// A collective gets two more arguments and results: the poisoned bits of its value, and their origin.
    pub fn sync(&mut self, mut inst: Inst) {
        if !matches!(inst.op, Op::Sync(SyncOp::Collective(..))) {
            self.check_use(&inst.args, Decision::Extent);
            return self.b.push(inst);
        }
        self.check_use(&inst.args[1..], Decision::Extent);
        let shadow = self.shadow(inst.args[0]);
        let result = inst.results[0];
        inst.args.extend([shadow.bits, shadow.origin]);
        let [bits, origin] = self.add_results(&mut inst, Type::I64);
        self.b.push(inst);
        let bits = self.b.word_as(bits, self.b.ty(result).as_int());
        self.receive(result, bits, origin);
    }
}
