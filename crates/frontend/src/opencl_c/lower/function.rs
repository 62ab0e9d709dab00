//! One function: its blocks and its control flow.

use clsan_ir::{BlockId, Builder, Compare, Edge, EntityRef, Function, FunctionId, RuntimeCall, Terminator, Value};
use rustc_hash::FxHashMap;

use super::int128::Int128;
use super::{ModuleContext, Result};
use crate::LowerError;
use crate::lowering::function::{Fixups, UNREACHABLE, end_with_trap, replace_with_trap, return_zeros};
use crate::lowering::rows::Subscripts;
use crate::opencl_c::assembly::Scratch;
use crate::opencl_c::llvm::{Cursor, Definition, LlvmModule};

/// The scalars of one LLVM value.
pub type Lanes = Vec<Value>;

pub struct Lowering<'a, 'm, 's> {
    pub cx: &'s mut ModuleContext<'a, 'm>,
    pub b: Builder<'s>,
    pub id: FunctionId,
    /// The name of the result of the instruction being lowered.
    pub result_name: &'a str,
    pub values: FxHashMap<&'a str, Lanes>,
    /// Placeholders for forward references: values that are used before their definition.
    pub forward: FxHashMap<&'a str, Lanes>,
    blocks: FxHashMap<&'a str, BlockId>,
    pub fixups: Fixups,
    /// The next store writes back a vector whose one changed lane has been stored already.
    pub skip_next_store: bool,
    pub subscripts: Subscripts<&'a str>,
    /// What `asm` statements have left in registers, since control flow last branched or joined.
    pub scratch: Scratch,
    /// For a block that a builtin or an `asm` statement has split, the block in which it goes on.
    continuations: FxHashMap<BlockId, BlockId>,
}

/// The function's signature, with no body yet.
pub fn declare<'a>(input: &LlvmModule<'a>, definition: &Definition<'a>) -> Function {
    let types = input.signature(definition).and_then(|signature| {
        let params: Result<Vec<_>> = signature.params.iter().map(|param| param.1.lanes()).collect();
        Ok((params?.concat(), signature.result.lanes()?))
    });
    let (params, results) = types.unwrap_or_default();
    Function::new(definition.name, &params, results)
}

pub fn lower<'a>(cx: &mut ModuleContext<'a, '_>, id: FunctionId, definition: &Definition<'a>) -> Function {
    let mut function = cx.module.functions[id.index()].clone();
    let loc = definition.attachment("dbg").map(|id| cx.debug.loc(&mut cx.module.locs, id)).unwrap_or_default();
    let (result_name, values, forward, blocks, fixups, skip_next_store, subscripts) = Default::default();
    let (scratch, continuations) = Default::default();
    let b = Builder { function: &mut function, block: BlockId::ENTRY, loc };
    let lowering = Lowering {
        cx,
        b,
        id,
        result_name,
        values,
        forward,
        blocks,
        fixups,
        skip_next_store,
        subscripts,
        scratch,
        continuations,
    };
    // Verified here, because the text may come from a program binary.
    // An instruction that could not be lowered may leave the function malformed, and is then the cause.
    let verified = lowering.body(definition).and_then(|first_error| {
        let malformed = |error| first_error.unwrap_or_else(|| internal!("malformed IR {error}"));
        clsan_ir::verify(&function).map_err(malformed)
    });
    if let Err(error) = verified {
        replace_with_trap(&mut function, &error, loc);
    }
    function
}

impl<'a> Lowering<'a, '_, '_> {
    /// Gives the error of the first instruction that could not be lowered.
    fn body(mut self, definition: &Definition<'a>) -> Result<Option<LowerError>> {
        let mut first_error = None;
        let mut params = self.b.function.params().to_vec().into_iter();
        for (name, ty, by_value) in self.cx.input.signature(definition)?.params {
            let mut lanes: Lanes = params.by_ref().take(ty.lanes()?.len()).collect();
            if let (Some(ty), [pointer]) = (by_value, &mut lanes[..]) {
                *pointer = self.copy_argument(*pointer, &ty);
            }
            self.values.insert(name, lanes);
        }
        let mut lines = definition.body.iter().copied().enumerate();
        while let Some((index, line)) = lines.next() {
            if !line.starts_with(' ') {
                let label = Cursor::new(line).name("")?;
                if index == 0 {
                    self.blocks.insert(label, BlockId::ENTRY);
                }
                let block = self.block(label);
                // LLVM lists a block's predecessors after its label.
                let end = &self.b.function.block(self.b.block).end;
                if line.contains(',') || !matches!(end, Terminator::Jump(edge) if edge.target == block) {
                    self.scratch = Scratch::default();
                }
                self.b.block = block;
            } else if line.ends_with('[') {
                let cases: Vec<_> =
                    lines.by_ref().map(|(_, line)| line).take_while(|line| !line.trim().starts_with(']')).collect();
                self.switch(&mut Cursor::new(line), &cases)?;
            } else if let Err(error) = self.instruction(line) {
                self.b.runtime_call(error.to_trap(), &[], &[]);
                first_error.get_or_insert(error);
            }
        }
        self.finish();
        Ok(first_error)
    }

    /// Resolves the forward references, and applies the other fixups.
    fn finish(mut self) {
        let mut definitions = FxHashMap::default();
        for (name, placeholders) in &self.forward {
            for (lane, &placeholder) in placeholders.iter().enumerate() {
                // A value is missing when its instruction was unsupported, and then nothing after that runs.
                let defined = self.values.get(name).and_then(|lanes| lanes.get(lane).copied());
                let zero = || self.b.int(self.b.ty(placeholder), 0);
                definitions.insert(placeholder, defined.filter(|&value| value != placeholder).unwrap_or_else(zero));
            }
        }
        for &(variable, scope) in &self.fixups.scopes {
            self.cx.module.variables[variable.index()].scope = self.cx.debug.blocks.range(scope);
        }
        // A definition may be another placeholder.
        let chain = |value| std::iter::successors(Some(value), |value| definitions.get(value).copied());
        self.fixups.apply(&mut self.b, |value| chain(value).take(definitions.len() + 1).last().unwrap_or(value));
    }

    fn block(&mut self, label: &'a str) -> BlockId {
        *self.blocks.entry(label).or_insert_with(|| self.b.function.add_block())
    }

    fn edge(&mut self, cursor: &mut Cursor<'a>) -> Result<Edge> {
        cursor.eat(",");
        cursor.expect("label")?;
        Ok(self.block(cursor.name("%")?).into())
    }

    fn instruction(&mut self, line: &'a str) -> Result<()> {
        if let Some((name, variable)) = super::call::declaration(self.cx.input, line) {
            self.declare_variable(name, variable);
            return Ok(());
        }
        let cursor = &mut Cursor::new(line);
        if let Some(id) = cursor.trailing("!dbg !") {
            let loc = self.cx.debug.loc(&mut self.cx.module.locs, id);
            if self.cx.module.locs.get(loc).line != 0 {
                self.b.loc = loc;
            }
        }
        self.result_name = if cursor.at("%") { cursor.name("%")? } else { "" };
        cursor.eat("=");
        let lanes = match cursor.word() {
            "" if cursor.at("#dbg") => return Ok(()),
            opcode @ ("br" | "ret" | "unreachable") => return self.terminator(opcode, cursor),
            "phi" => self.phi(cursor)?,
            "call" | "tail" | "notail" | "musttail" => {
                let start = self.b.block;
                let lanes = self.call(cursor);
                self.continuations.extend((self.b.block != start).then_some((start, self.b.block)));
                lanes?
            }
            "getelementptr" => vec![self.get_element_pointer(&self.cx.input.address(cursor)?)?],
            opcode @ ("alloca" | "load" | "store" | "atomicrmw" | "cmpxchg" | "fence") => {
                self.memory(opcode, cursor)?
            }
            opcode @ ("extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue") => {
                self.composite(opcode, cursor)?
            }
            opcode => self.arithmetic(opcode, cursor)?,
        };
        self.values.insert(self.result_name, lanes);
        Ok(())
    }

    fn terminator(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<()> {
        // The block needs a valid terminator even if this one cannot be lowered.
        return_zeros(&mut self.b);
        let end = match opcode {
            "br" if cursor.at("label") => Terminator::Jump(self.edge(cursor)?),
            "br" => {
                let condition = self.next_scalar(cursor)?;
                Terminator::Branch(condition, Box::new([self.edge(cursor)?, self.edge(cursor)?]))
            }
            "ret" if cursor.at("void") => Terminator::default(),
            "ret" => Terminator::Return(self.next(cursor)?.1.into()),
            _ => {
                end_with_trap(&mut self.b, RuntimeCall::Trap(UNREACHABLE.into()));
                return Ok(());
            }
        };
        self.b.end(end);
        Ok(())
    }

    fn switch(&mut self, cursor: &mut Cursor<'a>, lines: &[&'a str]) -> Result<()> {
        let value = self.next(cursor)?.1;
        let default = self.edge(cursor)?;
        let mut cases = Vec::new();
        let mut edges = Vec::new();
        for line in lines {
            let cursor = &mut Cursor::new(line);
            cases.push(self.next(cursor)?.1);
            edges.push(self.edge(cursor)?);
        }
        edges.push(default);
        let (value, cases) =
            self.narrow_switch(&value, &cases).ok_or_else(|| internal!("a switch case that is not a number"))?;
        self.b.end(Terminator::Switch(value, cases, edges));
        Ok(())
    }

    /// A switch on 128 bits becomes one on the position of the matching case.
    fn narrow_switch(&mut self, value: &[Value], cases: &[Lanes]) -> Option<(Value, Vec<u64>)> {
        if let &[value] = value {
            return Some((value, cases.iter().map(|case| self.b.bits(*case.first()?)).collect::<Option<_>>()?));
        }
        let value = Int128::of(value)?;
        let mut found = self.b.i64(cases.len() as u64);
        for (position, case) in (0..).zip(cases) {
            let matches = value.compare(&mut self.b, Compare::Eq, Int128::of(case)?)?;
            let position = self.b.i64(position);
            found = self.b.select(matches, position, found);
        }
        Some((found, (0..cases.len() as u64).collect()))
    }

    fn phi(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let ty = self.cx.input.ty(cursor)?;
        let block = self.b.block;
        let mut seen = Vec::new();
        while cursor.eat("[") {
            let operand = self.cx.input.operand(cursor, ty.clone())?;
            cursor.expect(",")?;
            let mut from = self.block(cursor.name("%")?);
            while let Some(&rest) = self.continuations.get(&from) {
                from = rest;
            }
            cursor.expect("]")?;
            cursor.eat(",");
            // A switch with two cases for one block is listed twice.
            if !seen.contains(&from) {
                seen.push(from);
                self.b.block = from;
                let lanes = self.lanes(&operand);
                self.b.block = block;
                self.fixups.phi_args.entry((from, block)).or_default().extend(lanes?);
            }
        }
        Ok(ty.lanes()?.into_iter().map(|ty| self.b.function.add_param(block, ty)).collect())
    }
}
