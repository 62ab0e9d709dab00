//! The checks that failed on the device.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use clsan_diagnostic::problem::kernel::LaunchProblem;
use clsan_diagnostic::{Detail, Diagnostic, Kind, Problem, Site};
use clsan_ir::{DeviceCheck, KernelInfo, SourceLocId};
use clsan_passes::PreparedKernel;
use clsan_passes::instrument::device::RECORD_WORDS;
use clsan_vendor::{Buffer, VendorError};

use crate::checks::{RunResult, Sample};
use crate::{Allocation, Launch};

/// A launch with no more work-items than this is replayed whole.
const MAX_REPLAYED_ITEMS: u64 = 1 << 18;

struct Failure {
    check: DeviceCheck,
    loc: SourceLocId,
    items: u32,
    /// The least and the greatest linear id of the groups in which it failed.
    groups: [u32; 2],
}

impl Failure {
    /// A device cannot tell whether racing writes have the same value, nor whether OpenCL C uses a quotient by zero.
    fn may_be_harmless(&self, prepared: &PreparedKernel) -> bool {
        self.check == DeviceCheck::Race || self.check == DeviceCheck::Division && !prepared.is_sycl
    }

    /// `groups` must be sorted.
    fn began_in(&self, groups: &[u64]) -> bool {
        groups.binary_search(&self.groups[0].into()).is_ok()
    }
}

pub struct Failures {
    list: Vec<Failure>,
    /// The allocations that the device has a copy of from before the launch.
    pub(super) backed_up: Vec<Arc<Allocation>>,
}

impl Failures {
    /// Never 0, since reading the records is also what waits for the launch.
    pub(super) fn record_bytes(checks: usize) -> usize {
        size_of::<[u32; RECORD_WORDS]>() * checks.max(1)
    }

    /// Waits for the launch, and clears the records for the next.
    pub(super) fn collect(records: &Buffer, checks: &[(DeviceCheck, SourceLocId)]) -> Result<Self, VendorError> {
        let mut bytes = vec![0; Self::record_bytes(checks.len())];
        records.read(0, &mut bytes)?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if words.iter().any(|&word| word != 0) {
            records.write(0, &vec![0; bytes.len()])?;
        }
        let failed = checks.iter().zip(words.as_chunks::<RECORD_WORDS>().0).filter(|(_, record)| record[0] != 0);
        let failures =
            failed.map(|(&(check, loc), &[items, first, last])| Failure { check, loc, items, groups: [!first, last] });
        Ok(Self { list: failures.collect(), backed_up: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Restores the host's copy of what the launch read and overwrote.
    pub fn restore_host_memory(&self) -> Result<(), VendorError> {
        self.backed_up.iter().try_for_each(|allocation| allocation.restore_host_from_backup())
    }

    /// The device counts work-items, so one that has an access dropped again and again counts once.
    pub fn dropped(&self) -> u64 {
        let dropped =
            self.list.iter().filter(|failure| matches!(failure.check, DeviceCheck::Dropped | DeviceCheck::Image));
        dropped.map(|failure| u64::from(failure.items)).sum()
    }

    pub fn has_misaligned_atomic(&self) -> bool {
        self.list.iter().any(|failure| failure.check == DeviceCheck::MisalignedAtomic)
    }

    /// Whether a failure is left that only the CPU can tell from something harmless.
    pub fn has_undecided(&self, prepared: &PreparedKernel) -> bool {
        self.list.iter().any(|failure| failure.may_be_harmless(prepared))
    }

    /// The groups to replay, or `None` for all.
    pub fn sample(&self, launch: &Launch) -> Option<Sample> {
        let groups: BTreeSet<u64> = self.list.iter().flat_map(|failure| failure.groups.map(u64::from)).collect();
        // The device's counts of races and divergence differ from the findings': it counts the work-items that came
        // second, and those that reached the barrier.
        let counted =
            self.list.iter().filter(|failure| !matches!(failure.check, DeviceCheck::Race | DeviceCheck::Divergence));
        let counts = counted.map(|failure| (failure.loc, failure.items.into())).collect();
        (launch.range.items() > MAX_REPLAYED_ITEMS).then(|| Sample { groups: groups.into_iter().collect(), counts })
    }

    /// Forgets the failures that the replay on the CPU has reproduced.
    pub fn forget_explained(&mut self, replay: &RunResult, prepared: &PreparedKernel) {
        let line = |loc: SourceLocId| (prepared.locs.get(loc).file, prepared.locs.get(loc).line);
        let lines: HashSet<_> = replay.faulty_locs.iter().copied().map(line).collect();
        self.forget(&replay.faulty_groups, |loc| lines.contains(&line(loc)));
    }

    /// Forgets the failures at a faulty location that began in one of these groups, which must be sorted.
    fn forget(&mut self, faulty_groups: &[u64], is_faulty: impl Fn(SourceLocId) -> bool) {
        self.list.retain(|failure| !failure.began_in(faulty_groups) || !is_faulty(failure.loc));
    }

    /// Findings without details, for the failures that the replay did not reproduce and that cannot be harmless.
    pub fn unexplained(
        &self,
        info: &KernelInfo,
        prepared: &PreparedKernel,
        launch: &Launch,
        replay: &RunResult,
    ) -> Vec<Diagnostic> {
        let diagnostics = self.list.iter().filter(|failure| !failure.may_be_harmless(prepared)).filter_map(|failure| {
            let kind = match failure.check {
                DeviceCheck::Access => Kind::OutOfBounds,
                DeviceCheck::Image => Kind::ImageBounds,
                DeviceCheck::Division => Kind::DivisionByZero,
                DeviceCheck::Divergence => Kind::BarrierDivergence,
                DeviceCheck::Trap => Kind::Assertion,
                DeviceCheck::Race | DeviceCheck::Dropped | DeviceCheck::MisalignedAtomic => return None,
            };
            let problem = Problem::Launch(LaunchProblem::OnDevice { kind, group: Detail(failure.groups[0]) });
            let mut diagnostic = Diagnostic::at(Site::Source(prepared.locs.location(failure.loc)), problem);
            // The device goes on differently after an error, so a failure in a faulty group may be its symptom.
            if let Some(cause) = replay.outcome.findings.first().filter(|_| failure.began_in(&replay.faulty_groups)) {
                diagnostic.add_cause(cause.clone());
            }
            let count = failure.items.into();
            let name = info.name.clone();
            Some(Diagnostic { count, kernel: Some(name), launch: Some(launch.enqueued.clone()), ..diagnostic })
        });
        diagnostics.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups_left(is_at_faulty_line: bool) -> Vec<[u32; 2]> {
        let failure = |groups| Failure { check: DeviceCheck::Access, loc: SourceLocId::default(), items: 1, groups };
        let mut failures = Failures { list: [[0, 7], [3, 3], [7, 7]].map(failure).into(), backed_up: Vec::new() };
        failures.forget(&[0, 7], |_| is_at_faulty_line);
        failures.list.iter().map(|failure| failure.groups).collect()
    }

    #[test]
    fn a_finding_in_one_group_does_not_hide_a_failure_in_another() {
        assert_eq!(groups_left(true), [[3, 3]]);
    }

    #[test]
    fn a_finding_at_one_line_does_not_hide_a_failure_at_another() {
        assert_eq!(groups_left(false), [[0, 7], [3, 3], [7, 7]]);
    }
}
