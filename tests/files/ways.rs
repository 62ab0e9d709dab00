//! The other ways to run a kernel test. Left alone, launches as small as these never leave the careful tier.

use std::path::Path;

use crate::judge::Run;
use crate::marks::Marks;

/// PoCL takes a second for each, so these stand for the rest, which run with `--ignored`.
const ON_DEVICE: &[&str] = &[
    "arithmetic/clean-discarded-quotient",
    "arithmetic/quotient-used-by-a-middle-group",
    "control/barrier-in-branch",
    "control/barrier-in-uneven-loop",
    "control/clean-uniform-branches",
    "memory/array-in-argument",
    "memory/array-in-struct",
    "memory/atomic-bin-out-of-range",
    "memory/clean-packed-struct",
    "memory/constant-table",
    "memory/misaligned-local-vector",
    "memory/null-argument",
    "memory/past-the-row",
    "memory/pointer-chosen-at-run-time",
    "memory/read-of-write-only",
    "memory/sub-buffer-overrun",
    "symptoms/carried-out-despite-flags",
    "symptoms/carried-out-despite-bounds",
    "races/clean-compare-exchange-loops",
    "races/lockstep",
    "races/missing-barrier-between-steps",
];

/// PoCL lacks some of their image formats.
const NOT_ON_DEVICE: [&str; 2] = ["images/formats", "images/kinds"];

/// A device does not check these, or not in all memory.
const NOT_ALWAYS_ON_DEVICE: [&str; 3] = ["data-race", "uninitialized", "undefined-arithmetic"];

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Optimised,
    Speculative,
    /// With the same snapshot as on the CPU.
    OnDevice,
    /// Held to its marks alone. The kernel may fall back to the CPU.
    OnDeviceSlowly,
}

impl Way {
    pub fn all_for(test: &str, marks: &Marks) -> Vec<Self> {
        if test.contains("/layout/") {
            return vec![Self::Plain];
        }
        let on_device =
            if ON_DEVICE.iter().any(|name| test.ends_with(name)) { Self::OnDevice } else { Self::OnDeviceSlowly };
        // Nothing stops a hang on a device.
        let hangs = marks.expected.iter().flat_map(|mark| &mark.kinds).any(|kind| kind == "hang")
            || marks.suppressions.contains("hang");
        let suits_device = !hangs && !NOT_ON_DEVICE.iter().any(|name| test.ends_with(name));
        [Self::Plain, Self::Optimised, Self::Speculative].into_iter().chain(suits_device.then_some(on_device)).collect()
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Optimised => "optimised/",
            Self::Speculative => "speculative/",
            Self::OnDevice | Self::OnDeviceSlowly => "device/",
        }
    }

    /// The engine is to list the code that it ran in the file `trace`.
    pub fn adapt(self, mut marks: Marks, trace: &Path) -> Marks {
        marks.variables.push(("CLSAN_TRACE", trace.into()));
        marks.variables.extend(match self {
            Self::Plain => None,
            Self::Optimised => Some(("CLSAN_TIER", "optimised".into())),
            Self::Speculative => Some(("CLSAN_TIER", "speculative".into())),
            Self::OnDevice | Self::OnDeviceSlowly => Some(("CLSAN_DEVICE", "Portable".into())),
        });
        for mark in marks.expected.iter_mut().filter(|_| self == Self::OnDeviceSlowly) {
            mark.is_optional = mark.kinds.iter().any(|kind| NOT_ALWAYS_ON_DEVICE.contains(&kind.as_str()));
        }
        marks
    }

    /// With `suits_speculative_code`, that code must have run every launch to its end.
    pub fn assert_taken(self, run: &Run, trace: &str, suits_speculative_code: bool) {
        let notices = &run.report.summary.notices;
        let all_start_with = |start| trace.lines().all(|line| line.starts_with(start));
        let is_taken = match self {
            _ if run.report.summary.launches == 0 => true,
            Self::Plain => true,
            Self::Optimised => !trace.is_empty() && all_start_with("optimised"),
            Self::Speculative if suits_speculative_code => {
                trace.ends_with("speculative completed\n") && all_start_with("speculative")
            }
            Self::Speculative => trace.starts_with("speculative"),
            Self::OnDevice => notices.iter().any(|notice| notice.starts_with("kernels ran on")),
            Self::OnDeviceSlowly => notices.iter().any(|notice| notice.contains(" ran on ")),
        };
        assert!(is_taken, "other code ran than the test is for:\n{trace}\n{}", run.outcome.stderr);
    }

    /// Leaves out the line that tells of the device.
    pub fn without_notices(printed: &str) -> String {
        printed.split_inclusive('\n').filter(|line| !line.starts_with("clsan: kernels ran on ")).collect()
    }
}
