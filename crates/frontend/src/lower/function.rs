//! One function: its blocks, its named values and its control flow.

use clsan_ir::{
    Binary, BlockId, Builder, Cast, Constant, Edge, Function, FunctionId, Op, Service, Terminator, Type, Value,
    VariableId,
};
use rustc_hash::FxHashMap;

use super::{Scope, Symbol, narrow};
use crate::llvm::{Cursor, Definition, Document, Operand, Result, Ty, Typed};

/// The scalars of one LLVM value.
pub type Lanes = Vec<Value>;

pub struct Lowering<'a, 'm, 's> {
    pub scope: &'s mut Scope<'a, 'm>,
    pub b: Builder<'s>,
    pub id: FunctionId,
    /// The name of the result of the instruction being lowered.
    pub result_name: &'a str,
    values: FxHashMap<&'a str, Lanes>,
    /// Stand-ins for values that were used before their definition.
    forward: FxHashMap<&'a str, Lanes>,
    blocks: FxHashMap<&'a str, BlockId>,
    /// What the phi nodes of a block take from a predecessor.
    incoming: FxHashMap<(BlockId, BlockId), Lanes>,
    /// Private variables whose lifetime has no marked start.
    pub unmarked: Vec<VariableId>,
    /// The first results of vector loads that may stand for an access to just some lanes.
    pub partial_loads: Vec<Value>,
    /// The one lane that the coming store changes has been stored by itself.
    pub next_store_is_done: bool,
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
    let place =
        definition.attachment("dbg").map(|id| scope.debug.place(&mut scope.module.places, id)).unwrap_or_default();
    let (values, forward, blocks, incoming, unmarked, partial_loads, next_store_is_done) = Default::default();
    let b = Builder { function: &mut function, block: BlockId::ENTRY, place };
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
    };
    // Verified here, because the text may come from a program binary.
    if let Err(what) = lowering.body(definition).and_then(|()| clsan_ir::verify(&function)) {
        super::make_unsupported(&mut function, &what, place);
    }
    function
}

impl<'a> Lowering<'a, '_, '_> {
    fn body(mut self, definition: &Definition<'a>) -> Result<()> {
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
            } else if let Err(what) = self.instruction(line) {
                self.b.effect(Op::Service(Service::Unsupported(what.into())), &[]);
            }
        }
        self.finish();
        Ok(())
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
            let place = self.scope.debug.place(&mut self.scope.module.places, id);
            if self.scope.module.places.get(place).line != 0 {
                self.b.place = place;
            }
        }
        self.result_name = if cursor.at("%") { cursor.name("%")? } else { "" };
        cursor.eat("=");
        let lanes = match cursor.word() {
            "" if cursor.at("#dbg") => return Ok(()),
            opcode @ ("br" | "ret" | "unreachable") => return self.terminator(opcode, cursor),
            "phi" => self.phi(cursor)?,
            "call" | "tail" | "notail" | "musttail" => self.call(cursor)?,
            "getelementptr" => vec![self.address(&self.scope.document.address(cursor)?)?],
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
                self.b.effect(Op::Service(Service::Trap(what.into())), &[]);
                return Ok(());
            }
        };
        self.b.end(end);
        Ok(())
    }

    fn switch(&mut self, cursor: &mut Cursor<'a>, lines: &[&'a str]) -> Result<()> {
        let value = self.next_scalar(cursor)?;
        let default = self.edge(cursor)?;
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        for cursor in lines.iter().map(|line| Cursor::new(line)).collect::<Vec<_>>().iter_mut() {
            let case = self.next_scalar(cursor)?;
            cases.push(self.b.bits(case).ok_or("a switch case that is not a number")?);
            edges.push(self.edge(cursor)?);
        }
        edges.push(default);
        self.b.end(Terminator::Switch(value, cases, edges));
        Ok(())
    }

    fn phi(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let (ty, block) = (self.scope.document.ty(cursor)?, self.b.block);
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

    /// Reads a typed operand, after a comma if there is one.
    pub fn next(&mut self, cursor: &mut Cursor<'a>) -> Result<(Ty, Lanes)> {
        cursor.eat(",");
        let operand = self.scope.document.typed(cursor)?;
        let lanes = self.lanes(&operand)?;
        Ok((operand.ty, lanes))
    }

    pub fn next_scalar(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        cursor.eat(",");
        self.scalar(&self.scope.document.typed(cursor)?)
    }

    pub fn scalar(&mut self, operand: &Typed<'a>) -> Result<Value> {
        match self.lanes(operand)?[..] {
            [value] => Ok(value),
            _ => Err("a vector where a scalar is needed".to_owned()),
        }
    }

    /// The lanes of an operand, which always fit its type.
    pub fn lanes(&mut self, Typed { ty, operand }: &Typed<'a>) -> Result<Lanes> {
        let types = ty.lanes()?;
        let lanes = match operand {
            Operand::Local(name) => match self.values.get(name) {
                Some(lanes) => lanes.clone(),
                None => {
                    let stand_ins = || types.iter().map(|&ty| self.b.function.add_value(ty)).collect();
                    self.forward.entry(name).or_insert_with(stand_ins).clone()
                }
            },
            Operand::Global(name) => vec![self.global(name, ty.scalar()?)?],
            Operand::Bits(bits) => vec![self.b.int(ty.scalar()?, *bits)],
            Operand::Zero => types.iter().map(|&ty| self.b.int(ty, 0)).collect(),
            Operand::Poison if matches!(ty, Ty::Int(_)) => vec![self.folded_mistake(types[0])],
            Operand::Undef | Operand::Poison => types.iter().map(|&ty| self.b.spare(ty)).collect(),
            Operand::Bytes(bytes) => bytes.iter().map(|&byte| self.b.int(Type::I8, byte.into())).collect(),
            Operand::Parts(parts) => parts.iter().map(|part| self.part(part)).collect::<Result<Vec<_>>>()?.concat(),
            Operand::Splat(lane) => vec![self.scalar(lane)?; types.len()],
            Operand::Address(address) => vec![self.address(address)?],
            Operand::Cast(opcode, inner) => {
                let lanes = self.lanes(inner)?;
                self.cast(opcode, &inner.ty, &lanes, ty)?
            }
            Operand::Binary(name, pair) | Operand::Compare(name, pair) => {
                let (a, b) = (self.scalar(&pair[0])?, self.scalar(&pair[1])?);
                let is_comparison = matches!(operand, Operand::Compare(..));
                vec![if is_comparison { self.compare_ints(name, a, b)? } else { self.binary(name, &pair[0].ty, a, b)? }]
            }
        };
        let fits = lanes.iter().map(|&lane| self.b.ty(lane)).eq(types);
        if fits { Ok(lanes) } else { Err("an operand that does not fit its type".to_owned()) }
    }

    /// Within a vector, `poison` is just a spare lane.
    fn part(&mut self, part: &Typed<'a>) -> Result<Lanes> {
        match part.operand {
            Operand::Poison => self.lanes(&Typed { ty: part.ty.clone(), operand: Operand::Undef }),
            _ => self.lanes(part),
        }
    }

    /// Puts back the kind of mistake that clang folded to `poison`, so that the checks meet it.
    fn folded_mistake(&mut self, ty: Type) -> Value {
        if self.scope.unit.zero_divisions.contains(&self.scope.module.places.get(self.b.place).line) {
            let one = self.b.int(ty, 1);
            return self.b.with(Binary::SDiv, one, 0);
        }
        let infinity = self.b.float(Type::F32, f64::INFINITY);
        self.b.cast(Cast::FloatToSigned, infinity, ty)
    }

    fn global(&mut self, name: &str, ty: Type) -> Result<Value> {
        match self.scope.symbols.get(name) {
            Some(&Symbol::Variable(id)) => Ok(self.b.function.add_constant(ty, Constant::Address(id))),
            // A block holds the address of its function, but is called by name.
            Some(Symbol::Function(_)) => Ok(self.b.int(ty, 0)),
            None => Err(self.undefined(name)),
        }
    }

    pub fn undefined(&mut self, name: &str) -> String {
        // Names that start with `__` are clang's own, for pipes and blocks.
        if !name.starts_with("__") && !name.starts_with("_Z") && !name.starts_with("llvm.") {
            self.scope.undefined.push((self.id, name.to_owned(), self.b.place));
        }
        let mangled = name.strip_prefix("_Z").and_then(|rest| {
            let letters = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            letters.get(..rest[..rest.len() - letters.len()].parse().ok()?)
        });
        format!("`{}`", mangled.unwrap_or(name))
    }

    /// The private variable that an `alloca` or a `byval` parameter of this name stands for.
    pub fn variable_named(&self, name: &str) -> Option<VariableId> {
        match self.b.function.constant(*self.values.get(name)?.first()?)? {
            Constant::Address(variable) => Some(variable),
            _ => None,
        }
    }
}
