//! The checks that failed on the device.

use std::collections::BTreeSet;

use clsan_codegen::opencl::Check;
use clsan_ir::PlaceId;
use clsan_report::{Draft, Kind, Site};
use clsan_vendor::Buffer;

use crate::careful::Sample;
use crate::{Kernel, Launch};

const WORD: usize = 4;
const RECORD_WORDS: usize = 3;
/// A launch with no more work-items than this is run again whole.
const LARGEST_REPEATED: u64 = 1 << 18;

struct Failure {
    check: Check,
    place: PlaceId,
    items: u32,
    /// The first and the last.
    groups: [u32; 2],
}

#[derive(Default)]
pub struct Failures(Vec<Failure>);

impl Failures {
    pub(super) fn record_bytes(checks: usize) -> usize {
        WORD * (1 + RECORD_WORDS * checks)
    }

    /// Waits for the launch, and clears the records for the next.
    pub(super) fn collect(records: &Buffer, checks: &[(Check, PlaceId)]) -> Result<Self, String> {
        let mut bytes = vec![0; Self::record_bytes(checks.len())];
        records.read(0, &mut bytes)?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if words[0] != 0 {
            records.write(0, &vec![0; bytes.len()])?;
        }
        let failed = checks.iter().zip(words[1..].as_chunks::<RECORD_WORDS>().0).filter(|(_, record)| record[0] != 0);
        let failures = failed.map(|(&(check, place), &[items, first, last])| Failure {
            check,
            place,
            items,
            groups: [!first, last],
        });
        Ok(Self(failures.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The part of the launch to run again, or `None` for all of it.
    pub fn sample(&self, launch: &Launch) -> Option<Sample> {
        let groups: BTreeSet<u64> = self.0.iter().flat_map(|failure| failure.groups.map(u64::from)).collect();
        // A race counts the work-items that came second, and divergence those that came, unlike the findings.
        let counted = self.0.iter().filter(|failure| !matches!(failure.check, Check::Race | Check::Divergence));
        let counts = counted.map(|failure| (failure.place, failure.items.into())).collect();
        (launch.range.items() > LARGEST_REPEATED).then(|| Sample { groups: groups.into_iter().collect(), counts })
    }

    /// Forgets the failures that began in one of these groups, which are in order. They had findings on the CPU, and
    /// those are either the same failures or their causes.
    pub fn forget_explained(&mut self, faulty_groups: &[u64]) {
        self.0.retain(|failure| faulty_groups.binary_search(&failure.groups[0].into()).is_err());
    }

    /// Plain findings, for failures that did not show again on the CPU. What looked like a race then was none.
    pub fn unexplained(&self, kernel: &Kernel, prepared: &clsan_passes::Kernel, launch: &Launch) -> Vec<Draft> {
        let drafts = self.0.iter().filter_map(|failure| {
            let (kind, what) = match failure.check {
                Check::Access => (Kind::OutOfBounds, "an access that its memory does not allow"),
                Check::Image => (Kind::ImageBounds, "an access outside an image"),
                Check::Division => (Kind::DivisionByZero, "an integer division by zero"),
                Check::Divergence => (Kind::BarrierDivergence, "a barrier that only part of a group reached"),
                Check::Trap => (Kind::Assertion, "a trap"),
                Check::Race => return None,
            };
            let draft = Draft::new(kind, Site::Source(prepared.places.location(failure.place)), format!("{what} on the device"))
                .note(format!("it first happened in the group with linear id {}", failure.groups[0]))
                .note("that group ran without fault on the CPU, so it depends on rounding, on the order of work-items or on unwritten memory")
                .help("run once without --device, where races and unwritten values are checked in full");
            let (count, name) = (failure.items.into(), kernel.info().name.clone());
            Some(Draft { count, kernel: Some(name), launch: Some(launch.enqueued.clone()), ..draft })
        });
        drafts.filter(|draft| launch.options.checks.reports(draft.kind)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_in_one_group_does_not_hide_a_failure_in_another() {
        let failure = |groups| Failure { check: Check::Access, place: PlaceId::default(), items: 1, groups };
        let mut failures = Failures(vec![failure([0, 7]), failure([3, 3]), failure([7, 7])]);
        failures.forget_explained(&[0, 7]);
        assert_eq!(failures.0.iter().map(|failure| failure.groups).collect::<Vec<_>>(), [[3, 3]]);
    }
}
