//! Functions, blocks and values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BlockId, EntityRef, Op, SourceLocId, Type, Value, VariableId};

impl BlockId {
    /// Nothing jumps to it, and its parameters are the function's.
    pub const ENTRY: Self = Self(0);
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A number's bits, zero-extended.
    Bits(u64),
    /// The value of a variable, at this byte offset, before its first write. `None` is LLVM's `undef`, such as the
    /// fourth lane of a `float3`. Reads as 0.
    Uninit(Option<(VariableId, u32)>),
    Address(VariableId),
    /// The address of the [`crate::abi::Object`] with this index.
    Object(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub loc: SourceLocId,
}

/// A jump's target, with the arguments for its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub target: BlockId,
    pub args: Values,
}

impl From<BlockId> for Edge {
    fn from(target: BlockId) -> Self {
        Self { target, args: Values::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge when the condition holds.
    Branch(Value, Box<[Edge; 2]>),
    /// Takes the edge at the position of the matching case, or the last edge.
    Switch(Value, Vec<u64>, Vec<Edge>),
    Return(Values),
}

impl Default for Terminator {
    fn default() -> Self {
        Self::Return(Values::new())
    }
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => &edges[..],
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => &mut edges[..],
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// Its operands, without the arguments of its edges.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch(value, _) | Self::Switch(value, ..) => std::slice::from_ref(value),
            Self::Return(values) => values,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_) => {}
            Self::Branch(value, _) | Self::Switch(value, ..) => *value = map(*value),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

/// A read or a write of one of the source's variables. It is not an instruction, and keeps no value alive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mention {
    pub variable: VariableId,
    pub offset: u64,
    pub loc: SourceLocId,
    pub kind: MentionKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MentionKind {
    /// The value may have lost its definition since. The writes of a variable that `is_in_memory` have no mentions.
    Read {
        value: Value,
        used_at: SourceLocId,
        is_in_memory: bool,
    },
    Write,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub end: Terminator,
    /// The terminator's source location.
    pub end_loc: SourceLocId,
    pub mentions: Vec<Mention>,
}

impl Block {
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(self.end.uses())
    }

    pub fn definitions(&self) -> impl Iterator<Item = Value> {
        self.params.iter().chain(self.insts.iter().flat_map(|inst| &inst.results)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|value| *value = map(*value));
        self.end.map_uses(&mut map);
        for mention in &mut self.mentions {
            if let MentionKind::Read { value, .. } = &mut mention.kind {
                *value = map(*value);
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub results: Vec<Type>,
    pub blocks: Vec<Block>,
    values: Vec<(Type, Option<Constant>)>,
    constants: FxHashMap<(Type, Constant), Value>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>, params: &[Type], results: Vec<Type>) -> Self {
        let blocks = vec![Block::default()];
        let constants = FxHashMap::default();
        let mut function = Self { name: name.into(), results, blocks, values: Vec::new(), constants };
        for &ty in params {
            function.add_param(BlockId::ENTRY, ty);
        }
        function
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[0].params
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    pub fn block_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }

    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId::new(self.blocks.len() - 1)
    }

    pub fn add_param(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.add_value(ty);
        self.block_mut(block).params.push(value);
        value
    }

    /// A value that the caller must go on to define.
    pub fn add_value(&mut self, ty: Type) -> Value {
        self.values.push((ty, None));
        Value::new(self.values.len() - 1)
    }

    /// Constants are interned: equal ones are the same value.
    pub fn add_constant(&mut self, ty: Type, constant: Constant) -> Value {
        *self.constants.entry((ty, constant)).or_insert_with(|| {
            self.values.push((ty, Some(constant)));
            Value::new(self.values.len() - 1)
        })
    }

    /// The constant with the low bits of `bits`.
    pub fn add_bits(&mut self, ty: Type, bits: u64) -> Value {
        self.add_constant(ty, Constant::Bits(bits & ty.mask()))
    }

    /// The counterpart in this function of a value of `other`: the same constant, or a new value of its type.
    pub fn import(&mut self, other: &Function, value: Value) -> Value {
        match other.constant(value) {
            Some(constant) => self.add_constant(other.ty(value), constant),
            None => self.add_value(other.ty(value)),
        }
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        self.values[value.index()].1
    }

    /// The bits of a constant number.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.constant(value) {
            Some(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The number of instructions and terminators.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len() + 1).sum()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.blocks.iter_mut().for_each(|block| block.map_uses(&mut map));
    }
}
