//! The way of one launch through the tiers.

use std::borrow::Cow;
use std::time::Duration;

use clsan_ir::Function;
use clsan_passes::prove::{Proof, Situation, prove};
use clsan_passes::{Tier, Variant};
use clsan_report::Group;
use clsan_vendor::Device;

use super::tiers::{self, Experience, Tuning};
use super::{Code, Kernel};
use crate::careful::{self, Sample, TooSlow};
use crate::device::{self, Trouble};
use crate::exec::{Attempt, Bindings, Watchdog};
use crate::{Launch, Outcome, fast, image};

/// The most variants of fast code that a kernel keeps, in each of its specialisations.
const MOST_VARIANTS: usize = 12;
/// This many variants are made to measure. Later ones rely only on what all launches have proved.
const TAILORED_VARIANTS: usize = 2;

/// What a kernel keeps between launches.
#[derive(Default)]
pub struct State {
    careful: Option<Code>,
    specialisations: Vec<Specialisation>,
    experience: Experience,
}

/// A kernel with its images' formats and its samplers built in.
struct Specialisation {
    known: Vec<image::Known>,
    /// `None` when there was nothing to build in.
    kernel: Option<clsan_passes::Kernel>,
    variants: Vec<Code>,
    on_device: device::Variants,
    last_proof: Option<(Situation, Proof)>,
}

pub struct Passage<'a> {
    kernel: &'a Kernel,
    prepared: &'a clsan_passes::Kernel,
    launch: &'a Launch<'a>,
    bindings: Bindings,
    tuning: Tuning,
    state: &'a mut State,
}

impl<'a> Passage<'a> {
    pub fn new(
        kernel: &'a Kernel,
        prepared: &'a clsan_passes::Kernel,
        launch: &'a Launch,
        tuning: Tuning,
        state: &'a mut State,
    ) -> Result<Self, String> {
        let bindings = Bindings::new(&kernel.linked, prepared, launch).ok_or("there is no memory for its arguments")?;
        Ok(Self { kernel, prepared, launch, bindings, tuning, state })
    }

    pub fn on_cpu(&mut self) -> Result<Outcome, String> {
        match self.try_to_hurry()? {
            Some(outcome) => Ok(outcome),
            None => Ok(self.carefully(None)?.unwrap_or_default()),
        }
    }

    pub fn on_device(&mut self, device: &Device) -> Result<Outcome, String> {
        let (launch, bindings) = (self.launch, &self.bindings);
        let special = specialisation(&mut self.state.specialisations, self.prepared, launch);
        let (prepared, proof) = prove_once(
            &special.kernel,
            &mut special.last_proof,
            self.prepared,
            fast::situation(bindings, launch),
            self.tuning,
        );
        let ran = match launch.options.exact_footprint {
            true => Err(Trouble::Refused(
                "the bytes that it touches decide whether it conflicts with another command".into(),
            )),
            false => special.on_device.run(device, prepared, bindings, launch, &proof),
        };
        let failures = match ran {
            Ok(failures) if failures.is_empty() => return Ok(Outcome { completed: true, ..Outcome::default() }),
            Ok(failures) => failures,
            Err(Trouble::Refused(why)) => return Ok(Outcome { refusal: Some(why), ..self.away_from_device()? }),
            Err(Trouble::Broke(why)) => return Err(format!("the device failed: {why}")),
        };
        let (sample, unexplained) = (failures.sample(launch), failures.unexplained(self.kernel, prepared, launch));
        let findings = self
            .run_careful(Variant { unwritten: false, ..self.careful_variant() }, None, sample.as_ref())?
            .unwrap_or_default()
            .findings;
        Ok(Outcome {
            findings: if findings.is_empty() { unexplained } else { findings },
            completed: true,
            ..Outcome::default()
        })
    }

    fn away_from_device(&mut self) -> Result<Outcome, String> {
        let regions =
            self.bindings.targets.iter().filter_map(|target| Some((target.region()?.clone(), target.usage.writes)));
        let regions: Vec<_> = regions.collect();
        regions.iter().try_for_each(|(region, _)| region.allocation.fetch(0..region.allocation.size()))?;
        let outcome = self.on_cpu();
        regions
            .iter()
            .filter(|found| found.1)
            .for_each(|(region, _)| region.allocation.send(region.offset..region.offset + region.size));
        outcome
    }

    /// `None` when the launch has to be careful, however long that takes.
    fn try_to_hurry(&mut self) -> Result<Option<Outcome>, String> {
        let is_forced = self.tuning.tier.is_some();
        let compile_time = tiers::compile_time(self.prepared.code.functions().map(Function::size).sum());
        if self.launch.options.exact_footprint
            || self.tuning.tier == Some(Tier::Careful)
            || !is_forced && !self.state.experience.may_try_fast()
        {
            return Ok(None);
        }
        let budget = self.state.experience.budget(compile_time, self.launch.range.items());
        if let Some(budget) = budget
            .filter(|_| !is_forced && self.state.specialisations.iter().all(|special| special.variants.is_empty()))
            && let Ok(outcome) = self.carefully(Some(budget))?
        {
            return Ok(Some(outcome));
        }
        if let Some(outcome) = self.quickly()? {
            return Ok(Some(outcome));
        }
        if !self.state.experience.is_wary {
            // Careful code mostly finds the cause of a doubt soon. If not, there may have been none.
            if let Ok(outcome) = self.carefully(Some(if is_forced { Duration::ZERO } else { compile_time }))? {
                self.state.experience.is_wary = outcome.findings.is_empty();
                return Ok(Some(outcome));
            }
            self.state.experience.is_wary = true;
            return self.quickly();
        }
        Ok(None)
    }

    fn careful_variant(&self) -> Variant {
        let has = |group| self.launch.options.checks.has(group);
        Variant::careful(has(Group::Races), has(Group::Uninit), has(Group::Arithmetic))
    }

    fn carefully(&mut self, budget: Option<Duration>) -> Result<Result<Outcome, TooSlow>, String> {
        self.run_careful(self.careful_variant(), budget, None)
    }

    fn run_careful(
        &mut self,
        variant: Variant,
        budget: Option<Duration>,
        sample: Option<&Sample>,
    ) -> Result<Result<Outcome, TooSlow>, String> {
        let &mut Self { kernel, prepared, launch, .. } = self;
        let code = match self.state.careful.take().filter(|code| code.variant == variant) {
            Some(code) => code,
            None => Code::new(prepared, variant)?,
        };
        let (code, watchdog) = (self.state.careful.insert(code), Watchdog::start(launch.options.timeout));
        let outcome = careful::run(
            Attempt { kernel, prepared, launch, bindings: &self.bindings, code, watchdog },
            budget,
            sample,
        );
        let spent = watchdog.started.elapsed();
        let needed = outcome.as_ref().err().map_or(spent, |too_slow| too_slow.0);
        self.state.experience.ran_carefully(spent, needed, launch.range.items());
        Ok(outcome)
    }

    /// `None` after a doubt.
    fn quickly(&mut self) -> Result<Option<Outcome>, String> {
        let (base, kernel, launch) = (self.careful_variant(), self.kernel, self.launch);
        let (State { specialisations, experience, .. }, bindings) = (&mut *self.state, &self.bindings);
        let Specialisation { kernel: special, variants, last_proof, .. } =
            specialisation(specialisations, self.prepared, launch);
        let (prepared, proof) =
            prove_once(special, last_proof, self.prepared, fast::situation(bindings, launch), self.tuning);
        let proof = &*proof;
        let Some(plan) = fast::Plan::new(prepared, bindings, launch, proof, experience.is_wary) else {
            return Ok(None);
        };
        let lanes = fast::lanes_for(kernel, prepared, &launch.range, proof, experience.is_wary, self.tuning.lanes);
        let mut wanted =
            Variant { tier: Tier::Fast, watches: plan.watches.clone(), proof: proof.clone(), lanes, ..base };
        let serves = |code: &Code| {
            let relied_on = code.variant.proof.common(&wanted.proof);
            relied_on == code.variant.proof && code.variant == Variant { proof: relied_on, ..wanted.clone() }
        };
        let position = match variants.iter().position(serves) {
            Some(position) => position,
            None => {
                if variants.len() >= TAILORED_VARIANTS {
                    wanted.proof = variants.iter().fold(wanted.proof, |proof, code| proof.common(&code.variant.proof));
                }
                variants.truncate(MOST_VARIANTS - 1);
                variants.insert(0, Code::new(prepared, wanted)?);
                experience.compiled();
                0
            }
        };
        let (code, watchdog, items) =
            (&variants[position], Watchdog::start(launch.options.timeout), launch.range.items());
        let outcome = fast::run(
            Attempt { kernel, prepared, launch, bindings, code, watchdog },
            &plan,
            experience.expected_fast(items),
        );
        match outcome {
            Ok(_) => experience.ran_fast(watchdog.started.elapsed(), items),
            Err(fast::Doubt) => experience.doubted(),
        }
        Ok(outcome.ok().map(|outcome| Outcome { was_fast: true, ..outcome }))
    }
}

/// The kernel to compile and its proof, which is kept for as long as the launches are alike.
fn prove_once<'k>(
    special: &'k Option<clsan_passes::Kernel>,
    last: &'k mut Option<(Situation, Proof)>,
    prepared: &'k clsan_passes::Kernel,
    situation: Situation,
    tuning: Tuning,
) -> (&'k clsan_passes::Kernel, Cow<'k, Proof>) {
    let kernel = special.as_ref().unwrap_or(prepared);
    if !tuning.proofs {
        return (kernel, Cow::Owned(Proof::nothing(kernel)));
    }
    last.take_if(|(known, _)| *known != situation);
    let (_, proof) = last.get_or_insert_with(|| {
        let proof = prove(kernel, &situation);
        (situation, proof)
    });
    (kernel, Cow::Borrowed(proof))
}

fn specialisation<'s>(
    list: &'s mut Vec<Specialisation>,
    prepared: &clsan_passes::Kernel,
    launch: &Launch,
) -> &'s mut Specialisation {
    let known: Vec<_> = launch.arguments.iter().map(image::Known::of).collect();
    let position = list.iter().position(|special| special.known == known).unwrap_or_else(|| {
        let kernel = image::specialise(prepared, launch.arguments);
        list.truncate(MOST_VARIANTS - 1);
        list.insert(
            0,
            Specialisation { known, kernel, variants: Vec::new(), on_device: Default::default(), last_proof: None },
        );
        0
    });
    &mut list[position]
}
