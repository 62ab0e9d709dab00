//! One function: its blocks and its control flow.

use clsan_ir::{
    BlockId, Builder, Edge, EntityRef, Function, FunctionId, Op as IrOp, RuntimeCall, SourceLocId, Terminator, Type,
    Value, Values, VariableId,
};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::operand::Operand;
use super::rows::Rows;
use super::{Scope, Symbol};
use crate::LowerError;
use crate::lower::{narrow_vector_accesses, replace_with_stop};
use crate::spirv::Result;
use crate::spirv::read::{DebugOp, Definition, Document, Id, Instruction, Position, Record};

pub struct Lowering<'a, 'm, 's> {
    pub scope: &'s mut Scope<'a, 'm>,
    pub document: &'a Document<'a>,
    /// The entry block holds only what the whole function needs: constants, and the start of its variables.
    pub b: Builder<'s>,
    /// Whether the code is as the compiler's front end wrote it.
    pub unoptimised: bool,
    pub values: FxHashMap<Id, Operand>,
    /// For each cast of a pointer, the pointer before all casts.
    pub uncast: FxHashMap<Id, Id>,
    /// How many constants are being lowered, one inside another.
    pub depth: usize,
    /// Private variables whose lifetime has no marked start.
    pub unmarked: Vec<VariableId>,
    /// The first results of vector loads, which may stand for an access to just some lanes.
    pub vector_loads: Vec<Value>,
    position: Position,
    blocks: FxHashMap<Id, BlockId>,
    /// The labels of blocks that have been jumped to and not yet lowered.
    pub rows: Rows,
    pending: Vec<Id>,
    phis: Vec<(BlockId, Instruction<'a>, Values)>,
}

/// The lanes of a function's parameters and of its result.
pub fn signature(document: &Document, definition: &Definition) -> Result<(Vec<Type>, Vec<Type>)> {
    const MAX_LANES: usize = 1 << 16;
    let mut parameters = Vec::new();
    for &(ty, _) in &definition.parameters {
        parameters.extend(document.ty(ty)?.lanes()?);
        if parameters.len() > MAX_LANES {
            return Err(LowerError::Limit(format!("a function whose parameters hold more than {MAX_LANES} scalars")));
        }
    }
    Ok((parameters, document.ty(definition.result_type)?.lanes()?))
}

pub fn lower_all(scope: &mut Scope, own: &[(Id, Symbol)]) {
    let document = scope.document;
    for &(id, symbol) in own {
        if let Symbol::Function(function) = symbol {
            let definition = &document.functions[document.function_indices[&id]];
            scope.module.functions[function.index()] = lower(scope, function, definition);
        }
    }
}

fn lower<'a>(scope: &mut Scope<'a, '_>, id: FunctionId, definition: &'a Definition<'a>) -> Function {
    let mut function = scope.module.functions[id.index()].clone();
    let lowered =
        signature(scope.document, definition).and_then(|_| Lowering::new(scope, &mut function).body(definition));
    if let Err(what) = lowered.and_then(|()| {
        clsan_ir::verify(&function).map_err(|why| LowerError::Invalid(format!("invalid SPIR-V ({why})")))
    }) {
        replace_with_stop(&mut function, &what, SourceLocId::default());
    }
    function
}

impl<'a, 'm, 's> Lowering<'a, 'm, 's> {
    pub fn new(scope: &'s mut Scope<'a, 'm>, function: &'s mut Function) -> Self {
        let (values, uncast, depth, unmarked, vector_loads, position, blocks, pending, phis) = Default::default();
        let document = scope.document;
        let b = Builder::new(function, BlockId::ENTRY);
        let unoptimised = false;
        Self {
            scope,
            document,
            b,
            unoptimised,
            values,
            uncast,
            depth,
            unmarked,
            vector_loads,
            position,
            blocks,
            rows: Rows::default(),
            pending,
            phis,
        }
    }

    fn body(mut self, definition: &'a Definition<'a>) -> Result<()> {
        self.unoptimised = definition.is_unoptimised();
        let mut params = self.b.function.params().to_vec().into_iter();
        for &(ty, id) in &definition.parameters {
            let ty = self.document.ty(ty)?;
            let mut lanes: Values = params.by_ref().take(ty.lanes()?.len()).collect();
            if let (true, [pointer]) = (self.document.is_by_value(id), &mut lanes[..]) {
                *pointer = self.copy_argument(*pointer, &ty)?;
            }
            self.define(id, ty, &lanes)?;
        }
        let first = self.edge(definition.blocks[0].0);
        self.b.end(Terminator::Jump(first));
        // A block is met only after those that dominate it, whatever order the module has them in.
        let bodies: FxHashMap<Id, _> = definition.blocks.iter().map(|(label, body)| (*label, body)).collect();
        while let Some(label) = self.pending.pop() {
            self.b.block = self.blocks[&label];
            self.block(
                bodies
                    .get(&label)
                    .ok_or_else(|| LowerError::Invalid(format!("a jump to %{label}, which is no block")))?,
            );
        }
        self.connect_phis();
        self.b.block = BlockId::ENTRY;
        let prologue = self.b.take(BlockId::ENTRY);
        std::mem::take(&mut self.unmarked).into_iter().for_each(|variable| self.begin(variable));
        prologue.into_iter().for_each(|inst| self.b.push(inst));
        narrow_vector_accesses(self.b.function, &self.vector_loads);
        Ok(())
    }

    fn block(&mut self, body: &[Instruction<'a>]) {
        self.position = Position::default();
        for &inst in body.iter().filter(|inst| inst.opcode != Op::Nop as u32) {
            match self.position_after(inst) {
                Some(position) => self.move_to(position),
                None => match self.statement(inst) {
                    Ok(true) => return,
                    Ok(false) => {}
                    Err(error) => return self.stop(error.stop()),
                },
            }
        }
        self.stop(RuntimeCall::Unsupported("a SPIR-V block that has no end".into()));
    }

    /// Ends the block, and the launch.
    fn stop(&mut self, runtime_call: RuntimeCall) {
        self.b.effect(IrOp::RuntimeCall(runtime_call), &[]);
        let zeros = self.b.function.results.clone().into_iter().map(|ty| self.b.int(ty, 0)).collect();
        self.b.end(Terminator::Return(zeros));
    }

    /// The new position, if that is what the instruction gives.
    fn position_after(&self, inst: Instruction<'a>) -> Option<Position> {
        let now = self.position;
        Some(match (inst.op, inst.operands) {
            (Op::Line, &[file, line, column]) => Position { file, line, column, ..now },
            (Op::NoLine, _) => Position { line: 0, ..now },
            _ => {
                let record = Record::of(self.document, inst)?;
                match record.op? {
                    DebugOp::DebugLine => {
                        Position { file: record.id(0)?, line: record.literal(1), column: record.literal(3), ..now }
                    }
                    DebugOp::DebugNoLine => Position { line: 0, ..now },
                    DebugOp::DebugScope => Position { scope: record.id(0), inlined_at: record.id(1), ..now },
                    DebugOp::DebugNoScope => Position { scope: None, inlined_at: None, ..now },
                    _ => return None,
                }
            }
        })
    }

    fn move_to(&mut self, position: Position) {
        self.position = position;
        let loc = self.scope.debug.loc(&mut self.scope.module.locs, position);
        if loc != SourceLocId::default() {
            self.b.loc = loc;
        }
    }

    /// Says whether the instruction ended its block.
    fn statement(&mut self, inst: Instruction<'a>) -> Result<bool> {
        let end = match inst.op {
            Op::Branch => Terminator::Jump(self.edge(inst.word(0)?)),
            Op::BranchConditional => {
                let condition = self.scalar(inst.word(0)?)?;
                let labels = [inst.word(1)?, inst.word(2)?];
                Terminator::Branch(condition, Box::new(labels.map(|label| self.edge(label))))
            }
            Op::Switch => self.switch(inst)?,
            Op::Return => Terminator::default(),
            Op::ReturnValue => {
                let value = self.operand(inst.word(0)?)?;
                let results = self.b.function.results.clone();
                Terminator::Return(self.coerce(&value.lanes, &results)?)
            }
            Op::Unreachable => {
                let what = "a point that it should never reach, such as the end of a function that must return a value";
                self.stop(RuntimeCall::Trap(what.into()));
                return Ok(true);
            }
            _ => return self.instruction(inst).map(|()| false),
        };
        self.b.end(end);
        Ok(true)
    }

    fn instruction(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op {
            Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL | Op::AssumeTrueKHR | Op::LifetimeStop => Ok(()),
            Op::UntypedPrefetchKHR | Op::SubgroupBlockPrefetchINTEL | Op::ControlBarrierArriveINTEL => Ok(()),
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart => self.write(inst),
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(inst),
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL | Op::MemoryBarrier => self.barrier(inst),
            Op::GroupWaitEvents => self.wait_for_copies(inst),
            Op::SubgroupBlockWriteINTEL => self.block_write(inst),
            Op::ImageWrite => self.write_image(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(inst),
            Op::Phi => {
                let ty = self.document.ty(inst.word(0)?)?;
                let block = self.b.block;
                let types = ty.lanes()?;
                self.scope.spend(types.len() * inst.operands.len())?;
                let params: Values = types.into_iter().map(|ty| self.b.function.add_param(block, ty)).collect();
                self.phis.push((block, inst, params.clone()));
                self.define(inst.word(1)?, ty, &params)
            }
            _ => {
                // An instruction without a result type is none of those below.
                let ty = inst
                    .word(0)
                    .and_then(|id| self.document.ty(id))
                    .map_err(|_| LowerError::Unsupported(inst.name()))?;
                let lanes = self.expression(inst, &ty, inst.rest(2))?;
                self.define(inst.word(1)?, ty, &lanes)
            }
        }
    }

    fn edge(&mut self, label: Id) -> Edge {
        let block = self.blocks.entry(label).or_insert_with(|| {
            self.pending.push(label);
            self.b.function.add_block()
        });
        (*block).into()
    }

    fn switch(&mut self, inst: Instruction) -> Result<Terminator> {
        let value = self.scalar(inst.word(0)?)?;
        let default = inst.word(1)?;
        let ty = self.b.ty(value);
        let mut edges = std::collections::BTreeMap::new();
        for case in inst.rest(2).chunks_exact(if ty.bits() > 32 { 3 } else { 2 }) {
            let high = if ty.bits() > 32 { u64::from(case[1]) << 32 } else { 0 };
            edges.insert((high | u64::from(case[0])) & ty.mask(), self.edge(case[case.len() - 1]));
        }
        let (cases, mut edges): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        edges.push(self.edge(default));
        Ok(Terminator::Switch(value, cases, edges))
    }

    fn connect_phis(&mut self) {
        let mut incoming: FxHashMap<(BlockId, BlockId), Values> = FxHashMap::default();
        for (block, phi, params) in std::mem::take(&mut self.phis) {
            let types: Vec<Type> = params.iter().map(|&param| self.b.ty(param)).collect();
            // A switch with two cases for one block may be listed twice.
            let sources: FxHashMap<Id, Id> = phi.rest(2).chunks_exact(2).map(|pair| (pair[1], pair[0])).collect();
            for (label, value) in sources {
                let Some(&from) = self.blocks.get(&label) else { continue };
                self.b.block = from;
                // A value is missing when its block stopped before it, and then the edge is never taken.
                if let Ok(lanes) = self.operand(value).and_then(|value| self.coerce(&value.lanes, &types)) {
                    incoming.entry((from, block)).or_default().extend(lanes);
                }
            }
        }
        for from in self.b.function.block_ids() {
            for edge in self.b.function.block_mut(from).end.edges_mut() {
                edge.args = incoming.get(&(from, edge.target)).cloned().unwrap_or_default();
            }
        }
    }
}
