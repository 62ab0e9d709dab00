//! The functions that generated code calls. [`Hook`] tells what each one takes and gives.

use clsan_diagnostic::internal::catch_internal;
use clsan_ir::SiteId;
use clsan_ir::abi::Hook;

use super::{Machine, Monitor, Worker};
use crate::checks::{Pointer, ReportingMonitor};
use crate::races::AccessKind;
use crate::speculate::Lanes;

#[derive(Default)]
#[repr(C)]
struct Pair(u64, u64);

/// Defines hooks that pass their arguments to a closure over the worker. After a panic they answer with zeros, which
/// gives the launch up, or with the given fallback.
macro_rules! hooks {
    ($($hook:ident($worker:ident $(, $arg:ident)*) -> $result:ty $(| $fallback:expr)? => $body:expr;)*) => {
        pub fn address_of(hook: Hook) -> usize {
            match hook {
                $(Hook::$hook => {
                    unsafe extern "C" fn call(worker: *mut Worker $(, $arg: u64)*) -> $result {
                        // SAFETY: code passes the worker that started it, which does nothing else meanwhile.
                        let $worker = unsafe { &mut *worker };
                        catch_internal(|| $body).unwrap_or_else(|panic| {
                            $worker.panic = Some(panic);
                            None$(.or(Some($fallback)))?.unwrap_or_default()
                        })
                    }
                    call as *const () as usize
                })*
            }
        }
    };
}

hooks! {
    Access(worker, site, address, object, base, bytes, poisoned) -> Pair => worker.carefully(|careful, machine| {
        let pointer = Pointer { address, object: machine.objects.index_at(object), base };
        careful.access(machine, site as u32, pointer, bytes, poisoned != 0).map_or(Pair(0, 0), |to| Pair(to.data, to.shadow))
    });
    SubObjectOverrun(worker, _site, _address, _object, _base, bytes, start, tag) -> u64 => worker.carefully(|careful, _| {
        careful.leave_member(start, tag);
        bytes
    });
    Track(worker, site, address, object, bytes, poisoned) -> u64 => match worker.monitor {
        Monitor::Speculative(_) => {
            worker.watch(site, object, Lanes { addresses: &[address], mask: 1, bytes, poisons: poisoned != 0 })
        }
        Monitor::Reporting(_) => worker.carefully(|careful, machine| {
            careful.watch(machine, site as u32, address, machine.objects.index_at(object), bytes, poisoned != 0);
            1
        }),
    };
    TrackLanes(worker, site, addresses, object, bytes, poisoned, mask) -> u64 => {
        // SAFETY: code passes an array with an address for each of its lanes.
        let addresses = unsafe { std::slice::from_raw_parts(addresses as *const u64, mask.ilog2() as usize + 1) };
        worker.watch(site, object, Lanes { addresses, mask, bytes, poisons: poisoned != 0 })
    };
    Locate(worker, address) -> Pair | worker.nowhere() => {
        let (object, base) = worker.machine.locate(address);
        match &mut worker.monitor {
            Monitor::Reporting(careful) => careful.adopt_new_objects(&mut worker.machine),
            Monitor::Speculative(fast) => fast.adopt_new_objects(&mut worker.machine),
        }
        Pair(worker.machine.objects.address_of(object), base)
    };
    PointerEscaped(worker, address, object, base) -> () => {
        worker.machine.remember_stray(address, worker.machine.objects.index_at(object), base)
    };
    Begin(worker, address, bytes) -> () => worker.carefully(|careful, _| careful.forget_origins(address, bytes));
    Uninit(worker, site, origin) -> () => {
        worker.carefully(|careful, machine| careful.decided_by_uninit(machine, site as u32, origin))
    };
    StoredUninit(worker, site, address, object, shadow, origin, whole) -> u64 => {
        let object = worker.machine.objects.index_at(object);
        match &mut worker.monitor {
            Monitor::Speculative(fast) => fast.may_store_uninit(&worker.machine, object, address, origin).into(),
            Monitor::Reporting(_) => worker.carefully(|careful, machine| {
                careful.stored_uninit(machine, site as u32, (object, address, shadow), origin, whole != 0);
                1
            }),
        }
    };
    Copied(worker, site, target, source, bytes) -> () => {
        worker.carefully(|careful, machine| careful.copied(machine, site as u32, target, source, bytes))
    };
    Arithmetic(worker, site, a, b) -> () => {
        worker.carefully(|careful, machine| careful.bad_operands(machine, site as u32, [a, b]))
    };
    Tainted(worker, site, taint, value) -> () => {
        worker.carefully(|careful, machine| careful.decided_by_taint(machine, site as u32, taint, value))
    };
    LoadTaint(worker, address, bytes, otherwise) -> u64 => {
        worker.carefully(|careful, _| careful.symptoms.load_taint(address, bytes).unwrap_or(otherwise))
    };
    StoreTaint(worker, address, bytes, taint, source) -> () => {
        worker.carefully(|careful, machine| careful.symptoms.store_taint(machine, address, bytes, taint, source))
    };
    PixelTaint(worker) -> u64 => worker.take_pixel_taint();
    DivertedAtomic(worker, site) -> u64 => {
        worker.carefully(|careful, machine| careful.diverted_atomic(machine, site as u32))
    };
    Synchronize(worker, site, address, _object, order, scope, wrote) -> () => {
        worker.carefully(|careful, machine| careful.atomic(machine, site as u32, address, (order, scope), wrote != 0))
    };
    Fence(worker, flags, order, scope) -> () => {
        worker.carefully(|careful, machine| careful.fence(machine, flags, order, scope))
    };
    Poll(worker, site, state) -> u64 => match &mut worker.monitor {
        Monitor::Reporting(_) => worker.carefully(|careful, machine| careful.poll(machine, site as u32, state).is_ok().into()),
        Monitor::Speculative(fast) => fast.poll(&worker.machine, site as u32, state).is_ok().into(),
    };
    RuntimeCall(worker, site) -> u64 => worker.serve(site as u32).is_ok().into();
}

impl<'a> Worker<'a> {
    /// For the hooks that only careful and brisk code have.
    #[inline]
    pub fn carefully<T: Default>(&mut self, hook: impl FnOnce(&mut ReportingMonitor<'a>, &mut Machine<'a>) -> T) -> T {
        match &mut self.monitor {
            Monitor::Reporting(careful) => {
                careful.compare_overwrites(&mut self.machine);
                hook(careful, &mut self.machine)
            }
            Monitor::Speculative(_) => T::default(),
        }
    }

    pub(super) fn take_pixel_taint(&mut self) -> u64 {
        self.carefully(|careful, _| std::mem::take(&mut careful.symptoms.pixel_taint))
    }

    #[inline(always)]
    fn watch(&mut self, site: u64, object: u64, lanes: Lanes) -> u64 {
        let Monitor::Speculative(fast) = &mut self.monitor else { return 0 };
        let class = AccessKind::of(self.machine.run.code.executable.sites.access(SiteId(site as u32)));
        fast.watch(&self.machine, self.machine.objects.index_at(object), class, lanes).is_some().into()
    }

    fn nowhere(&self) -> Pair {
        Pair(self.machine.objects.address_of(self.machine.run.prepared.nowhere() as usize), 0)
    }
}
