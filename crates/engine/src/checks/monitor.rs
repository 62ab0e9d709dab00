//! Routes what the executor sees to the checks. A new check gets a field here, and a call from each event that it needs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clsan_ir::abi::taint::INVALID_READ;
use clsan_ir::memory_model::{ACQUIRE, MemoryScope, RELEASE};
use clsan_passes::{Mode, Tier};

use super::access::{AccessChecks, MemoryAccess};
use super::printf::PrintfCheck;
use super::reporter::Reporter;
use super::uninit::UninitCheck;
use super::{TierUp, arithmetic, async_copy, images, tracking, violations};
use crate::exec::{
    Aborted, AccessRequest, Addresses, AsyncCopy, Event, HookResult, LaneAccess, Machine, Monitor, PrintfCall,
    RunContext, TaintQuery, UninitStore, Violation, abort_if,
};
use crate::tiering;

/// Reading the clock costs as much as this many iterations of a loop.
const POLLS_PER_CLOCK_READ: u32 = 1024;
/// A launch that takes longer may be killed before its end, so its findings are checkpointed as they come.
const LONG_LAUNCH: Duration = Duration::from_millis(20);

pub struct ReportingMonitor {
    pub(super) reporter: Reporter,
    pub(super) accesses: AccessChecks,
    uninit: UninitCheck,
    pub(super) printf: PrintfCheck,
    /// How many objects have their tracking bits.
    registered: usize,
    polls: u32,
    /// How long the run may take before optimised code is the better choice.
    time_budget: Option<Duration>,
    /// The fraction of the run that is done once the running group ends.
    pub(super) progress: f64,
    pub(super) tier_up: Option<TierUp>,
    /// In a run on several threads: the group after which none needs to run.
    pub(super) last_group: Option<Arc<AtomicU64>>,
}

impl ReportingMonitor {
    pub(super) fn new(run: &RunContext, time_budget: Option<Duration>) -> Self {
        Self {
            reporter: Reporter::default(),
            accesses: AccessChecks::new(run, time_budget.is_some()),
            uninit: UninitCheck::default(),
            printf: PrintfCheck::default(),
            registered: 0,
            polls: 0,
            time_budget,
            progress: 1.0,
            tier_up: None,
            last_group: None,
        }
    }

    /// `site` is the loop that is running, or `None` between two groups.
    pub(super) fn check_deadline(&mut self, machine: &Machine, site: Option<u32>, groups_done: u64) -> HookResult {
        abort_if(self.last_group.as_ref().is_some_and(|last| machine.group > last.load(Relaxed)))?;
        violations::check_watchdog(machine, &mut self.reporter, site, groups_done)?;
        let started = machine.run.watchdog.started;
        let Some(time_budget) = self.time_budget else {
            if self.reporter.has_new_findings() && started.elapsed() > LONG_LAUNCH {
                self.reporter.checkpoint(machine);
            }
            return Ok(());
        };
        if let Some(sample) = &mut self.accesses.sample {
            return sample.spend();
        }
        let Some(expected) = tiering::projected_overrun(time_budget, started.elapsed(), self.progress) else {
            return Ok(());
        };
        self.tier_up = Some(TierUp { expected, needs_reporting_tier: self.needs_reporting_tier(machine) });
        Err(Aborted)
    }

    /// Speculative code neither reports, prints nor runs in lockstep, and another thread or lane might end a spin-wait by luck.
    pub(super) fn needs_reporting_tier(&self, machine: &Machine) -> bool {
        !self.reporter.is_empty()
            || !self.printf.output.is_empty()
            || machine.spin.is_repeating()
            || self.relies_on_lockstep()
    }

    pub(super) fn relies_on_lockstep(&self) -> bool {
        self.accesses.races.as_ref().is_some_and(|races| races.relies_on_lockstep)
    }
}

impl Monitor for ReportingMonitor {
    fn start_group(&mut self, machine: &mut Machine) {
        self.reporter.symptoms.start_group(machine);
        self.uninit.start_group();
        self.accesses.races.iter_mut().for_each(|races| races.start_group(machine.group, machine.items()));
    }

    #[inline]
    fn register_objects(&mut self, machine: &mut Machine) {
        while self.registered < machine.objects.bound.len() && machine.run.code.variant.tier == Tier::Optimised {
            tracking::register(machine, &mut self.accesses, self.registered);
            self.registered += 1;
        }
    }

    #[inline]
    fn accesses_done(&mut self, machine: &Machine) {
        self.accesses.flush(machine, &mut self.reporter);
    }

    fn access(&mut self, machine: &Machine, request: AccessRequest) -> HookResult<Addresses> {
        self.accesses.redirect_access(machine, &mut self.reporter, request)
    }

    #[inline(always)]
    fn track(&mut self, machine: &Machine, site: u32, object: usize, access: LaneAccess) -> HookResult {
        // The reporting tiers are not vectorised.
        let pointer = machine.pointer(object, access.addresses[0]);
        let request = AccessRequest { site, pointer, bytes: access.bytes, poisons: access.poisons };
        self.accesses.track(machine, &mut self.reporter, request);
        Ok(())
    }

    fn access_pixel(&mut self, machine: &Machine, mode: Mode, request: AccessRequest) -> HookResult<bool> {
        let access = MemoryAccess::new(machine, mode, request);
        Ok(images::check_pixel(machine, &mut self.reporter, &mut self.accesses, access))
    }

    fn stored_uninit(&mut self, machine: &Machine, store: UninitStore, to: Addresses) -> HookResult {
        self.uninit.stored(machine, &mut self.reporter, store, to);
        Ok(())
    }

    fn stores_uninit_pixel(&mut self, machine: &Machine, store: UninitStore) -> HookResult<bool> {
        Ok((store.whole || self.uninit.is_undefined_result(machine, store.origin))
            && self.uninit.stays_poisoned(machine, &mut self.reporter, store))
    }

    fn invalid_read(&mut self, machine: &Machine, request: AccessRequest) -> HookResult<bool> {
        let read = MemoryAccess::new(machine, Mode::Read, request);
        Ok(self.accesses.check(machine, &mut self.reporter, read).is_carried_out())
    }

    fn poll(&mut self, machine: &Machine, site: u32) -> HookResult {
        self.polls = (self.polls + 1) % POLLS_PER_CLOCK_READ;
        if self.polls == 0 { self.check_deadline(machine, Some(site), machine.group) } else { Ok(()) }
    }

    fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
        if let Some(races) = &mut self.accesses.races {
            races.barrier(machine, id, items, flags, scope);
        }
    }

    fn copy(&mut self, machine: &mut Machine, copy: AsyncCopy) -> HookResult {
        let Self { reporter, accesses, uninit, .. } = self;
        for index in 0..copy.target.count {
            if async_copy::copy_element(machine, reporter, accesses, &copy, index)? {
                let [to, from] = [copy.target, copy.source].map(|end| end.get(index).address);
                uninit.copied(machine, reporter, copy.site, to, from, copy.target.size);
            }
        }
        Ok(())
    }

    fn printf(&mut self, machine: &mut Machine, call: PrintfCall) -> HookResult<bool> {
        Ok(self.printf.print(machine, &mut self.reporter, &mut self.accesses, call))
    }

    // Inlining resolves the match at each call.
    #[inline(always)]
    fn event(&mut self, machine: &mut Machine, event: Event) {
        let Self { reporter, accesses, uninit, .. } = self;
        let races = accesses.races.iter_mut();
        match event {
            Event::SubObjectOverrun { start, tag } => accesses.bounds.sub_object_overrun = Some((start, tag)),
            Event::LifetimeStart { address, bytes } => uninit.forget_origins(address, bytes),
            Event::UninitUse { site, origin } => uninit.used(machine, reporter, site, origin),
            Event::Copied { site, target, source, bytes } => {
                uninit.copied(machine, reporter, site, target, source, bytes)
            }
            Event::BadOperands { site, operands } => arithmetic::report_operands(machine, reporter, site, operands),
            Event::Operands { site, item, numbers } => {
                arithmetic::note_operands(machine, reporter, site, item, numbers)
            }
            Event::TaintUse { site, taint, value } if taint < INVALID_READ => {
                arithmetic::taint_used(machine, reporter, site, taint, value)
            }
            Event::TaintUse { site, taint, value } => reporter.symptoms.taint_used(machine, site, taint, value),
            Event::StoreTaint { address, bytes, taint, source } => {
                reporter.symptoms.store_taint(machine, address, bytes, taint, source)
            }
            Event::Atomic { site, address, order, scope, wrote } => {
                races.for_each(|races| races.atomic(machine, site, address, order, scope, wrote))
            }
            Event::Fence { site, flags, order, scope } => {
                races.for_each(|races| races.fence(machine, site, flags, order, scope))
            }
            Event::PartialBarrier(items) => races.for_each(|races| races.order().partial_barrier(items)),
            Event::Step { first, lanes } => races.for_each(|races| races.order().step(first, lanes)),
            Event::Signalled { item, phase } => {
                races.for_each(|races| races.order().named_barrier(item, phase, RELEASE))
            }
            Event::Awaited { item, phase } => races.for_each(|races| races.order().named_barrier(item, phase, ACQUIRE)),
        }
    }

    fn violation(&mut self, machine: &Machine, violation: Violation) -> HookResult {
        // A race across the barrier that was missed would only be a symptom.
        if let (Violation::Divergence | Violation::UnsignalledBarrier { .. }, Some(races)) =
            (&violation, &mut self.accesses.races)
        {
            races.order().order_whole_group();
        }
        violations::report(machine, &mut self.reporter, violation)
    }

    #[inline(always)]
    fn taint(&mut self, machine: &Machine, query: TaintQuery) -> Option<u64> {
        match query {
            TaintQuery::Memory { address, bytes } => self.reporter.symptoms.load_taint(address, bytes),
            TaintQuery::Pixel => Some(std::mem::take(&mut self.reporter.symptoms.pixel_taint)),
            TaintQuery::Redirected { site } => self.accesses.staging.finish(machine, site),
        }
    }
}
