//! The entries that the compiler makes from a construct's clauses, as `libomptarget` takes them.

use std::ops::Range;

use clsan_diagnostic::problem::openmp::{MapClause, MapOrigin, MapType};

const TO: u64 = 0x1;
const FROM: u64 = 0x2;
const ALWAYS: u64 = 0x4;
/// `base` is the address of a pointer, whose copy on the device is made to point to the entry's.
const POINTER_AND_OBJECT: u64 = 0x10;
const PRIVATE: u64 = 0x80;
const LITERAL: u64 = 0x100;
const IMPLICIT: u64 = 0x200;
/// Intel's description of the loops of a region.
const LOOP_BOUNDS: u64 = 0x800;
/// A strided section of `target update`, whose entry holds a description instead of its addresses.
const NON_CONTIGUOUS: u64 = 0x1000_0000_0000;
/// The bits from here on give the position of the entry for the struct that this is a member of.
const MEMBER_OF_SHIFT: u32 = 48;

#[derive(Clone, Debug)]
pub struct Clause {
    /// The start of the array or struct.
    pub base: usize,
    pub addresses: Range<usize>,
    pub flags: u64,
    /// The item and its declaration, as in `;a[0:n];main.c;9;22;;`.
    pub description: Option<String>,
}

impl Clause {
    fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    /// Whether it is about data that is, or comes to be, in the device's data environment.
    pub(super) fn maps_data(&self) -> bool {
        !self.has(PRIVATE | LITERAL | LOOP_BOUNDS | NON_CONTIGUOUS) && !self.addresses.is_empty()
    }

    /// Whether its data lies within that of an earlier entry.
    pub(super) fn is_member(&self) -> bool {
        self.flags >> MEMBER_OF_SHIFT != 0 && !self.has(POINTER_AND_OBJECT)
    }

    pub(super) fn copies_back(&self) -> bool {
        self.has(FROM)
    }

    pub(super) fn always_copies(&self) -> bool {
        self.has(ALWAYS)
    }

    /// The host pointer whose copy on the device gets a device address.
    pub(super) fn attached_pointer(&self) -> Option<Range<usize>> {
        self.has(POINTER_AND_OBJECT).then(|| self.base..self.base.saturating_add(size_of::<usize>()))
    }

    pub(super) fn item(&self) -> Option<&str> {
        self.description.as_deref()?.split(';').nth(1).filter(|item| !["", "unknown"].contains(item))
    }

    /// What reports say of it. The entry for a struct has no item or map type of its own, but takes those of its `members`.
    /// Its copy starts `offset` bytes into a block.
    pub(super) fn facts(&self, members: &[&Clause], origin: MapOrigin, offset: usize) -> MapClause {
        let skipped =
            if self.has(POINTER_AND_OBJECT) { offset } else { self.addresses.start.saturating_sub(self.base) };
        let whole = members.iter().find(|member| member.addresses == self.addresses).and_then(|member| member.item());
        let owner = || {
            let member = members.iter().find_map(|member| member.item())?;
            Some(member.split(['.', '-']).next().filter(|owner| *owner != member).unwrap_or("this"))
        };
        let is_whole = self.base == self.addresses.start;
        let item = self.item().or(whole.filter(|_| is_whole && members.len() == 1)).or_else(owner);
        let flags = members.iter().fold(self.flags, |flags, member| flags | member.flags);
        MapClause {
            item: item.map(String::from),
            map_type: [MapType::Alloc, MapType::To, MapType::From, MapType::ToFrom][(flags & (TO | FROM)) as usize],
            origin: if self.has(IMPLICIT) && origin == MapOrigin::Region { MapOrigin::Implicit } else { origin },
            size: self.addresses.len() as u64,
            skipped: skipped as u64,
        }
    }
}
