//! The way of a launch that is meant for a vendor's device.

use clsan_passes::Variant;
use clsan_vendor::Device;

use super::passage::LaunchDriver;
use crate::error::LaunchError;
use crate::offload::{
    OffloadError, {self},
};
use crate::{Outcome, checks};

fn device_failed(why: impl std::fmt::Display) -> LaunchError {
    LaunchError::Unsupported(format!("the device failed: {why}"))
}

impl LaunchDriver<'_> {
    pub fn on_device(&mut self, device: &Device) -> Result<Outcome, LaunchError> {
        let launch = self.launch;
        if launch.options.exact_footprint {
            return self
                .away_from_device("the bytes that it touches decide whether it conflicts with another command".into());
        }
        let special = self.state.specialisations.for_launch(self.prepared, launch);
        let prepared = special.kernel.as_ref().unwrap_or(self.prepared);
        let proof = special.fast.prover.prove(prepared, &self.bindings, launch, self.overrides);
        let mut failures = match special.on_device.run(device, prepared, &self.bindings, launch, &proof) {
            Ok(failures) if failures.is_empty() => return Ok(Outcome::completed(Vec::new())),
            Ok(failures) if failures.has_misaligned_atomic() => {
                return self.on_host_memory("it has a misaligned atomic, which no device carries out".into());
            }
            Ok(failures) => failures,
            Err(OffloadError::Unsupported(why)) => return self.away_from_device(why),
            Err(OffloadError::Failed(why)) => return Err(device_failed(why)),
        };
        let variant = Variant { uninit: false, ..self.careful_variant() };
        let sample = failures.sample(launch);
        let mut replay = checks::run(self.careful_attempt(variant)?, sample.as_ref());
        let dropped = sample.as_ref().map_or(0, |_| failures.dropped()).max(replay.outcome.dropped);
        failures.forget_explained(&replay, self.prepared);
        // What was harmless in the sample may not be so in other groups.
        if sample.is_some() && failures.has_undecided(self.prepared) {
            failures.restore_host_memory().map_err(device_failed)?;
            replay.outcome = self.with_findings()?;
        }
        let unexplained = failures.unexplained(self.kernel.info(), self.prepared, launch, &replay);
        let mut outcome = Outcome { dropped, ..replay.outcome };
        outcome.findings.extend(unexplained);
        Ok(outcome)
    }

    fn away_from_device(&mut self, why: String) -> Result<Outcome, LaunchError> {
        for allocation in offload::allocations(self.bindings.objects.iter()) {
            allocation.sync_to_host(0..allocation.size()).map_err(device_failed)?;
        }
        self.on_host_memory(why)
    }

    /// Runs the launch on the CPU, from the host's bytes, and passes the result on to the device.
    fn on_host_memory(&mut self, why: String) -> Result<Outcome, LaunchError> {
        let outcome = self.on_cpu();
        // After a mistake, more than a sub-buffer may have changed, here or on the device.
        let has_findings = outcome.as_ref().is_ok_and(|outcome| !outcome.findings.is_empty());
        let written = self.bindings.objects.iter().filter(|target| target.usage.writes);
        for region in written.filter_map(|target| target.region()) {
            region.allocation.sync_to_device(if has_findings { 0..region.allocation.size() } else { region.extent() });
        }
        Ok(Outcome { refusal: Some(why), ..outcome? })
    }
}
