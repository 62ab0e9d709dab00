//! What the summary says of each kernel that ran.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelStatistics {
    pub name: String,
    pub launches: u64,
    /// The time of its launches, with that of compiling them to machine code.
    pub seconds: f64,
    #[serde(default)]
    pub work_items: u64,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub slowdowns: BTreeSet<Slowdown>,
}

/// Why a long launch did not run in the fastest tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Slowdown {
    Findings,
    Deoptimised,
    Debugger,
}

impl Slowdown {
    /// Continues "ran in slower code, because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Findings => {
                "it has findings, which may be suppressed ones, in many groups or in groups that share memory"
            }
            Self::Deoptimised => {
                "the parallel checks could not clear it, as when every group prints or it relies on lockstep"
            }
            Self::Debugger => "a debugger or CLSAN_TIER chose a slower tier",
        }
    }
}

impl KernelStatistics {
    /// One entry for each name, in the order of the names.
    pub fn merge(entries: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut totals = BTreeMap::new();
        for Self { name, launches, seconds, work_items, slowdowns } in entries {
            let total = totals.entry(name.clone()).or_insert(Self { name, ..Self::default() });
            total.launches = total.launches.saturating_add(launches);
            total.work_items = total.work_items.saturating_add(work_items);
            total.seconds = (total.seconds + seconds).min(f64::MAX);
            total.slowdowns.extend(slowdowns);
        }
        totals.into_values().collect()
    }
}
