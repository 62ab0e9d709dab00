//! The interface between the executor and whatever checks a launch.

use std::ops::Range;

use clsan_ir::{ExecutionScope, PrintfArgument, Type};
use clsan_passes::Mode;

use super::{BadBroadcast, Machine, Pointer};
use crate::image;

/// The run cannot go on. The monitor knows why.
#[derive(Clone, Copy, Debug)]
pub struct Aborted;

#[inline(always)]
pub fn abort_if(condition: bool) -> Result<(), Aborted> {
    if condition { Err(Aborted) } else { Ok(()) }
}

/// Observes one thread's groups. Hooks are compiled for each implementation, so no call is dispatched at run time.
///
/// The defaults suit a monitor that reports nothing, and aborts at the first sign of a mistake. An `object` is an
/// index for [`Machine::object`], a `site` indexes the code's sites, and `id` is that of a sync point.
#[expect(unused_variables, reason = "the defaults name their parameters for the reader")]
pub trait Monitor {
    fn start_group(&mut self, machine: &mut Machine);

    fn end_group(&mut self, machine: &Machine) -> Result<(), Aborted>;

    /// Sets the tracking bits of the objects that are new since the last call.
    fn register_objects(&mut self, machine: &mut Machine);

    /// Every access that was announced so far has been carried out.
    fn accesses_done(&mut self, machine: &Machine) {}

    /// An access that code has not checked, or that failed its inline check. With `poisons` it may store
    /// uninitialised bits.
    fn access(
        &mut self,
        machine: &Machine,
        site: u32,
        pointer: Pointer,
        bytes: u64,
        poisons: bool,
    ) -> Result<Addresses, Aborted> {
        Err(Aborted)
    }

    /// A valid access to an object whose tracking bits are set.
    fn track(&mut self, machine: &Machine, site: u32, object: usize, access: LaneAccess) -> Result<(), Aborted>;

    /// Like [`Self::access`], for a pixel. Returns whether to carry it out.
    fn access_pixel(
        &mut self,
        machine: &Machine,
        site: u32,
        mode: Mode,
        pixel: Pointer,
        bytes: u64,
        poisons: bool,
    ) -> Result<bool, Aborted>;

    fn stored_uninit(&mut self, machine: &Machine, store: UninitStore) -> Result<(), Aborted>;

    /// A colour is about to be stored with uninitialised channels: all, if `whole`. Returns whether to poison the pixel.
    fn stores_uninit_pixel(
        &mut self,
        machine: &Machine,
        site: u32,
        object: usize,
        origin: u64,
        whole: bool,
    ) -> Result<bool, Aborted> {
        abort_if(whole).map(|()| false)
    }

    /// A loop iterates while the interrupt flag is set. `state` is a hash of the values that it carries.
    fn poll(&mut self, machine: &Machine, site: u32, state: u64) -> Result<(), Aborted>;

    fn barrier(
        &mut self,
        machine: &Machine,
        id: u32,
        scope: ExecutionScope,
        items: Range<usize>,
    ) -> Result<(), Aborted>;

    /// Carries out an asynchronous copy of elements of this size, and gives the work-items its event.
    fn start_copy(&mut self, machine: &mut Machine, id: u32, size: u64, items: Range<usize>) -> Result<(), Aborted>;

    fn wait_for_copies(&mut self, machine: &mut Machine, id: u32, items: Range<usize>) -> Result<(), Aborted>;

    /// Returns whether the output had room.
    fn printf(&mut self, machine: &mut Machine, call: PrintfCall) -> Result<bool, Aborted> {
        Err(Aborted)
    }

    fn event(&mut self, machine: &mut Machine, event: Event) {}

    /// After `Ok`, the executor recovers and goes on, if it can.
    fn violation(&mut self, machine: &Machine, violation: Violation) -> Result<(), Aborted> {
        Err(Aborted)
    }

    fn taint(&mut self, machine: &Machine, query: TaintQuery) -> Option<u64> {
        None
    }
}

/// What only a monitor that reports needs to know. Most have a [`clsan_ir::abi::Hook`], which describes their fields.
pub enum Event<'a> {
    SubObjectOverrun {
        start: u64,
        tag: u64,
    },
    LifetimeStart {
        address: u64,
        bytes: u64,
    },
    UninitUse {
        site: u32,
        origin: u64,
    },
    Copied {
        site: u32,
        target: u64,
        source: u64,
        bytes: u64,
    },
    BadOperands {
        site: u32,
        operands: [u64; 2],
    },
    TaintUse {
        site: u32,
        taint: u64,
        value: u64,
    },
    StoreTaint {
        address: u64,
        bytes: u64,
        taint: u64,
        source: u64,
    },
    Atomic {
        site: u32,
        address: u64,
        order: u64,
        scope: u64,
        wrote: bool,
    },
    Fence {
        flags: u64,
        order: u64,
        scope: u64,
    },
    /// These work-items of a sub-group pass a barrier that the others need not reach.
    PartialBarrier(&'a [usize]),
    /// Something has changed that a waiting loop may depend on.
    Progress,
}

/// A mistake, or a limit of clsan, that the executor meets by itself.
pub enum Violation<'a> {
    /// The work-items wait at different sync points, and none can go on.
    Divergence,
    /// The group will come to this sync point for ever.
    Livelock {
        id: u32,
    },
    BadBroadcast {
        id: u32,
        scope: ExecutionScope,
        bad: BadBroadcast,
        size: usize,
    },
    Image {
        site: u32,
        object: usize,
        image: &'a image::Image,
        fault: image::Fault,
    },
    ImageNotAnArgument {
        site: u32,
    },
    Trap {
        site: u32,
        why: &'a str,
    },
    Unsupported {
        site: u32,
        what: &'a str,
    },
}

/// Asks whether a value comes from an invalid read.
pub enum TaintQuery {
    Memory {
        address: u64,
        bytes: u64,
    },
    /// The image access that has just ended. Asking clears its taint.
    Pixel,
    /// The atomic at this site has run at the address that [`Monitor::access`] redirected it to.
    RedirectedAtomic {
        site: u32,
    },
}

/// The addresses that an access must use for its data and its shadow.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub data: u64,
    pub shadow: u64,
}

/// One access in each lane of a mask. Lane 0 is the running work-item.
///
/// Functions that take it are always inlined: a copy through memory would stall behind the kernel's own cache misses.
#[derive(Clone, Copy)]
pub struct LaneAccess<'a> {
    pub addresses: &'a [u64],
    pub mask: u64,
    pub bytes: u64,
    /// Some lane may store uninitialised bits.
    pub poisons: bool,
}

impl<'a> LaneAccess<'a> {
    #[inline(always)]
    pub fn scalar(address: &'a u64, bytes: u64, poisons: bool) -> Self {
        Self { addresses: std::slice::from_ref(address), mask: 1, bytes, poisons }
    }

    /// Calls `visit` with each active lane and its bytes, as offsets from `start`.
    #[inline(always)]
    pub fn each(
        self,
        start: u64,
        mut visit: impl FnMut(u32, Range<usize>) -> Result<(), Aborted>,
    ) -> Result<(), Aborted> {
        let mut left = self.mask;
        while left != 0 {
            let lane = left.trailing_zeros();
            let offset = (self.addresses[lane as usize] - start) as usize;
            visit(lane, offset..offset + self.bytes as usize)?;
            left &= left - 1;
        }
        Ok(())
    }
}

/// A store of uninitialised bits, as in [`clsan_ir::abi::Hook::StoredUninit`].
pub struct UninitStore {
    pub site: u32,
    pub object: usize,
    pub to: Addresses,
    pub origin: u64,
    pub whole: bool,
}

pub struct PrintfCall<'a> {
    pub site: u32,
    pub arguments: &'a [PrintfArgument],
    /// These two hold the format, then the lanes of each argument.
    pub types: &'a [Type],
    pub words: &'a [u64],
}
