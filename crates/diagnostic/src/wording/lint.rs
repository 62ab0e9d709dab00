//! The text of each [`LintProblem`].

use super::{Dialect, Text};
use crate::problem::lint::LintProblem;

pub(super) fn text(problem: &LintProblem, _dialect: &Dialect) -> Text {
    match *problem {}
}
