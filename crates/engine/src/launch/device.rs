//! Runs a launch on a vendor's device, and replays on the CPU the groups in which a check failed.

use clsan_diagnostic::{Diagnostic, Kind, Severity};
use clsan_passes::Variant;
use clsan_vendor::Device;

use super::{LaunchContext, LaunchDriver, LockstepNeed};
use crate::api::Outcome;
use crate::checks;
use crate::error::LaunchError;
use crate::offload::{self, OffloadError};
use crate::tiering::Attempted;

fn device_failed(why: impl std::fmt::Display) -> LaunchError {
    LaunchError::Unsupported(format!("the device failed: {why}"))
}

impl LaunchDriver<'_> {
    pub fn run_on_device(&mut self, device: &Device) -> Result<Outcome, LaunchError> {
        let context @ LaunchContext { info, launch, bindings, .. } = self.context;
        if info.is_esimd() {
            return self.fall_back_to_cpu("it is an ESIMD kernel".into());
        }
        if self.lockstep != LockstepNeed::None {
            return self.fall_back_to_cpu("it may rely on the lockstep of the imitated device".into());
        }
        if launch.options.exact_footprint {
            return self
                .fall_back_to_cpu("the bytes that it touches decide whether it conflicts with another command".into());
        }
        if context.may_read_stale_pixels() {
            return self.fall_back_to_cpu("it may read a pixel that it has written, without an image fence".into());
        }
        let specialisation = self.cache.specialisations.for_launch(context.prepared, launch);
        let prepared = specialisation.kernel.as_ref().unwrap_or(context.prepared);
        let proof = specialisation.speculative.prover.prove(prepared, context);
        let mut failures = match specialisation.device_builds.run(device, prepared, bindings, launch, &proof) {
            Ok(failures) if failures.is_empty() => return Ok(Outcome::completed(Vec::new())),
            Ok(failures) if failures.has_misaligned_atomic() => {
                return self.run_on_host_copy("it has a misaligned atomic, which no device carries out".into());
            }
            Ok(failures) => failures,
            Err(OffloadError::Unsupported(why)) => return self.fall_back_to_cpu(why),
            Err(OffloadError::Failed(why)) => return Err(device_failed(why)),
        };
        let variant = Variant { uninit: false, ..context.baseline_variant() };
        let sample = failures.sample(launch);
        let mut replay = checks::run(self.start_baseline(variant)?, sample.as_ref());
        let dropped = sample.as_ref().map_or(0, |_| failures.dropped()).max(replay.outcome.dropped);
        failures.forget_explained(&replay, context.prepared);
        // What was harmless in the sample may not be so in other groups.
        let is_harmless_race =
            |found: &Diagnostic| found.kind == Kind::DataRace && found.severity() == Severity::Warning;
        let has_harmless_race = replay.outcome.findings.iter().any(is_harmless_race);
        if sample.is_some() && (has_harmless_race || failures.has_undecided(context.prepared)) {
            failures.restore_host_memory().map_err(device_failed)?;
            replay.outcome = self.run_on_cpu(Some(Attempted::FailedCheck), None)?;
        }
        let unexplained = failures.unexplained(info, context.prepared, launch, &replay);
        let mut outcome = Outcome { dropped, ..replay.outcome };
        outcome.findings.extend(unexplained);
        Ok(outcome)
    }

    fn fall_back_to_cpu(&mut self, why: String) -> Result<Outcome, LaunchError> {
        for allocation in offload::allocations(self.context.bindings.objects.iter()) {
            allocation.sync_to_host(0..allocation.size()).map_err(device_failed)?;
        }
        self.run_on_host_copy(why)
    }

    /// Runs the launch on the CPU, from the host's bytes, and passes the result on to the device.
    fn run_on_host_copy(&mut self, why: String) -> Result<Outcome, LaunchError> {
        let outcome = self.run_on_cpu(None, None);
        // After a mistake, more than a sub-buffer may have changed, here or on the device.
        let has_findings = outcome.as_ref().is_ok_and(|outcome| !outcome.findings.is_empty());
        let written = self.context.bindings.objects.iter().filter(|object| object.usage.writes);
        for region in written.filter_map(|object| object.region()) {
            region.allocation.sync_to_device(if has_findings { 0..region.allocation.size() } else { region.extent() });
        }
        Ok(Outcome { refusal: Some(why), ..outcome? })
    }
}
