//! The values of a function, checked against the types that their users need.

use std::rc::Rc;

use clsan_ir::{Binary, Type, Value, Values};

use super::{Lowering, Result};
use crate::spirv::read::{Id, Ty};

pub const NOT_AN_INTEGER: &str = "another type where SPIR-V needs an integer";

/// A SPIR-V value. Its lanes always fit its type.
#[derive(Clone)]
pub struct Operand {
    pub ty: Rc<Ty>,
    pub lanes: Values,
}

impl Lowering<'_, '_, '_> {
    /// Checks that the lanes have these types. Compilers mix up address spaces, so any pointer is cast to any other.
    pub fn coerce(&mut self, lanes: &[Value], types: &[Type]) -> Result<Values> {
        let fits = |from: Type, to: Type| from == to || from.is_pointer() && to.is_pointer();
        if lanes.len() != types.len() || !lanes.iter().zip(types).all(|(&lane, &ty)| fits(self.b.ty(lane), ty)) {
            return Err(invalid!("a SPIR-V value that does not fit its type"));
        }
        Ok(lanes.iter().zip(types).map(|(&lane, &ty)| self.b.bitcast(lane, ty)).collect())
    }

    pub fn define(&mut self, id: Id, ty: Rc<Ty>, lanes: &[Value]) -> Result<()> {
        let mut lanes = self.coerce(lanes, &ty.lanes()?)?;
        self.cx.count_lanes(lanes.len())?;
        if let Some(bits) = ty.odd_width() {
            lanes.iter_mut().for_each(|lane| *lane = self.b.binary_imm(Binary::And, *lane, (1 << bits) - 1));
        }
        if self.is_esimd && lanes.len() > 1 {
            self.esimd.defined_in.insert(id, self.b.block);
        }
        self.values.insert(id, Operand { ty, lanes });
        Ok(())
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        if !self.values.contains_key(&id) {
            self.define_global(id)?;
        }
        let mut operand = self.values[&id].clone();
        if let Some(lanes) = self.load_from_home(id, &operand.ty)? {
            operand.lanes = lanes;
        }
        self.cx.count_lanes(operand.lanes.len())?;
        Ok(operand)
    }

    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        match self.operand(id)?.lanes[..] {
            [value] => Ok(value),
            _ => Err(invalid!("a composite where SPIR-V needs a scalar")),
        }
    }

    pub fn pointer(&mut self, id: Id) -> Result<Value> {
        let value = self.scalar(id)?;
        self.b.ty(value).is_pointer().then_some(value).ok_or_else(|| invalid!("a number where SPIR-V needs a pointer"))
    }

    /// A scalar integer, zero-extended or truncated to `ty`.
    pub fn integer(&mut self, id: Id, ty: Type) -> Result<Value> {
        let value = self.scalar(id)?;
        if self.b.ty(value).is_int() { Ok(self.b.resize(value, ty, false)) } else { Err(invalid!("{NOT_AN_INTEGER}")) }
    }
}
