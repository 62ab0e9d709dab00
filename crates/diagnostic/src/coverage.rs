//! Which lines and branches of kernels ran.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Location;

/// A point in a program's code that sets a flag when a work-item reaches it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Probe {
    /// The start of a function, whose name is in the location.
    Function(Location),
    /// The start of a basic block, with the places of its instructions.
    Block(Vec<Location>),
    /// One way out of a branch, with its number among those at that location.
    Branch(Location, u32),
}

/// By the name of each file.
pub type Coverage = BTreeMap<String, FileCoverage>;

/// Each map says whether its key was reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileCoverage {
    /// By line and name.
    pub functions: BTreeMap<(u32, String), bool>,
    pub lines: BTreeMap<u32, bool>,
    /// By line and column, and then by the way out.
    pub branches: BTreeMap<(u32, u32), BTreeMap<u32, bool>>,
    /// The file's lines, if it could be read.
    pub text: Vec<String>,
}

/// How many of some things were reached, and how many there are.
pub fn tally<'a>(reached: impl IntoIterator<Item = &'a bool>) -> [usize; 2] {
    reached.into_iter().fold([0, 0], |[hit, all], &is_hit| [hit + usize::from(is_hit), all + 1])
}
