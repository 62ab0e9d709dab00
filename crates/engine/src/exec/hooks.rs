//! The functions that generated code calls. [`Hook`] documents the arguments and results of each.

use clsan_diagnostic::internal::catch_internal;
use clsan_ir::abi::Hook;
use clsan_ir::abi::taint::ITEM_SHIFT;
use clsan_passes::SiteKind;

use super::{
    AccessRequest, Addresses, Event, HookResult, LaneAccess, Monitor, Pointer, TaintQuery, UninitStore, Violation,
    Worker,
};
use crate::code::HookTable;

/// Defines an `extern "C"` function for each hook. After a panic it returns its fallback, or else zeros, which abort
/// the run.
macro_rules! hooks {
    ($($hook:ident($worker:ident $(, $arg:ident)*) -> $result:ty $(| $fallback:expr)? => $body:expr;)*) => {
        /// The hooks for code that a [`Worker`] with this monitor will run.
        pub fn hook_table<M: Monitor>() -> HookTable {
            let address_of = |hook| match hook {
                $(Hook::$hook => {
                    unsafe extern "C" fn call<M: Monitor>(worker: *mut Worker<M> $(, $arg: u64)*) -> $result {
                        // SAFETY: code passes the worker that called it, which is suspended until the code returns.
                        let $worker = unsafe { &mut *worker };
                        catch_internal(|| $body).unwrap_or_else(|panic| {
                            $worker.panic = Some(panic);
                            None$(.or(Some($fallback)))?.unwrap_or_default()
                        })
                    }
                    call::<M> as *const () as usize
                })*
            };
            HookTable { monitor: std::any::type_name::<M>(), address_of }
        }
    };
}

hooks! {
    Access(worker, site, address, object, base, bytes, poisons) -> u64 => {
        let (monitor, machine) = worker.between_accesses();
        let pointer = Pointer { address, object: machine.objects.index_at(object), base };
        let addresses = monitor.access(machine, AccessRequest { site: site as u32, pointer, bytes, poisons: poisons != 0 });
        worker.two_results(addresses.map_or([0, 0], |to| [to.data, to.shadow]))
    };
    SubObjectOverrun(worker, _site, _address, _object, _base, bytes, start, tag) -> u64 => {
        worker.event(Event::SubObjectOverrun { start, tag });
        bytes
    };
    Track(worker, site, address, object, bytes, poisons) -> u64 => {
        worker.track(site, object, LaneAccess::scalar(&address, bytes, poisons != 0))
    };
    TrackLanes(worker, site, addresses, object, bytes, poisons, mask) -> u64 => {
        // SAFETY: code passes an array on its own stack, with an address for each lane.
        let addresses = unsafe { lanes_at(addresses, mask) };
        worker.track(site, object, LaneAccess { addresses, mask, bytes, poisons: poisons != 0, values: None })
    };
    TrackStore(worker, site, address, object, bytes, poisons, value) -> u64 => {
        worker.track(site, object, LaneAccess { values: Some(&[value]), ..LaneAccess::scalar(&address, bytes, poisons != 0) })
    };
    TrackStoreLanes(worker, site, addresses, object, bytes, poisons, mask, values) -> u64 => {
        // SAFETY: code passes two arrays on its own stack, with an address and a value for each lane.
        let (addresses, values) = unsafe { (lanes_at(addresses, mask), Some(lanes_at(values, mask))) };
        worker.track(site, object, LaneAccess { addresses, mask, bytes, poisons: poisons != 0, values })
    };
    FlushStores(worker, _site, object) -> u64 => {
        worker.monitor.flush_stores(&worker.machine, worker.machine.objects.index_at(object)).is_ok().into()
    };
    Locate(worker, address) -> u64 | worker.no_object() => {
        let (object, base) = worker.machine.locate(address);
        worker.monitor.register_objects(&mut worker.machine);
        worker.two_results([worker.machine.objects.address_of(object), base])
    };
    PointerEscaped(worker, address, object, base) -> () => {
        worker.machine.record_escaped_pointer(address, worker.machine.objects.index_at(object), base)
    };
    LifetimeStart(worker, address, bytes) -> () => worker.event(Event::LifetimeStart { address, bytes });
    Uninit(worker, site, origin) -> () => worker.event(Event::UninitUse { site: site as u32, origin });
    StoredUninit(worker, site, data, object, shadow, origin, whole) -> u64 => {
        let (monitor, machine) = worker.between_accesses();
        let object = machine.objects.index_at(object);
        let store = UninitStore { site: site as u32, object, origin, whole: whole != 0, lane: whole.saturating_sub(1) as u32 };
        monitor.stored_uninit(machine, store, Addresses { data, shadow }).is_ok().into()
    };
    Copied(worker, site, target, source, bytes) -> () => {
        worker.event(Event::Copied { site: site as u32, target, source, bytes })
    };
    Arithmetic(worker, site, a, b) -> () => worker.event(Event::BadOperands { site: site as u32, operands: [a, b] });
    Operands(worker, origin, a, b, c, result) -> u64 => {
        let item = worker.machine.item().local;
        worker.event(Event::Operands { site: origin as u32, item, numbers: [a, b, c, result] });
        origin | u64::from(item) << ITEM_SHIFT
    };
    Tainted(worker, site, taint, value) -> () => worker.event(Event::TaintUse { site: site as u32, taint, value });
    LoadTaint(worker, address, bytes, otherwise) -> u64 => {
        worker.taint(TaintQuery::Memory { address, bytes }).unwrap_or(otherwise)
    };
    StoreTaint(worker, address, bytes, taint, source) -> () => {
        worker.event(Event::StoreTaint { address, bytes, taint, source })
    };
    PixelTaint(worker) -> u64 => worker.taint(TaintQuery::Pixel).unwrap_or(0);
    Redirected(worker, site) -> u64 => {
        worker.taint(TaintQuery::Redirected { site: site as u32 }).unwrap_or(0)
    };
    Atomic(worker, site, address, _object, order, scope, wrote) -> () => {
        worker.event(Event::Atomic { site: site as u32, address, order, scope, wrote: wrote != 0 })
    };
    AwaitTurn(worker) -> u64 => worker.monitor.await_turn(&worker.machine).is_ok().into();
    Written(worker) -> () => _ = worker.between_accesses();
    Fence(worker, site, flags, order, scope) -> () => {
        worker.event(Event::Fence { site: site as u32, flags, order, scope })
    };
    Poll(worker, site, state) -> u64 => worker.poll(site as u32, state).is_ok().into();
    RuntimeCall(worker, site) -> u64 => worker.runtime_call(site as u32).is_ok().into();
}

/// # Safety
/// `array` must hold a word for each lane up to the last in `mask`, for as long as the result is used.
#[inline(always)]
unsafe fn lanes_at<'a>(array: u64, mask: u64) -> &'a [u64] {
    // SAFETY: the caller promises it.
    unsafe { std::slice::from_raw_parts(array as *const u64, mask.ilog2() as usize + 1) }
}

impl<M: Monitor> Worker<'_, M> {
    /// Stores a hook's second result, and returns the first.
    #[inline(always)]
    fn two_results(&mut self, [first, second]: [u64; 2]) -> u64 {
        self.machine.context.second_result = second;
        first
    }

    #[inline(always)]
    pub(super) fn event(&mut self, event: Event) {
        let (monitor, machine) = self.between_accesses();
        monitor.event(machine, event);
    }

    #[inline(always)]
    pub(super) fn taint(&mut self, query: TaintQuery) -> Option<u64> {
        let (monitor, machine) = self.between_accesses();
        monitor.taint(machine, query)
    }

    #[inline(always)]
    fn track(&mut self, site: u64, object: u64, access: LaneAccess) -> u64 {
        let (monitor, machine) = self.between_accesses();
        monitor.track(machine, site as u32, machine.objects.index_at(object), access).is_ok().into()
    }

    fn poll(&mut self, site: u32, state: u64) -> HookResult {
        let (monitor, machine) = self.between_accesses();
        if let SiteKind::Loop { has_state, reads_shared_memory } = machine.run.code.site(site).kind
            && match machine.run.code.has_steps {
                true => machine.is_stuck_in_lockstep(site, has_state.then_some(state)),
                false => has_state && machine.spin.is_stuck(site, state, machine.item()),
            }
        {
            return Err(self.abort(Violation::Spin { site, reads_shared_memory }));
        }
        monitor.poll(machine, site)
    }

    fn no_object(&mut self) -> u64 {
        self.two_results([self.machine.objects.address_of(self.machine.run.prepared.nowhere() as usize), 0])
    }
}
