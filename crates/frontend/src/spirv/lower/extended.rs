//! Extended instructions. Those of `OpenCL.std` are the builtins of OpenCL C, and share their expansions.

use clsan_ir::{Compare, Type, Values};
use spirv::OpenclStd100Op as Std;

use super::{Lowering, Operand, Result};
use crate::builtins::convert::Rounding;
use crate::builtins::{self, Argument, Call, Scalar, SourceType};
use crate::spirv::read::{DebugInst, DebugOp, ExtInstSet, Id, Instruction, Kind, Ty};

/// SPIR-V's integers have no sign. Each instruction says how it reads them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn integer(self, ty: Type) -> Scalar {
        if self == Self::Signed { Scalar::Signed(ty) } else { Scalar::Unsigned(ty) }
    }

    /// The type of the lanes of a number or of a vector of numbers.
    pub fn read(self, ty: &Ty) -> Option<Scalar> {
        match ty.element().kind {
            Kind::Float(ty) => Some(Scalar::Float(ty)),
            Kind::Int(_) => ty.scalar().ok().map(|ty| self.integer(ty)),
            _ => None,
        }
    }

    fn number(self, ty: &Ty) -> Option<(Scalar, usize)> {
        Some((self.read(ty)?, ty.part_count().max(1) as usize))
    }
}

/// Decodes an `FPRoundingMode`.
pub fn rounding(mode: u32) -> Rounding {
    Rounding::ALL[mode as usize % 4]
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn extended(&mut self, inst: Instruction<'a>) -> Result<()> {
        let set = inst.word(2)?;
        let number = inst.word(3)?;
        match self.input.sets.get(&set).ok_or_else(|| invalid!("an extended instruction of no set"))? {
            ExtInstSet::OpenCl => {
                let op = Std::from_u32(number).ok_or_else(|| unsupported!("the OpenCL.std instruction {number}"))?;
                let ty = self.input.ty(inst.word(0)?)?;
                let lanes = self.standard(op, inst.rest(4), &ty)?;
                return self.define(inst.word(1)?, ty, &lanes);
            }
            ExtInstSet::Debug(_) => {
                let record = DebugInst::of(self.input, inst).filter(|record| record.op == Some(DebugOp::DebugDeclare));
                if let Some((variable, pointer)) = record.and_then(|record| record.id(0).zip(record.id(1))) {
                    self.declare_variable(variable, pointer);
                }
            }
            ExtInstSet::NonSemantic => {}
            ExtInstSet::Unknown(name) => return Err(unsupported!("the SPIR-V instruction set `{name}`")),
        }
        Ok(())
    }

    fn standard(&mut self, op: Std, args: &[u32], ty: &Ty) -> Result<Values> {
        let spelling = format!("{op:?}");
        let (name, sign) = match spelling.strip_prefix("u_") {
            Some(name) => (name, Sign::Unsigned),
            None => (spelling.strip_prefix("s_").unwrap_or(&spelling), Sign::Signed),
        };
        match op {
            Std::printf => self.printf(args),
            Std::fclamp => self.builtin("clamp", sign, args, ty),
            Std::fmax_common => self.builtin("max", sign, args, ty),
            Std::fmin_common => self.builtin("min", sign, args, ty),
            _ if name.starts_with("vload") || name.starts_with("vstore") => self.vector_access(name, args, ty),
            _ => self.builtin(name, sign, args, ty),
        }
    }

    /// OpenCL C has the width and the rounding mode in the function's name.
    fn vector_access(&mut self, name: &str, args: &[u32], result: &Ty) -> Result<Values> {
        let is_store = name.starts_with("vstore");
        let (args, literals) =
            args.split_at_checked(2 + usize::from(is_store)).ok_or_else(|| invalid!("too few operands of `vload`"))?;
        let data = if is_store { Some(self.operand(args[0])?.ty) } else { None };
        let data = data.as_deref().unwrap_or(result);
        let width = Some(data.part_count()).filter(|&width| width > 1).map(|width| width.to_string());
        let suffix = literals.first().filter(|_| is_store).map_or("", |&mode| rounding(mode).suffix());
        let stem = name.trim_end_matches("_r").trim_end_matches('n');
        let element = if stem.ends_with("half") { Some(Scalar::HALF) } else { Sign::Unsigned.read(data) };
        let name = format!("{stem}{}{suffix}", width.unwrap_or_default());
        self.builtin_on(&name, Sign::Unsigned, args, result, element.map(|element| (element, 1)))
    }

    /// Calls the OpenCL C builtin of this name.
    pub fn builtin(&mut self, name: &str, sign: Sign, args: &[Id], result: &Ty) -> Result<Values> {
        // What a math function stores through its pointer is not always in the pointer's type.
        let target = match name {
            "frexp" | "lgamma_r" | "remquo" => sign.number(result).map(|(_, width)| (Scalar::INT, width)),
            _ => sign.number(result),
        };
        self.builtin_on(name, sign, args, result, target)
    }

    /// `target` is what a pointer among the arguments points to.
    fn builtin_on(
        &mut self,
        name: &str,
        sign: Sign,
        args: &[Id],
        result: &Ty,
        target: Option<(Scalar, usize)>,
    ) -> Result<Values> {
        let bad_operands = || unsupported!("`{name}` on operands of these types");
        let mut operands = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<Operand>>>()?;
        if operands.iter().any(|operand| operand.ty.odd_width().is_some()) && !["min", "max", "abs"].contains(&name) {
            return Err(unsupported!("`{name}` on an integer of an odd width"));
        }
        for operand in operands.iter_mut().filter(|_| sign == Sign::Signed) {
            operand.lanes = self.sign_extended(operand);
        }
        // OpenCL C has an `int` where SPIR-V has a `bool`.
        for operand in operands.iter_mut().filter(|operand| matches!(operand.ty.kind, Kind::Bool)) {
            operand.lanes[0] = self.b.resize(operand.lanes[0], Type::I32, false);
        }
        let types = result.lanes()?;
        let wide: Vec<Type> = types.iter().map(|&ty| if ty == Type::I1 { Type::I32 } else { ty }).collect();
        let typed = operands.iter().map(|Operand { ty, lanes }| {
            let ty = match ty.kind {
                Kind::Pointer(..) => SourceType::Pointer(target),
                Kind::Bool => SourceType::Number(Scalar::INT, 1),
                _ => sign.number(ty).map(|(scalar, width)| SourceType::Number(scalar, width))?,
            };
            Some(Argument { ty, lanes })
        });
        let args: Vec<_> = typed.collect::<Option<_>>().ok_or_else(bad_operands)?;
        let lanes = builtins::expand_call(&mut self.b, &Call { name, args: &args, result: &wide });
        let lanes = lanes.ok_or_else(bad_operands)?.into_iter().zip(types);
        let narrow = |(lane, ty)| if ty == Type::I1 { self.b.compare_imm(Compare::Ne, lane, 0) } else { lane };
        Ok(lanes.map(narrow).collect())
    }
}
