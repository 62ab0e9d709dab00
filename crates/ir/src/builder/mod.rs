//! Appends instructions to a block, folding what is constant.

mod float;

use smallvec::smallvec;

use crate::fold::fold;
use crate::{
    Atomic, AtomicOp, Binary, BlockId, Cast, Compare, Constant, Function, Inst, MemFlags, Op, Precondition, Query,
    RuntimeCall, SourceLocId, Space, SubObjectId, Terminator, Type, Unary, Value, Values, VariableId,
};

pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub block: BlockId,
    /// The source location that new instructions get.
    pub loc: SourceLocId,
}

macro_rules! binary_methods {
    ($($method:ident => $op:ident,)*) => {
        $(pub fn $method(&mut self, a: Value, b: Value) -> Value {
            self.binary(Binary::$op, a, b)
        })*
    };
}

impl<'a> Builder<'a> {
    pub fn new(function: &'a mut Function, block: BlockId) -> Self {
        Self { function, block, loc: SourceLocId::default() }
    }

    /// Empties the block and returns its instructions, so that a pass can put back what it wants.
    pub fn take(&mut self, block: BlockId) -> Vec<Inst> {
        self.block = block;
        std::mem::take(&mut self.function.block_mut(block).insts)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The bits of a constant number.
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.function.bits(value)
    }

    /// The constant with the low bits of `bits`.
    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.function.add_bits(ty, bits)
    }

    pub fn i32(&mut self, bits: u64) -> Value {
        self.int(Type::I32, bits)
    }

    pub fn i64(&mut self, bits: u64) -> Value {
        self.int(Type::I64, bits)
    }

    pub fn bool(&mut self, holds: bool) -> Value {
        self.int(Type::I1, holds.into())
    }

    /// An uninitialised value that belongs to no variable.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.function.add_constant(ty, Constant::Uninit(None))
    }

    /// The address of a private variable.
    pub fn address_of(&mut self, variable: VariableId) -> Value {
        self.function.add_constant(Type::Ptr(Space::Private), Constant::Address(variable))
    }

    pub fn push(&mut self, inst: Inst) {
        self.function.block_mut(self.block).insts.push(inst);
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        if let [ty] = results
            && let Some(value) = fold(self.function, &op, args, *ty)
        {
            return smallvec![value];
        }
        let results: Values = results.iter().map(|&ty| self.function.add_value(ty)).collect();
        self.push(Inst { op, args: args.into(), results: results.clone(), loc: self.loc });
        results
    }

    /// Emits an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.emit(op, args, &[ty])[0]
    }

    /// Emits an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[]);
    }

    /// The value that `inst` is known to give, if constant folding finds one.
    pub fn folded(&mut self, inst: &Inst) -> Option<Value> {
        let [result] = inst.results[..] else { return None };
        let ty = self.ty(result);
        fold(self.function, &inst.op, &inst.args, ty)
    }

    /// Sets the block's terminator.
    pub fn end(&mut self, end: Terminator) {
        let block = self.function.block_mut(self.block);
        block.end = end;
        block.end_loc = self.loc;
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.ty(a))
    }

    binary_methods! {
        add => Add,
        sub => Sub,
        mul => Mul,
        and => And,
        or => Or,
        xor => Xor,
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_imm(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.int(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_imm(Binary::Xor, a, u64::MAX)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.value(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.value(Op::Compare(op), &[a, b], Type::I1)
    }

    /// A comparison whose second operand is a constant.
    pub fn compare_imm(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        let b = self.int(self.ty(a), bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    /// See [`Op::UndefinedIf`].
    pub fn undefined_if(&mut self, violated: Value, what: Precondition, [a, b]: [Value; 2], value: Value) -> Value {
        self.value(Op::UndefinedIf(what), &[value, violated, a, b], self.ty(value))
    }

    pub fn cast(&mut self, op: Cast, a: Value, ty: Type) -> Value {
        self.value(Op::Cast(op), &[a], ty)
    }

    /// The same bits as another type of the same width.
    pub fn bitcast(&mut self, a: Value, ty: Type) -> Value {
        self.cast(Cast::Bitcast, a, ty)
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, a: Value, ty: Type, signed: bool) -> Value {
        let extend = if signed { Cast::SExt } else { Cast::ZExt };
        self.cast(if ty.bits() < self.ty(a).bits() { Cast::Trunc } else { extend }, a, ty)
    }

    /// The bits of any value, zero-extended to an `i64`.
    pub fn to_word(&mut self, a: Value) -> Value {
        let int = self.bitcast(a, self.ty(a).as_int());
        self.resize(int, Type::I64, false)
    }

    /// Undoes [`Self::to_word`].
    pub fn word_as(&mut self, word: Value, ty: Type) -> Value {
        let int = self.resize(word, ty.as_int(), false);
        self.bitcast(int, ty)
    }

    /// Reinterprets the bits of `lanes`, in little-endian order, as lanes of type `ty`.
    pub fn bitcast_lanes(&mut self, lanes: &[Value], ty: Type) -> Vec<Value> {
        let Some(from) = lanes.first().map(|&lane| self.ty(lane)) else { return Vec::new() };
        if from.bits() == ty.bits() {
            return lanes.iter().map(|&lane| self.bitcast(lane, ty)).collect();
        }
        let ints: Vec<Value> = lanes.iter().map(|&lane| self.bitcast(lane, from.as_int())).collect();
        let mut results = Vec::new();
        if from.bits() > ty.bits() {
            for int in ints {
                for shift in (0..from.bits()).step_by(ty.bits() as usize) {
                    let part = self.binary_imm(Binary::LShr, int, shift.into());
                    results.push(self.word_as(part, ty));
                }
            }
            return results;
        }
        for parts in ints.chunks((ty.bits() / from.bits()) as usize) {
            let mut whole = self.int(ty.as_int(), 0);
            for (index, &part) in parts.iter().enumerate() {
                let part = self.resize(part, ty.as_int(), false);
                let part = self.binary_imm(Binary::Shl, part, index as u64 * u64::from(from.bits()));
                whole = self.or(whole, part);
            }
            results.push(self.bitcast(whole, ty));
        }
        results
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::PtrAdd, &[pointer, bytes], self.ty(pointer))
    }

    pub fn ptr_add_imm(&mut self, pointer: Value, bytes: u64) -> Value {
        let bytes = self.i64(bytes);
        self.ptr_add(pointer, bytes)
    }

    /// `&start[index]`, for a signed index of any width.
    pub fn element_ptr(&mut self, start: Value, index: Value, element_size: u64) -> Value {
        let index = self.resize(index, Type::I64, true);
        let bytes = self.binary_imm(Binary::Mul, index, element_size);
        self.ptr_add(start, bytes)
    }

    pub fn sub_object(&mut self, id: SubObjectId, pointer: Value) -> Value {
        self.value(Op::SubObject(id), &[pointer], self.ty(pointer))
    }

    /// The pointer, as one to a struct of this size. See [`Op::ContainerOf`].
    pub fn container_of(&mut self, pointer: Value, size: u64) -> Value {
        let size = self.i64(size);
        self.value(Op::ContainerOf, &[pointer, size], self.ty(pointer))
    }

    /// Packs the two orders of a compare-exchange into one argument.
    pub fn pack_orders(&mut self, on_success: Value, on_failure: Value) -> Value {
        let high = self.binary_imm(Binary::Shl, on_failure, crate::memory_model::FAILURE_ORDER_SHIFT);
        self.or(on_success, high)
    }

    pub fn query(&mut self, query: Query, dimension: u8) -> Value {
        self.value(Op::Query(query, dimension), &[], Type::I64)
    }

    pub fn libcall(&mut self, name: &str, args: &[Value], ty: Type) -> Value {
        self.value(Op::LibCall(name.into()), args, ty)
    }

    pub fn runtime_call(&mut self, call: RuntimeCall, args: &[Value], results: &[Type]) -> Values {
        self.emit(Op::RuntimeCall(call), args, results)
    }

    pub fn lifetime_start(&mut self, variable: VariableId) {
        let address = self.address_of(variable);
        self.effect(Op::LifetimeStart, &[address]);
    }

    /// `access` is the pointer, the order and the scope. Gives the old value as a `ty`, or nothing for a store.
    pub fn atomic(&mut self, atomic: Atomic, access: [Value; 3], operands: &[Value], ty: Type) -> Values {
        let stored = if atomic.op.is_float() { ty } else { ty.as_int() };
        let mut args = access.to_vec();
        args.extend(operands.iter().map(|&operand| self.bitcast(operand, stored)));
        let results: &[Type] = if atomic.op == AtomicOp::Store { &[] } else { &[stored] };
        self.emit(Op::Atomic(atomic), &args, results).into_iter().map(|old| self.bitcast(old, ty)).collect()
    }

    pub fn load(&mut self, access: MemFlags, pointer: Value, ty: Type, lanes: usize) -> Values {
        self.emit(Op::Load(access), &[pointer], &vec![ty; lanes])
    }

    pub fn store(&mut self, access: MemFlags, pointer: Value, lanes: &[Value]) {
        self.effect(Op::Store(access), &[&[pointer], lanes].concat());
    }
}
