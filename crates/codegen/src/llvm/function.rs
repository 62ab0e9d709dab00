//! Functions, their blocks and the edges between them.

use std::mem::offset_of;

use clsan_ir::abi::{Context, aborted};
use clsan_ir::{BlockId, Edge, EntityRef, Inst, Op, Query, Terminator, Value};
use clsan_passes::vectorise::packs;
use fixedbitset::FixedBitSet;

use super::printer::Printer;
use super::tuple_name;

/// The parameters through which a helper knows its work-item.
pub const ITEM_ARGS: &str = "ptr %context, ptr %frame, i64 %item, i64 %id0, i64 %id1, i64 %id2";

impl<'a> Printer<'a> {
    pub fn helper(self, number: usize) -> String {
        let results = tuple_name(self.function.results.iter().copied());
        let params: String = self.function.params().iter().map(|&param| format!(", {:#}", self.v(param))).collect();
        let attributes = format!("noinline nounwind{}", self.debug_attributes());
        put!(self, "define internal fastcc {results} @helper{number}({ITEM_ARGS}{params}) {attributes} {{");
        self.start_block("%entry");
        self.add_debug_slots();
        self.fill_debug_slots();
        self.blocks(&self.hoist());
        self.finish(&format!("{results} zeroinitializer"))
    }

    pub fn finish(self, nothing: &str) -> String {
        self.text.borrow_mut().push_str(&self.tail.take());
        for (label, reason) in [("%abort", aborted::YES), ("%abort_at_uninit", aborted::AT_UNINIT)] {
            self.start_block(label);
            let address = self.context_address(offset_of!(Context, aborted));
            // A helper may have given a reason already.
            let earlier = compute!(self, "load i64, ptr {address}, align 8");
            put!(self, "store i64 {}, ptr {address}, align 8", compute!(self, "or i64 {earlier}, {reason}"));
            put!(self, "ret {nothing}");
        }
        self.text.borrow_mut().push_str("}\n");
        self.finish_text()
    }

    /// Hoists the values that are uniform across the group out of the work-item loop, and returns them. LLVM would not
    /// move a load above a check by itself.
    pub fn hoist(&self) -> FixedBitSet {
        let function = self.function;
        let mut uniform = FixedBitSet::with_capacity(function.value_count());
        uniform.extend((0..function.value_count()).filter(|&index| function.constant(Value::new(index)).is_some()));
        // Under a debugger, each instruction stays on its line.
        for inst in function.insts().filter(|_| self.lines.is_none()) {
            let varies = matches!(
                inst.op,
                Op::Frame
                    | Op::InterleavedElement(_)
                    | Op::LibCall(_)
                    | Op::Query(Query::LocalId | Query::LocalLinearId | Query::GlobalId, _)
            );
            if inst.op.is_pure() && !varies && inst.args.iter().all(|arg| uniform[arg.index()]) {
                self.inst(inst);
                uniform.insert(inst.results[0].index());
            }
        }
        uniform
    }

    pub fn blocks(&self, hoisted: &FixedBitSet) {
        put!(self, "br label %b0");
        let before = self.text.take();
        let packed = if self.prints_packs() { packs::parameters(self.function) } else { Default::default() };
        let phis: Vec<_> = self.function.block_ids().map(|id| self.phis(id, packed.get(&id))).collect();
        // For each block: its text, and for each edge into it the label and the operand of each phi.
        let mut bodies = Vec::new();
        let mut incoming = vec![Vec::new(); self.function.blocks.len()];
        for id in self.function.block_ids() {
            self.label.replace(format!("%b{}", id.0));
            let block = self.function.block(id);
            self.start_lines(block, id == BlockId::ENTRY);
            self.insts(&block.insts, hoisted);
            let passed = block.end.edges().iter().map(|edge| {
                let operand = |positions: &Vec<usize>| match positions[..] {
                    [position] => self.v(edge.args[position]).to_string(),
                    _ => self.insert_elements(&picked(&edge.args, positions)),
                };
                phis[edge.target.index()].iter().map(operand).collect::<Vec<_>>()
            });
            let passed: Vec<_> = passed.collect();
            let sources = self.located(block.end_loc, || self.terminator(&block.end));
            for ((label, edge), operands) in sources.into_iter().zip(passed) {
                incoming[edge.target.index()].push((label, operands));
            }
            bodies.push(self.text.take());
        }
        self.text.replace(before);
        for ((id, body), edges) in self.function.block_ids().zip(bodies).zip(incoming) {
            self.start_block(&format!("%b{}", id.0));
            let mut vectors = Vec::new();
            for (index, positions) in phis[id.index()].iter().enumerate() {
                let sources: Vec<_> =
                    edges.iter().map(|(label, names)| format!("[{}, {label}]", names[index])).collect();
                let sources = sources.join(", ");
                let params = picked(&self.function.block(id).params, positions);
                match params[..] {
                    [param] => put!(self, "{} = phi {} {sources}", self.v(param), self.ty(param)),
                    _ => vectors.push((compute!(self, "phi {} {sources}", self.vector_type(&params)), params)),
                }
            }
            vectors.iter().for_each(|(vector, params)| self.extract_elements(vector, params));
            self.text.borrow_mut().push_str(&body);
        }
    }

    /// For each phi of a block, the positions of its parameters: several of a pack, or one.
    fn phis(&self, block: BlockId, packed: Option<&Vec<Vec<usize>>>) -> Vec<Vec<usize>> {
        let count = if block == BlockId::ENTRY { 0 } else { self.function.block(block).params.len() };
        let packed = packed.cloned().unwrap_or_default();
        let taken: FixedBitSet = packed.iter().flatten().copied().collect();
        (0..count).filter(|&position| !taken.contains(position)).map(|position| vec![position]).chain(packed).collect()
    }

    fn insts(&self, insts: &[Inst], hoisted: &FixedBitSet) {
        let is_hoisted = |inst: &Inst| inst.results.first().is_some_and(|result| hoisted[result.index()]);
        for pack in packs::split(self.function, insts) {
            if pack.len() > 1 && self.prints_packs() && !pack.iter().any(is_hoisted) {
                self.pack(pack);
                continue;
            }
            for inst in pack.iter().filter(|inst| !is_hoisted(inst)) {
                self.located(inst.loc, || {
                    if self.is_flag_store(inst, hoisted) { self.flag_store(inst) } else { self.inst(inst) }
                });
            }
        }
    }

    /// Returns the label that each edge leaves from.
    fn terminator(&self, end: &'a Terminator) -> Vec<(String, &'a Edge)> {
        let edges = end.edges();
        // A phi cannot tell two edges from one block apart, so those get blocks of their own.
        let is_repeated =
            |edge: &Edge| !edge.args.is_empty() && edges.iter().filter(|other| other.target == edge.target).count() > 1;
        let labels: Vec<String> = edges
            .iter()
            .map(|edge| if is_repeated(edge) { self.fresh() } else { format!("%b{}", edge.target.0) })
            .collect();
        self.branch(end, &labels);
        let here = self.label.borrow().clone();
        let sources = edges.iter().zip(labels).map(|(edge, label)| {
            if !is_repeated(edge) {
                return (here.clone(), edge);
            }
            self.start_block(&label);
            put!(self, "br label %b{}", edge.target.0);
            (label, edge)
        });
        sources.collect()
    }

    /// `labels` are those of the edges.
    pub fn branch(&self, end: &Terminator, labels: &[String]) {
        match end {
            Terminator::Jump(_) => put!(self, "br label {}", labels[0]),
            Terminator::Branch(condition, _) => {
                put!(self, "br {:#}, label {}, label {}", self.v(*condition), labels[0], labels[1])
            }
            Terminator::Switch(value, cases, _) => {
                put!(self, "switch {:#}, label {} [", self.v(*value), labels[cases.len()]);
                for (&case, label) in cases.iter().zip(labels) {
                    put!(self, "{} {}, label {label}", self.ty(*value), self.function.ty(*value).signed(case));
                }
                put!(self, "]");
            }
            Terminator::Return(values) => self.leave(values),
        }
    }

    fn leave(&self, values: &[Value]) {
        if self.executable.regions.iter().any(|region| std::ptr::eq(region, self.function)) {
            if !self.executable.sync_points.is_empty() {
                let address = compute!(self, "getelementptr i32, ptr %sync_point_ids, i64 %item");
                put!(self, "store {:#}, ptr {address}, align 4", self.v(values[0]));
            }
            return put!(self, "br label %item_done");
        }
        let ty = tuple_name(self.function.results.iter().copied());
        let tuple = values.iter().enumerate().fold("zeroinitializer".to_owned(), |tuple, (position, &value)| {
            compute!(self, "insertvalue {ty} {tuple}, {:#}, {position}", self.v(value))
        });
        put!(self, "ret {ty} {tuple}");
    }

    pub fn inst(&self, inst: &Inst) {
        match inst.op {
            Op::Binary(op) => self.binary(op, &self.v(inst.results[0]).to_string(), inst.args[0], inst.args[1]),
            ref op if op.is_pure() => self.pure(inst),
            _ => self.effect(inst),
        }
    }
}

fn picked(values: &[Value], positions: &[usize]) -> Vec<Value> {
    positions.iter().map(|&position| values[position]).collect()
}
