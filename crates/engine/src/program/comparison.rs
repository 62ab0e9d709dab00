//! `--compare`: runs a launch under clsan and on a vendor's device, and reports the outputs that differ.

use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clsan_diagnostic::internal::catch_internal;
use clsan_diagnostic::problem::difference::{Difference, DifferenceFacts};
use clsan_diagnostic::{Checks, Detail, Diagnostic, Group, Kind, Location, Problem, ProgramSource, Severity, Site};
use clsan_ir::{Op, VariableId};
use clsan_os::arch::StandardFloats;
use clsan_passes::bounds::{AccessCheck, known_object};
use clsan_passes::perturb::{Latitude, perturb};
use clsan_passes::unspecified::{self, Results};
use clsan_passes::{PreparedKernel, SiteKind};
use clsan_vendor::{Device, UnitSource, VendorKernel};

use super::{LinkedKernel, LinkedModule, Unit};
use crate::api::{End, Launch, Outcome, RunOptions, Sink};
use crate::compare::{self, Envelope, Input, InputRecorder, Memory, NotCompared, Output, PERTURBED_RUNS, Tolerance};
use crate::exec::LAUNCH_LOCK;
use crate::memory::ProgramVariables;
use crate::tiering::TierOverrides;

const RELAXING_OPTIONS: [&str; 3] = ["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-ffast-math"];

pub struct Comparison<'a> {
    pub device: &'a Device,
    /// The user's tolerance for floats.
    pub tolerance: Option<f64>,
    /// The text that a unit was compiled from.
    pub source_of: &'a dyn Fn(&Unit) -> Option<ProgramSource>,
}

/// What the comparisons of one kernel's launches share.
#[derive(Default)]
pub(super) struct ComparisonCache {
    launches: u64,
    results: Option<Arc<Results>>,
    on_device: Option<Result<VendorKernel, NotCompared>>,
    /// The kernel with perturbed rounding, and its seed, unless it rounds nothing.
    perturbed: Option<Option<(Box<LinkedKernel>, VariableId)>>,
}

/// A perturbed run's findings are not the program's.
struct Discard;

impl Sink for Discard {
    fn should_stop_for(&self, _: Diagnostic) -> bool {
        false
    }
}

/// Whether a finding leaves the launch without one right result, or makes it unsafe to run unchecked.
fn prevents_comparison(finding: &Diagnostic) -> bool {
    finding.severity() == Severity::Error || finding.kind == Kind::UndefinedArithmetic
}

impl LinkedKernel {
    /// Like [`Self::run`]. The outcome also has the differences, and a notice for whatever was not compared.
    pub fn run_and_compare(&self, comparison: &Comparison, launch: &Launch) -> Outcome {
        let _guards = (LAUNCH_LOCK.lock(), StandardFloats::enter());
        let Some(prepared) = self.prepared().ok().filter(|_| launch.range.items() > 0) else {
            return self.run_holding_lock(launch, TierOverrides::from_env(), None);
        };
        let recorder = InputRecorder::new(launch, self.usage().indirect != (false, false));
        let started = Instant::now();
        let recorded = Launch { addresses: &recorder, enqueued: launch.enqueued.clone(), ..*launch };
        let mut outcome = self.run_holding_lock(&recorded, TierOverrides::from_env(), None);
        let cache = &mut *self.comparison.lock();
        cache.launches += 1;
        let time = started.elapsed();
        let mut comparer = Comparer { kernel: self, prepared, comparison, launch, cache, time };
        let compared = catch_internal(|| {
            comparer.check_comparable(&outcome)?;
            comparer.compare(&recorder.finish()?, &mut outcome)
        });
        match compared {
            Ok(Ok(())) => {}
            Ok(Err(why)) => outcome.notices.push(format!("kernel `{}` was not compared: {why}", self.info().name)),
            Err(bug) => outcome.notices.push(format!(
                "kernel `{}` was not compared, since clsan failed; please report this: {bug}",
                self.info().name
            )),
        }
        outcome
    }
}

/// The comparison of one launch.
struct Comparer<'a> {
    kernel: &'a LinkedKernel,
    prepared: &'a PreparedKernel,
    comparison: &'a Comparison<'a>,
    launch: &'a Launch<'a>,
    cache: &'a mut ComparisonCache,
    /// What clsan's own run took.
    time: Duration,
}

impl Comparer<'_> {
    fn check_comparable(&self, outcome: &Outcome) -> Result<(), NotCompared> {
        let info = self.kernel.info();
        let stopped = if let End::Stopped(kind) = outcome.end { Some(kind) } else { None };
        let found = outcome.findings.iter().find(|finding| prevents_comparison(finding)).map(|finding| finding.kind);
        if let Some(kind) = stopped.or(found).or((outcome.dropped > 0).then_some(Kind::OutOfBounds)) {
            return Err(NotCompared::Finding(kind));
        }
        let sees_sub_groups = || unspecified::sees_sub_groups(&self.kernel.linked.module, self.kernel.entry.function);
        let obstacles = [
            (info.is_esimd(), NotCompared::Esimd),
            (!outcome.output.is_empty(), NotCompared::Prints),
            (outcome.relies_on_lockstep, NotCompared::Lockstep),
            (self.prepared.usage.may_spin, NotCompared::Spins),
            (!self.kernel.usage().variables.is_empty(), NotCompared::Variables),
            (!self.has_fixed_sub_groups() && sees_sub_groups(), NotCompared::SubGroups),
        ];
        obstacles.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, why)| Err(why))
    }

    /// Other compilers ignore the attribute.
    fn has_fixed_sub_groups(&self) -> bool {
        let extensions = &self.comparison.device.description.extensions;
        self.kernel.info().required_sub_groups.is_some()
            && extensions.iter().any(|name| name == "cl_intel_required_subgroup_size")
    }

    fn compare(&mut self, input: &Input, outcome: &mut Outcome) -> Result<(), NotCompared> {
        let info = self.kernel.info();
        let results = self.cache.results.get_or_insert_with(|| unspecified::find(self.prepared).into()).clone();
        let (outputs, skipped) = compare::outputs((info, &self.prepared.usage, &results), input, self.launch, outcome)?;
        for (parameter, why) in skipped {
            let name = |index: usize| format!("`{}`", info.parameters[index].name);
            let memory = parameter.map_or("memory behind a pointer".into(), name);
            outcome.notices.push(format!("{memory} of kernel `{}` was not compared: {why}", info.name));
        }
        if outputs.is_empty() {
            return Ok(());
        }
        let on_device = self.run_on_device(input, &outputs)?;
        let tolerance = self.tolerance();
        let envelope = |output| Envelope::new(output, output.result_in(&on_device), tolerance);
        let mut differing: Vec<_> = outputs.iter().map(envelope).filter(|it| it.excess().is_some()).collect();
        for run in 0..PERTURBED_RUNS {
            if !differing.iter().any(Envelope::can_widen) {
                break;
            }
            let Some(memory) = self.run_perturbed(input, run, tolerance)? else { break };
            differing.retain_mut(|envelope| {
                envelope.widen(&envelope.output.result_in(&memory));
                envelope.excess().is_some()
            });
        }
        for (index, envelope) in differing.iter().enumerate() {
            if !differing[..index].iter().any(|earlier| earlier.output.is_alias_of(envelope.output)) {
                outcome.findings.extend(self.diagnostic(envelope));
            }
        }
        outcome.notices.push(format!("results were compared with {}", self.comparison.device.description.name));
        Ok(())
    }

    fn has_option(&self, options: &[&str]) -> bool {
        let sources = self.kernel.linked.units.iter().filter_map(Unit::source);
        sources.flat_map(|source| source.options.split_whitespace()).any(|word| options.contains(&word))
    }

    fn tolerance(&self) -> Tolerance {
        // The options for SPIR-V are not kept, and DPC++ relaxes its math by default.
        let is_spirv = self.kernel.linked.units.iter().any(|unit| unit.spirv().is_some());
        let is_relaxed = is_spirv || self.has_option(&RELAXING_OPTIONS);
        Tolerance {
            chosen: self.comparison.tolerance,
            is_relaxed,
            assumes_finite: self.kernel.info().assumes_finite,
            flushes_subnormals: is_relaxed
                || self.has_option(&["-cl-denorms-are-zero"])
                || !self.comparison.device.has_subnormals(),
        }
    }

    fn run_on_device(&mut self, input: &Input, outputs: &[Output]) -> Result<Memory, NotCompared> {
        let Self { kernel, comparison, .. } = *self;
        let build = || {
            let program = kernel.linked.vendor_program.get_or_init(|| {
                let units = kernel.linked.units.iter().map(|unit| unit_source(comparison, unit));
                Ok(comparison.device.build_program(&units.collect::<Result<Vec<_>, _>>()?)?)
            });
            Ok(program.as_ref().map_err(NotCompared::clone)?.kernel(&c_string(&kernel.info().symbol))?)
        };
        let on_device = self.cache.on_device.get_or_insert_with(build).as_mut().map_err(|why| why.clone())?;
        let is_wanted = |block| outputs.iter().any(|output| output.block == block);
        compare::run_on_device(comparison.device, on_device, input, &self.launch.range, is_wanted)
    }

    /// `None` if the kernel rounds nothing.
    fn run_perturbed(&mut self, input: &Input, run: u32, tolerance: Tolerance) -> Result<Option<Memory>, NotCompared> {
        let perturbed = self.cache.perturbed.get_or_insert_with(|| perturbed(self.kernel, tolerance));
        let Some((kernel, seed)) = perturbed else { return Ok(None) };
        let seed = kernel.linked.variables.get(*seed).expect("a global variable has memory");
        // The factor is odd, so seeds are odd and even in turn.
        seed.bytes().write(&(run + 1).wrapping_mul(0x9E37_79B9).to_le_bytes());
        let copy = input.copy()?;
        // A loop that waits for floats to converge may now never end.
        let timeout = Some(50 * self.time + Duration::from_secs(10));
        let options = RunOptions { checks: Checks::NONE, timeout, exact_footprint: false, ..self.launch.options };
        let enqueued = self.launch.enqueued.clone();
        let range = self.launch.range;
        let launch = Launch { range, arguments: &copy.arguments, enqueued, addresses: &copy, sink: &Discard, options };
        match kernel.run_holding_lock(&launch, TierOverrides::from_env(), None).end {
            End::Completed => Ok(Some(copy.memory())),
            End::Stopped(_) => Err(NotCompared::Unstable),
        }
    }

    fn diagnostic(&self, envelope: &Envelope) -> Option<Diagnostic> {
        let excess = envelope.excess()?;
        let info = self.kernel.info();
        let Output { parameter: index, ref region, .. } = *envelope.output;
        let parameter = index.map(|index| &info.parameters[index]);
        let checks = self.launch.options.checks;
        let facts = DifferenceFacts {
            device: self.comparison.device.description.name.clone(),
            launch: self.cache.launches,
            bytes: region.size as u64,
            created: region.created.clone(),
            store: index.and_then(|index| only_store(self.prepared, index)),
            compared: excess.compared,
            differing: excess.differing,
            worst: excess.worst,
            was_fully_checked: [Group::Races, Group::Uninit, Group::Arithmetic].iter().all(|&group| checks.has(group)),
        };
        let name = parameter.map(|parameter| parameter.name.clone());
        let difference = Difference { kernel: info.name.clone(), parameter: name, facts: Detail(facts) };
        let places = parameter.map(|parameter| &parameter.location).into_iter().chain([&info.location]);
        let place = places.into_iter().find(|place| place.line != 0).cloned();
        let site = place.map_or_else(|| Site::Host(self.launch.enqueued.clone()), Site::Source);
        Some(Diagnostic {
            kernel: Some(info.name.clone()),
            launch: Some(self.launch.enqueued.clone()),
            argument: index.map(|index| index as u32),
            ..Diagnostic::at(site, Problem::Difference(difference.into()))
        })
    }
}

/// The place of the kernel's stores through a parameter, if they are all on one line.
fn only_store(prepared: &PreparedKernel, parameter: usize) -> Option<Location> {
    let body = &prepared.code.body;
    let checks = body.insts().filter(|inst| matches!(inst.op, Op::CheckAccess(_))).filter_map(AccessCheck::of);
    let own = checks.filter(|check| known_object(body, check.object) == Some(parameter as u32));
    let sites = own.map(|check| prepared.code.sites.get(check.site));
    let stores = sites.filter(|site| matches!(site.kind, SiteKind::Access(access) if access.mode.writes()));
    let mut places = stores.map(|site| prepared.locs.location(site.loc));
    let first = places.next().filter(|place| place.line != 0)?;
    places.all(|place| (&place.file, place.line) == (&first.file, first.line)).then_some(first)
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

fn unit_source(comparison: &Comparison, unit: &Unit) -> Result<UnitSource, NotCompared> {
    if let Some(spirv) = unit.spirv() {
        let source = UnitSource::Spirv { module: spirv.to_bytes(), constants: spirv.specialized() };
        return comparison.device.takes_spirv().then_some(source).ok_or(NotCompared::Spirv);
    }
    let source = (comparison.source_of)(unit).ok_or(NotCompared::NoSource)?;
    let clean = |text: &str| text.replace(['\u{feff}', '\0'], "");
    Ok(UnitSource::OpenClC {
        text: clean(&source.text),
        // Some drivers print their warnings among the program's output.
        options: c_string(&format!("{} -w", source.options)),
        headers: source.headers.iter().map(|(name, text)| (c_string(name), clean(text))).collect(),
    })
}

fn perturbed(kernel: &LinkedKernel, tolerance: Tolerance) -> Option<(Box<LinkedKernel>, VariableId)> {
    let calls = |builtin: &str| kernel.linked.units.iter().any(|unit| unit.0.calls(builtin));
    let is_approximate = |name: &str| {
        let (forms, geometric): (&[&str], &[&str]) = match name {
            "divide" => (&["divide", "recip", "rsqrt"], &["fast_normalize"]),
            "sqrt" => (&["sqrt", "rsqrt"], &["fast_distance", "fast_length", "fast_normalize"]),
            _ => (&[name], &[]),
        };
        tolerance.is_relaxed
            || forms.iter().any(|form| calls(&format!("native_{form}")) || calls(&format!("half_{form}")))
            || geometric.iter().any(|name| calls(name))
    };
    let latitude = Latitude { is_approximate: &is_approximate, flushes_subnormals: tolerance.flushes_subnormals };
    let (module, seed) = perturb(&kernel.linked.module, kernel.entry.function, latitude)?;
    let variables = ProgramVariables::new(&module)?;
    let linked = LinkedModule::new(module, Vec::new(), variables);
    Some((LinkedKernel::new(linked.into(), kernel.entry.clone()).into(), seed))
}
