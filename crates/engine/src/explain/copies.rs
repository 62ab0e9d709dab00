//! Asynchronous copies and their waits.

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_ir::SourceLocId;
use clsan_passes::Mode;

use super::DiagnosticContext;
use super::access::action;

impl DiagnosticContext<'_> {
    /// With `fills` the object is the copy's destination, else its source.
    pub fn touched_in_flight(&self, loc: SourceLocId, mode: Mode, object: usize, copy: u32, fills: bool) -> Diagnostic {
        let doing = if fills { "filling" } else { "reading" };
        let message =
            format!("{} of {} while an asynchronous copy is still {doing} it", action(mode, false), self.name(object));
        let diagnostic = self
            .begin(Kind::AsyncCopy, loc, message)
            .related("the copy starts here", self.site(self.run.code.loc(copy)))
            .help("call `wait_group_events` on the copy's event first");
        self.describe(diagnostic, object)
    }

    pub fn never_awaited(&self, loc: SourceLocId, object: usize) -> Diagnostic {
        let message = format!("the kernel ends without waiting for its asynchronous copy into {}", self.name(object));
        let diagnostic = self.begin(Kind::AsyncCopy, loc, message);
        self.describe(diagnostic.help("call `wait_group_events` on the copy's event before the kernel returns"), object)
    }

    pub fn differing_copies(&self, loc: SourceLocId, argument: &str) -> Diagnostic {
        self.begin(Kind::AsyncCopy, loc, format!("the work-items of a group pass a different {argument} here"))
            .label("differs from that of the group's first work-item")
            .help("the group makes one copy together, so compute the arguments from `get_group_id`, not from the work-item's own id")
    }

    pub fn unknown_event(&self, loc: SourceLocId) -> Diagnostic {
        self.begin(Kind::AsyncCopy, loc, "a wait for an event that no copy has returned")
            .label("the event was never set, or holds something else")
            .help("wait only for what `async_work_group_copy` returned, on the paths where it was called; the count is that of the events")
    }
}
