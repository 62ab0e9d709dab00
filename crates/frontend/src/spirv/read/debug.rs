//! Places, names and type layouts from debug information. Whatever is missing or damaged in it is just unknown.

use std::sync::Arc;

use clsan_diagnostic::{Field, Layout, Shape};
use clsan_ir::{SourceFile, SourceLoc, SourceLocId, SourceLocs};
use rustc_hash::FxHashMap;
/// The flavours agree on the numbers of the records that they share.
pub use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use spirv::Op;

use super::{Document, Id, Instruction, MAX_DEPTH, Set};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// Lines, columns and tags are literals. In the others they are the ids of constants.
    OpenCl100,
    Shader100,
    Shader200,
}

/// One debug instruction.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    document: &'a Document<'a>,
    flavour: Flavour,
    /// `None` for a record that only the newest flavour has.
    pub op: Option<DebugOp>,
    operands: &'a [u32],
}

impl<'a> Record<'a> {
    pub fn of(document: &'a Document<'a>, inst: Instruction<'a>) -> Option<Self> {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [_, _, set, number, operands @ ..]) =
            (inst.op, inst.operands)
        else {
            return None;
        };
        let &Set::Debug(flavour) = document.sets.get(set)? else { return None };
        Some(Self { document, flavour, op: DebugOp::from_u32(*number), operands })
    }

    pub fn find(document: &'a Document<'a>, id: Id) -> Option<Self> {
        Self::of(document, *document.globals.get(&id)?)
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.operands, other.operands)
    }

    pub fn id(self, index: usize) -> Option<Id> {
        self.operands.get(index).copied()
    }

    pub fn text(self, index: usize) -> String {
        self.id(index).and_then(|id| self.document.string(id)).unwrap_or_default()
    }

    fn link(self, index: usize) -> Option<Self> {
        Self::find(self.document, self.id(index)?)
    }

    pub fn literal(self, index: usize) -> u32 {
        if self.flavour == Flavour::OpenCl100 { self.id(index).unwrap_or(0) } else { self.constant(index) as u32 }
    }

    fn constant(self, index: usize) -> u64 {
        self.id(index).and_then(|id| self.document.number(id)).unwrap_or(0)
    }

    /// Whether a `DebugLocalVariable` has an argument number.
    pub fn is_parameter(self) -> bool {
        self.operands.len() > 7
    }

    fn argument_number(self) -> u32 {
        // DPC++ writes a literal here.
        if self.flavour == Flavour::Shader200 { self.id(7).unwrap_or(0) } else { self.literal(7) }
    }

    /// The position of a member's offset, which its size follows.
    fn offset_index(self) -> usize {
        if self.flavour == Flavour::OpenCl100 { 6 } else { 5 }
    }
}

/// Where a run of instructions came from.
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
    document: &'a Document<'a>,
    files: FxHashMap<Id, u32>,
    scopes: FxHashMap<Id, Scope>,
    calls: FxHashMap<Id, SourceLocId>,
    layouts: FxHashMap<Id, Arc<Layout>>,
    /// The records of all structs and classes by their size, once one was needed.
    structs: Option<FxHashMap<u64, Vec<Record<'a>>>>,
    /// Likewise the parameters of each function, in order.
    parameters: Option<FxHashMap<Id, Vec<Record<'a>>>>,
}

fn opaque() -> Arc<Layout> {
    Arc::new(Layout { name: "void".to_owned(), size: 0, shape: Shape::Opaque })
}

impl<'a> DebugInfo<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        let (files, scopes, calls, layouts) = Default::default();
        Self { document, files, scopes, calls, layouts, structs: None, parameters: None }
    }

    fn file(&mut self, locs: &mut SourceLocs, id: Id) -> u32 {
        let string = Record::find(self.document, id).and_then(|source| source.id(0)).unwrap_or(id);
        *self.files.entry(string).or_insert_with(|| match self.document.string(string) {
            Some(name) => locs.add_file(SourceFile { name, text: String::new() }),
            None => 0,
        })
    }

    fn scope(&mut self, id: Id) -> Scope {
        let document = self.document;
        let outward = std::iter::successors(Record::find(document, id), |record| match record.op? {
            DebugOp::DebugLexicalBlock => record.link(3),
            DebugOp::DebugLexicalBlockDiscriminator => record.link(2),
            DebugOp::DebugTypeTemplate => record.link(0),
            _ => None,
        });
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
                    (scope.file, scope.line) = (record.id(source).unwrap_or(0), record.literal(source + 1));
                }
            }
            scope
        });
        scope.clone()
    }

    /// Code that an optimiser merged from several lines has none, and gets that of its scope.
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
        locs.add(SourceLoc { file, line, column, function: scope.function, caller })
    }

    /// The place of a `DebugInlinedAt`.
    fn call(&mut self, locs: &mut SourceLocs, id: Id, depth: usize) -> Option<SourceLocId> {
        if !self.calls.contains_key(&id) {
            let record = Record::find(self.document, id)?;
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
    pub fn declaration(&mut self, locs: &mut SourceLocs, record: Record) -> SourceLocId {
        let scope = record.id(5).filter(|_| record.op == Some(DebugOp::DebugLocalVariable));
        let file = record.id(2).unwrap_or(0);
        let line = record.literal(3);
        let column = record.literal(4);
        self.loc(locs, Position { file, line, column, scope, inlined_at: None })
    }

    /// The layout of a variable's type.
    pub fn layout(&mut self, variable: Record) -> Arc<Layout> {
        self.layout_within(variable.id(1), MAX_DEPTH)
    }

    /// The layout of what a variable points to.
    pub fn pointee(&mut self, variable: Record<'a>) -> Option<Arc<Layout>> {
        let pointer = unwrapped(variable.link(1)).find(|ty| ty.op == Some(DebugOp::DebugTypePointer))?;
        Some(self.layout_within(pointer.id(0), MAX_DEPTH))
    }

    fn layout_within(&mut self, id: Option<Id>, depth: usize) -> Arc<Layout> {
        let (Some(id), Some(depth)) = (id, depth.checked_sub(1)) else { return opaque() };
        if let Some(layout) = self.layouts.get(&id) {
            return layout.clone();
        }
        // A type that holds itself meets this in place of its own layout.
        self.layouts.insert(id, opaque());
        let layout = Record::find(self.document, id).and_then(|ty| self.describe(ty, depth)).unwrap_or_else(opaque);
        self.layouts.insert(id, layout.clone());
        layout
    }

    fn describe(&mut self, ty: Record<'a>, depth: usize) -> Option<Arc<Layout>> {
        let mut inner = |index| self.layout_within(ty.id(index), depth);
        let (name, size, shape) = match ty.op? {
            DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => return Some(inner(0)),
            DebugOp::DebugTypedef => return Some(Arc::new(Layout { name: ty.text(0), ..Layout::clone(&inner(1)) })),
            DebugOp::DebugTypeBasic => (ty.text(0), ty.constant(1) / 8, basic_shape(ty.literal(2))),
            DebugOp::DebugTypeEnum => (ty.text(0), ty.constant(6) / 8, Shape::Integer { signed: false }),
            DebugOp::DebugTypePointer => {
                let name = unwrapped(ty.link(0)).map(|ty| ty.text(0)).find(|name| !name.is_empty());
                (format!("{}*", name.as_deref().unwrap_or("void")), 8, Shape::Pointer)
            }
            DebugOp::DebugTypeVector => {
                let element = inner(0);
                let lanes = u64::from(ty.literal(1));
                let size = element.size.saturating_mul(lanes.next_power_of_two());
                (format!("{}{lanes}", element.name), size, Shape::Vector { element, lanes })
            }
            DebugOp::DebugTypeArray => return Some(array(ty, inner(0))),
            DebugOp::DebugTypeComposite => {
                const UNION: u32 = 2;
                let fields = (9..ty.operands.len()).filter_map(|index| self.field(ty.link(index)?, depth)).collect();
                let names = vec![ty.text(0)];
                let is_union = ty.literal(1) == UNION;
                (ty.text(0), ty.constant(7) / 8, Shape::Record { names, is_union, fields, location: None })
            }
            _ => return None,
        };
        Some(Arc::new(Layout { name, size, shape }))
    }

    fn field(&mut self, member: Record, depth: usize) -> Option<Field> {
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
    pub fn parameters(&mut self, function: Id) -> Vec<Record<'a>> {
        let document = self.document;
        let all = self.parameters.get_or_insert_with(|| {
            let records = document.debug_records.iter().filter_map(|&id| Record::find(document, id));
            let mut all: FxHashMap<Id, Vec<Record>> = FxHashMap::default();
            for record in
                records.filter(|record| record.op == Some(DebugOp::DebugLocalVariable) && record.is_parameter())
            {
                all.entry(record.operands[5]).or_default().push(record);
            }
            all.values_mut().for_each(|parameters| parameters.sort_by_key(|record| record.argument_number()));
            all
        });
        all.get(&function).cloned().unwrap_or_default()
    }

    /// The member at these bytes of the struct with this name and size. The name has no template arguments.
    pub fn member(&mut self, name: &str, struct_size: u64, offset: u64, size: u64) -> Option<Record<'a>> {
        let document = self.document;
        let structs = self.structs.get_or_insert_with(|| {
            let mut structs: FxHashMap<u64, Vec<Record>> = FxHashMap::default();
            for record in document.debug_records.iter().filter_map(|&id| Record::find(document, id)) {
                if record.op == Some(DebugOp::DebugTypeComposite) {
                    structs.entry(record.constant(7) / 8).or_default().push(record);
                }
            }
            structs
        });
        let is_named = |record: &&Record| [name, ""].contains(&record.text(0).split('<').next().unwrap_or_default());
        let candidates = structs.get(&struct_size)?.iter().filter(is_named);
        let mut members =
            candidates.flat_map(|&record| (9..record.operands.len()).filter_map(move |at| record.link(at)));
        members.find(|member| {
            let bits = [0, 1].map(|next| member.constant(member.offset_index() + next));
            member.op == Some(DebugOp::DebugTypeMember) && bits == [8 * offset, 8 * size]
        })
    }
}

/// A type, and those that it is another name or a qualified form of.
fn unwrapped(ty: Option<Record<'_>>) -> impl Iterator<Item = Record<'_>> {
    let inward = std::iter::successors(ty, |ty| match ty.op? {
        DebugOp::DebugTypedef => ty.link(1),
        DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => ty.link(0),
        _ => None,
    });
    inward.take(MAX_DEPTH)
}

fn array(ty: Record, element: Arc<Layout>) -> Arc<Layout> {
    const MAX_DIMENSIONS: usize = 8;
    // The older flavours follow the lengths with as many lower bounds, which are 0.
    let lengths = (1..ty.operands.len().min(1 + MAX_DIMENSIONS)).filter_map(|index| match ty.link(index) {
        Some(subrange) if subrange.op.is_none() => Some(subrange.constant(2)),
        _ => Some(ty.constant(index)).filter(|&length| length > 0 || index == 1),
    });
    lengths.rev().fold(element, |element, length| {
        let (base, inner) = element.name.split_at(element.name.find('[').unwrap_or(element.name.len()));
        let name = format!("{base}[{length}]{inner}");
        let size = element.size.saturating_mul(length);
        Arc::new(Layout { name, size, shape: Shape::Array { element, length } })
    })
}

fn basic_shape(encoding: u32) -> Shape {
    match encoding {
        2 => Shape::Bool,
        3 => Shape::Float,
        _ => Shape::Integer { signed: matches!(encoding, 4 | 5) },
    }
}
