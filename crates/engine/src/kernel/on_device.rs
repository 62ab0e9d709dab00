//! The way of a launch that is meant for a vendor's device.

use clsan_passes::Variant;
use clsan_vendor::Device;

use super::passage::Passage;
use crate::Outcome;
use crate::careful::{self, Judged};
use crate::device::{self, Trouble};

impl Passage<'_> {
    pub fn on_device(&mut self, device: &Device) -> Result<Outcome, String> {
        let launch = self.launch;
        if launch.options.exact_footprint {
            return self
                .away_from_device("the bytes that it touches decide whether it conflicts with another command".into());
        }
        let special = self.state.specialisations.for_launch(self.prepared, launch);
        let prepared = special.kernel.as_ref().unwrap_or(self.prepared);
        let proof = special.fast.prover.prove(prepared, &self.bindings, launch, self.tuning);
        let mut failures = match special.on_device.run(device, prepared, &self.bindings, launch, &proof) {
            Ok(failures) if failures.is_empty() => return Ok(Outcome { completed: true, ..Outcome::default() }),
            Ok(failures) => failures,
            Err(Trouble::Refused(why)) => return self.away_from_device(why),
            Err(Trouble::Broke(why)) => return Err(format!("the device failed: {why}")),
        };
        let variant = Variant { unwritten: false, ..self.careful_variant() };
        let sample = failures.sample(launch);
        let Judged { outcome, faulty_groups } = careful::run(self.careful_attempt(variant)?, sample.as_ref());
        failures.forget_explained(&faulty_groups);
        let mut findings = outcome.findings;
        findings.extend(failures.unexplained(self.kernel, self.prepared, launch));
        Ok(Outcome { findings, completed: true, ..Outcome::default() })
    }

    fn away_from_device(&mut self, why: String) -> Result<Outcome, String> {
        for allocation in device::allocations(self.bindings.targets.iter()) {
            allocation.fetch(0..allocation.size())?;
        }
        let outcome = self.on_cpu();
        let written = self.bindings.targets.iter().filter(|target| target.usage.writes);
        written.filter_map(|target| target.region()).for_each(|region| region.allocation.send(region.extent()));
        Ok(Outcome { refusal: Some(why), ..outcome? })
    }
}
