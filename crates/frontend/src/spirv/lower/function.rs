//! One function: its blocks and its control flow.

use clsan_ir::{
    BlockId, Builder, Edge, EntityRef, Function, FunctionId, RuntimeCall, SourceLocId, Terminator, Type, Values,
};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::esimd::{EsimdFunction, Webs, is_esimd};
use super::{ModuleContext, Operand, Result, Symbol, kernel_name, openmp};
use crate::LowerError;
use crate::lowering::function::{Fixups, UNREACHABLE, end_with_trap, replace_with_trap};
use crate::lowering::rows::Subscripts;
use crate::spirv::read::{DebugInst, DebugOp, Definition, Id, Instruction, Position, SpirvModule};

pub struct Lowering<'a, 'm, 's> {
    pub cx: &'s mut ModuleContext<'a, 'm>,
    pub input: &'a SpirvModule<'a>,
    /// The entry block holds only what the whole function needs: constants, and lifetime starts.
    pub b: Builder<'s>,
    /// Whether the code is as the compiler's front end wrote it.
    pub unoptimised: bool,
    pub is_esimd: bool,
    pub esimd: EsimdFunction,
    pub values: FxHashMap<Id, Operand>,
    /// For each cast of a pointer, the pointer before all casts.
    pub uncast: FxHashMap<Id, Id>,
    /// How many constants are being lowered, one inside another.
    pub depth: usize,
    pub fixups: Fixups,
    pub subscripts: Subscripts<Id>,
    position: Position,
    blocks: FxHashMap<Id, BlockId>,
    /// By label: the last of the blocks that it has become, from which its jumps start.
    exits: FxHashMap<Id, BlockId>,
    /// The labels of blocks that have been jumped to and not yet lowered.
    pending: Vec<Id>,
    phis: Vec<(BlockId, Instruction<'a>, Values)>,
}

/// The lanes of a function's parameters and of its result.
pub fn signature(input: &SpirvModule, definition: &Definition) -> Result<(Vec<Type>, Vec<Type>)> {
    const MAX_LANES: usize = 1 << 16;
    let mut parameters = Vec::new();
    for &(ty, _) in &definition.parameters {
        parameters.extend(input.ty(ty)?.lanes()?);
        if parameters.len() > MAX_LANES {
            return Err(limit!("a function whose parameters hold more than {MAX_LANES} scalars"));
        }
    }
    Ok((parameters, input.ty(definition.result_type)?.lanes()?))
}

/// Lowers a module's functions, and adds its kernels.
pub fn lower_all(cx: &mut ModuleContext, defined: &[(Id, Symbol)]) -> Result<()> {
    let input = cx.input;
    for &(id, symbol) in defined {
        if let Symbol::Function(function) = symbol {
            let definition = &input.functions[input.function_indices[&id]];
            cx.module.functions[function.index()] = lower(cx, function, definition);
        }
    }
    super::kernel::add_entries(cx);
    Ok(())
}

fn lower<'a>(cx: &mut ModuleContext<'a, '_>, id: FunctionId, definition: &'a Definition<'a>) -> Function {
    let mut function = cx.module.functions[id.index()].clone();
    if openmp::define_lock_function(&mut function) {
        return function;
    }
    let lowered = signature(cx.input, definition).and_then(|_| Lowering::new(cx, &mut function).body(definition));
    let verify = |()| clsan_ir::verify(&function).map_err(|why| invalid!("invalid SPIR-V ({why})"));
    if let Err(error) = lowered.and_then(verify) {
        replace_with_trap(&mut function, &error, SourceLocId::default());
    }
    if definition.is_unoptimised() && kernel_name::target_region(&function.name).is_some() {
        openmp::sink_loads(&mut function);
    }
    function
}

impl<'a, 'm, 's> Lowering<'a, 'm, 's> {
    pub fn new(cx: &'s mut ModuleContext<'a, 'm>, function: &'s mut Function) -> Self {
        let (unoptimised, is_esimd, esimd, values, uncast, depth, fixups, subscripts) = Default::default();
        let (position, blocks, exits, pending, phis) = Default::default();
        let input = cx.input;
        let b = Builder::new(function, BlockId::ENTRY);
        Self {
            cx,
            input,
            b,
            unoptimised,
            is_esimd,
            esimd,
            values,
            uncast,
            depth,
            fixups,
            subscripts,
            position,
            blocks,
            exits,
            pending,
            phis,
        }
    }

    fn body(mut self, definition: &'a Definition<'a>) -> Result<()> {
        // The compiler optimises ESIMD whatever its options are.
        self.is_esimd = is_esimd(self.input, definition.id);
        self.unoptimised = definition.is_unoptimised() && !self.is_esimd;
        if self.is_esimd {
            self.esimd.webs = Webs::find(self.input, definition);
        }
        let mut params = self.b.function.params().to_vec().into_iter();
        for &(ty, id) in &definition.parameters {
            let ty = self.input.ty(ty)?;
            let mut lanes: Values = params.by_ref().take(ty.lanes()?.len()).collect();
            if let (true, [pointer]) = (self.input.is_by_value(id), &mut lanes[..]) {
                *pointer = self.copy_argument(*pointer, &ty)?;
            }
            self.define(id, ty, &lanes)?;
        }
        let first = self.edge(definition.blocks[0].0);
        self.b.end(Terminator::Jump(first));
        // A block is lowered only after those that dominate it, whatever order the module has them in.
        let bodies: FxHashMap<Id, _> = definition.blocks.iter().map(|(label, body)| (*label, body)).collect();
        while let Some(label) = self.pending.pop() {
            self.b.block = self.blocks[&label];
            self.block(bodies.get(&label).ok_or_else(|| invalid!("a jump to %{label}, which is no block"))?);
            self.exits.insert(label, self.b.block);
        }
        if self.is_esimd {
            self.cx.reserved_bytes.insert(definition.id, self.esimd.reserved_bytes);
        }
        self.collect_phi_args();
        let exits = std::mem::take(&mut self.exits);
        self.store_phi_sources(&exits)?;
        for &(variable, scope) in &self.fixups.scopes {
            self.cx.module.variables[variable.index()].scope = self.cx.debug.blocks.range(scope);
        }
        self.fixups.apply(&mut self.b, |value| value);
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
                    Err(error) => return end_with_trap(&mut self.b, error.to_trap()),
                },
            }
        }
        end_with_trap(&mut self.b, RuntimeCall::Unsupported("a SPIR-V block that has no end".into()));
    }

    /// The new position, if that is what the instruction gives.
    fn position_after(&self, inst: Instruction<'a>) -> Option<Position> {
        let now = self.position;
        Some(match (inst.op, inst.operands) {
            (Op::Line, &[file, line, column]) => Position { file, line, column, ..now },
            (Op::NoLine, _) => Position { line: 0, ..now },
            _ => {
                let record = DebugInst::of(self.input, inst)?;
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
        let loc = self.cx.debug.loc(&mut self.cx.module.locs, position);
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
                end_with_trap(&mut self.b, RuntimeCall::Trap(UNREACHABLE.into()));
                return Ok(true);
            }
            Op::Load | Op::Store | Op::SDiv | Op::UDiv | Op::SRem | Op::UMod | Op::ConvertFToS | Op::ConvertFToU
                if self.is_esimd =>
            {
                let start = self.b.function.block(self.b.block).insts.len();
                self.instruction(inst)?;
                let results = self.values.get(&inst.word(1)?).map(|result| result.lanes.clone());
                self.label_lanes(start, &results.unwrap_or_default());
                return Ok(false);
            }
            _ => return self.instruction(inst).map(|()| false),
        };
        self.b.end(end);
        Ok(true)
    }

    fn instruction(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op {
            Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL | Op::AssumeTrueKHR | Op::LifetimeStop => Ok(()),
            Op::RestoreMemoryINTEL => Ok(()),
            Op::UntypedPrefetchKHR | Op::SubgroupBlockPrefetchINTEL | Op::ControlBarrierArriveINTEL => Ok(()),
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart => self.write(inst),
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(inst),
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL | Op::MemoryBarrier => self.barrier(inst),
            Op::GroupWaitEvents => self.wait_for_copies(inst),
            Op::SubgroupBlockWriteINTEL => self.block_write(inst),
            Op::MaskedScatterINTEL => self.masked_scatter(inst),
            Op::ImageWrite => self.write_image(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(inst),
            Op::Phi if self.esimd.webs.contains(inst.word(1)?) => self.phi_in_place(inst),
            Op::Phi => {
                let ty = self.input.ty(inst.word(0)?)?;
                let block = self.b.block;
                let types = ty.lanes()?;
                self.cx.count_lanes(types.len() * inst.operands.len())?;
                let params: Values = types.into_iter().map(|ty| self.b.function.add_param(block, ty)).collect();
                self.phis.push((block, inst, params.clone()));
                self.define(inst.word(1)?, ty, &params)
            }
            _ => {
                // Every instruction that `expression` knows has a result type.
                let ty =
                    inst.word(0).and_then(|id| self.input.ty(id)).map_err(|_| LowerError::Unsupported(inst.name()))?;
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

    fn collect_phi_args(&mut self) {
        for (block, phi, params) in std::mem::take(&mut self.phis) {
            let types: Vec<Type> = params.iter().map(|&param| self.b.ty(param)).collect();
            // A switch with two cases for one block may be listed twice.
            let sources: FxHashMap<Id, Id> = phi.rest(2).chunks_exact(2).map(|pair| (pair[1], pair[0])).collect();
            for (label, value) in sources {
                let Some(&from) = self.exits.get(&label) else { continue };
                self.b.block = from;
                // A value is missing when its block stopped before it, and then the edge is never taken.
                if let Ok(lanes) = self.operand(value).and_then(|value| self.coerce(&value.lanes, &types)) {
                    self.fixups.phi_args.entry((from, block)).or_default().extend(lanes);
                }
            }
        }
    }
}
