//! The variables in a stack frame.
//!
//! Microsoft's compiler gives each variable an `S_REGREL32`, which holds for its whole block. When it optimises,
//! variables share slots, and it also gives each an `S_LOCAL` followed by the ranges of code in which the slot is the
//! variable's. clang gives only the latter.

use std::collections::HashSet;

use clsan_diagnostic::Location;
use clsan_ipc::{Base, Variable};
use ms_codeview::parser::Parser;
use ms_codeview::syms::{Block, LVarAddrGap, LVarAddrRange, Local, RegRel, Sym, SymIter, SymKind};
use ms_codeview::types::TypeIndex;

use super::compiland::{Compiland, ends_scope};
use super::inlining::{Frame, Site};
use super::{Pdb, Result, words};

const RBP: u16 = 334;
const RSP: u16 = 335;

fn register_base(register: u16) -> Option<Base> {
    match register {
        RBP => Some(Base::FramePointer),
        RSP => Some(Base::StackPointer),
        _ => None,
    }
}

/// The registers that a procedure's frame offsets count from. They differ in a frame that was realigned.
#[derive(Default)]
struct FrameBases {
    locals: Option<Base>,
    parameters: Option<Base>,
}

impl FrameBases {
    fn of(mut body: SymIter) -> Result<Self> {
        let Some(symbol) = body.find(|symbol| symbol.kind == SymKind::S_FRAMEPROC) else { return Ok(Self::default()) };
        let mut fields = Parser::new(symbol.data);
        fields.skip(22)?;
        let flags = fields.u32()?;
        // The last is R13, whose value the driver does not know.
        let base = |bits: u32| [None, Some(Base::StackPointer), Some(Base::FramePointer), None][bits as usize & 3];
        Ok(Self { locals: base(flags >> 14), parameters: base(flags >> 16) })
    }

    fn for_local(&self, local: &Local, is_inlined: bool) -> Option<Base> {
        const IS_PARAMETER: u16 = 1;
        match local.fixed.flags.get() & IS_PARAMETER {
            0 => self.locals,
            // An inlined function's parameter is a local of the frame, and either register might be meant.
            _ => self.parameters.filter(|_| !is_inlined || self.parameters == self.locals),
        }
    }
}

/// A variable's slot, before its size is known.
struct Slot {
    name: String,
    variable_type: TypeIndex,
    base: Base,
    offset: i32,
    /// The frame that declares it, if it is in scope.
    frame: Option<usize>,
    /// Whether the PDB says that the slot is this variable's at the address.
    is_certain: bool,
}

impl Pdb {
    pub(super) fn try_frame_variables(&self, address: u64) -> Result<Vec<Variable>> {
        let Some(compiland) = self.compiland_at(address)? else { return Ok(Vec::new()) };
        let (slots, frames) = self.slots(compiland, address)?;
        let mut sized = Vec::new();
        for slot in slots {
            sized.extend(self.types()?.size(slot.variable_type)?.filter(|size| *size > 0).map(|size| (slot, size)));
        }
        let bytes = |(slot, size): &(Slot, u64)| i128::from(slot.offset)..i128::from(slot.offset) + i128::from(*size);
        // Without ranges, a pointer into a shared slot may mean any of its variables, so only the longest can bound it.
        let is_overlapped = |own: &(Slot, u64)| {
            let mut others = sized.iter().filter(|other| other.0.base == own.0.base).map(bytes);
            others.any(|other| other.start < bytes(own).end && bytes(own).end < other.end)
        };
        let mut variables = Vec::new();
        for (slot, size) in sized.iter().filter(|own| own.0.is_certain || !is_overlapped(own)) {
            let Some(frame) = slot.frame else { continue };
            let declared = self.declaration(compiland, &frames[frame], &slot.name)?;
            let name = slot.name.clone();
            let parts = self.typed_parts(slot.variable_type);
            variables.push(Variable {
                name,
                base: slot.base,
                offset: slot.offset.into(),
                size: *size,
                declared,
                parts,
            });
        }
        Ok(variables)
    }

    fn slots(&self, compiland: &Compiland, address: u64) -> Result<(Vec<Slot>, Vec<Frame>)> {
        let Some(procedure) = compiland.procedure_at(address) else { return Ok(Default::default()) };
        let bases = FrameBases::of(compiland.body(procedure))?;
        let mut frames =
            vec![Frame { start: compiland.line_at(procedure.code.start)?, at: compiland.line_at(address)? }];
        // For each open scope, its frame if it holds the address.
        let mut scopes: Vec<Option<usize>> = Vec::new();
        let mut slots = Vec::new();
        let mut ranged = HashSet::new();
        let mut local: Option<Local> = None;
        for symbol in compiland.body(procedure) {
            let frame = scopes.last().copied().unwrap_or(Some(0));
            match symbol.kind {
                SymKind::S_BLOCK32 => {
                    let Block { fixed, .. } = symbol.parse_as()?;
                    let inside = self.module.address(fixed.offset_segment).and_then(|start| address.checked_sub(start));
                    scopes.push(frame.filter(|_| inside.is_some_and(|inside| inside < fixed.length.get().into())));
                }
                kind if kind.starts_scope() => {
                    let site = Site::of(&symbol, compiland, procedure, address)?;
                    scopes.push(site.is_some().then_some(frames.len()));
                    frames.extend(site.map(|site| site.frame));
                }
                kind if ends_scope(kind) => _ = scopes.pop(),
                SymKind::S_REGREL32 => {
                    let RegRel { fixed, name } = symbol.parse_as()?;
                    slots.extend(register_base(fixed.register.get()).map(|base| Slot {
                        name: name.to_string(),
                        variable_type: fixed.ty.get(),
                        base,
                        offset: fixed.offset.get() as i32,
                        frame,
                        is_certain: false,
                    }));
                }
                SymKind::S_LOCAL => _ = ranged.insert(local.insert(symbol.parse_as()?).name.to_string()),
                _ => {
                    let Some(local) = local.as_ref().filter(|_| frame.is_some()) else { continue };
                    let place = self.place(&symbol, bases.for_local(local, frame != Some(0)), address)?;
                    slots.extend(place.map(|(base, offset)| Slot {
                        name: local.name.to_string(),
                        variable_type: local.fixed.ty.get(),
                        base,
                        offset,
                        frame,
                        is_certain: true,
                    }));
                }
            }
        }
        slots.retain(|slot| slot.is_certain || !ranged.contains(&slot.name));
        Ok((slots, frames))
    }

    /// Where a symbol says that the whole of the last `S_LOCAL` lies in memory, at an address.
    fn place(&self, symbol: &Sym, frame_base: Option<Base>, address: u64) -> Result<Option<(Base, i32)>> {
        let mut fields = Parser::new(symbol.data);
        let (base, offset) = match symbol.kind {
            SymKind::S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE => return Ok(frame_base.zip(Some(fields.i32()?))),
            SymKind::S_DEFRANGE_FRAMEPOINTER_REL => (frame_base, fields.i32()?),
            SymKind::S_DEFRANGE_REGISTER_REL => {
                let [register_and_flags, offset] = words(&mut fields)?;
                // The flags mark a slot that holds only one member.
                let is_whole = register_and_flags >> 16 == 0;
                (register_base(register_and_flags as u16).filter(|_| is_whole), offset as i32)
            }
            _ => return Ok(None),
        };
        let range: &LVarAddrRange = fields.get()?;
        let gaps: &[LVarAddrGap] = fields.slice(fields.len() / size_of::<LVarAddrGap>())?;
        let inside = self.module.address(range.start).and_then(|start| address.checked_sub(start));
        let holds = |start: u16, size: u16| {
            inside.and_then(|inside| inside.checked_sub(start.into())).is_some_and(|inside| inside < size.into())
        };
        let is_in_gap = gaps.iter().any(|gap| holds(gap.gap_start_offset.get(), gap.range_size.get()));
        Ok(base.filter(|_| holds(0, range.range_size.get()) && !is_in_gap).map(|base| (base, offset)))
    }

    fn declaration(&self, compiland: &Compiland, frame: &Frame, name: &str) -> Result<Option<Location>> {
        let Some((start, at)) = frame.start.zip(frame.at) else { return Ok(None) };
        Ok(self.declarations.local(name, &self.location(compiland, start)?, at.line))
    }
}
