//! Asynchronous copies and their waits.

use clsan_diagnostic::{Draft, Kind};
use clsan_ir::PlaceId;
use clsan_passes::Mode;

use super::Scene;
use super::access::action;

impl Scene<'_> {
    /// With `fills` the object is the copy's destination, else its source.
    pub fn touched_in_flight(&self, place: PlaceId, mode: Mode, object: usize, copy: u32, fills: bool) -> Draft {
        let doing = if fills { "filling" } else { "reading" };
        let message =
            format!("{} of {} while an asynchronous copy is still {doing} it", action(mode, false), self.name(object));
        let draft = self
            .begin(Kind::AsyncCopy, place, message)
            .related("the copy starts here", self.site(self.attempt.code.place(copy)))
            .help("call `wait_group_events` on the copy's event first");
        self.describe(draft, object)
    }

    pub fn never_awaited(&self, place: PlaceId, object: usize) -> Draft {
        let message = format!("the kernel ends without waiting for its asynchronous copy into {}", self.name(object));
        let draft = self.begin(Kind::AsyncCopy, place, message);
        self.describe(draft.help("call `wait_group_events` on the copy's event before the kernel returns"), object)
    }

    pub fn differing_copies(&self, place: PlaceId, argument: &str) -> Draft {
        self.begin(Kind::AsyncCopy, place, format!("the work-items of a group pass a different {argument} here"))
            .label("differs from that of the group's first work-item")
            .help("the group makes one copy together, so compute the arguments from `get_group_id`, not from the work-item's own id")
    }

    pub fn unknown_event(&self, place: PlaceId) -> Draft {
        self.begin(Kind::AsyncCopy, place, "a wait for an event that no copy has returned")
            .label("the event was never set, or holds something else")
            .help("wait only for what `async_work_group_copy` returned, on the paths where it was called; the count is that of the events")
    }
}
