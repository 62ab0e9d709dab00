//! Conversions between numbers, and casts of pointers.

use clsan_ir::{Binary, Cast, Compare, Space, Type, Value, Values};
use spirv::{Decoration, Op};

use super::extended::rounding;
use super::{Expression, Lowered, Lowering, Result, Sign};
use crate::builtins::convert::convert;
use crate::spirv::read::Kind;

impl<'a> Lowering<'a, '_, '_> {
    pub fn convert(&mut self, e: &Expression<'a, '_>) -> Lowered {
        use Sign::{Signed, Unsigned};
        /// The casts to and from the host's and the device's own memory, of `SPV_INTEL_usm_storage_classes`.
        const USM_CASTS: [u32; 2] = [5934, 5938];
        Ok(Some(match e.op {
            Op::UConvert | Op::ConvertFToU | Op::ConvertUToF => self.number(e, Unsigned, Unsigned)?,
            Op::SConvert | Op::ConvertFToS | Op::ConvertSToF | Op::FConvert => self.number(e, Signed, Signed)?,
            Op::SatConvertSToU => self.number(e, Signed, Unsigned)?,
            Op::SatConvertUToS => self.number(e, Unsigned, Signed)?,
            Op::ConvertPtrToU | Op::ConvertUToPtr => {
                let ty = e.ty.scalar()?;
                let lanes = self.operand(e.arg(0)?)?.lanes.into_iter().map(|lane| {
                    let word = self.b.to_word(lane);
                    self.b.word_as(word, ty)
                });
                lanes.collect()
            }
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => self.bitcast(e)?,
            _ if USM_CASTS.contains(&e.inst.opcode) => self.bitcast(e)?,
            Op::GenericCastToPtrExplicit => {
                let name = match e.ty.scalar()? {
                    Type::Ptr(Space::Global) => "to_global",
                    Type::Ptr(Space::Local) => "to_local",
                    _ => "to_private",
                };
                self.builtin(name, Unsigned, &[e.arg(0)?], e.ty)?
            }
            Op::GenericPtrMemSemantics => {
                // SPIR-V's flags for local and global memory are OpenCL C's, shifted left by 8.
                let flags = self.builtin("get_fence", Unsigned, &[e.arg(0)?], e.ty)?;
                flags.into_iter().map(|flags| self.b.binary_imm(Binary::Shl, flags, 8)).collect()
            }
            Op::ConvertFToBF16INTEL => {
                let floats = self.operand(e.arg(0)?)?.lanes;
                let floats = self.coerce(&floats, &vec![Type::F32; floats.len()])?;
                floats.into_iter().map(|float| self.round_to_bfloat(float)).collect()
            }
            Op::ConvertBF16ToFINTEL => {
                let halves = self.operand(e.arg(0)?)?.lanes;
                let zero = self.b.int(Type::I16, 0);
                let halves = self.coerce(&halves, &vec![Type::I16; halves.len()])?;
                halves.into_iter().flat_map(|high| self.b.bitcast_lanes(&[zero, high], Type::F32)).collect()
            }
            _ => return Ok(None),
        }))
    }

    fn bitcast(&mut self, e: &Expression) -> Result<Values> {
        let from = self.operand(e.arg(0)?)?;
        let (ty, count) = e.ty.lane_shape()?;
        from.ty.lane_shape()?;
        if ty.is_pointer() {
            self.uncast.insert(e.id, self.uncast.get(&e.arg(0)?).copied().unwrap_or(e.arg(0)?));
        }
        let mut lanes = self.b.bitcast_lanes(&from.lanes, ty);
        // An integer of an odd width is padded, and its padding gives extra lanes.
        lanes.truncate(count);
        Ok(lanes.into())
    }

    fn number(&mut self, e: &Expression, from_sign: Sign, to_sign: Sign) -> Result<Values> {
        let operand = self.operand(e.arg(0)?)?;
        let to = to_sign.read(e.ty).ok_or_else(|| e.bad_operands())?;
        let lanes = if from_sign == Sign::Signed { self.sign_extended(&operand) } else { operand.lanes.clone() };
        let (lanes, from) = match operand.ty.element().kind {
            Kind::Bool => {
                let bytes = lanes.iter().map(|&flag| self.b.resize(flag, Type::I8, from_sign == Sign::Signed));
                (bytes.collect(), from_sign.integer(Type::I8))
            }
            _ => (lanes, from_sign.read(&operand.ty).ok_or_else(|| e.bad_operands())?),
        };
        let saturates = from_sign != to_sign || self.input.decoration(e.id, Decoration::SaturatedConversion).is_some();
        let mode = self.input.decoration_literal(e.id, Decoration::FPRoundingMode).map(rounding);
        Ok(lanes.into_iter().map(|lane| convert(&mut self.b, lane, from, to, mode, saturates)).collect())
    }

    /// To nearest even.
    pub fn round_to_bfloat(&mut self, float: Value) -> Value {
        let bits = self.b.bitcast(float, Type::I32);
        let high = self.b.binary_imm(Binary::LShr, bits, 16);
        let odd = self.b.binary_imm(Binary::And, high, 1);
        let nearly_half = self.b.binary_imm(Binary::Add, bits, 0x7fff);
        let nudged = self.b.add(nearly_half, odd);
        let rounded = self.b.binary_imm(Binary::LShr, nudged, 16);
        let quiet = self.b.binary_imm(Binary::Or, high, 0x40);
        let is_nan = self.b.compare(Compare::FUnordered, float, float);
        let chosen = self.b.select(is_nan, quiet, rounded);
        self.b.cast(Cast::Trunc, chosen, Type::I16)
    }
}
