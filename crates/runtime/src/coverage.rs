//! Links programs with probes when `--coverage` asks for them, and tells the launcher which were reached.

use clsan_engine::{BuildError, LinkedKernel, Program, Target, Unit};
use clsan_ipc::Message;

use crate::settings;

pub fn link(units: &[Unit], target: &Target) -> Result<Program, Box<BuildError>> {
    if !settings().coverage {
        return Program::link(units, target);
    }
    let (program, id, probes) = Program::link_with_probes(units, target)?;
    clsan_ipc::send(&Message::Probes { program: id, probes });
    Ok(program)
}

/// Follows each launch.
pub fn report(kernel: &LinkedKernel) {
    if let Some((program, probes)) = kernel.take_reached_probes() {
        clsan_ipc::send(&Message::Reached { program, probes });
    }
}
