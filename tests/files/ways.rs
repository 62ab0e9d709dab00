//! The other ways to run a kernel test. Left alone, launches as small as these never leave the careful tier.

/// PoCL takes a second for each, so these stand for the rest.
const ON_DEVICE: &[&str] = &[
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
    "races/clean-compare-exchange-loops",
    "races/lockstep",
    "races/missing-barrier-between-steps",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Brisk,
    Fast,
    OnDevice,
}

impl Way {
    pub fn all_for(test: &str) -> Vec<Self> {
        let on_device = ON_DEVICE.iter().any(|name| test.ends_with(name)).then_some(Self::OnDevice);
        let optimised = [Self::Brisk, Self::Fast].into_iter().filter(|_| !test.contains("/layout/"));
        [Self::Plain].into_iter().chain(optimised).chain(on_device).collect()
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Brisk => "brisk/",
            Self::Fast => "fast/",
            Self::OnDevice => "device/",
        }
    }

    pub fn variables(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::Plain => Vec::new(),
            Self::Brisk => vec![("CLSAN_TIER", "brisk")],
            Self::Fast => vec![("CLSAN_TIER", "fast")],
            Self::OnDevice => vec![("CLSAN_DEVICE", "Portable")],
        }
    }
}
