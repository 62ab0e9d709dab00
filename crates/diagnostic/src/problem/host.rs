//! Mistakes of the host program: in API calls, with memory, and in the order of commands.

use serde::{Deserialize, Serialize};

use crate::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostProblem {}

impl HostProblem {
    pub fn kind(&self) -> Kind {
        match *self {}
    }
}
