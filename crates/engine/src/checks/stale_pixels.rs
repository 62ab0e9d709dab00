//! Finds reads of a pixel that the same group has written, where a device may serve the old value from its image cache.

use std::ops::Range;

use clsan_diagnostic::Kind;
use clsan_ir::memory_model::FENCE_IMAGE;
use clsan_ir::{ImageAccess, KernelInfo, ParameterKind};
use clsan_passes::Usage;
use rustc_hash::FxHashMap;

use super::access::MemoryAccess;
use super::reporter::{FindingId, Occurrence, Reporter};
use crate::exec::{Bindings, Machine};
use crate::explain::Facts;

/// No fence makes a write visible through such a parameter.
fn is_read_only(info: &KernelInfo, parameter: usize) -> bool {
    matches!(info.parameters[parameter].kind, ParameterKind::Image { access: ImageAccess::ReadOnly, .. })
}

/// Whether a launch needs this check, which speculative code lacks.
pub fn may_read_stale_pixels(info: &KernelInfo, usage: &Usage, bindings: &Bindings) -> bool {
    let objects = &bindings.objects;
    let images = |known: Option<usize>| {
        let is_image = |&index: &usize| matches!(info.parameters[index].kind, ParameterKind::Image { .. });
        (0..info.parameters.len()).filter(move |&index| known.is_none_or(|known| known == index)).filter(is_image)
    };
    let share_memory = |a: usize, b: usize| objects[a].region().is_some_and(|it| objects[b].lies_in(&it.allocation));
    usage.image_rereads.iter().any(|reread| {
        let mut reads = images(reread.read).filter(|&read| !reread.is_fenced || is_read_only(info, read));
        reads.any(|read| {
            let may_write = |&written: &usize| !is_read_only(info, written) && objects[written].usage.reads;
            images(reread.written).filter(may_write).any(|written| share_memory(written, read))
        })
    })
}

#[derive(Clone, Copy)]
struct PixelWrite {
    item: u32,
    site: u32,
    object: usize,
    /// How many image fences the group had passed.
    fences: u64,
}

#[derive(Default)]
pub struct StalePixelCheck {
    /// By address. Other groups' writes are the race detector's business.
    writes: FxHashMap<u64, PixelWrite>,
    fences: u64,
    /// By work-item: the count of the group's image fences at its own last one.
    last_fence: Vec<u64>,
}

impl StalePixelCheck {
    pub fn start_group(&mut self) {
        self.writes.clear();
        self.last_fence.clear();
    }

    /// These work-items pass a fence or a barrier.
    pub fn fence(&mut self, items: Range<usize>, flags: u64) {
        if flags & FENCE_IMAGE != 0 {
            self.fences += 1;
            self.last_fence.resize(self.last_fence.len().max(items.end), 0);
            self.last_fence[items].fill(self.fences);
        }
    }

    /// An access to a pixel, which races with no other.
    pub fn check(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        cause: Option<FindingId>,
    ) {
        let MemoryAccess { site, work_item, pointer, .. } = access;
        let object = pointer.object;
        if access.mode.writes() {
            if machine.object(object).usage.reads {
                self.writes.insert(pointer.address, PixelWrite { item: work_item, site, object, fences: self.fences });
            }
            return;
        }
        let Some(write) = self.writes.get(&pointer.address) else { return };
        let is_read_only = is_read_only(machine.run.info, object);
        let has_fenced = |item: u32| self.last_fence.get(item as usize).is_some_and(|&last| last > write.fences);
        if is_read_only || !has_fenced(write.item) {
            let occurrence = reporter.occurrence(machine, Kind::DataRace, site).about(object);
            let written_as = is_read_only.then_some(write.object);
            let is_own = write.item == work_item;
            let occurrence = Occurrence { follows_from: cause, ..occurrence };
            reporter.add(machine, occurrence, || Facts::StalePixel { object, write: write.site, written_as, is_own });
        }
    }
}
