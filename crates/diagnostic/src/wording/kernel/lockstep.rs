//! Sub-groups that run in lockstep: code that relies on that, and mistakes that it does not excuse.

use super::race_repairs::WITHIN_STEP;
use super::{Context, Text, who};
use crate::problem::kernel::{ObjectName, Operation, RaceDetails, RelianceDetails};

impl Context<'_> {
    pub fn reliance(self, name: &ObjectName, [earlier, later]: [Operation; 2], details: &RelianceDetails) -> Text {
        let part = &details.part;
        let both = if later == earlier { format!("{later}s") } else { format!("{later} and {earlier}") };
        let other = who(&self.execution.range, &details.earlier_item);
        let barrier = self.dialect.barrier_between_steps[details.fenced_memory];
        let help = match details.same_line {
            true => format!("put {barrier} between the steps, outside any `if`{WITHIN_STEP}"),
            false => format!("put {barrier} between the two, outside any `if`"),
        };
        let note = |width| {
            format!("this works where each {width} work-items run in lockstep, so it is reported only with --strict")
        };
        Text::new(format!("{both} of {name} by two work-items of a sub-group, with only lockstep to order them"))
            .label(format!("{later} of {part}"))
            .related(format!("{earlier} of {part}, in {other}"), &details.earlier_place)
            .with(self.execution.lockstep_width.map(note), Text::note)
            .help(help)
    }

    /// Why lockstep does not order a race within a group.
    pub fn beyond_lockstep(self, race: &RaceDetails) -> Option<String> {
        let width = self.execution.lockstep_width.filter(|_| race.in_lockstep)?;
        let why = match race.same_sub_group {
            false => "but these two are in different sub-groups",
            true if race.places[0] == race.places[1] => "so these two make this access at once",
            true => "but the paths of a branch that they take differently may run in either order",
        };
        Some(format!("each {width} work-items run in lockstep, {why}"))
    }

    pub fn wait_in_lockstep(self) -> Option<String> {
        let width = self.execution.lockstep_width?;
        Some(format!("each {width} work-items run in lockstep, so none gets past this loop until all have left it"))
    }
}
