//! Fences.

use std::sync::Arc;

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_runtime::handles;

use crate::level_zero::abi::{Descriptor, Id, check_flags};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{Fence, Queue, check_parent};
use crate::level_zero::submission::{Signal, wait_for_signal};
use crate::level_zero::sys::FenceDesc;

pub fn get(fence: Id<Fence>) -> Result<Arc<Fence>> {
    let fence = fence.get()?;
    check_parent(ObjectKind::Fence, &*fence.queue).map(|()| fence)
}

entry_points! {
    fn zeFenceCreate(api, queue: Id<Queue>, descriptor: Descriptor<FenceDesc>) -> Arc<Fence> {
        const SIGNALED: u32 = 1;
        let queue = queue.get()?;
        let FenceDesc { flags } = descriptor.get(api)?;
        check_flags("flags", flags, SIGNALED)?;
        let signal = Signal::new(ObjectKind::Fence, api.call().stack);
        if flags == SIGNALED {
            signal.set_by_host(api.call());
        }
        Ok(handles::create(api.call(), |handle| Fence { handle, queue, signal }))
    }

    fn zeFenceDestroy(_, fence: Id<Fence>) {
        fence.release().map(drop)
    }

    fn zeFenceHostSynchronize(api, fence: Id<Fence>, timeout: u64) {
        wait_for_signal(api, &get(fence)?.signal, timeout)
    }

    fn zeFenceQueryStatus(api, fence: Id<Fence>) {
        wait_for_signal(api, &get(fence)?.signal, 0)
    }

    fn zeFenceReset(api, fence: Id<Fence>) {
        get(fence).map(|fence| fence.signal.reset_by_host(api.call()))
    }
}
