//! `dpas`, which adds the product of two matrices to a third: `C + A * B`.
//!
//! A is stored by rows. B is stored so that each 4 bytes hold consecutive elements of one column. One step of the depth
//! multiplies as many elements as 4 bytes of the wider type hold. The steps are a loop, to keep the code small.

use clsan_ir::control::for_range;
use clsan_ir::{Binary, Builder, Collective, Compare, ExecutionScope, Query, Type, Value, Values};

use super::{Intrinsic, Lowered, Lowering, Result};
use crate::builtins::group::emit_collective;
use crate::lowering::UNALIGNED;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    Integer { bits: u64, signed: bool },
    Bfloat,
    Half,
    TensorFloat,
}

impl Precision {
    fn from_code(code: u64) -> Option<Self> {
        Some(match code {
            1..=8 => Self::Integer { bits: 1 << ((code - 1) / 2), signed: code.is_multiple_of(2) },
            9 => Self::Bfloat,
            10 => Self::Half,
            12 => Self::TensorFloat,
            _ => return None,
        })
    }

    fn bits(self) -> u64 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Bfloat | Self::Half => 16,
            Self::TensorFloat => 32,
        }
    }

    /// The type that products are summed in.
    fn sum(self) -> Type {
        if matches!(self, Self::Integer { .. }) { Type::I32 } else { Type::F32 }
    }

    /// The element with this index in an `i32`.
    fn element(self, b: &mut Builder, word: Value, index: u64) -> Value {
        let raised = b.binary_imm(Binary::Shl, word, 32 - (index + 1) * self.bits());
        match self {
            Self::Integer { bits, signed } => {
                b.binary_imm(if signed { Binary::AShr } else { Binary::LShr }, raised, 32 - bits)
            }
            Self::Half => {
                let half = b.bitcast_lanes(&[word], Type::I16)[index as usize];
                b.widen(half)
            }
            Self::Bfloat | Self::TensorFloat => {
                let kept =
                    b.binary_imm(Binary::And, raised, if self == Self::Bfloat { 0xffff_0000 } else { 0xffff_e000 });
                b.bitcast(kept, Type::F32)
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Product {
    a: Precision,
    b: Precision,
    depth: u64,
    rows: u64,
    columns: u64,
}

impl Product {
    /// How many elements one step multiplies.
    fn step(self) -> u64 {
        (32 / self.a.bits().max(self.b.bits())).min(8)
    }

    /// Adds one step of one row to the sums. The addresses are those of A, B and the sums.
    fn emit_step(self, b: &mut Builder, [a, matrix_b, sums]: [Value; 3], number: Value) {
        let row = b.binary_imm(Binary::UDiv, number, self.depth);
        let step = b.binary_imm(Binary::URem, number, self.depth);
        let a_bits = self.step() * self.a.bits();
        let address = b.element_ptr(a, number, a_bits / 8);
        let packed = b.load(UNALIGNED, address, Type::int(a_bits as u32).unwrap_or(Type::I8), 1)[0];
        let packed = b.resize(packed, Type::I32, false);
        let factors: Values = (0..self.step()).map(|index| self.a.element(b, packed, index)).collect();

        let first_bit = b.binary_imm(Binary::Mul, step, self.step() * self.b.bits());
        let line = b.binary_imm(Binary::LShr, first_bit, 5);
        let shift = if self.step() * self.b.bits() == 32 { b.i32(0) } else { b.binary_imm(Binary::And, first_bit, 31) };
        let address = b.element_ptr(matrix_b, line, 4 * self.columns);
        let words = b.load(UNALIGNED, address, Type::I32, self.columns as usize);

        let address = b.element_ptr(sums, row, 4 * self.columns);
        let mut lanes = b.load(UNALIGNED, address, self.a.sum(), self.columns as usize);
        let (multiply, add) =
            if self.a.sum() == Type::F32 { (Binary::FMul, Binary::FAdd) } else { (Binary::Mul, Binary::Add) };
        for (sum, word) in lanes.iter_mut().zip(words) {
            let word = b.binary(Binary::LShr, word, shift);
            for (index, &factor) in (0..).zip(&factors) {
                let other = self.b.element(b, word, index);
                let product = b.binary(multiply, factor, other);
                *sum = b.binary(add, *sum, product);
            }
        }
        b.store(UNALIGNED, address, &lanes);
    }
}

impl Lowering<'_, '_, '_> {
    /// The operands are C if there is one, B, A, and then B's precision, A's, the depth and the number of rows.
    pub(super) fn matrix_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        let (has_c, is_shared) = match call.name {
            "dpas2" => (true, false),
            "dpas.nosrc0" => (false, false),
            "dpasw" => (true, true),
            "dpasw.nosrc0" => (false, true),
            _ => return Ok(None),
        };
        let at = usize::from(has_c);
        let mut numbers = [0; 4];
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = match call.name {
                "dpas2" => call.literal(&self.b, 3 + index)? as u64,
                _ => call.bits(&self.b, at + 2)? >> (8 * index) & 0xff,
            };
        }
        let [b, a, depth, rows] = numbers;
        let (a, b) = Precision::from_code(a).zip(Precision::from_code(b)).ok_or_else(|| call.bad_operands())?;
        let (ty, count) = call.shape()?;
        call.require(a.sum() == b.sum() && depth > 0 && rows > 0 && (count as u64).is_multiple_of(rows))?;
        let product = Product { a, b, depth, rows, columns: count as u64 / rows };

        let mut matrix_a = self.reinterpret(call.lanes(at + 1)?, Type::I32);
        if is_shared {
            matrix_a = self.join_halves(&matrix_a);
        }
        let matrix_b = self.reinterpret(call.lanes(at)?, Type::I32);
        let elements = depth * product.step();
        call.require(32 * matrix_a.len() as u64 >= rows * elements * a.bits())?;
        call.require(32 * matrix_b.len() as u64 >= product.columns * elements * b.bits())?;
        let sums = if has_c {
            self.start_of_sums(call, product, count)?
        } else {
            Values::from_elem(self.b.int(a.sum(), 0), count)
        };
        let addresses = [&matrix_a, &matrix_b, &sums].map(|lanes| self.spill(lanes));
        let [start, end] = [0, product.rows * depth].map(|number| self.b.i32(number));
        for_range(&mut self.b, start, end, 1, |b, number| product.emit_step(b, addresses, number));
        let sums = self.b.load(UNALIGNED, addresses[2], a.sum(), count);
        let narrow = |sum| match (ty, a) {
            (Type::I16, Precision::Bfloat) => self.round_to_bfloat(sum),
            (Type::I16, Precision::Half) => self.b.round_to(sum, ty),
            _ => sum,
        };
        Ok(Some(sums.into_iter().map(narrow).collect()))
    }

    /// C, whose elements may have the precision of the factors.
    fn start_of_sums(&mut self, call: &Intrinsic, product: Product, count: usize) -> Result<Values> {
        let lanes = call.broadcast(0, count)?;
        if call.arg(0)?.ty.scalar()? != Type::I16 || product.a.bits() != 16 {
            return self.coerce(&lanes, &vec![product.a.sum(); count]);
        }
        let widen = |lane| {
            let word = self.b.resize(lane, Type::I32, false);
            product.a.element(&mut self.b, word, 0)
        };
        Ok(lanes.into_iter().map(widen).collect())
    }

    /// In `dpasw`, two neighbouring work-items each hold half of A, and the even one has the first.
    fn join_halves(&mut self, own: &[Value]) -> Values {
        let b = &mut self.b;
        let id = b.query(Query::LocalLinearId, 0);
        let neighbour = b.binary_imm(Binary::Xor, id, 1);
        let is_even = b.compare(Compare::ULt, id, neighbour);
        let other = emit_collective(b, ExecutionScope::WorkGroup, Collective::Shuffle, own, neighbour);
        let pairs = own.iter().zip(&other).chain(other.iter().zip(own));
        pairs.map(|(&if_even, &if_odd)| b.select(is_even, if_even, if_odd)).collect()
    }
}
