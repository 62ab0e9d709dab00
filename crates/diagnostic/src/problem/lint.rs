//! Mistakes that `clsan lint` finds in source.

use serde::{Deserialize, Serialize};

use crate::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LintProblem {}

impl LintProblem {
    pub fn kind(&self) -> Kind {
        match *self {}
    }
}
