//! Operands: names, constants and constant expressions.

use super::{Cursor, LlvmModule, Ty};
use crate::error::Result;

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    Local(&'a str),
    Global(&'a str),
    /// A scalar's bits.
    Bits(u64),
    Zero,
    Undef,
    /// An unused vector lane, or what clang has folded an undefined operation on constants into.
    Poison,
    Bytes(Vec<u8>),
    Aggregate(Vec<Typed<'a>>),
    Splat(Box<Typed<'a>>),
    Gep(Box<Gep<'a>>),
    Cast(&'a str, Box<Typed<'a>>),
    /// An arithmetic operation or a comparison, by its LLVM name.
    Binary(&'a str, Box<[Typed<'a>; 2]>),
    Compare(&'a str, Box<[Typed<'a>; 2]>),
}

#[derive(Clone, Debug)]
pub struct Typed<'a> {
    pub ty: Ty,
    pub operand: Operand<'a>,
}

/// The operands of a `getelementptr`.
#[derive(Clone, Debug)]
pub struct Gep<'a> {
    pub pointee: Ty,
    pub base: Typed<'a>,
    pub indices: Vec<Typed<'a>>,
}

impl<'a> Typed<'a> {
    /// The value of a constant integer.
    pub fn signed(&self) -> Option<i64> {
        match self.operand {
            Operand::Bits(bits) => Some(self.ty.scalar().ok()?.signed(bits)),
            Operand::Zero => Some(0),
            _ => None,
        }
    }

    /// The global and byte offset that a constant pointer stands for.
    pub fn symbol_and_offset(&self) -> Option<(&'a str, i64)> {
        match &self.operand {
            Operand::Global(name) => Some((name, 0)),
            Operand::Cast(_, inner) => inner.symbol_and_offset(),
            Operand::Gep(address) => {
                let (name, start) = address.base.symbol_and_offset()?;
                let (first, rest) = address.indices.split_first()?;
                let mut ty = &address.pointee;
                let mut total = start.wrapping_add(first.signed()?.wrapping_mul(ty.size() as i64));
                for index in rest {
                    let (offset, part) = ty.part(index.signed()? as u64).ok()?;
                    total = total.wrapping_add(offset as i64);
                    ty = part;
                }
                Some((name, total))
            }
            _ => None,
        }
    }
}

const CASTS: &[&str] = &["bitcast", "addrspacecast", "inttoptr", "ptrtoint", "trunc", "zext", "sext"];
const BINARIES: &[&str] = &["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "sdiv", "udiv"];

fn is_attribute(word: &str) -> bool {
    const CONSTANTS: &[&str] =
        &["true", "false", "null", "zeroinitializer", "undef", "poison", "splat", "getelementptr", "icmp", "c", "asm"];
    word.starts_with(|first: char| first.is_ascii_lowercase())
        && ![CONSTANTS, CASTS, BINARIES].iter().any(|words| words.contains(&word))
}

/// Skips the attributes of a parameter or argument, and gives the type in its `byval`, if any.
pub fn skip_attributes<'a>(input: &LlvmModule<'a>, cursor: &mut Cursor<'a>) -> Result<Option<Ty>> {
    let mut by_value = None;
    while is_attribute(cursor.peek()) {
        match cursor.word() {
            "align" => drop(cursor.word()),
            "byval" => by_value = Some(input.ty(&mut cursor.with_text(cursor.rest().trim_start_matches('(')))?),
            _ => {}
        }
        cursor.skip_parentheses()?;
    }
    Ok(by_value)
}

impl<'a> LlvmModule<'a> {
    /// A type, any attributes, and an operand of that type.
    pub fn typed(&self, cursor: &mut Cursor<'a>) -> Result<Typed<'a>> {
        let ty = self.ty(cursor)?;
        skip_attributes(self, cursor)?;
        self.operand(cursor, ty)
    }

    pub fn operand(&self, cursor: &mut Cursor<'a>, ty: Ty) -> Result<Typed<'a>> {
        let operand = cursor.nested(|cursor| self.bare_operand(cursor, &ty))?;
        Ok(Typed { ty, operand })
    }

    fn bare_operand(&self, cursor: &mut Cursor<'a>, ty: &Ty) -> Result<Operand<'a>> {
        if cursor.at("%") {
            return cursor.name("%").map(Operand::Local);
        }
        if cursor.at("@") {
            return cursor.name("@").map(Operand::Global);
        }
        // A vector may start with `<` and a packed struct with `<{`.
        for (open, close) in [("<{", "}>"), ("{", "}"), ("<", ">"), ("[", "]")] {
            if cursor.eat(open) {
                return cursor.list(close, |cursor| self.typed(cursor)).map(Operand::Aggregate);
            }
        }
        Ok(match cursor.word() {
            "true" => Operand::Bits(1),
            "false" => Operand::Bits(0),
            "null" | "zeroinitializer" => Operand::Zero,
            "undef" => Operand::Undef,
            "poison" => Operand::Poison,
            "c" => Operand::Bytes(cursor.bytes()?),
            word if word.starts_with(|first: char| first.is_ascii_lowercase()) => self.expression(cursor, word)?,
            word if *ty == Ty::I128 => {
                let number: i128 = word.parse().map_err(|_| unsupported!("the constant `{word}`"))?;
                let word = |bits: i128| Typed { ty: Ty::I64, operand: Operand::Bits(bits as u64) };
                Operand::Aggregate(vec![word(number), word(number >> 64)])
            }
            word => Operand::Bits(number(word, ty).ok_or_else(|| unsupported!("the constant `{word}`"))?),
        })
    }

    fn expression(&self, cursor: &mut Cursor<'a>, name: &'a str) -> Result<Operand<'a>> {
        let mut last_flag = "";
        while !cursor.peek().is_empty() {
            last_flag = cursor.word();
        }
        cursor.expect("(")?;
        let mut pair = || -> Result<_> {
            let left = self.typed(cursor)?;
            cursor.expect(",")?;
            Ok(Box::new([left, self.typed(cursor)?]))
        };
        let operand = match name {
            "icmp" => Operand::Compare(last_flag, pair()?),
            _ if BINARIES.contains(&name) => Operand::Binary(name, pair()?),
            "splat" => Operand::Splat(Box::new(self.typed(cursor)?)),
            "getelementptr" => Operand::Gep(Box::new(self.address(cursor)?)),
            _ if CASTS.contains(&name) => {
                let inner = self.typed(cursor)?;
                self.ty(cursor)?;
                Operand::Cast(name, Box::new(inner))
            }
            _ => return Err(unsupported!("the constant expression `{name}`")),
        };
        cursor.expect(")")?;
        Ok(operand)
    }

    pub fn address(&self, cursor: &mut Cursor<'a>) -> Result<Gep<'a>> {
        let pointee = self.ty(cursor)?;
        cursor.expect(",")?;
        let base = self.typed(cursor)?;
        let mut indices = Vec::new();
        while cursor.eat(",") && !cursor.at("!") {
            indices.push(self.typed(cursor)?);
        }
        Ok(Gep { pointee, base, indices })
    }
}

fn number(word: &str, ty: &Ty) -> Option<u64> {
    let double = || match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
        None => word.parse().ok(),
    };
    match ty {
        Ty::Half => u64::from_str_radix(word.strip_prefix("0xH")?, 16).ok(),
        // A float is printed as the double of the same value. A NaN keeps the top of its payload.
        Ty::Float => double().map(|wide| match wide.to_bits() {
            bits if wide.is_nan() => bits >> 32 & 0x8000_0000 | 0x7f80_0000 | bits >> 29 & 0x7f_ffff,
            _ => (wide as f32).to_bits().into(),
        }),
        Ty::Double => double().map(f64::to_bits),
        _ => word.parse::<i128>().ok().map(|value| value as u64),
    }
}
