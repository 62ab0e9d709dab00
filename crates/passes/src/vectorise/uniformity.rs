//! Divergence analysis: how a value differs from one lane to the next.

use std::collections::hash_map::Entry;

use clsan_ir::abi::Hook;
use clsan_ir::{Binary, Cast, Compare, EntityRef, Function, Inst, Op, Query, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::{Lanes, Node, RegionPlan, Widening};

/// A larger stride is more likely part of a hash than of an index, and would wrap.
const MAX_EXTENDED_STRIDE: i64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uniformity {
    /// Each lane's value is this much more than the one before it. Code keeps only the first lane's.
    Strided(i64),
    Varying,
}

impl Uniformity {
    pub const UNIFORM: Self = Self::Strided(0);

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Varying }
    }
}

/// One pass of the fixed-point iteration over a region. Values only ever become more varying.
pub(super) struct Propagation<'a> {
    pub function: &'a Function,
    pub lanes: Lanes,
    pub frame_bytes: u64,
    pub slots: &'a mut FxHashMap<u32, Uniformity>,
    pub changed: bool,
}

impl Propagation<'_> {
    pub fn run(mut self, region: &mut RegionPlan) -> bool {
        for position in 0..region.order.nodes.len() {
            match region.order.nodes[position] {
                Node::Exit => {}
                Node::LoopEnd(header) => {
                    for (index, &param) in self.function.block(header).params.iter().enumerate() {
                        let uniformity = region.carried.get(&(header, index)).copied();
                        self.raise(region, param, uniformity);
                    }
                }
                Node::Block(block) => {
                    self.function.block(block).insts.iter().for_each(|inst| self.inst(region, position, inst));
                    self.pass_arguments(region, position, block);
                }
            }
        }
        self.changed
    }

    fn known(region: &RegionPlan, value: Value, position: usize) -> Option<Uniformity> {
        region.uniformities[value.index()].map(|_| region.uniformity_at(value, position))
    }

    fn raise(&mut self, region: &mut RegionPlan, value: Value, uniformity: Option<Uniformity>) {
        let known = &mut region.uniformities[value.index()];
        let joined = known.iter().copied().chain(uniformity).reduce(Uniformity::join);
        self.changed |= std::mem::replace(known, joined) != joined;
    }

    fn raise_entry<K>(changed: &mut bool, entry: Entry<K, Uniformity>, uniformity: Uniformity) {
        *changed |= matches!(entry, Entry::Vacant(_));
        let known = entry.or_insert(uniformity);
        *changed |= std::mem::replace(known, known.join(uniformity)) != *known;
    }

    fn pass_arguments(&mut self, region: &mut RegionPlan, position: usize, block: clsan_ir::BlockId) {
        let targets = region.order.targets(self.function, position);
        for (edge, target) in self.function.block(block).end.edges().iter().zip(targets) {
            for (index, (&arg, &param)) in edge.args.iter().zip(&self.function.block(edge.target).params).enumerate() {
                let uniformity = if region.flow.divergent_joins[target] {
                    Some(Uniformity::Varying)
                } else {
                    Self::known(region, arg, position)
                };
                match (region.order.nodes[target], uniformity) {
                    (Node::LoopEnd(header), Some(uniformity)) => {
                        Self::raise_entry(&mut self.changed, region.carried.entry((header, index)), uniformity)
                    }
                    _ => self.raise(region, param, uniformity),
                }
            }
        }
    }

    fn inst(&mut self, region: &mut RegionPlan, position: usize, inst: &Inst) {
        let args: Option<Vec<Uniformity>> = inst.args.iter().map(|&arg| Self::known(region, arg, position)).collect();
        let Some(args) = args else { return };
        let uniformity = match inst.op {
            Op::Spill(slot) => return Self::raise_entry(&mut self.changed, self.slots.entry(slot), args[0]),
            Op::Reload(slot) => self.slots.get(&slot).copied(),
            _ => inst.results.first().map(|&result| self.result(inst, &args, self.function.ty(result))),
        };
        inst.results.iter().for_each(|&result| self.raise(region, result, uniformity));
    }

    fn result(&self, inst: &Inst, args: &[Uniformity], ty: Type) -> Uniformity {
        use Uniformity::{Strided, Varying};
        let constant = |position: usize| self.function.bits(inst.args[position]).map(|bits| bits as i64);
        let is_uniform = args.iter().all(|&arg| arg == Uniformity::UNIFORM);
        let step = match (&inst.op, args) {
            (Op::Query(Query::LocalLinearId, _), _) => Some(1),
            (Op::Query(Query::LocalId | Query::GlobalId, axis), _) => {
                self.lanes.in_one_row.then_some((*axis == 0).into())
            }
            (Op::Frame, _) => Some(self.frame_bytes as i64),
            (Op::InterleavedElement(size), _) => is_uniform.then_some((*size).into()),
            (Op::CallHook(Hook::Locate) | Op::Load(_) | Op::Binary(_), _) if is_uniform => Some(0),
            (op, _) if op.is_pure() && is_uniform => Some(0),
            // These run once for all lanes.
            (Op::CallHookIf(Hook::Poll | Hook::FlushStores) | Op::AppendStore, _) => Some(0),
            (
                Op::CallHookIf(Hook::Track | Hook::TrackStore),
                &[Uniformity::UNIFORM, _, _, _, Uniformity::UNIFORM, Uniformity::UNIFORM, ..],
            ) => Some(0),
            // The distance between the two is the same in all lanes, and private addresses never wrap round.
            (&Op::Compare(op), &[Strided(a), Strided(b)]) if a == b => {
                let is_private = self.function.ty(inst.args[0]) == Type::Ptr(Space::Private);
                (matches!(op, Compare::Eq | Compare::Ne) || is_private && a == self.frame_bytes as i64).then_some(0)
            }
            _ if ty.is_float() || ty == Type::I1 => None,
            (Op::Binary(Binary::Add) | Op::PtrAdd, &[Strided(a), Strided(b)]) => Some(a.wrapping_add(b)),
            (Op::Binary(Binary::Sub), &[Strided(a), Strided(b)]) => Some(a.wrapping_sub(b)),
            (Op::Binary(Binary::Mul), &[Strided(a), Strided(b)]) => {
                constant(1).map(|factor| a.wrapping_mul(factor)).or(constant(0).map(|factor| b.wrapping_mul(factor)))
            }
            (Op::Binary(Binary::Shl), &[Strided(a), _]) => constant(1).map(|count| a << (count as u32 % ty.bits())),
            // Alignment is the same in all lanes.
            (Op::Binary(Binary::And), &[Strided(a), _]) => {
                constant(1).filter(|&mask| mask as u64 >> a.trailing_zeros().min(63) == 0).map(|_| 0)
            }
            (Op::Select, &[Uniformity::UNIFORM, Strided(a), Strided(b)]) => (a == b).then_some(a),
            (Op::Cast(Cast::Trunc | Cast::Bitcast), &[Strided(a)]) => Some(a),
            (Op::Cast(Cast::SExt | Cast::ZExt), &[Strided(a)]) if self.function.ty(inst.args[0]) == Type::I32 => {
                (self.lanes.widening != Widening::Unknown && a.abs() <= MAX_EXTENDED_STRIDE).then_some(a)
            }
            _ => None,
        };
        step.map_or(Varying, |step| Strided(ty.signed(step as u64 & ty.mask())))
    }
}
