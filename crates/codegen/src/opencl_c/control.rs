//! Blocks and barriers.
//!
//! A device may hang at a barrier that only part of a group reaches. So unless the group is known to keep in step,
//! all barriers and the kernel's end lead to one meeting place, where the work-items compare where they came from.

use clsan_ir::graph::Cfg;
use clsan_ir::memory_model::FENCE_LOCAL;
use clsan_ir::{BlockId, Edge, EntityRef, ExecutionScope, Inst, Op, SyncOp, Terminator};

use super::{Check, Printer, unsupported};
use crate::CodegenError;

/// A dropped read gives zero, so a loop that searches for another value would never end. A work-item that has had an
/// access dropped stops after this many more rounds of loops.
const MAX_FAILED_ROUNDS: u32 = 1 << 22;
const FENCES: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

impl Printer<'_> {
    pub(super) fn blocks(&mut self) -> Result<(), CodegenError> {
        let function = self.function;
        let graph = Cfg::new(self.function);
        let start = self.text.len();
        for &id in &graph.order {
            put!(self, "b{}:;", id.0);
            let block = function.block(id);
            block.insts.iter().try_for_each(|inst| self.inst(inst))?;
            let mut jumps = block.end.edges().iter().map(|edge| self.jump(&graph, id, edge)).collect::<Vec<_>>();
            match &block.end {
                Terminator::Return(_) => put!(self, "goto end;"),
                Terminator::Jump(_) => put!(self, "{}", jumps[0]),
                Terminator::Branch(condition, _) => {
                    put!(self, "if ({}) {} else {}", self.v(*condition), jumps[0], jumps[1])
                }
                Terminator::Switch(value, cases, _) => {
                    let default = jumps.pop().unwrap_or_default();
                    let cases: String =
                        cases.iter().zip(jumps).map(|(case, jump)| format!("case {case}UL: {jump} ")).collect();
                    put!(self, "switch ((ulong){}) {{ {cases}default: {default} }}", self.v(*value));
                }
            }
        }
        put!(self, "end: stop = 0;");
        if !self.barriers.is_empty() {
            self.meeting_place(start);
        }
        for word in 0..self.checks.len().div_ceil(32) {
            put!(self, "if (failed{word}) clsan_record(failures, {}, failed{word});", 32 * word);
        }
        Ok(())
    }

    fn jump(&self, graph: &Cfg, from: BlockId, edge: &Edge) -> String {
        let pairs = || edge.args.iter().zip(&self.function.block(edge.target).params).enumerate();
        let mut text: String =
            pairs().map(|(at, (&arg, _))| format!("{} t{at} = {}; ", self.ty(arg), self.v(arg))).collect();
        text.extend(pairs().map(|(at, (_, &param))| format!("{} = t{at}; ", self.v(param))));
        let may_leave = !self.in_step || !self.function.insts().any(|inst| matches!(inst.op, Op::Sync(_)));
        if graph.is_back_edge(from, edge.target) && may_leave && self.is_steered_by_checks(from, edge.target) {
            let drops = |(check, _): &(Check, _)| matches!(check, Check::Dropped | Check::Image);
            let mask = |checks: &[_]| checks.iter().rev().fold(0u32, |mask, check| mask << 1 | u32::from(drops(check)));
            let words = self.checks.chunks(32).enumerate();
            let failed: Vec<_> = words.map(|(word, checks)| format!("failed{word} & {}U", mask(checks))).collect();
            text += &format!("if (({}) && ++failed_rounds > {MAX_FAILED_ROUNDS}) goto end; ", failed.join(" | "));
        }
        format!("{{ {text}goto b{}; }}", edge.target.0)
    }

    /// Whether the loop's own test may depend on an access that is dropped.
    fn is_steered_by_checks(&self, latch: BlockId, header: BlockId) -> bool {
        let is_checked =
            |inst: &Inst| matches!(inst.op, Op::CheckAccess(site) if !self.target.proof.site(site).in_bounds);
        let counts = |block: BlockId| {
            let test = self.function.block(block).end.operands().first().and_then(|test| self.definitions.get(test));
            let params = &self.function.block(header).params;
            test.is_some_and(|test| {
                matches!(test.op, Op::Compare(_)) && test.args.iter().any(|arg| params.contains(arg))
            })
        };
        let mut blocks = (header.index()..=latch.index()).map(BlockId::new);
        !self.checks.is_empty()
            && !counts(header)
            && blocks.any(|block| self.function.block(block).insts.iter().any(is_checked))
    }

    pub(super) fn sync(&mut self, sync: SyncOp, inst: &Inst) -> Result<(), CodegenError> {
        match sync {
            SyncOp::Barrier(ExecutionScope::WorkGroup) => {}
            SyncOp::AsyncCopy { .. } | SyncOp::WaitEvents => return unsupported("it makes asynchronous copies"),
            _ => return unsupported("it calls sub-group or collective functions"),
        }
        put!(self, "phase += ({} & {FENCE_LOCAL}) != 0;", self.v(inst.args[0]));
        if self.in_step {
            let is_local = self.function.bits(inst.args[0]) == Some(FENCE_LOCAL);
            put!(self, "barrier({});", if is_local { "CLK_LOCAL_MEM_FENCE" } else { FENCES });
        } else {
            self.barriers.push(self.checks.len());
            self.checks.push((Check::Divergence, inst.loc));
            put!(self, "stop = {0}; goto meet; resume{0}:;", self.barriers.len());
        }
        Ok(())
    }

    /// One loop with one way round and one way out, which is all that some compilers can take with barriers in it.
    /// `start` is where the blocks begin in the text.
    fn meeting_place(&mut self, start: usize) {
        let resumes: String =
            (1..=self.barriers.len()).map(|stop| format!("case {stop}: goto resume{stop}; ")).collect();
        self.text.insert_str(start, &format!("  again: switch (stop) {{ {resumes}}}\n"));
        put!(self, "meet: if (me == 0) first_stop = stop;");
        put!(self, "barrier({FENCES});");
        put!(self, "if (stop != first_stop || !stop) is_over = 1;");
        put!(self, "barrier(CLK_LOCAL_MEM_FENCE);");
        put!(self, "if (!is_over) goto again;");
        for (stop, check) in (1..).zip(self.barriers.clone()) {
            put!(self, "failed{} |= stop == {stop} ? {}U : 0;", check / 32, 1u32 << (check % 32));
        }
    }
}
