//! Detects races in local memory on a device, with one shadow cell for each word or byte.
//!
//! A cell describes the accesses since the last barrier. From the top it holds the barrier epoch in 14 bits, the first
//! work-item in 13, the kind of access in 2, and in bit 0 whether several work-items made such accesses. Each access
//! updates its cells with a compare-exchange. A race is missed or invented only if the epoch wraps round.

use std::mem::offset_of;

use clsan_ir::memory_model::FENCE_LOCAL;
use clsan_ir::{AtomicOp, Binary, Builder, Compare, DeviceCheck, MemFlags, Op, Query, Terminator, Type, Value};

use super::accesses::Checked;
use super::barriers::emit_barrier;
use super::records::emit_atomic;
use super::{Descriptor, DeviceMemory, EPOCH, Lowering, MemoryKind};
use crate::emit::{edge, for_range, if_else, if_then};

const EPOCH_SHIFT: u64 = 18;
const WORK_ITEM_SHIFT: u64 = 5;
const READ: u64 = 1 << 3;
const ATOMIC: u64 = 2 << 3;
/// Also the mask of the kind. One work-item's read and atomic together count as a write.
const WRITE: u64 = READ | ATOMIC;
const SEVERAL: u64 = 1;

impl Lowering<'_> {
    /// The memories that hold race cells, each with the logarithm of the bytes that one cell covers.
    fn race_cells(&self) -> impl Iterator<Item = (DeviceMemory, u64)> {
        self.memories.iter().filter_map(|&memory| match memory.kind {
            MemoryKind::RaceCells(shift) => Some((memory, shift.into())),
            _ => None,
        })
    }

    /// Emits a loop over every `step`th cell, from `first` up to the one that covers the last of `end` bytes.
    fn for_cells(
        &self,
        b: &mut Builder,
        (cells, shift): (DeviceMemory, u64),
        [first, end]: [Value; 2],
        step: u64,
        body: impl FnOnce(&mut Builder, Value),
    ) {
        let end = b.binary_imm(Binary::Add, end, (1 << shift) - 1);
        let end = b.binary_imm(Binary::LShr, end, shift);
        let [first, end] = [first, end].map(|index| b.resize(index, Type::I32, false));
        for_range(b, first, end, step, |b, index| {
            let offset = b.binary_imm(Binary::Mul, index, 4);
            let address = self.address(b, cells, offset);
            body(b, address);
        });
    }

    pub fn clear_race_cells(&self, b: &mut Builder) {
        let zero = b.i32(0);
        for cells in self.race_cells() {
            let range =
                [b.query(Query::LocalLinearId, 0), self.field(cells.0.object, offset_of!(Descriptor, readable))];
            let work_items = self.target.local_size.iter().product();
            self.for_cells(b, cells, range, work_items, |b, cell| b.store(MemFlags::aligned(4), cell, &[zero]));
        }
        if self.race_cells().next().is_some() {
            emit_barrier(b, FENCE_LOCAL);
        }
    }

    pub fn check_races(&self, b: &mut Builder, checked: &Checked) {
        let kind = match checked.site.is_group_atomic() {
            true => ATOMIC,
            false if checked.site.mode.writes() => WRITE,
            false => READ,
        };
        for &(memory, is_target) in &checked.targets {
            let Some(cells) = self.race_cells().find(|cells| cells.0.object == memory.object) else { continue };
            if_then(b, is_target, |b| {
                let range = [b.binary_imm(Binary::LShr, checked.offset, cells.1), b.add(checked.offset, checked.bytes)];
                self.for_cells(b, cells, range, 1, |b, cell| update_cell(b, cell, kind));
            });
        }
    }
}

/// Emits the compare-exchange loop that enters an access in a cell, and records a race.
fn update_cell(b: &mut Builder, cell: Value, kind: u64) {
    let epoch = b.value(Op::UseVar(EPOCH), &[], Type::I32);
    let epoch = b.binary_imm(Binary::Shl, epoch, EPOCH_SHIFT);
    let work_item = b.query(Query::LocalLinearId, 0);
    let work_item = b.resize(work_item, Type::I32, false);
    let work_item = b.binary_imm(Binary::Shl, work_item, WORK_ITEM_SHIFT);
    let access = b.or(epoch, work_item);
    let access = b.binary_imm(Binary::Or, access, kind);
    let first_guess = b.load(MemFlags { volatile: true, ..MemFlags::aligned(4) }, cell, Type::I32, 1);
    let [retry, done] = [(); 2].map(|()| b.function.add_block());
    b.end(Terminator::Jump(edge(retry, &first_guess)));

    b.block = retry;
    let old = b.function.add_param(retry, Type::I32);
    let difference = b.xor(old, access);
    let agrees_in = |b: &mut Builder, mask: u64| {
        let bits = b.binary_imm(Binary::And, difference, mask);
        b.compare_imm(Compare::Eq, bits, 0)
    };
    let is_same_epoch = agrees_in(b, u64::MAX << EPOCH_SHIFT);
    let is_used = b.compare_imm(Compare::Ne, old, 0);
    let is_current = b.and(is_same_epoch, is_used);
    let is_own = agrees_in(b, u64::MAX << WORK_ITEM_SHIFT | SEVERAL);
    // Reads do not race with reads, nor atomics with atomics.
    let is_compatible = if kind == WRITE { b.bool(false) } else { agrees_in(b, WRITE) };
    let shared = b.binary_imm(Binary::Or, old, SEVERAL);
    let own = b.or(old, access);
    let new = b.select(is_compatible, shared, old);
    let new = b.select(is_own, own, new);
    let new = b.select(is_current, new, access);
    let changes = b.compare(Compare::Ne, new, old);
    let exchange = |b: &mut Builder| vec![emit_atomic(b, AtomicOp::CompareExchange, cell, &[old, new])];
    let seen = if_else(b, changes, exchange, |_| vec![old]);
    let has_succeeded = b.compare(Compare::Eq, seen[0], old);
    b.end(Terminator::Branch(has_succeeded, Box::new([done.into(), edge(retry, &seen)])));

    b.block = done;
    let is_harmless = b.or(is_own, is_compatible);
    let conflicts = b.not(is_harmless);
    let races = b.and(is_current, conflicts);
    b.effect(Op::Record(DeviceCheck::Race), &[races]);
}
