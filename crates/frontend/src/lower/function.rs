//! One function: its blocks and its control flow.

use clsan_ir::{
    BlockId, Builder, Compare, Edge, EntityRef, Function, FunctionId, Op, RuntimeCall, Terminator, Value, VariableId,
};
use rustc_hash::FxHashMap;

use super::rows::Rows;
use super::wide::Wide;
use super::{Scope, narrow};
use crate::LowerError;
use crate::llvm::{Cursor, Definition, Document, Result};

/// The scalars of one LLVM value.
pub type Lanes = Vec<Value>;

pub struct Lowering<'a, 'm, 's> {
    pub scope: &'s mut Scope<'a, 'm>,
    pub b: Builder<'s>,
    pub id: FunctionId,
    /// The name of the result of the instruction being lowered.
    pub result_name: &'a str,
    pub values: FxHashMap<&'a str, Lanes>,
    /// Stand-ins for values that were used before their definition.
    pub forward: FxHashMap<&'a str, Lanes>,
    blocks: FxHashMap<&'a str, BlockId>,
    /// What the phi nodes of a block take from a predecessor.
    incoming: FxHashMap<(BlockId, BlockId), Lanes>,
    /// Private variables whose lifetime has no marked start.
    pub unmarked: Vec<VariableId>,
    /// The first results of vector loads that may stand for an access to just some lanes.
    pub partial_loads: Vec<Value>,
    /// The one lane that the coming store changes has been stored by itself.
    pub next_store_is_done: bool,
    pub rows: Rows<'a>,
}

/// The function's signature, with no body yet.
pub fn declare<'a>(document: &Document<'a>, definition: &Definition<'a>) -> Function {
    let types = document.signature(definition).and_then(|signature| {
        let params: Result<Vec<_>> = signature.params.iter().map(|param| param.1.lanes()).collect();
        Ok((params?.concat(), signature.result.lanes()?))
    });
    let (params, results) = types.unwrap_or_default();
    Function::new(definition.name, &params, results)
}

pub fn lower<'a>(scope: &mut Scope<'a, '_>, id: FunctionId, definition: &Definition<'a>) -> Function {
    let mut function = scope.module.functions[id.index()].clone();
    let loc = definition.attachment("dbg").map(|id| scope.debug.loc(&mut scope.module.locs, id)).unwrap_or_default();
    let (values, forward, blocks, incoming, unmarked, partial_loads, next_store_is_done, rows) = Default::default();
    let b = Builder { function: &mut function, block: BlockId::ENTRY, loc };
    let lowering = Lowering {
        scope,
        b,
        id,
        result_name: "",
        values,
        forward,
        blocks,
        incoming,
        unmarked,
        partial_loads,
        next_store_is_done,
        rows,
    };
    // Verified here, because the text may come from a program binary.
    // An instruction that could not be lowered may leave the function malformed, and is then the cause.
    let verified = lowering.body(definition).and_then(|first_error| {
        let malformed = |error| first_error.unwrap_or_else(|| LowerError::Internal(format!("malformed IR {error}")));
        clsan_ir::verify(&function).map_err(malformed)
    });
    if let Err(error) = verified {
        super::replace_with_stop(&mut function, &error, loc);
    }
    function
}

impl<'a> Lowering<'a, '_, '_> {
    /// Gives the error of the first instruction that has become a stop.
    fn body(mut self, definition: &Definition<'a>) -> Result<Option<LowerError>> {
        let mut first_error = None;
        let mut params = self.b.function.params().to_vec().into_iter();
        for (name, ty, by_value) in self.scope.document.signature(definition)?.params {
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
                self.b.block = self.block(label);
            } else if line.ends_with('[') {
                let cases: Vec<_> =
                    lines.by_ref().map(|(_, line)| line).take_while(|line| !line.trim().starts_with(']')).collect();
                self.switch(&mut Cursor::new(line), &cases)?;
            } else if let Err(error) = self.instruction(line) {
                self.b.effect(Op::RuntimeCall(error.stop()), &[]);
                first_error.get_or_insert(error);
            }
        }
        self.finish();
        Ok(first_error)
    }

    fn finish(mut self) {
        for from in self.b.function.block_ids() {
            for edge in self.b.function.block_mut(from).end.edges_mut() {
                edge.args = self.incoming.get(&(edge.target, from)).cloned().unwrap_or_default().into();
            }
        }
        let mut real = FxHashMap::default();
        for (name, stand_ins) in &self.forward {
            for (lane, &stand_in) in stand_ins.iter().enumerate() {
                // A value is missing when its instruction was unsupported, and then nothing after that runs.
                let defined =
                    self.values.get(name).and_then(|lanes| lanes.get(lane)).filter(|&&value| value != stand_in);
                real.insert(stand_in, defined.copied().unwrap_or_else(|| self.b.int(self.b.ty(stand_in), 0)));
            }
        }
        if !real.is_empty() {
            let chain = |value| {
                std::iter::successors(Some(value), |value| real.get(value).copied()).take(real.len() + 1).last()
            };
            self.b.function.map_uses(|value| chain(value).unwrap_or(value));
        }
        let body = self.b.take(BlockId::ENTRY);
        for variable in std::mem::take(&mut self.unmarked) {
            self.begin(variable);
        }
        body.into_iter().for_each(|inst| self.b.push(inst));
        narrow::narrow_vector_accesses(self.b.function, &self.partial_loads);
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
        if let Some((name, variable)) = super::call::declaration(self.scope.document, line) {
            self.declare_variable(name, variable);
            return Ok(());
        }
        let cursor = &mut Cursor::new(line);
        if let Some(id) = cursor.trailing("!dbg !") {
            let loc = self.scope.debug.loc(&mut self.scope.module.locs, id);
            if self.scope.module.locs.get(loc).line != 0 {
                self.b.loc = loc;
            }
        }
        self.result_name = if cursor.at("%") { cursor.name("%")? } else { "" };
        cursor.eat("=");
        let lanes = match cursor.word() {
            "" if cursor.at("#dbg") => return Ok(()),
            opcode @ ("br" | "ret" | "unreachable") => return self.terminator(opcode, cursor),
            "phi" => self.phi(cursor)?,
            "call" | "tail" | "notail" | "musttail" => self.call(cursor)?,
            "getelementptr" => vec![self.get_element_pointer(&self.scope.document.address(cursor)?)?],
            opcode @ ("alloca" | "load" | "store" | "atomicrmw" | "cmpxchg" | "fence") => {
                self.memory(opcode, cursor)?
            }
            opcode @ ("extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue") => {
                self.rearrange(opcode, cursor)?
            }
            opcode => self.arithmetic(opcode, cursor)?,
        };
        self.values.insert(self.result_name, lanes);
        Ok(())
    }

    fn terminator(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<()> {
        // If this fails the block must still end well.
        let zeros = self.b.function.results.clone().into_iter().map(|ty| self.b.int(ty, 0)).collect();
        self.b.end(Terminator::Return(zeros));
        let end = match opcode {
            "br" if cursor.at("label") => Terminator::Jump(self.edge(cursor)?),
            "br" => {
                let condition = self.next_scalar(cursor)?;
                Terminator::Branch(condition, Box::new([self.edge(cursor)?, self.edge(cursor)?]))
            }
            "ret" if cursor.at("void") => Terminator::default(),
            "ret" => Terminator::Return(self.next(cursor)?.1.into()),
            _ => {
                let what = "a point that it should never reach, such as the end of a function that must return a value";
                self.b.effect(Op::RuntimeCall(RuntimeCall::Trap(what.into())), &[]);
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
        let (value, cases) = self
            .narrow_switch(&value, &cases)
            .ok_or_else(|| LowerError::Internal("a switch case that is not a number".into()))?;
        self.b.end(Terminator::Switch(value, cases, edges));
        Ok(())
    }

    /// A switch on 128 bits becomes one on the position of the matching case.
    fn narrow_switch(&mut self, value: &[Value], cases: &[Lanes]) -> Option<(Value, Vec<u64>)> {
        if let &[value] = value {
            return Some((value, cases.iter().map(|case| self.b.bits(*case.first()?)).collect::<Option<_>>()?));
        }
        let value = Wide::of(value)?;
        let mut found = self.b.i64(cases.len() as u64);
        for (position, case) in (0..).zip(cases) {
            let matches = value.compare(&mut self.b, Compare::Eq, Wide::of(case)?)?;
            let position = self.b.i64(position);
            found = self.b.select(matches, position, found);
        }
        Some((found, (0..cases.len() as u64).collect()))
    }

    fn phi(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let ty = self.scope.document.ty(cursor)?;
        let block = self.b.block;
        let mut seen = Vec::new();
        while cursor.eat("[") {
            let operand = self.scope.document.operand(cursor, ty.clone())?;
            cursor.expect(",")?;
            let from = self.block(cursor.name("%")?);
            cursor.expect("]")?;
            cursor.eat(",");
            // A switch with two cases for one block is listed twice.
            if !seen.contains(&from) {
                seen.push(from);
                self.b.block = from;
                let lanes = self.lanes(&operand);
                self.b.block = block;
                self.incoming.entry((block, from)).or_default().extend(lanes?);
            }
        }
        Ok(ty.lanes()?.into_iter().map(|ty| self.b.function.add_param(block, ty)).collect())
    }
}
