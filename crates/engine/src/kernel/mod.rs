//! A kernel, and the way of one launch through the tiers.

mod code;
mod tiers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clsan_ir::{Entry, KernelInfo, Op, Space, Sync};
use clsan_passes::{ObjectKind, Tier, Variant, Watch};
use clsan_report::{Draft, Group, Kind, Site};
pub(crate) use code::{Code, shielded};
use parking_lot::Mutex;
use tiers::Experience;

use crate::exec::{Attempt, Bindings, Running, Watchdog};
use crate::program::Linked;
use crate::{Launch, Outcome, Range, careful, fast};

/// After this many variants of fast code, a kernel gets one that is ready for anything.
const MOST_VARIANTS: usize = 6;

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
}

pub struct Kernel {
    pub(crate) linked: Arc<Linked>,
    entry: Entry,
    prepared: OnceLock<Result<clsan_passes::Kernel, String>>,
    usage: OnceLock<Usage>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    variants: Vec<Arc<Code>>,
    experience: Experience,
    /// How long fast code takes to compile, or `None` when it would only ever doubt.
    compile_time: OnceLock<Option<Duration>>,
}

impl Kernel {
    pub(crate) fn new(linked: Arc<Linked>, entry: Entry) -> Self {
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
            }
        })
    }

    /// Runs the launch to its end. Launches take turns, and nothing else may use their memory meanwhile.
    pub fn run(&self, launch: &Launch) -> Outcome {
        let _turn = Running::wait();
        let mut early = self.construct_variables(launch);
        let mut outcome = self.run_in_turn(launch);
        outcome.findings.splice(..0, early.drain(..));
        outcome
    }

    fn construct_variables(&self, launch: &Launch) -> Vec<Draft> {
        if std::mem::replace(&mut *self.linked.constructed.lock(), true) {
            return Vec::new();
        }
        let range = Range { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let alone = Launch { range, arguments: &[], enqueued: launch.enqueued.clone(), ..*launch };
        let constructors = self.linked.module.constructors.iter().map(|&function| {
            let info = KernelInfo { parameters: Vec::new(), ..self.entry.info.clone() };
            Self::new(self.linked.clone(), Entry { function, info })
        });
        constructors.flat_map(|constructor| constructor.run_in_turn(&alone).findings).collect()
    }

    fn run_in_turn(&self, launch: &Launch) -> Outcome {
        if launch.range.items() == 0 {
            return Outcome { completed: true, ..Outcome::default() };
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| self.go_through_tiers(launch)));
        outcome.unwrap_or_else(|panic| Err(code::own_fault(panic))).unwrap_or_else(|why| self.cannot_run(launch, &why))
    }

    pub(crate) fn cannot_run(&self, launch: &Launch, why: &str) -> Outcome {
        let KernelInfo { name, location, .. } = self.info();
        let draft = Draft::new(
            Kind::Unsupported,
            Site::Source(location.clone()),
            format!("clsan cannot run kernel `{name}`: {why}"),
        );
        let draft = Draft { kernel: Some(name.clone()), launch: Some(launch.enqueued.clone()), ..draft };
        Outcome { findings: vec![draft], ..Outcome::default() }
    }

    fn prepared(&self) -> Result<&clsan_passes::Kernel, String> {
        let prepare = || shielded(|| clsan_passes::prepare(&self.linked.module, self.entry.function));
        self.prepared.get_or_init(prepare).as_ref().map_err(String::clone)
    }

    fn go_through_tiers(&self, launch: &Launch) -> Result<Outcome, String> {
        let (prepared, state) = (self.prepared()?, &mut *self.state.lock());
        let bindings = &Bindings::new(&self.linked, prepared, launch).ok_or("there is no memory for its arguments")?;
        let (items, checks) = (launch.range.items(), launch.options.checks);
        let variant = |tier, watches| Variant {
            tier,
            races: checks.has(Group::Races),
            unwritten: checks.has(Group::Uninit),
            arithmetic: checks.has(Group::Arithmetic),
            watches,
        };
        let attempt = |code| Attempt {
            kernel: self,
            prepared,
            launch,
            bindings,
            code,
            watchdog: Watchdog::start(launch.options.timeout),
        };
        let run_carefully = |state: &mut State, budget| {
            let code = state.code(prepared, variant(Tier::Careful, Vec::new()))?;
            let attempt = Attempt {
                kernel: self,
                prepared,
                launch,
                bindings,
                code: &code,
                watchdog: Watchdog::start(launch.options.timeout),
            };
            let outcome = careful::run(attempt, budget);
            let spent = attempt.watchdog.started.elapsed();
            state.experience.ran_carefully(spent, outcome.as_ref().err().map_or(spent, |too_slow| too_slow.0), items);
            Ok::<_, String>(outcome.ok())
        };

        let compile_time = state
            .compile_time
            .get_or_init(|| fast_compile_time(prepared))
            .filter(|_| !launch.options.exact_footprint && tiers::forced() != Some(Tier::Careful));
        if let Some(compile_time) =
            compile_time.filter(|_| tiers::forced().is_some() || state.experience.may_try_fast())
        {
            let has_fast_code = state.variants.iter().any(|code| code.variant.tier == Tier::Fast);
            let budget =
                state.experience.budget(compile_time, items).filter(|_| !has_fast_code && tiers::forced().is_none());
            if let Some(budget) = budget
                && let Some(outcome) = run_carefully(state, Some(budget))?
            {
                return Ok(outcome);
            }
            if let Some(plan) = fast::Plan::new(prepared, bindings, launch, state.experience.stores_unwritten) {
                let code = state.code(prepared, variant(Tier::Fast, plan.watches.clone()))?;
                let attempt = attempt(&code);
                if let Ok(outcome) = fast::run(attempt, &plan, state.experience.expected_fast(items)) {
                    state.experience.ran_fast(attempt.watchdog.started.elapsed(), items);
                    return Ok(outcome);
                }
                state.experience.doubted();
                let outcome = run_carefully(state, None)?.unwrap_or_default();
                state.experience.stores_unwritten |= outcome.findings.is_empty();
                return Ok(outcome);
            }
        }
        Ok(run_carefully(state, None)?.unwrap_or_default())
    }
}

impl State {
    fn code(&mut self, prepared: &clsan_passes::Kernel, mut variant: Variant) -> Result<Arc<Code>, String> {
        let known =
            |variants: &[Arc<Code>], variant: &Variant| variants.iter().find(|code| code.variant == *variant).cloned();
        if known(&self.variants, &variant).is_none() && self.variants.len() > MOST_VARIANTS {
            variant.watches.iter_mut().for_each(|watch| *watch = Watch { unwritten: watch.unwritten, ..Watch::ALL });
        }
        if let Some(code) = known(&self.variants, &variant) {
            return Ok(code);
        }
        let code = Arc::new(Code::new(prepared, variant)?);
        self.variants.push(code.clone());
        self.experience.compiled();
        Ok(code)
    }
}

fn fast_compile_time(prepared: &clsan_passes::Kernel) -> Option<Duration> {
    let insts = || prepared.code.functions().flat_map(|function| function.insts());
    let copies = insts().any(|inst| matches!(inst.op, Op::Sync(Sync::AsyncCopy { .. } | Sync::WaitEvents)));
    (!copies).then(|| tiers::compile_time(insts().count()))
}
