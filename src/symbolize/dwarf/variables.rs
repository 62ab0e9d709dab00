//! Where variables lie: in a stack frame, or at a fixed address.

use std::collections::BTreeMap;

use addr2line::gimli::{self, AArch64, AttributeValue, DwAt, Operation, Register, X86_64};
use clsan_diagnostic::Location;
use clsan_ipc::{Base, TypedPart, Variable};
use object::Architecture;

use super::{Dwarf, Entry, EntryId, Reader, types};
use crate::symbolize::records::MAX_DEPTH;
use crate::symbolize::typed_parts;

pub struct StaticVariable {
    pub name: String,
    pub declared: Location,
    id: EntryId,
}

impl Dwarf {
    /// The static variables, by their addresses.
    pub fn statics(&self) -> BTreeMap<u64, StaticVariable> {
        let describe = |entry: &Entry| {
            let address = match sole_operation(entry, gimli::DW_AT_location, 0)? {
                Operation::Address { address } => address,
                Operation::AddressIndex { index } => entry.unit.address(index).ok()?,
                _ => return None,
            };
            Some((address, StaticVariable { name: entry.name()?, declared: entry.declared()?, id: entry.id() }))
        };
        let mut statics = BTreeMap::new();
        self.each_entry(&[gimli::DW_TAG_variable], |entry| statics.extend(describe(&entry)));
        statics
    }

    /// The size of a variable, if its type tells it.
    pub fn size_of(&self, variable: &StaticVariable) -> Option<u64> {
        types::size(&self.entry_by_id(variable.id)?.target().filter(|target| !types::is_open_ended(target))?)
    }

    pub fn typed_parts(&self, variable: &StaticVariable) -> Vec<TypedPart> {
        self.entry_by_id(variable.id).map(|entry| parts_of(&entry)).unwrap_or_default()
    }

    pub fn frame_variables(&self, address: u64) -> Vec<Variable> {
        let Some(function) = self.unit_holding(address).and_then(|unit| function_holding(&unit, address, 0)) else {
            return Vec::new();
        };
        let frame_base = match sole_operation(&function, gimli::DW_AT_frame_base, address) {
            Some(Operation::CallFrameCFA) => Some(Base::CallFrame),
            Some(Operation::Register { register }) => register_base(self, register),
            _ => None,
        };
        let mut variables = Vec::new();
        let mut scopes = vec![function];
        while let Some(scope) = scopes.pop() {
            for child in scope.children() {
                match child.tag() {
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                        variables.extend(variable(&child, frame_base, address));
                    }
                    gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if child.holds(address) => {
                        scopes.push(child);
                    }
                    _ => {}
                }
            }
        }
        variables
    }
}

/// Functions also sit in namespaces, and gcc puts a lambda's in its class, inside the function that wrote it.
fn function_holding<'a>(parent: &Entry<'a>, address: u64, depth: usize) -> Option<Entry<'a>> {
    let children = parent.children();
    let direct = children.iter().find(|child| child.tag() == gimli::DW_TAG_subprogram && child.holds(address));
    let mut nested = children.iter().filter(|child| child.raw.has_children() && depth < MAX_DEPTH);
    direct.cloned().or_else(|| nested.find_map(|child| function_holding(child, address, depth + 1)))
}

fn variable(entry: &Entry, frame_base: Option<Base>, address: u64) -> Option<Variable> {
    let (base, offset) = match sole_operation(entry, gimli::DW_AT_location, address)? {
        Operation::FrameOffset { offset } => (frame_base?, offset),
        Operation::RegisterOffset { register, offset, .. } => (register_base(entry.dwarf, register)?, offset),
        _ => return None,
    };
    let size = types::size(&entry.target()?).filter(|size| *size > 0)?;
    let parts = parts_of(entry);
    Some(Variable { name: entry.name()?, base, offset, size, declared: entry.declared(), parts })
}

fn parts_of(variable: &Entry) -> Vec<TypedPart> {
    typed_parts::of(variable.target().and_then(|target| types::layout(&target)))
}

fn register_base(dwarf: &Dwarf, register: Register) -> Option<Base> {
    match (dwarf.architecture, register) {
        (Architecture::X86_64, X86_64::RBP) | (Architecture::Aarch64, AArch64::X29) => Some(Base::FramePointer),
        (Architecture::X86_64, X86_64::RSP) | (Architecture::Aarch64, AArch64::SP) => Some(Base::StackPointer),
        _ => None,
    }
}

/// The operation of a location expression that has only one. A longer one is computed or in pieces, and gives no plain
/// bounds.
fn sole_operation(entry: &Entry, name: DwAt, address: u64) -> Option<Operation<Reader>> {
    let expression = match entry.raw.attr_value(name)? {
        AttributeValue::Exprloc(expression) => expression,
        list => {
            let mut list = entry.unit.attr_locations(list).ok()??;
            let mut places = std::iter::from_fn(|| list.next().ok()?);
            places.find(|place| (place.range.begin..place.range.end).contains(&address))?.data
        }
    };
    let mut operations = expression.operations(entry.unit.encoding());
    let first = operations.next().ok()??;
    matches!(operations.next(), Ok(None)).then_some(first)
}
