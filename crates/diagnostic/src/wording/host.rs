//! The text of each [`HostProblem`].

use super::{Dialect, Text};
use crate::problem::host::HostProblem;

pub(super) fn text(problem: &HostProblem, _dialect: &Dialect) -> Text {
    match *problem {}
}
