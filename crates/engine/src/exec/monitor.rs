//! The interface between the executor and whatever checks a launch.

use std::ops::Range;

use clsan_diagnostic::problem::kernel::{BlockRule, CopyArgument, KernelProblem};
use clsan_ir::memory_model::MemoryScope;
use clsan_ir::{ExecutionScope, PrintfArgument, Type};
use clsan_passes::Mode;

use super::{AsyncCopy, BadBroadcast, Machine, Phase, Pointer};
use crate::image;

/// The run cannot go on. The monitor knows why.
#[derive(Clone, Copy, Debug)]
pub struct Aborted;

pub type HookResult<T = ()> = Result<T, Aborted>;

#[inline(always)]
pub fn abort_if(condition: bool) -> HookResult {
    if condition { Err(Aborted) } else { Ok(()) }
}

/// Observes one thread's groups. Hooks are compiled for each implementation, so no call is dispatched at run time.
///
/// The defaults suit a monitor that reports nothing, and aborts at the first sign of a mistake. An `object` is an
/// index for [`Machine::object`], a `site` indexes the code's sites, and `id` is that of a sync point.
#[expect(unused_variables, reason = "the defaults name their parameters for the reader")]
pub trait Monitor {
    fn start_group(&mut self, machine: &mut Machine);

    /// Sets the tracking bits of the objects that are new since the last call.
    fn register_objects(&mut self, machine: &mut Machine);

    /// Every access that was announced so far has been carried out.
    fn accesses_done(&mut self, machine: &Machine) {}

    /// An access that code has not checked, or that failed its inline check.
    fn access(&mut self, machine: &Machine, request: AccessRequest) -> HookResult<Addresses> {
        Err(Aborted)
    }

    /// A valid access to an object whose tracking bits are set.
    fn track(&mut self, machine: &Machine, site: u32, object: usize, access: LaneAccess) -> HookResult;

    /// The store buffer that [`Self::register_objects`] has given the object is full.
    fn flush_stores(&mut self, machine: &Machine, object: usize) -> HookResult {
        Err(Aborted)
    }

    /// Like [`Self::access`], for a pixel. Returns whether to carry it out.
    fn access_pixel(&mut self, machine: &Machine, mode: Mode, request: AccessRequest) -> HookResult<bool>;

    fn stored_uninit(&mut self, machine: &Machine, store: UninitStore, to: Addresses) -> HookResult;

    /// A colour is about to be stored with uninitialised channels. Returns whether to poison the pixel.
    fn stores_uninit_pixel(&mut self, machine: &Machine, store: UninitStore) -> HookResult<bool> {
        abort_if(store.whole).map(|()| false)
    }

    /// The executor must read bytes for the kernel that their object does not allow. Returns whether to do so.
    fn invalid_read(&mut self, machine: &Machine, request: AccessRequest) -> HookResult<bool> {
        Err(Aborted)
    }

    /// Returns once all earlier groups have ended.
    fn await_turn(&mut self, machine: &Machine) -> HookResult {
        Ok(())
    }

    /// The loop at this site iterates while the interrupt flag is set.
    fn poll(&mut self, machine: &Machine, site: u32) -> HookResult;

    fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope);

    /// Checks and copies the elements.
    fn copy(&mut self, machine: &mut Machine, copy: AsyncCopy) -> HookResult;

    /// Returns whether the output had room.
    fn printf(&mut self, machine: &mut Machine, call: PrintfCall) -> HookResult<bool> {
        Err(Aborted)
    }

    fn event(&mut self, machine: &mut Machine, event: Event) {}

    /// After `Ok`, the executor recovers and goes on, if it can.
    fn violation(&mut self, machine: &Machine, violation: Violation) -> HookResult {
        Err(Aborted)
    }

    fn taint(&mut self, machine: &Machine, query: TaintQuery) -> Option<u64> {
        None
    }
}

/// What only a monitor that reports needs to know. [`clsan_ir::abi::Hook`] describes most of the fields.
pub enum Event<'a> {
    /// The next access overruns its sub-object.
    SubObjectOverrun { start: u64, tag: u64 },
    /// A private variable comes into scope.
    LifetimeStart { address: u64, bytes: u64 },
    /// An uninitialised value has decided something.
    UninitUse { site: u32, origin: u64 },
    /// Memory was copied together with its shadow.
    Copied { site: u32, target: u64, source: u64, bytes: u64 },
    /// A division or a multiplication is undefined.
    BadOperands { site: u32, operands: [u64; 2] },
    /// An operation has given a suspect result, which may be reported when it is used.
    Operands { site: u32, item: u32, numbers: [u64; 4] },
    /// A tainted value has decided something, or was stored.
    TaintUse { site: u32, taint: u64, value: u64 },
    /// The taint of private or local memory may have changed.
    StoreTaint { address: u64, bytes: u64, taint: u64, source: u64 },
    /// An atomic operation has happened.
    Atomic { site: u32, address: u64, order: u64, scope: u64, wrote: bool },
    /// The running work-item passes a fence.
    Fence { site: u32, flags: u64, order: u64, scope: u64 },
    /// These work-items of a sub-group pass a barrier that the others need not reach.
    PartialBarrier(&'a [usize]),
    /// Work-items of a sub-group pass a step in lockstep. Each has a bit in `lanes`, where bit 0 stands for `first`.
    Step { first: usize, lanes: u64 },
    /// A work-item signals a phase of a named barrier.
    Signalled { item: usize, phase: u64 },
    /// A work-item's wait for a phase has ended.
    Awaited { item: usize, phase: u64 },
}

/// A mistake, or a limit of clsan, that the executor meets by itself.
pub enum Violation<'a> {
    /// The work-items wait at different sync points, and none can go on.
    Divergence,
    /// A work-item has come to a sync point in another iteration of a loop than the first.
    DifferingIterations { id: u32, item: usize },
    /// A work-item passes a sync point in another way than the first does.
    DifferingSync { id: u32, item: usize, problem: Box<KernelProblem> },
    /// A work-item waits for a phase of a named barrier that can get no more signals.
    UnsignalledBarrier { item: usize, phase: Phase },
    /// A 2D block or a media block breaks a rule of the hardware with this number of bytes.
    BrokenBlockRule { site: u32, rule: BlockRule, bytes: i64 },
    /// A loop iterates without changing its state.
    Spin { site: u32, reads_shared_memory: bool },
    /// The group will come to this sync point for ever.
    Livelock { id: u32 },
    /// The work-items name different sources for a broadcast.
    BadBroadcast { id: u32, scope: ExecutionScope, bad: BadBroadcast },
    /// A work-item differs from the first in an argument of a copy or a wait.
    DifferingCopyArgument { site: u32, item: usize, argument: CopyArgument },
    /// A strided copy of several elements has a stride of 0.
    ZeroStride { site: u32 },
    /// The running work-item waits for an event that no copy has returned.
    UnknownEvent { site: u32 },
    /// The group has ended with this copy in flight.
    CopyNeverAwaited(&'a AsyncCopy),
    /// The result of an image function is undefined.
    Image { site: u32, object: usize, image: &'a image::Image, fault: image::Fault },
    /// An assertion has failed, or unreachable code was reached.
    Trap { site: u32, why: &'a str },
    /// The kernel does something that clsan cannot run.
    Unsupported { site: u32, problem: Box<KernelProblem> },
}

/// Asks whether a value comes from an invalid read.
pub enum TaintQuery {
    /// A load from private or local memory.
    Memory { address: u64, bytes: u64 },
    /// The image access that has just ended. Asking clears its taint.
    Pixel,
    /// The atomic or the ESIMD block store at this site has run at the address that [`Monitor::access`] redirected it to.
    Redirected { site: u32 },
}

/// An access that is about to be made.
#[derive(Clone, Copy)]
pub struct AccessRequest {
    pub site: u32,
    pub pointer: Pointer,
    pub bytes: u64,
    /// It may store uninitialised bits.
    pub poisons: bool,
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
    /// By lane: the bytes of a plain store, lowest first, if the code tells them.
    pub values: Option<&'a [u64]>,
}

impl<'a> LaneAccess<'a> {
    #[inline(always)]
    pub fn scalar(address: &'a u64, bytes: u64, poisons: bool) -> Self {
        Self { addresses: std::slice::from_ref(address), mask: 1, bytes, poisons, values: None }
    }

    /// Calls `visit` with each active lane and its bytes, as offsets from `start`.
    #[inline(always)]
    pub fn each(self, start: u64, mut visit: impl FnMut(u32, Range<usize>) -> HookResult) -> HookResult {
        let mut left = self.mask;
        while left != 0 {
            let lane = left.trailing_zeros();
            let offset = (self.addresses[lane as usize] - start) as usize;
            visit(lane, offset..offset + self.bytes as usize)?;
            left &= left - 1;
        }
        Ok(())
    }

    /// Like [`Self::each`], but with one call for all if the lanes follow one another without a gap.
    #[inline(always)]
    pub fn each_run(self, start: u64, mut visit: impl FnMut(Range<usize>)) {
        let bytes = self.bytes;
        let first = self.addresses[0];
        let gaps = self
            .addresses
            .iter()
            .fold((0, first), |(gaps, next), address| (gaps | address ^ next, next.wrapping_add(bytes)));
        if gaps.0 == 0 && self.mask & (self.mask + 1) == 0 {
            return visit((first - start) as usize..(gaps.1 - start) as usize);
        }
        _ = self.each(start, |_, range| {
            visit(range);
            Ok(())
        });
    }
}

/// A store of uninitialised bits.
#[derive(Clone, Copy)]
pub struct UninitStore {
    pub site: u32,
    pub object: usize,
    pub origin: u64,
    /// Every lane or channel has some. In ESIMD, one lane is enough.
    pub whole: bool,
    /// In ESIMD, which of the store's lanes that is.
    pub lane: u32,
}

pub struct PrintfCall<'a> {
    pub site: u32,
    pub arguments: &'a [PrintfArgument],
    /// These two hold the format, then the lanes of each argument.
    pub types: &'a [Type],
    pub words: &'a [u64],
}
