//! Regions: the lanes of a vector that `select`, `replicate`, `iselect`, `merge` and subscripts read or replace.
//!
//! A region at a constant offset only renames values. Any other is accessed in a copy of its vector in private memory,
//! where the usual bounds check finds a lane outside it.

use clsan_diagnostic::problem::kernel::VectorOperation;
use clsan_ir::control::if_then;
use clsan_ir::{Compare, MemFlags, Op as IrOp, Type, Value, Values};

use super::{Intrinsic, Lowered, Lowering, Result};
use crate::lowering::UNALIGNED;

/// Lanes of a region that follow each other in the vector too.
struct Run {
    /// Its first lane in the region.
    first: usize,
    count: usize,
    /// It starts `skipped` bytes after this `i16`.
    offset: Value,
    skipped: u64,
}

impl Lowering<'_, '_, '_> {
    pub(super) fn region_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        match call.name {
            "rdregioni" | "rdregionf" => self.read_region(call).map(Some),
            "wrregioni" | "wrregionf" => self.write_region(call).map(Some),
            _ => Ok(None),
        }
    }

    /// The operands from `at` on are the distance between rows, their width, the distance between lanes, and the
    /// offset. A vector of offsets has one for each row.
    fn runs(&self, call: &Intrinsic, at: usize, lanes: usize) -> Result<Vec<Run>> {
        let ty = call.arg(0)?.ty.scalar()?;
        let row_stride = call.literal(&self.b, at)?;
        let width = call.literal(&self.b, at + 1)?.max(1);
        let stride = call.literal(&self.b, at + 2)?;
        let offsets = call.integers(at + 3)?;
        call.require(ty != Type::I1 && (offsets.len() == 1 || offsets.len() * width >= lanes))?;
        let mut runs = Vec::<Run>::new();
        for lane in 0..lanes {
            let row = lane / width;
            let (offset, start) = if let &[offset] = offsets { (offset, row * row_stride) } else { (offsets[row], 0) };
            let skipped = (start + lane % width * stride) as u64 * ty.bytes();
            match runs.last_mut() {
                Some(run) if run.offset == offset && run.skipped + run.count as u64 * ty.bytes() == skipped => {
                    run.count += 1
                }
                _ => runs.push(Run { first: lane, count: 1, offset, skipped }),
            }
        }
        Ok(runs)
    }

    /// Each lane's position in the vector, if all are constant and inside it.
    fn positions(&self, runs: &[Run], vector: &[Value]) -> Option<Vec<usize>> {
        let size = self.b.ty(vector[0]).bytes();
        let ranges = runs.iter().map(|run| {
            let start = self.b.bits(run.offset)?.checked_add(run.skipped).filter(|start| start % size == 0)? / size;
            Some(start as usize..(start as usize).checked_add(run.count)?).filter(|range| range.end <= vector.len())
        });
        Some(ranges.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn run_address(&mut self, copy: Value, offset: Value, skipped: u64) -> Value {
        let start = self.b.element_ptr(copy, offset, 1);
        self.b.ptr_add_imm(start, skipped)
    }

    /// A copy that is made where the vector is, so that a loop over its lanes does not repeat it.
    fn copy_to_read(&mut self, call: &Intrinsic) -> Result<Value> {
        let id = call.ids[0];
        if let Some(&copy) = self.esimd.copies.get(&id) {
            return Ok(copy);
        }
        let lanes = call.lanes(0)?;
        let here = self.b.block;
        self.b.block = self.esimd.defined_in.get(&id).copied().unwrap_or(here);
        let copy = self.spill(lanes);
        self.b.block = here;
        self.esimd.copies.insert(id, copy);
        Ok(copy)
    }

    fn read_region(&mut self, call: &Intrinsic) -> Result<Values> {
        let vector = call.lanes(0)?;
        let (ty, count) = call.shape()?;
        call.require(self.b.ty(vector[0]) == ty)?;
        let runs = self.runs(call, 1, count)?;
        let home = self.home(call.ids[0], &call.arg(0)?.ty)?;
        if let (None, Some(positions)) = (home, self.positions(&runs, vector)) {
            return Ok(positions.into_iter().map(|position| vector[position]).collect());
        }
        let copy = home.map_or_else(|| self.copy_to_read(call), Ok)?;
        let is_indexed = call.lanes(4)?.len() > 1 && !ty.is_pointer();
        let mut lanes = Values::new();
        for run in runs {
            self.b.loc = self.lanes_loc(VectorOperation::Region, run.first, run.count);
            // The index of a lane that is never used may be undefined. Then so is the lane, and nothing more.
            let offset = if is_indexed {
                self.b.value(IrOp::ZeroIfUninit, &[run.offset], self.b.ty(run.offset))
            } else {
                run.offset
            };
            let address = self.run_address(copy, offset, run.skipped);
            let loaded = self.b.load(MemFlags::aligned(ty.bytes() as u32), address, ty, run.count);
            lanes.extend(loaded.into_iter().map(|lane| self.undefined_unless_equal(lane, offset, run.offset)));
        }
        Ok(lanes)
    }

    /// A choice by an undefined condition is undefined in the bits in which its two values differ.
    fn undefined_unless_equal(&mut self, lane: Value, defined: Value, original: Value) -> Value {
        if defined == original {
            return lane;
        }
        let ty = self.b.ty(lane);
        let bits = self.b.bitcast(lane, ty.as_int());
        let other = self.b.not(bits);
        let is_equal = self.b.compare(Compare::Eq, defined, original);
        let chosen = self.b.select(is_equal, bits, other);
        self.b.bitcast(chosen, ty)
    }

    fn write_region(&mut self, call: &Intrinsic) -> Result<Values> {
        let mut vector = Values::from(call.lanes(0)?);
        let new = call.lanes(1)?;
        let ty = self.b.ty(vector[0]);
        call.require(self.b.ty(new[0]) == ty)?;
        let runs = self.runs(call, 2, new.len())?;
        let mask = call.mask(7, new.len())?;
        let home = self.home(call.id, &call.arg(0)?.ty)?;
        if let (None, Some(positions)) = (home, self.positions(&runs, &vector)) {
            for (lane, position) in positions.into_iter().enumerate() {
                vector[position] = self.b.select(mask[lane], new[lane], vector[position]);
            }
            return Ok(vector);
        }
        let copy = home.unwrap_or_else(|| self.vector_variable(ty, vector.len()));
        if home.is_none() || !self.esimd.webs.contains(call.ids[0]) {
            self.b.store(UNALIGNED, copy, &vector);
        }
        let loc = self.b.loc;
        for run in runs {
            let mut first = run.first;
            for alike in mask[run.first..run.first + run.count].chunk_by(Value::eq) {
                self.b.loc = self.lanes_loc(VectorOperation::Region, first, alike.len());
                let address = self.run_address(copy, run.offset, run.skipped + (first - run.first) as u64 * ty.bytes());
                let lanes = &new[first..first + alike.len()];
                if_then(&mut self.b, alike[0], |b| b.store(MemFlags::aligned(ty.bytes() as u32), address, lanes));
                first += alike.len();
            }
        }
        self.b.loc = loc;
        Ok(match home {
            Some(_) => Values::from_elem(self.b.undef(ty), vector.len()),
            None => self.b.load(UNALIGNED, copy, ty, vector.len()),
        })
    }
}
