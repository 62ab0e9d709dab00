//! A kernel, its code in each tier, and the choice between them.

mod on_device;
mod passage;
mod prover;
mod state;
mod tiers;
pub(crate) mod trace;

use std::sync::{Arc, OnceLock};

use clsan_diagnostic::Diagnostic;
use clsan_diagnostic::internal::catch_internal;
use clsan_ir::{EntityRef, EntryPoint, KernelInfo, Space};
use clsan_passes::ObjectKind;
use clsan_vendor::Device;

use parking_lot::Mutex;
use passage::LaunchDriver;
use state::State;
pub use tiers::TierOverrides;

use crate::code::on_compiler_thread;
use crate::error::LaunchError;
use crate::exec::{Running, StandardFloats};
use crate::program::Linked;
use crate::{Launch, NdRange, Outcome};

/// What a kernel needs and may do, known without running it.
#[derive(Clone, Debug, Default)]
pub struct Usage {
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
}

pub struct LinkedKernel {
    pub(crate) linked: Arc<Linked>,
    entry: EntryPoint,
    prepared: OnceLock<Result<clsan_passes::PreparedKernel, LaunchError>>,
    usage: OnceLock<Usage>,
    state: Mutex<State>,
}

impl LinkedKernel {
    pub(crate) fn new(linked: Arc<Linked>, entry: EntryPoint) -> Self {
        Self { linked, entry, prepared: OnceLock::new(), usage: OnceLock::new(), state: Mutex::default() }
    }

    pub fn info(&self) -> &KernelInfo {
        &self.entry.info
    }

    pub fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| {
            let Ok(prepared) = self.prepared() else { return Usage::default() };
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
            Usage {
                local_bytes: bytes_in(Space::Local),
                private_bytes: bytes_in(Space::Private),
                constant_bytes: bytes_in(Space::Constant),
                reads: uses().map(|usage| usage.reads).collect(),
                writes: uses().map(|usage| usage.writes).collect(),
                indirect: (prepared.usage.located.reads, prepared.usage.located.writes),
            }
        })
    }

    /// Runs the launch to its end. Launches take turns, and nothing else may use their memory meanwhile.
    pub fn run(&self, launch: &Launch) -> Outcome {
        self.run_with_overrides(launch, TierOverrides::from_env())
    }

    pub fn run_with_overrides(&self, launch: &Launch, overrides: TierOverrides) -> Outcome {
        self.take_turn(launch, overrides, None)
    }

    /// Runs the launch on a vendor's device if it can, and else on the CPU. What it writes stays on the device until
    /// [`crate::Allocation::sync_to_host`].
    pub fn run_on(&self, device: &Device, launch: &Launch) -> Outcome {
        self.take_turn(launch, TierOverrides::from_env(), Some(device))
    }

    fn take_turn(&self, launch: &Launch, overrides: TierOverrides, device: Option<&Device>) -> Outcome {
        let _turn = (Running::wait(), StandardFloats::enter());
        let mut early = self.construct_variables(launch);
        let mut outcome = self.run_in_turn(launch, overrides, device);
        launch.sink.checkpoint(Vec::new());
        let may_write = |index: &usize| self.usage().writes.get(*index) != Some(&false);
        outcome
            .explain_gaps((0..launch.arguments.len()).filter(may_write).filter_map(|at| launch.arguments[at].region()));
        outcome.findings.splice(..0, early.drain(..));
        outcome
    }

    fn construct_variables(&self, launch: &Launch) -> Vec<Diagnostic> {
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
            .flat_map(|constructor| constructor.run_in_turn(&alone, TierOverrides::from_env(), None).findings)
            .collect()
    }

    fn run_in_turn(&self, launch: &Launch, overrides: TierOverrides, device: Option<&Device>) -> Outcome {
        if launch.range.items() == 0 {
            return Outcome::completed(Vec::new());
        }
        let outcome = catch_internal(|| {
            let state = &mut self.state.lock();
            let mut passage = LaunchDriver::new(self, self.prepared()?, launch, overrides, state)?;
            let mut outcome = match device {
                Some(device) => passage.on_device(device)?,
                None => passage.on_cpu()?,
            };
            outcome.notices.append(&mut passage.notices);
            Ok(outcome)
        });
        outcome
            .unwrap_or_else(|error| Err(error.into()))
            .unwrap_or_else(|error| Outcome::stopped(vec![crate::explain::cannot_run(self.info(), launch, &error)]))
    }

    fn prepared(&self) -> Result<&clsan_passes::PreparedKernel, LaunchError> {
        let prepare = || Ok(on_compiler_thread(|| clsan_passes::prepare(&self.linked.module, self.entry.function))?);
        self.prepared.get_or_init(prepare).as_ref().map_err(LaunchError::clone)
    }
}
