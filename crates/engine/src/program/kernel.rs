//! A kernel of a linked program, and the entry point for its launches.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use clsan_diagnostic::internal::catch_internal;
use clsan_diagnostic::problem::types::Content;
use clsan_diagnostic::{Diagnostic, Location};
use clsan_ir::{EntityRef, EntryPoint, KernelInfo, Space};
use clsan_os::arch::StandardFloats;
use clsan_passes::{ObjectKind, PreparedKernel};
use clsan_vendor::Device;
use parking_lot::Mutex;

use super::comparison::ComparisonCache;
use super::{BinaryKind, LinkedModule, encode_binary};
use crate::api::{Launch, NdRange, Outcome};
use crate::code::on_compiler_thread;
use crate::error::LaunchError;
use crate::exec::{Bindings, LAUNCH_LOCK};
use crate::explain;
use crate::launch::{self, ArgumentTypes, KernelCache, LaunchContext};
use crate::memory::Region;
use crate::tiering::TierOverrides;

/// What a kernel needs and may do, known without running it.
#[derive(Clone, Debug, Default)]
pub struct KernelUsage {
    /// Bytes of `local` variables, without `local` arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// Bytes of `constant` variables, without `constant` arguments.
    pub constant_bytes: u64,
    /// For each parameter, whether the kernel has code that reads through it.
    pub reads: Vec<bool>,
    /// For each parameter, whether the kernel has code that writes through it.
    pub writes: Vec<bool>,
    /// Whether it has code that reads, and code that writes, through pointers that it finds in memory.
    pub indirect: (bool, bool),
    /// The address of each global variable that it names, and whether it reads and whether it writes that.
    pub variables: Vec<(usize, (bool, bool))>,
}

pub struct LinkedKernel {
    pub(super) linked: Arc<LinkedModule>,
    pub(super) entry: EntryPoint,
    prepared: OnceLock<Result<PreparedKernel, LaunchError>>,
    usage: OnceLock<KernelUsage>,
    types: OnceLock<ArgumentTypes>,
    cache: Mutex<KernelCache>,
    pub(super) comparison: Mutex<ComparisonCache>,
}

impl LinkedKernel {
    pub(super) fn new(linked: Arc<LinkedModule>, entry: EntryPoint) -> Self {
        Self {
            linked,
            entry,
            prepared: OnceLock::new(),
            usage: OnceLock::new(),
            types: OnceLock::new(),
            cache: Mutex::default(),
            comparison: Mutex::default(),
        }
    }

    pub fn info(&self) -> &KernelInfo {
        &self.entry.info
    }

    pub fn usage(&self) -> &KernelUsage {
        self.usage.get_or_init(|| {
            let Ok(prepared) = self.prepared() else { return KernelUsage::default() };
            let bytes_in = |space| {
                let sizes = prepared.objects.iter().filter_map(|object| match *object {
                    ObjectKind::Shared { variable, size } | ObjectKind::Private { variable, size, .. } => {
                        (self.linked.module.variables[variable.index()].space == space).then_some(size)
                    }
                    _ => None,
                });
                sizes.fold(0, u64::saturating_add)
            };
            let uses = || (0..prepared.parameters).map(|parameter| prepared.usage.of(parameter));
            let variables = prepared.objects.iter().enumerate().filter_map(|(index, object)| {
                let ObjectKind::Shared { variable, .. } = *object else { return None };
                let region = self.linked.variables.get(variable).filter(|region| region.writable)?;
                let usage = prepared.usage.of(index);
                Some((region.start() as usize, (usage.reads, usage.writes)))
            });
            KernelUsage {
                variables: variables.collect(),
                local_bytes: bytes_in(Space::Local),
                private_bytes: bytes_in(Space::Private),
                constant_bytes: bytes_in(Space::Constant),
                reads: uses().map(|usage| usage.reads).collect(),
                writes: uses().map(|usage| usage.writes).collect(),
                indirect: (prepared.usage.unknown_object.reads, prepared.usage.unknown_object.writes),
            }
        })
    }

    /// The `type-mismatch`, if the kernel computes with these bits of an argument as another type than the host's.
    pub fn check_value(&self, index: usize, content: &Content, bits: u64) -> Option<Diagnostic> {
        let prepared = self.prepared().ok()?;
        self.types(prepared).check_value(self.info(), prepared, index, content, bits)
    }

    fn types(&self, prepared: &PreparedKernel) -> &ArgumentTypes {
        self.types.get_or_init(|| ArgumentTypes::new(self.info(), prepared))
    }

    /// The greatest alignment that the accesses through a parameter need, and the place of one that does.
    pub fn strictest_access(&self, parameter: usize) -> Option<(u64, Location)> {
        let prepared = self.prepared().ok()?;
        prepared.strictest_access(parameter).map(|(alignment, loc)| (alignment, prepared.locs.location(loc)))
    }

    /// The kernel's whole program, for [`super::decode_binary`].
    pub fn program_binary(&self) -> Vec<u8> {
        encode_binary(BinaryKind::Executable, &self.linked.units)
    }

    /// The program's id and the indices of its coverage probes that were reached, if any is new since the last call.
    pub fn take_reached_probes(&self) -> Option<(u64, Vec<u32>)> {
        let (has_news, flags) = self.linked.module.coverage.split_first()?;
        let reached = (0..).zip(flags).filter(|(_, flag)| flag.load(Relaxed) != 0).map(|(index, _)| index);
        (has_news.swap(0, Relaxed) != 0).then(|| (self.linked.id, reached.collect()))
    }

    /// The memory of the program's global and constant variables.
    pub fn program_variables(&self) -> impl Iterator<Item = &Region> {
        self.linked.variables.iter().map(|(_, region)| region)
    }

    /// Runs the launch to its end. Only one launch runs at a time, and nothing else may use its memory meanwhile.
    pub fn run(&self, launch: &Launch) -> Outcome {
        self.run_with_overrides(launch, TierOverrides::from_env())
    }

    pub fn run_with_overrides(&self, launch: &Launch, overrides: TierOverrides) -> Outcome {
        self.with_launch_lock(launch, overrides, None)
    }

    /// Runs the launch on a vendor's device if it can, and else on the CPU. What it writes stays on the device until
    /// [`crate::Allocation::sync_to_host`].
    pub fn run_on(&self, device: &Device, launch: &Launch) -> Outcome {
        self.with_launch_lock(launch, TierOverrides::from_env(), Some(device))
    }

    fn with_launch_lock(&self, launch: &Launch, overrides: TierOverrides, device: Option<&Device>) -> Outcome {
        let _guards = (LAUNCH_LOCK.lock(), StandardFloats::enter());
        self.run_holding_lock(launch, overrides, device)
    }

    pub(super) fn run_holding_lock(
        &self,
        launch: &Launch,
        overrides: TierOverrides,
        device: Option<&Device>,
    ) -> Outcome {
        let early = self.run_constructors(launch);
        let mut outcome = self.run_locked(launch, overrides, device);
        launch.sink.checkpoint(Vec::new());
        outcome.findings.splice(..0, early);
        outcome
    }

    /// Initialises the program's variables, before its first launch.
    fn run_constructors(&self, launch: &Launch) -> Vec<Diagnostic> {
        if std::mem::replace(&mut *self.linked.constructed.lock(), true) {
            return Vec::new();
        }
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let alone = Launch { range, arguments: &[], enqueued: launch.enqueued.clone(), ..*launch };
        let constructors = self.linked.module.constructors.iter().map(|&function| {
            let info = KernelInfo { parameters: Vec::new(), ..self.entry.info.clone() };
            Self::new(self.linked.clone(), EntryPoint { function, info })
        });
        constructors
            .flat_map(|constructor| constructor.run_locked(&alone, TierOverrides::from_env(), None).findings)
            .collect()
    }

    fn run_locked(&self, launch: &Launch, overrides: TierOverrides, device: Option<&Device>) -> Outcome {
        if launch.range.items() == 0 {
            return Outcome::completed(Vec::new());
        }
        let result = catch_internal(|| {
            let LinkedModule { module, variables, .. } = &*self.linked;
            let prepared = self.prepared()?;
            let bindings = &Bindings::new(module, variables, prepared, launch)
                .ok_or_else(|| LaunchError::Resource("there is no memory for its arguments".into()))?;
            let types = self.types(prepared);
            let context =
                LaunchContext { info: self.info(), module, variables, prepared, types, launch, bindings, overrides };
            launch::run(context, &mut self.cache.lock(), device)
        });
        let outcome = result
            .unwrap_or_else(|error| Err(error.into()))
            .unwrap_or_else(|error| Outcome::stopped(vec![explain::cannot_run(self.info(), launch, &error)]));
        self.blame_uninit_on_stop(launch, &outcome);
        outcome
    }

    /// Makes the finding that stopped a launch the likely cause of any uninitialised bytes in what it may write.
    fn blame_uninit_on_stop(&self, launch: &Launch, outcome: &Outcome) {
        let Some(reason) = outcome.findings.iter().find(|finding| finding.stops_launch) else { return };
        let written =
            launch.arguments.iter().enumerate().filter(|&(index, _)| self.usage().writes.get(index) != Some(&false));
        for region in written.filter_map(|(_, argument)| argument.region()).chain(&outcome.unfinished) {
            region.allocation.set_uninit_cause(reason);
        }
    }

    pub(super) fn prepared(&self) -> Result<&PreparedKernel, LaunchError> {
        let passes =
            if crate::debugger::is_attached() { clsan_passes::prepare_for_debugger } else { clsan_passes::prepare };
        let prepare = || Ok(on_compiler_thread(|| passes(&self.linked.module, self.entry.function))?);
        self.prepared.get_or_init(prepare).as_ref().map_err(LaunchError::clone)
    }
}
