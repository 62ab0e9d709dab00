//! The facts of a mistake, kept until the launch ends and they become a `Diagnostic`.

use std::collections::BTreeMap;
use std::ops::Range;

use clsan_diagnostic::problem::kernel::{KernelProblem, Offsets, RaceRepair, Rounds};
use clsan_diagnostic::{Extent, Kind, VariableValue};
use clsan_ir::{SourceLocId, SubObjectId};
use clsan_passes::{Decision, Mode};

use crate::api::WorkItem;
use crate::exec::Halt;
use crate::image;
use crate::races::causes::Cause;
use crate::races::{AccessKind, Epoch, MemorySpace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessFault {
    /// Outside its object, or the object has no memory.
    Outside,
    Freed,
    /// Outside this sub-object, which starts this far into the object.
    SubObject(SubObjectId, i64),
    Forbidden,
    /// The pointer names this address space, and its object is in another.
    WrongSpace(clsan_ir::Space),
    /// The access needs this alignment.
    Misaligned(u64),
}

#[derive(Clone)]
pub struct BadAccess {
    pub fault: AccessFault,
    pub object: usize,
    pub mode: Mode,
    pub is_atomic: bool,
    pub address: u64,
    pub bytes: u64,
    pub offsets: Offsets,
}

#[derive(Clone, Copy)]
pub struct RacingAccess {
    pub item: WorkItem,
    pub site: u32,
    pub kind: AccessKind,
}

#[derive(Clone)]
pub struct Race {
    pub object: usize,
    pub offset: u64,
    pub offset_in_second: u64,
    pub memory: MemorySpace,
    pub first: RacingAccess,
    pub second: RacingAccess,
    /// That of the first.
    pub epoch: Epoch,
    pub separation: Separation,
    pub causes: Vec<Cause>,
    /// Whether any of the races with this cause was between a read and a write, and between two writes.
    pub with_read: bool,
    pub between_writes: bool,
    /// Whether any was between two groups.
    pub between_groups: bool,
    pub same_value: bool,
    /// False if one is a read whose value is never used.
    pub is_used: bool,
    /// Of all the races with this cause. Each pair has the sites of the barriers that always came between, the last first.
    pub pairs: BTreeMap<RacingPair, Vec<u32>>,
    pub advice: RaceAdvice,
}

impl Race {
    /// Makes what holds for all races with this cause hold for another too.
    pub fn include(&mut self, other: &Self) {
        self.with_read |= other.with_read;
        self.between_writes |= other.between_writes;
        self.between_groups |= other.between_groups;
        self.same_value &= other.same_value;
    }
}

/// What stands between two racing accesses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Separation {
    Nothing,
    /// The site of the last barrier between them, which does not name their memory.
    BarrierWithoutFlag(u32),
    /// The scope of a barrier between them, or of the two as atomics, does not hold both work-items.
    NarrowScope,
    Groups,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RacingPair {
    /// The earlier and the later.
    pub sites: [u32; 2],
    pub separation: Separation,
}

/// What is known of a race once all those of its launch are.
#[derive(Clone, Default)]
pub struct RaceAdvice {
    pub repairs: Vec<RaceRepair<SourceLocId>>,
    pub rounds: Option<Rounds<SourceLocId>>,
    /// The accesses of the findings that are folded into this one, and the object of each that is an error.
    pub other_locs: Vec<SourceLocId>,
    pub other_races: Vec<usize>,
}

/// Two accesses that would race but for lockstep.
#[derive(Clone, Copy)]
pub struct Reliance {
    /// The earlier and the later.
    pub accesses: [RacingAccess; 2],
    pub object: usize,
    pub offset: u64,
    pub memory: MemorySpace,
}

/// `run` holds the offsets of the uninitialised bytes around the one that was read.
#[derive(Clone)]
pub enum UninitSource {
    Memory { object: usize, offset: u64, run: Range<u64>, read_at: Option<u32> },
    Variable { variable: u32, offset: u64 },
    SpareLane,
}

#[derive(Clone, Copy, Hash)]
pub enum UninitUse {
    Decides(Decision),
    StoredIn(usize),
    /// A float was compared, and the outcome has been used.
    Tested,
}

/// What a check has seen. Objects are indices into the launch's bound objects, and sites are numbered by `Code`.
#[derive(Clone)]
pub enum Facts {
    /// A problem that refers to no object or site, so the check can state it as it is.
    Complete(Box<KernelProblem>),
    /// An access that its object does not allow.
    Access(BadAccess),
    /// Two unordered accesses, one of them a write.
    Race(Box<Race>),
    /// Two accesses that only lockstep orders.
    Reliance(Reliance),
    /// A read of a pixel after the write at site `write`, which went through another parameter if `written_as` has one.
    StalePixel { object: usize, write: u32, written_as: Option<usize>, is_own: bool },
    /// An uninitialised value was used.
    Uninit(UninitSource, UninitUse),
    /// The suspect result of the operation at `site` was used. `numbers` are three operands and that result.
    UndefinedResult { site: u32, numbers: [u64; 4], used_at: SourceLocId, how: UninitUse },
    /// The object is the image's parameter.
    Image { object: usize, fault: image::Fault },
    /// Not all work-items reach sync point `expected`. `sync_point_ids` tells where each is, and `other` is the example's.
    Divergence { expected: u32, sync_point_ids: Vec<u32>, other: u32 },
    /// Memory was accessed while the asynchronous copy from site `copy` writes it (`fills`) or reads it.
    AccessDuringCopy { mode: Mode, object: usize, copy: u32, fills: bool },
    /// The kernel ends while an asynchronous copy still writes the object.
    CopyNeverAwaited { object: usize },
    /// `site` is the loop that was running, if any.
    Halt { halt: Halt, site: Option<u32>, groups_done: u64 },
}

impl Facts {
    /// The earlier of two accesses that conflict.
    pub fn earlier_access(&self) -> Option<RacingAccess> {
        match self {
            Self::Race(race) => Some(race.first),
            Self::Reliance(reliance) => Some(reliance.accesses[0]),
            _ => None,
        }
    }
}

impl From<KernelProblem> for Facts {
    fn from(problem: KernelProblem) -> Self {
        Self::Complete(problem.into())
    }
}

/// One mistake: its first example, and the work-items that share it.
#[derive(Clone)]
pub struct Finding {
    pub kind: Kind,
    pub loc: SourceLocId,
    pub facts: Facts,
    /// Other lines where the same mistake shows.
    pub other_locs: Vec<SourceLocId>,
    pub first: WorkItem,
    pub last: WorkItem,
    /// How many work-items made it.
    pub count: u64,
    /// The bounding boxes of their global ids, and of the pixels outside an image.
    pub work_items: Option<Extent>,
    pub pixels: Option<Extent>,
    /// In ESIMD, which of a store's lanes the example is.
    pub stored_lane: Option<u32>,
    /// The launch was stopped because one work-item did this without end.
    pub endless: bool,
    pub stops_launch: bool,
    /// The variables behind the example, and behind the earlier access of a race.
    pub values: Vec<VariableValue>,
    pub other_values: Option<(WorkItem, Vec<VariableValue>)>,
}

impl Finding {
    /// The most locations that one finding shows beside its own.
    pub const MAX_OTHER_LOCS: usize = 6;

    /// A finding for which no work-item is counted yet.
    pub fn new(kind: Kind, loc: SourceLocId, item: WorkItem, facts: Facts) -> Self {
        Self {
            kind,
            loc,
            facts,
            other_locs: Vec::new(),
            first: item,
            last: item,
            count: 0,
            work_items: None,
            pixels: None,
            stored_lane: None,
            endless: false,
            stops_launch: false,
            values: Vec::new(),
            other_values: None,
        }
    }
}
