//! Operands: named values, constants and symbols.

use clsan_ir::{Binary, Cast, Constant, Type, Value, VariableId};

use super::{KERNEL_BODY_PREFIX, Lanes, Lowering, Result, Symbol};
use crate::LowerError;
use crate::opencl_c::llvm::{Cursor, Operand, Ty, Typed};

impl<'a> Lowering<'a, '_, '_> {
    /// Reads a typed operand, after a comma if there is one.
    pub fn next(&mut self, cursor: &mut Cursor<'a>) -> Result<(Ty, Lanes)> {
        cursor.eat(",");
        let operand = self.cx.input.typed(cursor)?;
        let lanes = self.lanes(&operand)?;
        Ok((operand.ty, lanes))
    }

    pub fn next_scalar(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        cursor.eat(",");
        self.scalar(&self.cx.input.typed(cursor)?)
    }

    pub fn scalar(&mut self, operand: &Typed<'a>) -> Result<Value> {
        match self.lanes(operand)?[..] {
            [value] => Ok(value),
            _ => Err(unsupported!("a vector where a scalar is needed")),
        }
    }

    /// The lanes of an operand, which always fit its type.
    pub fn lanes(&mut self, Typed { ty, operand }: &Typed<'a>) -> Result<Lanes> {
        let types = ty.lanes()?;
        let lanes = match operand {
            Operand::Local(name) => match self.values.get(name) {
                Some(lanes) => lanes.clone(),
                None => {
                    let placeholders = || types.iter().map(|&ty| self.b.function.add_value(ty)).collect();
                    self.forward.entry(name).or_insert_with(placeholders).clone()
                }
            },
            Operand::Global(name) => vec![self.global(name, ty.scalar()?)?],
            Operand::Bits(bits) => vec![self.b.int(ty.scalar()?, *bits)],
            Operand::Zero => types.iter().map(|&ty| self.b.int(ty, 0)).collect(),
            Operand::Poison if matches!(ty, Ty::Int(_)) => vec![self.undefined_operation(types[0]); types.len()],
            Operand::Undef | Operand::Poison => types.iter().map(|&ty| self.b.undef(ty)).collect(),
            Operand::Bytes(bytes) => bytes.iter().map(|&byte| self.b.int(Type::I8, byte.into())).collect(),
            Operand::Aggregate(parts) => parts.iter().map(|part| self.part(part)).collect::<Result<Vec<_>>>()?.concat(),
            Operand::Splat(lane) => vec![self.scalar(lane)?; types.len()],
            Operand::Gep(address) => vec![self.address(address)?],
            Operand::Cast(opcode, inner) => {
                let lanes = self.lanes(inner)?;
                self.cast(opcode, &inner.ty, &lanes, ty)?
            }
            Operand::Binary(name, pair) | Operand::Compare(name, pair) => {
                let a = self.scalar(&pair[0])?;
                let b = self.scalar(&pair[1])?;
                let is_comparison = matches!(operand, Operand::Compare(..));
                vec![if is_comparison { self.compare_ints(name, a, b)? } else { self.binary(name, &pair[0].ty, a, b)? }]
            }
        };
        let fits = lanes.iter().map(|&lane| self.b.ty(lane)).eq(types);
        if fits { Ok(lanes) } else { Err(internal!("an operand that does not fit its type")) }
    }

    /// Within a vector, `poison` is just an unused lane.
    fn part(&mut self, part: &Typed<'a>) -> Result<Lanes> {
        match part.operand {
            Operand::Poison => self.lanes(&Typed { ty: part.ty.clone(), operand: Operand::Undef }),
            _ => self.lanes(part),
        }
    }

    /// Emits an undefined operation of the kind that clang has folded to `poison`, so that the checks see it.
    fn undefined_operation(&mut self, ty: Type) -> Value {
        if self.cx.unit.zero_divisions.contains(&self.cx.module.locs.get(self.b.loc).line) {
            let one = self.b.int(ty, 1);
            return self.b.binary_imm(Binary::SDiv, one, 0);
        }
        let infinity = self.b.float(Type::F32, f64::INFINITY);
        self.b.cast(Cast::FloatToSigned, infinity, ty)
    }

    fn global(&mut self, name: &str, ty: Type) -> Result<Value> {
        match self.cx.symbols.get(name) {
            Some(&Symbol::Variable(id)) => Ok(self.b.function.add_constant(ty, Constant::Address(id))),
            // An OpenCL C block holds the address of its function, but is called by name.
            Some(Symbol::Function(_)) => Ok(self.b.int(ty, 0)),
            None => Err(self.undefined(name)),
        }
    }

    /// Records a use of a symbol that no unit defines, and gives the error for the instruction.
    pub fn undefined(&mut self, name: &str) -> LowerError {
        let name = name.strip_prefix(KERNEL_BODY_PREFIX).unwrap_or(name);
        // Names that start with `__` are clang's own, for pipes and blocks.
        if !name.starts_with("__") && !name.starts_with("_Z") && !name.starts_with("llvm.") {
            self.cx.undefined.push((self.id, name.to_owned(), self.b.loc));
        }
        let mangled = name.strip_prefix("_Z").and_then(|rest| {
            let letters = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            letters.get(..rest[..rest.len() - letters.len()].parse().ok()?)
        });
        unsupported!("`{}`", mangled.unwrap_or(name))
    }

    /// The private variable that an `alloca` or a `byval` parameter of this name stands for.
    pub fn variable_named(&self, name: &str) -> Option<VariableId> {
        match self.b.function.constant(*self.values.get(name)?.first()?)? {
            Constant::Address(variable) => Some(variable),
            _ => None,
        }
    }
}
