//! Built-in variables, such as `GlobalInvocationId`.

use clsan_ir::{Type, Value, Values};
use spirv::{BuiltIn, Decoration};

use super::globals::contents;
use super::{Lowering, Result};
use crate::builtins::{Argument, Call, Scalar, SourceType, expand_call};
use crate::lowering::UNALIGNED;
use crate::spirv::read::{Id, Instruction};

/// The OpenCL C function for each, and whether it takes a dimension.
const FUNCTIONS: &[(BuiltIn, &str, bool)] = &[
    (BuiltIn::GlobalInvocationId, "get_global_id", true),
    (BuiltIn::LocalInvocationId, "get_local_id", true),
    (BuiltIn::WorkgroupId, "get_group_id", true),
    (BuiltIn::GlobalOffset, "get_global_offset", true),
    (BuiltIn::GlobalSize, "get_global_size", true),
    (BuiltIn::WorkgroupSize, "get_local_size", true),
    (BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size", true),
    (BuiltIn::NumWorkgroups, "get_num_groups", true),
    (BuiltIn::WorkDim, "get_work_dim", false),
    (BuiltIn::GlobalLinearId, "get_global_linear_id", false),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id", false),
    (BuiltIn::SubgroupSize, "get_sub_group_size", false),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", false),
    (BuiltIn::NumSubgroups, "get_num_sub_groups", false),
    (BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", false),
    (BuiltIn::SubgroupId, "get_sub_group_id", false),
    (BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id", false),
];

const MASKS: &[(BuiltIn, &str)] = &[
    (BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask"),
    (BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask"),
    (BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask"),
    (BuiltIn::SubgroupLeMask, "get_sub_group_le_mask"),
    (BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask"),
];

impl Lowering<'_, '_, '_> {
    /// Compilers cast and index these like any memory. So each function gets a private copy, which the passes
    /// turn back into plain values.
    pub fn built_in(&mut self, id: Id, inst: Instruction) -> Result<Value> {
        let (ty, _) = contents(self.input, inst)?;
        let name = self.input.name(id).unwrap_or_default();
        let number = self.input.decoration_literal(id, Decoration::BuiltIn);
        let missing = || unsupported!("the variable `{name}`, which neither the program nor the device defines");
        let (lane, count) =
            ty.lane_shape().ok().filter(|&(lane, count)| lane.is_int() && count <= 4).ok_or_else(missing)?;
        let built_in = number.and_then(BuiltIn::from_u32).ok_or_else(missing)?;
        let lanes: Option<Values> = (0..count as u64).map(|index| self.built_in_lane(built_in, index, lane)).collect();
        let lanes = lanes.ok_or_else(missing)?;
        let variable = self.add_variable(ty.size, ty.align);
        let address = self.b.address_of(variable);
        self.b.store(UNALIGNED, address, &lanes);
        Ok(address)
    }

    fn built_in_lane(&mut self, built_in: BuiltIn, index: u64, ty: Type) -> Option<Value> {
        let Some(&(_, name, by_dimension)) = FUNCTIONS.iter().find(|entry| entry.0 == built_in) else {
            let &(_, name) = MASKS.iter().find(|entry| entry.0 == built_in)?;
            let words = expand_call(&mut self.b, &Call { name, args: &[], result: &[Type::I32; 4] })?;
            return Some(self.b.resize(words[index as usize], ty, false));
        };
        let dimension = [self.b.i32(index)];
        let args = [Argument { ty: SourceType::Number(Scalar::INT, 1), lanes: &dimension }];
        let call = Call { name, args: &args[..usize::from(by_dimension)], result: &[ty] };
        expand_call(&mut self.b, &call)?.pop()
    }
}
