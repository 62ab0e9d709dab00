//! Source locations, names and type layouts from debug information. What is missing or damaged is left unknown.

use std::sync::Arc;

use clsan_diagnostic::{Field, Layout, Shape};
use clsan_ir::{SourceLoc, SourceLocId, SourceLocs};
use rustc_hash::FxHashMap;
/// The flavours agree on the numbers of the records that they share.
pub use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use spirv::Op;

use super::{ExtInstSet, Id, Instruction, SpirvModule};
use crate::lowering::scopes::Scopes;
use crate::lowering::{MAX_DEPTH, layout};

/// The extended instruction set that holds the debug information.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// Lines, columns and tags are literals. In the others they are the ids of constants.
    OpenCl100,
    Shader100,
    Shader200,
}

/// One debug instruction. Its operands are indexed as in the specification of its set, from 0.
#[derive(Clone, Copy)]
pub struct DebugInst<'a> {
    input: &'a SpirvModule<'a>,
    flavour: Flavour,
    /// `None` for a record that only the newest flavour has.
    pub op: Option<DebugOp>,
    operands: &'a [u32],
}

impl<'a> DebugInst<'a> {
    pub fn of(input: &'a SpirvModule<'a>, inst: Instruction<'a>) -> Option<Self> {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR) = inst.op else { return None };
        let [_, _, set, number, operands @ ..] = inst.operands else { return None };
        let &ExtInstSet::Debug(flavour) = input.sets.get(set)? else { return None };
        Some(Self { input, flavour, op: DebugOp::from_u32(*number), operands })
    }

    pub fn find(input: &'a SpirvModule<'a>, id: Id) -> Option<Self> {
        Self::of(input, *input.globals.get(&id)?)
    }

    /// Those at program scope that have this opcode.
    pub fn all(input: &'a SpirvModule<'a>, op: DebugOp) -> impl Iterator<Item = Self> {
        input.debug_records.iter().filter_map(|&id| Self::find(input, id)).filter(move |it| it.op == Some(op))
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.operands, other.operands)
    }

    pub fn id(self, index: usize) -> Option<Id> {
        self.operands.get(index).copied()
    }

    pub fn text(self, index: usize) -> String {
        self.id(index).and_then(|id| self.input.string(id)).unwrap_or_default()
    }

    fn reference(self, index: usize) -> Option<Self> {
        Self::find(self.input, self.id(index)?)
    }

    pub fn literal(self, index: usize) -> u32 {
        if self.flavour == Flavour::OpenCl100 { self.id(index).unwrap_or(0) } else { self.constant(index) as u32 }
    }

    fn constant(self, index: usize) -> u64 {
        self.id(index).and_then(|id| self.input.number(id)).unwrap_or(0)
    }

    /// Whether a `DebugLocalVariable` has an argument number.
    pub fn is_parameter(self) -> bool {
        self.operands.len() > 7
    }

    pub fn argument_number(self) -> u32 {
        // DPC++ writes a literal here.
        if self.flavour == Flavour::Shader200 { self.id(7).unwrap_or(0) } else { self.literal(7) }
    }

    /// The scope around one that is inside a function.
    fn outer_scope(self) -> Option<Id> {
        match self.op? {
            DebugOp::DebugLexicalBlock => self.id(3),
            DebugOp::DebugLexicalBlockDiscriminator => self.id(2),
            DebugOp::DebugTypeTemplate => self.id(0),
            _ => None,
        }
    }

    /// The members of a `DebugTypeComposite`.
    fn members(self) -> impl Iterator<Item = Self> {
        (9..self.operands.len()).filter_map(move |index| self.reference(index))
    }

    /// The position of a member's offset, which its size follows.
    fn offset_index(self) -> usize {
        if self.flavour == Flavour::OpenCl100 { 6 } else { 5 }
    }
}

/// The current line and scope, which debug instructions set for the instructions that follow them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// A string or a `DebugSource`.
    pub file: Id,
    pub line: u32,
    pub column: u32,
    pub scope: Option<Id>,
    pub inlined_at: Option<Id>,
}

#[derive(Clone, Default)]
struct Scope {
    file: Id,
    line: u32,
    function: Option<Arc<str>>,
}

pub struct DebugInfo<'a> {
    input: &'a SpirvModule<'a>,
    files: FxHashMap<Id, u32>,
    scopes: FxHashMap<Id, Scope>,
    calls: FxHashMap<Id, SourceLocId>,
    pub blocks: Scopes,
    layouts: FxHashMap<Id, Arc<Layout>>,
    /// The records of all structs and classes by their size, once one was needed.
    structs: Option<FxHashMap<u64, Vec<DebugInst<'a>>>>,
    /// Likewise the parameters of each function, in order.
    parameters: Option<FxHashMap<Id, Vec<DebugInst<'a>>>>,
}

impl<'a> DebugInfo<'a> {
    pub fn new(input: &'a SpirvModule<'a>) -> Self {
        let (files, scopes, calls, blocks, layouts) = Default::default();
        Self { input, files, scopes, calls, blocks, layouts, structs: None, parameters: None }
    }

    fn file(&mut self, locs: &mut SourceLocs, id: Id) -> u32 {
        let string = DebugInst::find(self.input, id).and_then(|source| source.id(0)).unwrap_or(id);
        let add = || self.input.string(string).map_or(0, |name| locs.add_file(name, String::new()));
        *self.files.entry(string).or_insert_with(add)
    }

    fn scope(&mut self, id: Id) -> Scope {
        let input = self.input;
        let outward =
            std::iter::successors(DebugInst::find(input, id), |record| DebugInst::find(input, record.outer_scope()?));
        let scope = self.scopes.entry(id).or_insert_with(|| {
            let mut scope = Scope::default();
            for record in outward.take(MAX_DEPTH) {
                let source = match record.op {
                    Some(DebugOp::DebugLexicalBlock) => 0,
                    Some(DebugOp::DebugFunction) => {
                        scope.function = Some(record.text(0).into());
                        2
                    }
                    _ => continue,
                };
                if scope.line == 0 {
                    scope.file = record.id(source).unwrap_or(0);
                    scope.line = record.literal(source + 1);
                }
            }
            scope
        });
        scope.clone()
    }

    /// Code that an optimiser merged from several lines has line 0, and gets the line of its scope.
    pub fn loc(&mut self, locs: &mut SourceLocs, position: Position) -> SourceLocId {
        let caller = position.inlined_at.and_then(|call| self.call(locs, call, MAX_DEPTH));
        self.loc_called_from(locs, position, caller)
    }

    fn loc_called_from(&mut self, locs: &mut SourceLocs, at: Position, caller: Option<SourceLocId>) -> SourceLocId {
        let scope = at.scope.map(|id| self.scope(id)).unwrap_or_default();
        let (file, line, column) =
            if at.line == 0 { (scope.file, scope.line, 0) } else { (at.file, at.line, at.column) };
        if line == 0 {
            return caller.unwrap_or_default();
        }
        let file = self.file(locs, file);
        let loc = SourceLoc { file, line, column, function: scope.function, caller, lanes: None };
        let parent = |id| DebugInst::find(self.input, id)?.outer_scope();
        at.scope.into_iter().for_each(|scope| self.blocks.add(scope, &loc, parent));
        locs.add(loc)
    }

    /// The call site in a `DebugInlinedAt`.
    fn call(&mut self, locs: &mut SourceLocs, id: Id, depth: usize) -> Option<SourceLocId> {
        if !self.calls.contains_key(&id) {
            let record = DebugInst::find(self.input, id)?;
            let depth = depth.checked_sub(1)?;
            let (column, next) = if record.flavour == Flavour::Shader200 { (record.literal(1), 2) } else { (0, 1) };
            let caller = record.id(next + 1).and_then(|outer| self.call(locs, outer, depth));
            let file = self.scope(record.id(next)?).file;
            let scope = record.id(next);
            let position = Position { file, line: record.literal(0), column, scope, inlined_at: None };
            let loc = self.loc_called_from(locs, position, caller);
            self.calls.insert(id, loc);
        }
        Some(self.calls[&id]).filter(|&loc| loc != SourceLocId::default())
    }

    /// Where a variable or a member is declared.
    pub fn declaration(&mut self, locs: &mut SourceLocs, record: DebugInst) -> SourceLocId {
        let scope = record.id(5).filter(|_| record.op == Some(DebugOp::DebugLocalVariable));
        let file = record.id(2).unwrap_or(0);
        let line = record.literal(3);
        let column = record.literal(4);
        self.loc(locs, Position { file, line, column, scope, inlined_at: None })
    }

    /// The layout of a variable's type.
    pub fn layout(&mut self, variable: DebugInst) -> Arc<Layout> {
        self.layout_within(variable.id(1), MAX_DEPTH)
    }

    /// The layout of what a variable points to.
    pub fn pointee(&mut self, variable: DebugInst) -> Option<Arc<Layout>> {
        let pointer = unwrapped(variable.reference(1)).find(|ty| ty.op == Some(DebugOp::DebugTypePointer))?;
        Some(self.layout_within(pointer.id(0), MAX_DEPTH))
    }

    fn layout_within(&mut self, id: Option<Id>, depth: usize) -> Arc<Layout> {
        let (Some(id), Some(depth)) = (id, depth.checked_sub(1)) else { return layout::opaque() };
        if let Some(layout) = self.layouts.get(&id) {
            return layout.clone();
        }
        // A placeholder, which ends the recursion in a type that refers to itself.
        self.layouts.insert(id, layout::opaque());
        let layout =
            DebugInst::find(self.input, id).and_then(|ty| self.describe(ty, depth)).unwrap_or_else(layout::opaque);
        self.layouts.insert(id, layout.clone());
        layout
    }

    fn describe(&mut self, ty: DebugInst<'a>, depth: usize) -> Option<Arc<Layout>> {
        let mut inner = |index| self.layout_within(ty.id(index), depth);
        let (name, size, shape) = match ty.op? {
            DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => return Some(inner(0)),
            DebugOp::DebugTypedef => return Some(Arc::new(Layout { name: ty.text(0), ..Layout::clone(&inner(1)) })),
            DebugOp::DebugTypeBasic => (ty.text(0), ty.constant(1) / 8, basic_shape(ty.literal(2))),
            DebugOp::DebugTypeEnum => (ty.text(0), ty.constant(6) / 8, Shape::Integer { signed: false }),
            DebugOp::DebugTypePointer => {
                let pointee = unwrapped(ty.reference(0)).map(|ty| ty.text(0)).find(|name| !name.is_empty());
                return Some(layout::pointer(pointee));
            }
            DebugOp::DebugTypeVector => {
                let element = inner(0);
                let lanes = u64::from(ty.literal(1));
                let size = element.size.saturating_mul(lanes.next_power_of_two());
                return Some(layout::vector(element, lanes, size));
            }
            DebugOp::DebugTypeArray => return Some(array(ty, inner(0))),
            DebugOp::DebugTypeComposite => {
                const UNION: u32 = 2;
                let fields = ty.members().filter_map(|member| self.field(member, depth)).collect();
                let names = vec![ty.text(0)];
                let is_union = ty.literal(1) == UNION;
                (ty.text(0), ty.constant(7) / 8, Shape::Record { names, is_union, fields, location: None })
            }
            _ => return None,
        };
        Some(Arc::new(Layout { name, size, shape }))
    }

    fn field(&mut self, member: DebugInst, depth: usize) -> Option<Field> {
        let (name, ty, offset) = match member.op? {
            // A static member has no size.
            DebugOp::DebugTypeMember if member.constant(member.offset_index() + 1) > 0 => {
                (member.text(0), 1, member.offset_index())
            }
            DebugOp::DebugTypeInheritance => {
                let base = usize::from(member.flavour == Flavour::OpenCl100);
                (String::new(), base, base + 1)
            }
            _ => return None,
        };
        let layout = self.layout_within(member.id(ty), depth);
        let is_empty = matches!(&layout.shape, Shape::Record { fields, .. } if fields.is_empty());
        (!is_empty).then(|| Field { name, offset: member.constant(offset) / 8, layout, location: None })
    }

    /// The parameters that the source gives the function with this scope.
    pub fn parameters(&mut self, function: Id) -> Vec<DebugInst<'a>> {
        let input = self.input;
        let all = self.parameters.get_or_insert_with(|| {
            let mut all: FxHashMap<Id, Vec<DebugInst>> = FxHashMap::default();
            for record in DebugInst::all(input, DebugOp::DebugLocalVariable).filter(|record| record.is_parameter()) {
                all.entry(record.operands[5]).or_default().push(record);
            }
            all.values_mut().for_each(|parameters| parameters.sort_by_key(|record| record.argument_number()));
            all
        });
        all.get(&function).cloned().unwrap_or_default()
    }

    /// The member at these bytes of the struct with this name and size. The name has no template arguments.
    pub fn member(&mut self, name: &str, struct_size: u64, offset: u64, size: u64) -> Option<DebugInst<'a>> {
        let input = self.input;
        let structs = self.structs.get_or_insert_with(|| {
            let mut structs: FxHashMap<u64, Vec<DebugInst>> = FxHashMap::default();
            for record in DebugInst::all(input, DebugOp::DebugTypeComposite) {
                structs.entry(record.constant(7) / 8).or_default().push(record);
            }
            structs
        });
        let is_named = |record: &&DebugInst| [name, ""].contains(&record.text(0).split('<').next().unwrap_or_default());
        let candidates = structs.get(&struct_size)?.iter().filter(is_named);
        candidates.flat_map(|record| record.members()).find(|member| {
            let bits = [0, 1].map(|next| member.constant(member.offset_index() + next));
            member.op == Some(DebugOp::DebugTypeMember) && bits == [8 * offset, 8 * size]
        })
    }
}

/// A type, then those behind its typedefs, qualifiers and template wrappers.
fn unwrapped(ty: Option<DebugInst<'_>>) -> impl Iterator<Item = DebugInst<'_>> {
    let inward = std::iter::successors(ty, |ty| match ty.op? {
        DebugOp::DebugTypedef => ty.reference(1),
        DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => ty.reference(0),
        _ => None,
    });
    inward.take(MAX_DEPTH)
}

fn array(ty: DebugInst, element: Arc<Layout>) -> Arc<Layout> {
    const MAX_DIMENSIONS: usize = 8;
    // The older flavours follow the lengths with as many lower bounds, which are 0.
    let lengths = (1..ty.operands.len().min(1 + MAX_DIMENSIONS)).filter_map(|index| match ty.reference(index) {
        Some(subrange) if subrange.op.is_none() => Some(subrange.constant(2)),
        _ => Some(ty.constant(index)).filter(|&length| length > 0 || index == 1),
    });
    layout::array(element, lengths)
}

fn basic_shape(encoding: u32) -> Shape {
    match encoding {
        2 => Shape::Bool,
        3 => Shape::Float,
        _ => Shape::Integer { signed: matches!(encoding, 4 | 5) },
    }
}
