//! Makes `vector[index]` an access to one element of memory.
//!
//! clang loads the whole vector for it, and to change a lane stores the whole again. Taken literally, work-items that
//! use different lanes would race, and an index past the end would go unseen.

use clsan_ir::{Inst, MemFlags, Op, Value};

use super::function::Lowering;

impl Lowering<'_, '_, '_> {
    /// Takes back the load that gave `lanes`, and gives the place of one of them instead. `None` when the vector did
    /// not come straight from memory, or the lane is known.
    pub fn place_of_lane(&mut self, lanes: &[Value], index: Value) -> Option<(MemFlags, Value)> {
        // These are clang's names for the results of a subscript.
        let is_subscript = ["vecext", "vecins"].iter().any(|name| self.result_name.starts_with(name));
        let size = self.b.ty(*lanes.first()?).bytes();
        (is_subscript && self.b.bits(index).is_none()).then_some(())?;
        let insts = &mut self.b.function.block_mut(self.b.block).insts;
        let is_unrelated = |inst: &Inst| {
            (inst.op.is_pure() || matches!(inst.op, Op::Load(_) | Op::Binary(_)))
                && !inst.args.iter().chain(&inst.results).any(|value| lanes.contains(value))
        };
        let position = insts.iter().rposition(|inst| !is_unrelated(inst))?;
        let Op::Load(MemFlags { volatile, align, .. }) = insts[position].op else { return None };
        let load = insts[position].results.starts_with(lanes).then(|| insts.remove(position))?;
        Some((
            MemFlags { volatile, ..MemFlags::aligned(align.min(size as u32)) },
            self.element_at(load.args[0], index, size),
        ))
    }
}
