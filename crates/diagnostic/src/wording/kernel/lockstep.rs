//! Code that relies on a sub-group running in lockstep.

use super::{Context, Text, who};
use crate::problem::kernel::{ObjectName, Operation, RelianceDetails};

impl Context<'_> {
    pub fn reliance(self, name: &ObjectName, [earlier, later]: [Operation; 2], details: &RelianceDetails) -> Text {
        let RelianceDetails { part, width, .. } = details;
        let both = if later == earlier { format!("{later}s") } else { format!("{later} and {earlier}") };
        let other = who(&self.execution.range, &details.earlier_item);
        let barrier = self.dialect.barrier_between_steps[details.fenced_memory];
        let help = match details.same_line {
            true => format!(
                "put {barrier} between the steps, outside any `if`; where one step reads what it also writes, read into \
                 a variable and call another barrier before writing"
            ),
            false => format!("put {barrier} between the two, outside any `if`"),
        };
        Text::new(format!("{both} of {name} by two work-items of a sub-group, with only lockstep to order them"))
            .label(format!("{later} of {part}"))
            .related(format!("{earlier} of {part}, in {other}"), &details.earlier_place)
            .note(format!(
                "this works while each {width} work-items run in lockstep, as on the imitated device, so it is reported \
                 only with --strict"
            ))
            .help(help)
    }
}
