//! ESIMD, Intel's explicit SIMD extension: the `llvm.genx` intrinsics, and what its functions need beside them.
//!
//! A work-item is one hardware thread, and a vector of any length becomes a value for each lane, like any other. So the
//! checks need to know nothing of vectors: a lane that its mask switches off is a branch that is not taken, and the
//! source location of an instruction says which lanes it stands for. `clsan_passes` later turns the integers that
//! ESIMD has for addresses back into pointers.
//!
//! The intrinsics mean what Intel's `vc-intrinsics` and its manual of the virtual instruction set say.

mod arithmetic;
mod atomic;
mod block;
mod in_place;
mod intrinsic;
mod lanes;
mod matrix;
mod memory;
mod rectangle;
mod region;
mod sync;

use clsan_ir::{
    BlockId, EntityRef, Op as IrOp, RuntimeCall, Space, Type, Value, Values, Variable, VariableId, VariableRole,
};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

pub use self::in_place::Webs;
use self::intrinsic::Intrinsic;
use self::lanes::Packing;
use super::{Expression, Lowered, Lowering, ModuleContext, Result};
use crate::lowering::UNALIGNED;
use crate::spirv::read::{Id, SpirvModule};

pub const INTRINSIC_PREFIX: &str = "llvm.genx.";

/// Enough for any block, as on a GPU.
const LOCAL_ALIGNMENT: u64 = 128;

pub fn is_esimd(input: &SpirvModule, function: Id) -> bool {
    input.decoration(function, Decoration::VectorComputeFunctionINTEL).is_some()
}

/// What is known of an ESIMD function while it is lowered.
#[derive(Default)]
pub struct EsimdFunction {
    /// The block by whose end each vector has all its lanes.
    pub defined_in: FxHashMap<Id, BlockId>,
    /// The bytes of shared local memory that it asks for with a specialisation constant.
    pub reserved_bytes: u64,
    pub webs: Webs,
    /// The addresses of the copies from which vectors are read at a variable offset.
    copies: FxHashMap<Id, Value>,
    packing: Packing,
}

impl ModuleContext<'_, '_> {
    pub fn add_shared_local_memory(&mut self, size: u64) -> VariableId {
        let variable = Variable::new("", Space::Local, size, LOCAL_ALIGNMENT);
        self.module.add_variable(Variable { role: VariableRole::SharedLocalMemory, ..variable })
    }
}

impl<'a> Lowering<'a, '_, '_> {
    /// The instructions that only ESIMD's compiler emits, or that ESIMD lowers in a way of its own.
    pub fn esimd_expression(&mut self, e: &Expression<'a, '_>) -> Lowered {
        Ok(Some(match e.op {
            _ if !self.is_esimd => return Ok(None),
            Op::MaskedGatherINTEL => self.masked_gather(e)?,
            Op::ReadClockKHR => {
                let ticks = self.b.runtime_call(RuntimeCall::Clock, &[], &[Type::I64]);
                self.reinterpret(&ticks, e.ty.scalar()?)
            }
            Op::Bitcast if !e.ty.scalar()?.is_pointer() && e.ty.odd_width().is_none() => {
                let from = self.operand(e.arg(0)?)?;
                from.ty.lane_shape()?;
                let (ty, count) = e.ty.lane_shape()?;
                self.reinterpret(&from.lanes, ty).into_iter().take(count).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// `name` follows [`INTRINSIC_PREFIX`].
    pub fn esimd_intrinsic(&mut self, name: &str, e: &Expression<'a, '_>) -> Result<Values> {
        let ids = e.rest(1);
        // A region finds its vector's lanes in memory by itself.
        let is_region = name.starts_with("rdregion") || name.starts_with("wrregion") && self.esimd.webs.contains(e.id);
        let args = ids.iter().enumerate().map(|(position, id)| match self.values.get(id) {
            Some(vector) if is_region && position == 0 => Ok(vector.clone()),
            _ => self.operand(*id),
        });
        let call = Intrinsic::new(name, e.id, ids, args.collect::<Result<_>>()?, e.ty);
        let families = [
            Self::region_intrinsic,
            Self::memory_intrinsic,
            Self::atomic_intrinsic,
            Self::block_intrinsic,
            Self::sync_intrinsic,
            Self::matrix_intrinsic,
            Self::arithmetic_intrinsic,
        ];
        let loc = self.b.loc;
        let families = if self.is_esimd { &families[..] } else { &[] };
        let lanes = families.iter().find_map(|family| family(self, &call).transpose());
        self.b.loc = loc;
        lanes.unwrap_or_else(|| Err(unsupported!("the ESIMD intrinsic `{INTRINSIC_PREFIX}{}`", call.name)))
    }

    /// Each work-item starts with zeros in its `ESIMD_PRIVATE` variables.
    pub fn clear_private_globals(&mut self) {
        for (index, variable) in self.cx.module.variables.iter().enumerate() {
            if variable.role == VariableRole::PrivateGlobal {
                let args =
                    [self.b.address_of(VariableId::new(index)), self.b.int(Type::I8, 0), self.b.i64(variable.size)];
                self.b.effect(IrOp::MemSet(UNALIGNED), &args);
            }
        }
    }

    /// The address of a new variable that has room for so many lanes.
    fn vector_variable(&mut self, ty: Type, lanes: usize) -> Value {
        let variable = self.add_variable(ty.bytes() * lanes as u64, 8);
        self.cx.module.variables[variable.index()].role = VariableRole::Vector;
        self.b.address_of(variable)
    }

    /// The same, with these lanes in it. There must be at least one.
    fn spill(&mut self, lanes: &[Value]) -> Value {
        let address = self.vector_variable(self.b.ty(lanes[0]), lanes.len());
        self.b.store(UNALIGNED, address, lanes);
        address
    }
}
