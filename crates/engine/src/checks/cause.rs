//! The facts of a mistake, kept until the launch ends and `explain` puts them into words.

use std::ops::Range;

use clsan_diagnostic::Diagnostic;
use clsan_ir::{SourceLocId, SubObjectId};
use clsan_passes::{Decision, Mode};

use crate::launch::WorkItem;
use crate::races::{Class, Memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Outside its object, or the object has no memory.
    Outside,
    Freed,
    /// Outside this member, which starts this far into the object.
    SubObject(SubObjectId, i64),
    Forbidden,
    /// The access needs this alignment.
    Misaligned(u64),
}

pub struct BadAccess {
    pub fault: Fault,
    pub object: usize,
    pub mode: Mode,
    pub is_atomic: bool,
    pub address: u64,
    pub offset: i64,
    pub bytes: u64,
    /// The offsets that all the accesses with this cause span.
    pub reach: Range<i64>,
    /// The offset of the last one.
    pub last_offset: i64,
}

#[derive(Clone, Copy)]
pub struct Party {
    pub item: WorkItem,
    pub site: u32,
    pub class: Class,
}

#[derive(Clone, Copy)]
pub struct Race {
    pub object: usize,
    pub offset: u64,
    pub memory: Memory,
    pub first: Party,
    pub second: Party,
    /// A barrier that came between them.
    pub barrier: Option<SourceLocId>,
    /// Whether any of the races with this cause was between a read and a write, and between two writes.
    pub with_read: bool,
    pub between_writes: bool,
    /// Whether any was between two groups.
    pub between_groups: bool,
    pub same_value: bool,
}

pub enum Source {
    /// `run` holds the offsets of the unwritten bytes around the one that was read.
    Memory {
        object: usize,
        offset: u64,
        run: Range<u64>,
        read_at: Option<u32>,
    },
    Variable {
        variable: u32,
        offset: u64,
    },
    SpareLane,
}

#[derive(Clone, Copy, Hash)]
pub enum Use {
    Decides(Decision),
    StoredIn(usize),
}

pub enum Cause {
    Access(BadAccess),
    Race(Race),
    Uninit(Source, Use),
    Worded(Box<Diagnostic>),
}
