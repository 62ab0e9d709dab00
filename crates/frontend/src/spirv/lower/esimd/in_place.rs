//! Finds the vectors that can be changed in place, in memory.
//!
//! A write to a region gives a new vector, and at a variable offset that copies every lane to memory and back. In a
//! loop this costs far more than the write. So the writes and phis that lead to one another, a web, share one variable
//! if none of them is used once a later one exists.

use clsan_ir::{BlockId, Terminator, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::{INTRINSIC_PREFIX, Lowering, Result};
use crate::lowering::UNALIGNED;
use crate::spirv::read::{DebugInst, Definition, Id, Instruction, SpirvModule, Ty};

/// The search takes time for each web and instruction. Further webs are copied.
const MAX_WEBS: usize = 256;

#[derive(Default)]
pub struct Webs {
    /// For each member, its web's first.
    leaders: FxHashMap<Id, Id>,
    /// The address of each web's variable, by its first member.
    variables: FxHashMap<Id, Value>,
    /// The phis among the members, with their blocks and their pairs of a value and a label.
    phis: Vec<(BlockId, Id, Vec<Id>)>,
}

/// For a write to a region, its vector and whether its offset varies. A `merge` is left out, as it is cheaper on values.
fn region_write(input: &SpirvModule, inst: Instruction) -> Option<(Id, bool)> {
    let (Op::FunctionCall, &[_, _, callee, vector, _, _, _, _, offset, _, mask]) = (inst.op, inst.operands) else {
        return None;
    };
    let is_write = input.name(callee)?.strip_prefix(INTRINSIC_PREFIX)?.starts_with("wrregion");
    let varies = |id| !input.globals.contains_key(&id);
    (is_write && (varies(offset) || !varies(mask))).then(|| (vector, varies(offset)))
}

/// The ids that an instruction other than a phi may use. A literal among them only makes a web less likely.
fn uses<'a>(input: &'a SpirvModule<'a>, inst: Instruction<'a>) -> &'a [Id] {
    match inst.op {
        _ if DebugInst::of(input, inst).is_some() => &[],
        Op::Line | Op::Phi => &[],
        Op::FunctionCall => inst.rest(3),
        Op::VectorShuffle | Op::CompositeInsert => inst.operands.get(2..4).unwrap_or_default(),
        _ => inst.operands,
    }
}

impl Webs {
    pub fn find<'a>(input: &'a SpirvModule<'a>, function: &Definition<'a>) -> Self {
        let mut sources = FxHashMap::<Id, Vec<Id>>::default();
        let mut starts = Vec::new();
        for inst in function.instructions() {
            let Ok(id) = inst.word(1) else { continue };
            if inst.op == Op::Phi {
                sources.insert(id, inst.rest(2).iter().step_by(2).copied().collect());
            } else if let Some((vector, varies)) = region_write(input, inst) {
                sources.insert(id, vec![vector]);
                starts.extend(varies.then_some(id));
            }
        }
        let mut neighbours = FxHashMap::<Id, Vec<Id>>::default();
        for (&id, &source) in sources.iter().flat_map(|(id, list)| list.iter().map(move |source| (id, source))) {
            if sources.contains_key(&source) {
                neighbours.entry(id).or_default().push(source);
                neighbours.entry(source).or_default().push(id);
            }
        }
        let mut webs = Self::default();
        let mut seen = FxHashSet::default();
        let mut searches = 0..MAX_WEBS;
        for start in starts {
            let mut members = FxHashSet::default();
            let mut pending = vec![start];
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    members.insert(id);
                    pending.extend(neighbours.get(&id).into_iter().flatten());
                }
            }
            if members.len() > 1 && searches.next().is_some() && can_share(input, function, &members) {
                webs.leaders.extend(members.into_iter().map(|id| (id, start)));
            }
        }
        webs
    }

    pub fn contains(&self, id: Id) -> bool {
        self.leaders.contains_key(&id)
    }
}

/// Whether each member, wherever it is used, is the last that was made on every path there.
fn can_share<'a>(input: &'a SpirvModule<'a>, function: &Definition<'a>, members: &FxHashSet<Id>) -> bool {
    let blocks: FxHashMap<Id, _> = function.blocks.iter().map(|(label, body)| (*label, body)).collect();
    // By label: the last member at the block's start, or `None` if paths differ.
    let mut entries = FxHashMap::from_iter([(function.blocks[0].0, None)]);
    let mut pending = vec![function.blocks[0].0];
    let defines = |inst: &Instruction| {
        inst.word(1).ok().filter(|id| matches!(inst.op, Op::Phi | Op::FunctionCall) && members.contains(id))
    };
    while let Some(label) = pending.pop() {
        let mut last = entries[&label];
        let is_stale = |id: &Id, last| members.contains(id) && last != Some(*id);
        for inst in blocks[&label] {
            if uses(input, *inst).iter().any(|id| is_stale(id, last)) {
                return false;
            }
            last = defines(inst).or(last);
        }
        let jumps =
            blocks[&label].iter().filter(|inst| matches!(inst.op, Op::Branch | Op::BranchConditional | Op::Switch));
        for (&target, body) in jumps.flat_map(|jump| jump.operands).filter_map(|word| blocks.get_key_value(word)) {
            let phis: Vec<_> = body.iter().filter(|inst| inst.op == Op::Phi && defines(inst).is_some()).collect();
            let mut incoming = phis.iter().flat_map(|phi| phi.rest(2).chunks_exact(2)).filter(|pair| pair[1] == label);
            if phis.len() > 1 || incoming.any(|pair| is_stale(&pair[0], last)) {
                return false;
            }
            let known = entries.get(&target).copied();
            let merged = last.filter(|_| known.is_none_or(|known| known == last));
            if entries.insert(target, merged) != Some(merged) {
                pending.push(target);
            }
        }
    }
    true
}

impl Lowering<'_, '_, '_> {
    /// The address of the variable that holds a vector, if it is in a web.
    pub(super) fn home(&mut self, id: Id, ty: &Ty) -> Result<Option<Value>> {
        let Some(&leader) = self.esimd.webs.leaders.get(&id) else { return Ok(None) };
        if !self.esimd.webs.variables.contains_key(&leader) {
            let (lane, count) = ty.lane_shape()?;
            let address = self.vector_variable(lane, count);
            self.esimd.webs.variables.insert(leader, address);
        }
        Ok(Some(self.esimd.webs.variables[&leader]))
    }

    /// The lanes of a vector that is in a web. Its definition has only undefined ones.
    pub fn load_from_home(&mut self, id: Id, ty: &Ty) -> Result<Option<Values>> {
        let Some(home) = self.home(id, ty)? else { return Ok(None) };
        let (lane, count) = ty.lane_shape()?;
        Ok(Some(self.b.load(UNALIGNED, home, lane, count)))
    }

    pub fn phi_in_place(&mut self, phi: Instruction) -> Result<()> {
        let ty = self.input.ty(phi.word(0)?)?;
        let lanes: Values = ty.lanes()?.into_iter().map(|lane| self.b.undef(lane)).collect();
        self.esimd.webs.phis.push((self.b.block, phi.word(1)?, phi.rest(2).to_vec()));
        self.define(phi.word(1)?, ty, &lanes)
    }

    /// Stores each value that enters a web through a phi, in a new block on its edge. `exits` has each label's last block.
    pub fn store_phi_sources(&mut self, exits: &FxHashMap<Id, BlockId>) -> Result<()> {
        let mut on_edges = FxHashMap::default();
        for (block, phi, pairs) in std::mem::take(&mut self.esimd.webs.phis) {
            for &[value, label] in pairs.as_chunks().0 {
                let Some(&from) = exits.get(&label).filter(|_| !self.esimd.webs.contains(value)) else { continue };
                self.b.block = *on_edges.entry((from, block)).or_insert_with(|| self.split_edge(from, block));
                // A value is missing when its block stopped before it, and then the edge is never taken.
                let Ok(source) = self.operand(value) else { continue };
                if let Some(home) = self.home(phi, &source.ty)? {
                    self.b.store(UNALIGNED, home, &source.lanes);
                }
            }
        }
        Ok(())
    }

    fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let between = self.b.function.add_block();
        self.b.function.block_mut(between).end = Terminator::Jump(to.into());
        let edges = self.b.function.block_mut(from).end.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == to).for_each(|edge| edge.target = between);
        let args = self.fixups.phi_args.remove(&(from, to));
        self.fixups.phi_args.extend(args.map(|args| ((between, to), args)));
        between
    }
}
