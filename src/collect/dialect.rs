//! Chooses the API in whose names a finding is worded.

use clsan_diagnostic::wording::{self, Text};
use clsan_diagnostic::{Diagnostic, Site};
use clsan_os::library::is_users_source;

use crate::symbolize::frame_filter::is_through_sycl;

/// A finding is SYCL's if any of its host stacks passes through a SYCL runtime. That may also move its site.
pub fn word(diagnostic: &mut Diagnostic) -> Text {
    // Only wording knows which of a problem's stacks are shown, and all dialects show the same.
    let text = wording::text(diagnostic, &wording::OPENCL);
    let stacks = text.sites().chain([&diagnostic.site]).filter_map(Site::host_stack);
    if !stacks.chain(&diagnostic.launch).any(is_through_sycl) {
        return text;
    }
    // A library's kernel, or one without lines, is known to the user by its `submit`.
    let mut is_at_submit = false;
    if let (Site::Source(at), Some(launch)) = (&diagnostic.site, &diagnostic.launch)
        && (at.line == 0 || !is_users_source(&at.file))
    {
        is_at_submit = true;
        diagnostic.library_place = Some(at.clone()).filter(|at| at.line != 0);
        diagnostic.site = Site::Host(launch.clone());
    }
    let mut text = wording::text(diagnostic, &wording::SYCL);
    text.related.retain(|related| !(is_at_submit && matches!(&related.site, Site::Source(at) if at.line == 0)));
    text
}
