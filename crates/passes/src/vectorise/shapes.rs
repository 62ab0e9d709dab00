//! How a value differs from one lane to the next.

use clsan_ir::abi::Hook;
use clsan_ir::{Binary, Cast, Compare, EntityRef, Function, Inst, Op, Query, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::{Lanes, Node, Wide, Widening};

/// A larger step is more likely part of a hash than of an index, and would wrap round.
const MAX_WIDENED_STEP: i64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uniformity {
    /// Each lane that runs has this much more than the lane before it would have. Code keeps only the first lane's.
    Step(i64),
    Varying,
}

impl Uniformity {
    pub const UNIFORM: Self = Self::Step(0);

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Varying }
    }
}

/// One pass over a region. Shapes only ever become more varying.
pub(super) struct Sweep<'a> {
    pub function: &'a Function,
    pub lanes: Lanes,
    pub frame_bytes: u64,
    pub slots: &'a mut FxHashMap<u32, Uniformity>,
    pub changed: bool,
}

impl Sweep<'_> {
    pub fn run(mut self, wide: &mut Wide) -> bool {
        for position in 0..wide.order.nodes.len() {
            match wide.order.nodes[position] {
                Node::Exit => {}
                Node::LoopEnd(header) => {
                    for (index, &param) in self.function.block(header).params.iter().enumerate() {
                        let shape = wide.next_round.get(&(header, index)).copied();
                        self.widen(wide, param, shape);
                    }
                }
                Node::Block(block) => {
                    self.function.block(block).insts.iter().for_each(|inst| self.inst(wide, position, inst));
                    self.pass_on(wide, position, block);
                }
            }
        }
        self.changed
    }

    fn known(wide: &Wide, value: Value, position: usize) -> Option<Uniformity> {
        wide.shapes[value.index()].map(|_| wide.shape_at(value, position))
    }

    fn widen(&mut self, wide: &mut Wide, value: Value, shape: Option<Uniformity>) {
        let known = &mut wide.shapes[value.index()];
        let joined = known.iter().copied().chain(shape).reduce(Uniformity::join);
        self.changed |= std::mem::replace(known, joined) != joined;
    }

    fn widen_entry<K>(changed: &mut bool, entry: std::collections::hash_map::Entry<K, Uniformity>, shape: Uniformity) {
        *changed |= matches!(entry, std::collections::hash_map::Entry::Vacant(_));
        let known = entry.or_insert(shape);
        *changed |= std::mem::replace(known, known.join(shape)) != *known;
    }

    fn pass_on(&mut self, wide: &mut Wide, position: usize, block: clsan_ir::BlockId) {
        for (edge, target) in
            self.function.block(block).end.edges().iter().zip(wide.order.targets(self.function, position))
        {
            for (index, (&arg, &param)) in edge.args.iter().zip(&self.function.block(edge.target).params).enumerate() {
                let shape =
                    if wide.flow.mixes[target] { Some(Uniformity::Varying) } else { Self::known(wide, arg, position) };
                match (wide.order.nodes[target], shape) {
                    (Node::LoopEnd(header), Some(shape)) => {
                        Self::widen_entry(&mut self.changed, wide.next_round.entry((header, index)), shape)
                    }
                    _ => self.widen(wide, param, shape),
                }
            }
        }
    }

    fn inst(&mut self, wide: &mut Wide, position: usize, inst: &Inst) {
        let args: Option<Vec<Uniformity>> = inst.args.iter().map(|&arg| Self::known(wide, arg, position)).collect();
        let Some(args) = args else { return };
        let shape = match inst.op {
            Op::Spill(slot) => return Self::widen_entry(&mut self.changed, self.slots.entry(slot), args[0]),
            Op::Reload(slot) => self.slots.get(&slot).copied(),
            _ => inst.results.first().map(|&result| self.result(inst, &args, self.function.ty(result))),
        };
        inst.results.iter().for_each(|&result| self.widen(wide, result, shape));
    }

    fn result(&self, inst: &Inst, args: &[Uniformity], ty: Type) -> Uniformity {
        use Uniformity::{Step, Varying};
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
            // These answer for all lanes at once.
            (Op::CallHookIf(Hook::Poll), _) => Some(0),
            (
                Op::CallHookIf(Hook::Track),
                &[Uniformity::UNIFORM, _, _, _, Uniformity::UNIFORM, Uniformity::UNIFORM, _],
            ) => Some(0),
            // The distance between the two is the same in all lanes, and private addresses never wrap round.
            (&Op::Compare(op), &[Step(a), Step(b)]) if a == b => {
                let is_private = self.function.ty(inst.args[0]) == Type::Ptr(Space::Private);
                (matches!(op, Compare::Eq | Compare::Ne) || is_private && a == self.frame_bytes as i64).then_some(0)
            }
            _ if ty.is_float() || ty == Type::I1 => None,
            (Op::Binary(Binary::Add) | Op::PtrAdd, &[Step(a), Step(b)]) => Some(a.wrapping_add(b)),
            (Op::Binary(Binary::Sub), &[Step(a), Step(b)]) => Some(a.wrapping_sub(b)),
            (Op::Binary(Binary::Mul), &[Step(a), Step(b)]) => {
                constant(1).map(|factor| a.wrapping_mul(factor)).or(constant(0).map(|factor| b.wrapping_mul(factor)))
            }
            (Op::Binary(Binary::Shl), &[Step(a), _]) => constant(1).map(|count| a << (count as u32 % ty.bits())),
            // Alignment is the same in all lanes.
            (Op::Binary(Binary::And), &[Step(a), _]) => {
                constant(1).filter(|&mask| mask as u64 >> a.trailing_zeros().min(63) == 0).map(|_| 0)
            }
            (Op::Select, &[Uniformity::UNIFORM, Step(a), Step(b)]) => (a == b).then_some(a),
            (Op::Cast(Cast::Trunc | Cast::Bitcast), &[Step(a)]) => Some(a),
            (Op::Cast(Cast::SExt | Cast::ZExt), &[Step(a)]) if self.function.ty(inst.args[0]) == Type::I32 => {
                (self.lanes.widening != Widening::Unknown && a.abs() <= MAX_WIDENED_STEP).then_some(a)
            }
            _ => None,
        };
        step.map_or(Varying, |step| Step(ty.signed(step as u64 & ty.mask())))
    }
}
