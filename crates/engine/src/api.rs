//! What a caller passes for one launch, and what it gets back.

use std::path::PathBuf;
use std::time::Duration;

use clsan_diagnostic::problem::kernel::EarlierWrite;
pub use clsan_diagnostic::problem::kernel::HostMemory;
use clsan_diagnostic::{Checks, Diagnostic, Kind, Location, Stack};

use crate::image::{Image, Known, Sampler};
use crate::memory::Region;

/// The index space. Unused dimensions have offset 0 and sizes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Need not divide `global`: the last group in a dimension is then smaller.
    pub local: [u64; 3],
}

impl NdRange {
    pub(crate) fn group_counts(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    pub(crate) fn groups(&self) -> u64 {
        self.group_counts().into_iter().fold(1, u64::saturating_mul)
    }

    pub fn items(&self) -> u64 {
        self.global.into_iter().fold(1, u64::saturating_mul)
    }

    /// The linear id of the group in the middle, which is the least likely to be a special case.
    pub(crate) fn central_group(&self) -> u64 {
        let [x, y, z] = self.group_counts();
        (z / 2 * y + y / 2) * x + x / 2
    }

    /// The work-items in a full group.
    pub(crate) fn group_items(&self) -> usize {
        self.local.iter().product::<u64>() as usize
    }

    /// The id and the size of the group with this linear id.
    pub(crate) fn group(&self, number: u64) -> ([u64; 3], [u64; 3]) {
        let id = unflatten(number, self.group_counts());
        (id, self.group_size(id))
    }

    pub(crate) fn group_size(&self, id: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.local[axis].min(self.global[axis] - id[axis] * self.local[axis]))
    }

    pub(crate) fn global_id(&self, item: WorkItem) -> [u64; 3] {
        let (group, size) = self.group(item.group);
        let local = unflatten(item.local.into(), size);
        [0, 1, 2].map(|axis| self.offset[axis].wrapping_add(group[axis] * self.local[axis] + local[axis]))
    }
}

fn unflatten(number: u64, size: [u64; 3]) -> [u64; 3] {
    if number < size[0] {
        return [number, 0, 0];
    }
    [number % size[0], number / size[0] % size[1], number / size[0] / size[1]]
}

/// A work-item, by the linear id of its group and its linear id there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct WorkItem {
    pub group: u64,
    pub local: u32,
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    /// A pointer `offset` bytes into a region. The offset wraps around for a pointer that lies before the region.
    Pointer {
        region: Region,
        offset: usize,
    },
    /// A pointer that the caller could tie to no region, such as null.
    Address(u64),
    /// This many bytes of local memory.
    Local(usize),
    Image(Image),
    Sampler(Sampler),
}

impl Argument {
    pub fn region(&self) -> Option<&Region> {
        match self {
            Self::Pointer { region, .. } | Self::Image(Image { region, .. }) => Some(region),
            _ => None,
        }
    }

    pub(crate) fn known(&self) -> Known {
        match self {
            Self::Image(image) => Known::Image(image.kind, image.format, image.region.allocation.is_all_written()),
            Self::Sampler(sampler) => Known::Sampler(*sampler),
            _ => Known::Nothing,
        }
    }

    pub(crate) fn image(&self) -> Option<&Image> {
        if let Self::Image(image) = self { Some(image) } else { None }
    }
}

pub enum Located {
    Device(Region),
    Host(HostMemory),
    Nothing,
}

/// Tells what lies at an address, for pointers that a kernel reads from memory or makes from integers.
pub trait AddressMap: Sync {
    /// A region also owns the [`crate::Allocation::REDZONE`] bytes on each side of it. Freed regions are found while they
    /// are in quarantine.
    fn locate(&self, address: u64) -> Located;

    /// Brings the rest of a region's allocation up to date for the kernel, which is about to overrun the region.
    fn open_whole(&self, _region: &Region) {}

    /// Whether any of these bytes counts as uninitialised only because the host has a newer copy of it. Even copying
    /// such a byte is a use.
    fn is_stale(&self, _addresses: std::ops::Range<u64>) -> bool {
        false
    }

    /// The earlier commands that explain why a run of a region's bytes is uninitialised.
    fn writers_around(&self, _region: &Region, _gap: std::ops::Range<u64>) -> Vec<EarlierWrite> {
        Vec::new()
    }
}

/// What a launch needs from the process around it while it runs. The defaults suit a caller without a launcher.
pub trait Sink: Sync {
    /// Stores the findings so far, in case the process is killed before the launch ends. Each call replaces the
    /// previous one, and the last call of a launch passes none.
    fn checkpoint(&self, _findings: Vec<Diagnostic>) {}

    /// Whether the debugger should stop at this finding's work-item.
    fn should_stop_for(&self, finding: Diagnostic) -> bool {
        finding.severity() == clsan_diagnostic::Severity::Error
    }

    /// The place in one of the user's files for a place in a program's text.
    fn locate(&self, _at: Location) -> Option<Location> {
        None
    }

    /// Where kernel sources that came from strings are saved, so that a debugger can show them.
    fn source_directory(&self) -> PathBuf {
        std::env::temp_dir()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    pub checks: Checks,
    /// Also report racing writes of one value, and accesses that only lockstep orders.
    pub strict: bool,
    /// Run the work-items of each sub-group in lockstep.
    pub lockstep: bool,
    pub timeout: Option<Duration>,
    pub threads: usize,
    /// Fill in [`Outcome::touched`], even where that makes the launch slower.
    pub exact_footprint: bool,
}

pub struct Launch<'a> {
    pub range: NdRange,
    /// One for each parameter, of the kind that the parameter asks for.
    pub arguments: &'a [Argument],
    pub enqueued: Stack,
    pub addresses: &'a dyn AddressMap,
    pub sink: &'a dyn Sink,
    pub options: RunOptions,
}

impl Launch<'_> {
    /// Whether an uninitialised value that was loaded from an address is [stale](AddressMap::is_stale).
    pub(crate) fn loads_stale_value(&self, address: u64) -> bool {
        /// A value's origin does not record its size.
        const WIDEST_SCALAR: u64 = 8;
        self.addresses.is_stale(address..address.saturating_add(WIDEST_SCALAR))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub enum End {
    #[default]
    Completed,
    /// It was stopped or could not start. A finding of this kind says why, and has [`Diagnostic::stops_launch`].
    Stopped(Kind),
}

#[derive(Default)]
#[must_use]
pub struct Outcome {
    pub end: End,
    pub findings: Vec<Diagnostic>,
    /// What the kernel printed.
    pub output: Vec<u8>,
    /// How many accesses left their allocation, and so were dropped or read zero.
    pub dropped: u64,
    /// Sentences for the summary, about what was not checked or went wrong in clsan.
    pub notices: Vec<String>,
    /// Speculative code ran it to its end, without a deopt.
    pub was_speculative: bool,
    /// It left out checks that an earlier launch with the same accesses had passed.
    pub was_amplified: bool,
    /// How many groups speculative code left to a reporting tier, if it ran the others.
    pub deferred_groups: usize,
    /// How many threads optimised code was to run on, if several.
    pub threads: usize,
    /// Two accesses would have raced but for lockstep.
    pub relies_on_lockstep: bool,
    /// Why it did not run in speculative code, if its length is not the reason.
    pub slowdown: Option<clsan_diagnostic::Slowdown>,
    /// Why it ran on the CPU though a device was asked for.
    pub refusal: Option<String>,
    /// For each argument, what the launch did to its allocation, if that was recorded.
    pub touched: Option<Vec<Touched>>,
    /// Likewise for each region that the launch found by address, by the start of its allocation.
    pub touched_elsewhere: Vec<(usize, Touched)>,
    /// What a stopped launch might have gone on to write, as far as a reporting tier saw it.
    pub(crate) unfinished: Vec<Region>,
}

impl Outcome {
    pub(crate) fn completed(findings: Vec<Diagnostic>) -> Self {
        Self { findings, ..Self::default() }
    }

    /// Whether speculative code could not have given it.
    pub(crate) fn needed_reporting_tier(&self) -> bool {
        !self.findings.is_empty() || !self.output.is_empty()
    }

    /// One of the findings must be the reason.
    pub(crate) fn stopped(findings: Vec<Diagnostic>) -> Self {
        let reason =
            findings.iter().find(|diagnostic| diagnostic.stops_launch).expect("a launch stops only for a finding");
        Self { end: End::Stopped(reason.kind), ..Self::completed(findings) }
    }
}

/// Ranges of bytes in an allocation, sorted and disjoint.
#[derive(Clone, Debug, Default)]
pub struct Touched {
    pub read: Vec<std::ops::Range<usize>>,
    pub written: Vec<std::ops::Range<usize>>,
    /// Accesses that are atomic across the device count only here.
    pub read_atomically: Vec<std::ops::Range<usize>>,
    pub written_atomically: Vec<std::ops::Range<usize>>,
}
