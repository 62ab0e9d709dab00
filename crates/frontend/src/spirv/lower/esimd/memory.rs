//! Gathers and scatters, and the blocks that have an intrinsic. Other blocks are ordinary loads and stores.
//!
//! An intrinsic's data is a slot for each element. An element of under 4 bytes may lie in the low end of a wider slot.
//! Where each address has several elements, the first ones of all addresses come first.

use clsan_diagnostic::problem::kernel::VectorOperation;
use clsan_ir::control::{if_else, if_then};
use clsan_ir::{Binary, Builder, Constant, MemFlags, Op as IrOp, Space, Type, Value, Values};

use super::lanes::is_undefined;
use super::{Expression, Intrinsic, Lowered, Lowering, Result};
use crate::lowering::UNALIGNED;
use crate::spirv::read::Instruction;

/// The surface that stands for shared local memory.
const LOCAL_SURFACE: u64 = 254;
/// The unit of the oldest block intrinsics.
const OWORD: u64 = 16;

/// What the lanes' numbers are.
#[derive(Clone, Copy)]
pub enum Memory {
    /// Addresses, or pointers.
    Flat,
    /// Offsets in shared local memory.
    Local,
    /// Offsets from this pointer.
    Buffer(Value),
}

/// The lanes of an access: where each goes, and whether it is switched on.
pub struct Targets {
    memory: Memory,
    numbers: Values,
    /// An `i64` that is added to each number.
    base: Value,
    pub mask: Values,
}

impl Targets {
    /// Emit it under the lane's mask, since the number of a lane that is off may be anything.
    pub fn pointer(&self, b: &mut Builder, lane: usize) -> Value {
        let number = self.numbers[lane];
        if b.ty(number).is_pointer() {
            return number;
        }
        let width = if matches!(self.memory, Memory::Flat) { Type::I64 } else { Type::I32 };
        let [number, base] = [number, self.base].map(|term| b.resize(term, width, false));
        let sum = b.add(number, base);
        let sum = b.to_word(sum);
        match self.memory {
            Memory::Flat => b.bitcast(sum, Type::Ptr(Space::Generic)),
            Memory::Local => b.bitcast(sum, Type::Ptr(Space::Local)),
            Memory::Buffer(start) => b.ptr_add(start, sum),
        }
    }
}

/// What is moved at each address.
pub struct Elements {
    /// In bytes: an element, and its slot.
    pub size: u64,
    pub slot: u64,
    /// Where each run of elements starts, and how many each has.
    starts: Vec<u64>,
    run: usize,
    align: u64,
}

impl Elements {
    pub fn consecutive(size: u64, slot: u64, count: usize) -> Self {
        Self { size, slot, starts: vec![0], run: count, align: size }
    }

    fn count(&self) -> usize {
        self.starts.len() * self.run
    }
}

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn memory_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        let parts: Vec<&str> = call.name.split('.').collect();
        // The last is the position of the data: what is stored, or what the lanes that are off keep.
        let (targets, elements, data) = match parts[..] {
            ["svm", "gather" | "scatter"] => {
                let targets = self.targets(call, Memory::Flat, 0, 2, None)?;
                let lane = call.arg(3)?.ty.scalar()?.bytes();
                let slot = lane * (call.lanes(3)?.len() / targets.mask.len()) as u64;
                let size = if lane < 4 { self.power_of_two(call, 1)? } else { lane };
                (targets, Elements::consecutive(size, slot, 1), Some(3))
            }
            ["svm", "gather4" | "scatter4", "scaled"] => {
                (self.targets(call, Memory::Flat, 0, 4, Some(3))?, self.channels(call, 1)?, Some(5))
            }
            ["gather", "masked", "scaled2"] => {
                let slot = call.shape()?.0.bytes();
                (
                    self.on_surface(call, 2, 5, 4, Some(3))?,
                    Elements::consecutive(self.power_of_two(call, 0)?, slot, 1),
                    None,
                )
            }
            ["scatter", "scaled"] => {
                let slot = call.arg(6)?.ty.scalar()?.bytes();
                (
                    self.on_surface(call, 3, 0, 5, Some(4))?,
                    Elements::consecutive(self.power_of_two(call, 1)?, slot, 1),
                    Some(6),
                )
            }
            ["gather4", "masked", "scaled2"] => {
                (self.on_surface(call, 2, 5, 4, Some(3))?, self.channels(call, 0)?, None)
            }
            ["scatter4", "scaled"] => (self.on_surface(call, 3, 0, 5, Some(4))?, self.channels(call, 1)?, Some(6)),
            ["lsc", "load", memory] => (self.lsc_targets(call, memory, 11)?, self.lsc_elements(call)?, None),
            ["lsc", "load", "merge", memory] => {
                (self.lsc_targets(call, memory, 11)?, self.lsc_elements(call)?, Some(12))
            }
            ["lsc", "store", memory] => (self.lsc_targets(call, memory, 12)?, self.lsc_elements(call)?, Some(11)),
            ["oword", "ld"] => self.owords(call, 1, OWORD, None)?,
            ["oword", "ld", "unaligned"] => self.owords(call, 1, 1, None)?,
            ["oword", "st"] => self.owords(call, 0, OWORD, Some(2))?,
            _ => return self.other_memory_intrinsic(call, &parts),
        };
        if call.result.lanes()?.is_empty() {
            let data = call.lanes(data.ok_or_else(|| call.bad_operands())?)?;
            let data = self.unpack(data, &targets, &elements).ok_or_else(|| call.bad_operands())?;
            self.scatter(&targets, &elements, &data);
            return Ok(Some(Values::new()));
        }
        let old = self.old_elements(call, data, &targets, &elements)?;
        let loaded = self.gather(&targets, &elements, old);
        self.pack(call, &loaded, &elements).map(Some)
    }

    fn other_memory_intrinsic(&mut self, call: &Intrinsic, parts: &[&str]) -> Lowered {
        Ok(Some(match parts {
            ["vload"] => self.load(UNALIGNED, call.pointer(0)?, call.result)?,
            ["vstore"] => self.store(UNALIGNED, call.pointer(1)?, call.arg(0)?).map(|()| Values::new())?,
            ["address", "convert"] => call.lanes(0)?.into(),
            // A prefetch may name any address. The last only waits for a value.
            ["lsc", "prefetch" | "prefetch2d", ..] | ["dummy", "mov"] => Values::new(),
            ["slm", "init"] => {
                let size = call.bits(&self.b, 0);
                self.esimd.reserved_bytes =
                    size.map_err(|_| unsupported!("`slm_init` with a size that is not a constant"))? & Type::I32.mask();
                Values::new()
            }
            _ => return Ok(None),
        }))
    }

    /// The other arguments are positions among the operands.
    pub(super) fn targets(
        &mut self,
        call: &Intrinsic,
        memory: Memory,
        mask: usize,
        numbers: usize,
        base: Option<usize>,
    ) -> Result<Targets> {
        let numbers = Values::from(call.integers(numbers)?);
        let base = base.map_or(Ok(self.b.i64(0)), |base| call.integer(&mut self.b, base, Type::I64))?;
        Ok(Targets { memory, mask: call.mask(mask, numbers.len())?, numbers, base })
    }

    pub(super) fn on_surface(
        &mut self,
        call: &Intrinsic,
        surface: usize,
        mask: usize,
        offsets: usize,
        base: Option<usize>,
    ) -> Result<Targets> {
        let memory = self.surface(call, surface)?;
        self.targets(call, memory, mask, offsets, base)
    }

    fn surface(&mut self, call: &Intrinsic, position: usize) -> Result<Memory> {
        let surface = call.integer(&mut self.b, position, Type::I32)?;
        Ok(match self.b.bits(surface) {
            Some(LOCAL_SURFACE) => Memory::Local,
            _ => Memory::Buffer(self.b.value(IrOp::BufferSurface, &[surface], Type::Ptr(Space::Global))),
        })
    }

    /// The operands of the `lsc` intrinsics start alike: the mask, the operation, two cache hints, a scale and an offset
    /// for the addresses, the elements' size, their count, their order, an unused one, and the addresses.
    pub(super) fn lsc_targets(&mut self, call: &Intrinsic, memory: &str, surface: usize) -> Result<Targets> {
        let memory = match memory {
            "stateless" => Memory::Flat,
            "slm" => Memory::Local,
            "bti" => self.surface(call, surface)?,
            _ => return Err(call.bad_operands()),
        };
        call.require(call.literal(&self.b, 4)? == 1)?;
        let base = call.signed(&mut self.b, 5)?;
        Ok(Targets { base, ..self.targets(call, memory, 0, 10, None)? })
    }

    pub(super) fn lsc_elements(&self, call: &Intrinsic) -> Result<Elements> {
        const SIZES: [(u64, u64); 6] = [(1, 1), (2, 2), (4, 4), (8, 8), (1, 4), (2, 4)];
        const COUNTS: [usize; 8] = [1, 2, 3, 4, 8, 16, 32, 64];
        let size = SIZES.get(call.literal(&self.b, 6)?.wrapping_sub(1));
        let count = COUNTS.get(call.literal(&self.b, 7)?.wrapping_sub(1));
        let (&(size, slot), &count) = size.zip(count).ok_or_else(|| call.bad_operands())?;
        Ok(Elements::consecutive(size, slot, count))
    }

    fn power_of_two(&self, call: &Intrinsic, position: usize) -> Result<u64> {
        let exponent = call.literal(&self.b, position)?;
        call.require(exponent <= 3).map(|()| 1 << exponent)
    }

    /// A set bit of the operand switches a channel on.
    fn channels(&self, call: &Intrinsic, position: usize) -> Result<Elements> {
        let channels = call.literal(&self.b, position)?;
        let starts = (0..4).filter(|channel| channels >> channel & 1 != 0).map(|channel| 4 * channel).collect();
        Ok(Elements { starts, ..Elements::consecutive(4, 4, 1) })
    }

    /// The offset follows the surface, and counts units of so many bytes.
    fn owords(
        &mut self,
        call: &Intrinsic,
        surface: usize,
        unit: u64,
        data: Option<usize>,
    ) -> Result<(Targets, Elements, Option<usize>)> {
        let memory = self.surface(call, surface)?;
        let offset = call.integer(&mut self.b, surface + 1, Type::I32)?;
        let offset = self.b.binary_imm(Binary::Mul, offset, unit);
        let targets =
            Targets { memory, numbers: [offset][..].into(), base: self.b.i64(0), mask: [self.b.bool(true)][..].into() };
        let (ty, count) = data.map_or_else(|| call.shape(), |data| call.arg(data)?.ty.lane_shape())?;
        Ok((targets, Elements { align: unit.max(4), ..Elements::consecutive(ty.bytes(), ty.bytes(), count) }, data))
    }

    /// The elements in the slots. `None` if there are too few.
    pub(super) fn unpack(&mut self, lanes: &[Value], targets: &Targets, elements: &Elements) -> Option<Values> {
        let ty = Some(self.b.ty(*lanes.first()?)).filter(|&ty| ty != Type::I1 && elements.size <= elements.slot)?;
        let of_size = |bytes: u64| if ty.bytes() == bytes { Some(ty) } else { Type::int(8 * bytes as u32) };
        let slots = self.reinterpret(lanes, of_size(elements.slot)?);
        let element = of_size(elements.size)?;
        let count = Some(targets.mask.len() * elements.count()).filter(|&count| count > 0)?;
        Some(slots.get(..count)?.iter().map(|&slot| self.split(slot, element)[0]).collect())
    }

    pub(super) fn pack(&mut self, call: &Intrinsic, values: &[Value], elements: &Elements) -> Result<Values> {
        let (ty, count) = call.shape()?;
        let slot = Type::int(8 * elements.slot as u32).filter(|_| elements.size < elements.slot);
        let slots: Values = values.iter().map(|&value| slot.map_or(value, |slot| self.join(&[value], slot))).collect();
        let mut lanes = self.reinterpret(&slots, ty);
        lanes.resize(count, self.b.undef(ty));
        Ok(lanes)
    }

    /// What the lanes that are off give: the operand at this position, or else undefined values.
    pub(super) fn old_elements(
        &mut self,
        call: &Intrinsic,
        position: Option<usize>,
        targets: &Targets,
        elements: &Elements,
    ) -> Result<Values> {
        let (ty, count) = call.shape()?;
        let undefined = vec![self.b.undef(ty); count];
        let lanes = position.map_or(Ok(&undefined[..]), |position| call.lanes(position))?;
        let old = self.unpack(lanes, targets, elements).ok_or_else(|| call.bad_operands())?;
        Ok(self.blame_mask(old, &targets.mask))
    }

    /// Gives undefined values the mask as their origin.
    fn blame_mask(&mut self, mut old: Values, mask: &[Value]) -> Values {
        if mask.iter().all(|&is_on| self.b.bits(is_on) == Some(1)) {
            return old;
        }
        let variable = self.masked_lanes();
        for (index, value) in old.iter_mut().enumerate() {
            if !is_undefined(&self.b, *value) {
                continue;
            }
            let lane = if mask.len() == 1 { index } else { index % mask.len() };
            *value = self.b.function.add_constant(self.b.ty(*value), Constant::Uninit(Some((variable, lane as u32))));
        }
        old
    }

    /// Sets the location for a lane. The elements of a single address are a block, and each is a lane of that.
    fn enter_lane(&mut self, targets: &Targets, elements: &Elements, lane: usize) {
        self.b.loc = match targets.mask.len() == 1 && elements.run > 1 {
            true => self.lanes_loc(VectorOperation::Block, 0, elements.run),
            false => self.lanes_loc(VectorOperation::Scattered, lane, 1),
        };
    }

    /// `values` holds what the lanes that are off give.
    fn gather(&mut self, targets: &Targets, elements: &Elements, mut values: Values) -> Values {
        let lanes = targets.mask.len();
        let ty = self.b.ty(values[0]);
        for (lane, &is_on) in targets.mask.iter().enumerate() {
            self.enter_lane(targets, elements, lane);
            let load = |b: &mut Builder| {
                let pointer = targets.pointer(b, lane);
                let runs = elements.starts.iter().flat_map(|&start| {
                    let address = b.ptr_add_imm(pointer, start);
                    b.load(MemFlags::aligned(elements.align as u32), address, ty, elements.run)
                });
                runs.collect()
            };
            let loaded = if_else(&mut self.b, is_on, load, |_| values[lane..].iter().step_by(lanes).copied().collect());
            values[lane..].iter_mut().step_by(lanes).zip(loaded).for_each(|(value, loaded)| *value = loaded);
        }
        values
    }

    /// Where lanes collide, the last one wins.
    fn scatter(&mut self, targets: &Targets, elements: &Elements, values: &[Value]) {
        for (lane, &is_on) in targets.mask.iter().enumerate() {
            self.enter_lane(targets, elements, lane);
            let own: Values = values[lane..].iter().step_by(targets.mask.len()).copied().collect();
            if_then(&mut self.b, is_on, |b| {
                let pointer = targets.pointer(b, lane);
                for (&start, run) in elements.starts.iter().zip(own.chunks(elements.run)) {
                    let address = b.ptr_add_imm(pointer, start);
                    b.store(MemFlags::aligned(elements.align as u32), address, run);
                }
            });
        }
    }

    /// The operands of `SPV_INTEL_masked_gather_scatter` are the pointers, their alignment and the mask.
    fn masked_access(&mut self, operands: &[u32], data: &[Value]) -> Result<(Targets, Elements)> {
        let invalid = || invalid!("a masked gather or scatter whose operands do not fit");
        let &[pointers, align, mask, ..] = operands else { return Err(invalid()) };
        let numbers = self.operand(pointers)?.lanes;
        let mask = self.operand(mask)?.lanes;
        let mask = self.coerce(&mask, &vec![Type::I1; data.len()])?;
        let fits = numbers.len() == data.len() && numbers.iter().all(|&pointer| self.b.ty(pointer).is_pointer());
        let size = data.first().filter(|_| fits).map(|&lane| self.b.ty(lane).bytes()).ok_or_else(invalid)?;
        let align = if align.is_power_of_two() { size.min(align.into()) } else { size };
        let targets = Targets { memory: Memory::Flat, numbers, base: self.b.i64(0), mask };
        Ok((targets, Elements { align, ..Elements::consecutive(size, size, 1) }))
    }

    pub(super) fn masked_gather(&mut self, e: &Expression<'a, '_>) -> Result<Values> {
        let fill = self.operand(e.arg(3)?)?.lanes;
        let types = e.ty.lanes()?;
        let fill: Values = fill.iter().copied().cycle().take(types.len()).collect();
        let fill = self.coerce(&fill, &types)?;
        let (targets, elements) = self.masked_access(e.args, &fill)?;
        let loc = self.b.loc;
        let fill = self.blame_mask(fill, &targets.mask);
        let lanes = self.gather(&targets, &elements, fill);
        self.b.loc = loc;
        Ok(lanes)
    }

    pub fn masked_scatter(&mut self, inst: Instruction) -> Result<()> {
        let values = self.operand(inst.word(0)?)?.lanes;
        let (targets, elements) = self.masked_access(inst.rest(1), &values)?;
        let loc = self.b.loc;
        self.scatter(&targets, &elements, &values);
        self.b.loc = loc;
        Ok(())
    }
}
