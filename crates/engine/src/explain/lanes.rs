//! Which lane of an ESIMD operation made a mistake.

use clsan_diagnostic::problem::kernel::Lanes;
use clsan_ir::SourceLocId;

use super::{AccessFault, BadAccess, DiagnosticContext, Facts, Finding};

impl DiagnosticContext<'_> {
    pub(super) fn lanes_at(&self, loc: SourceLocId) -> Option<Lanes> {
        self.run.prepared.locs.get(loc).lanes
    }

    /// The lanes of the example's instruction, from the first that is wrong.
    pub(super) fn wrong_lanes(&self, finding: &Finding) -> Option<Lanes> {
        let lanes = self.lanes_at(finding.loc)?;
        let lane_at = |offset: u64, bytes: u64| (offset.min(bytes) * u64::from(lanes.count) / bytes.max(1)) as u32;
        let right = match &finding.facts {
            Facts::Access(BadAccess { fault: AccessFault::Outside, object, offsets, bytes, .. }) => {
                u64::try_from(offsets.first)
                    .map_or(0, |start| lane_at(self.objects[*object].size.saturating_sub(start), *bytes))
            }
            Facts::Race(race) => self
                .access_site(race.second)
                .and_then(|site| site.bytes)
                .map_or(0, |bytes| lane_at(race.offset_in_second, bytes)),
            Facts::Uninit(..) => finding.stored_lane.unwrap_or(0),
            _ => 0,
        };
        let right = right.min(lanes.count.saturating_sub(1));
        Some(Lanes { first: lanes.first + right, count: lanes.count - right, ..lanes })
    }
}
