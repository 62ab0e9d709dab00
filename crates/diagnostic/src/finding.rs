//! The finished report. Its serialised form is what `--json` writes.

use std::fmt::{self, Display, Formatter};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::coverage::Coverage;
use crate::{Kind, Location, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub findings: Vec<Finding>,
    pub summary: Summary,
    /// It has a file format of its own.
    #[serde(skip)]
    pub coverage: Coverage,
}

impl Report {
    pub const VERSION: u32 = 1;

    pub fn new(findings: Vec<Finding>, summary: Summary) -> Self {
        Self { version: Self::VERSION, findings, summary, coverage: Coverage::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub count: u64,
    pub message: String,
    pub location: Option<Location>,
    /// Other places by which a suppression may name it: the line as it was compiled, or the call into a Python package.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<Location>,
    /// Shown under the faulting line.
    pub label: Option<String>,
    #[serde(default)]
    pub related: Vec<RelatedPlace>,
    #[serde(default)]
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub kernel: Option<String>,
    pub work_item: Option<Vec<u64>>,
    pub work_items: Option<Extent>,
    /// How many of the work-items in that box failed. Unlike `count`, it is of one launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work_items_failed: Option<u64>,
    pub accesses: Option<Extent>,
    /// The kernel's variables behind it, the nearest first.
    #[serde(default)]
    pub values: Vec<VariableValue>,
    /// The user's frames of the host call that went wrong or launched the kernel, innermost first.
    #[serde(default)]
    pub stack: Vec<Location>,
    /// The file names of the executable and the libraries on that stack, without OpenCL's own.
    #[serde(default)]
    pub libraries: Vec<String>,
    /// Its likely symptoms, and those of its repeats that a suppression could tell from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folded: Vec<Finding>,
}

/// The value that one of a kernel's variables had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableValue {
    pub name: String,
    /// A number, `true`, `false` or [`Self::UNDEFINED`].
    pub value: String,
    pub function: Option<String>,
    /// The global id, if it is of the other work-item of a race.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work_item: Option<Vec<u64>>,
    /// The variable may have been assigned since this value was read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub earlier: bool,
    /// The notes do not show it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub minor: bool,
}

impl VariableValue {
    /// The value of a variable that was never written, or that holds an undefined result.
    pub const UNDEFINED: &str = "undefined";
}

impl Display for VariableValue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} = {}{}", self.name, self.value, if self.earlier { " (an earlier value)" } else { "" })
    }
}

/// The bounding box of what went wrong, in a space of `size` that starts at 0. Each field has one number per dimension.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub size: Vec<u64>,
    pub low: Vec<i64>,
    /// Inclusive.
    pub high: Vec<i64>,
}

impl Extent {
    /// Grows the box to hold a point, or makes it around the first.
    pub fn include(extent: &mut Option<Self>, size: &[u64], point: &[i64]) {
        let Self { low, high, .. } =
            extent.get_or_insert_with(|| Self { size: size.into(), low: point.into(), high: point.into() });
        for ((low, high), &at) in low.iter_mut().zip(high).zip(point) {
            (*low, *high) = (at.min(*low), at.max(*high));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelatedPlace {
    pub label: RelatedLabel,
    #[serde(flatten)]
    pub location: Location,
    /// Background that the text form does not quote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub minor: bool,
}

/// What a related place has to do with its finding. Either is saved as its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RelatedLabel {
    /// It calls the function that holds the faulting line, directly or not.
    #[serde(rename = "called from here")]
    Caller,
    #[serde(untagged)]
    Other(String),
}

impl Deref for RelatedLabel {
    type Target = str;

    fn deref(&self) -> &str {
        if let Self::Other(text) = self { text } else { "called from here" }
    }
}

impl Display for RelatedLabel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub errors: usize,
    pub warnings: usize,
    pub suppressed: usize,
    pub launches: u64,
    /// The kernels that ran, by name.
    #[serde(default)]
    pub kernels: Vec<crate::KernelStatistics>,
    /// Accesses outside their allocation, which were dropped or gave zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u64>,
    /// Launches that `--kernels` left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<u64>,
    /// Source files that `clsan lint` read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<u64>,
    /// The file and line of each suppression that hid nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_suppressions: Vec<String>,
    /// What was not checked, and why.
    #[serde(default)]
    pub notices: Vec<String>,
}
