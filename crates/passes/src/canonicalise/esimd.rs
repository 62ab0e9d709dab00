//! Turns the integers by which ESIMD addresses memory back into pointers, so that each access has the bounds of its own
//! object and the prover can follow it.
//!
//! | ESIMD has | which is |
//! | --- | --- |
//! | an address | a pointer's 64 bits, plus offsets |
//! | an offset in shared local memory | a number from 0, or the low 32 bits of a local accessor's pointer, plus offsets |
//! | a surface | the low 32 bits of a buffer's pointer or of an image's handle |
//!
//! Most can be traced to their pointer through sums. For the rest, code compares them with the kernel's parameters.

use clsan_ir::{
    Binary, Builder, Cast, Compare, Constant, EntityRef, Function, Inst, KernelInfo, Module, Op, ParameterKind, Space,
    Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::simplify;
use crate::analysis::propagate;
use crate::emit::rewrite_insts;

const LOCAL: Type = Type::Ptr(Space::Local);
/// A longer sum is not taken apart.
const MAX_TERMS: usize = 16;
/// An offset this far past the start of a local accessor is not taken for one into it.
const NEAR: u64 = 1 << 18;

/// Whether a function has addresses that can be resolved only once it is inlined into its kernel.
pub fn needs_parameters(function: &Function) -> bool {
    function.insts().any(|inst| {
        matches!(inst.op, Op::BufferSurface | Op::ImageSurface)
            || inst.args.iter().chain(&inst.results).any(|&value| function.ty(value) == LOCAL)
    })
}

pub fn resolve_addresses(body: &mut Function, module: &Module, info: &KernelInfo) {
    let resolver = Resolver::new(body, module, info);
    rewrite_insts(body, |b, mut inst, aliases| {
        // A constant offset has become a constant pointer, and the offset 0 a null pointer.
        if !matches!(inst.op, Op::Compare(_)) {
            inst.args.iter_mut().for_each(|arg| *arg = resolver.constant_pointer(b, *arg));
        }
        match (&inst.op, &inst.args[..], &inst.results[..]) {
            (Op::Cast(Cast::Bitcast), &[address], &[result])
                if b.ty(address) == Type::I64 && b.ty(result).is_pointer() =>
            {
                let pointer = match b.ty(result) {
                    LOCAL => Some(resolver.local_pointer(b, address)),
                    ty => resolver.pointer(b, address, ty),
                };
                match pointer {
                    Some(pointer) => aliases.set(result, pointer),
                    None => b.push(inst),
                }
            }
            (Op::BufferSurface, &[surface], &[result]) => aliases.set(result, resolver.buffer(b, surface)),
            (Op::ImageSurface, &[surface], results) => aliases.set_all(results, &resolver.image(b, surface)),
            _ => b.push(inst),
        }
    });
    for block in body.block_ids() {
        let mut end = std::mem::take(&mut body.block_mut(block).end);
        end.map_uses(|value| resolver.constant_pointer(&mut Builder::new(body, block), value));
        body.block_mut(block).end = end;
    }
    simplify(body);
}

/// One operand of a sum.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_subtracted: bool,
}

struct Resolver {
    /// The instructions that compute integers from one or two values.
    definitions: FxHashMap<Value, Inst>,
    parameters: Vec<(Value, ParameterKind)>,
    /// The start of what the kernel reserves itself, and its size.
    reserved: (Value, u64),
    /// The integers that may hold bits of a pointer.
    from_pointers: FxHashSet<Value>,
}

impl Resolver {
    fn new(body: &mut Function, module: &Module, info: &KernelInfo) -> Self {
        let variable = info.shared_local_memory.expect("an ESIMD kernel has shared local memory");
        let reserved = (body.add_constant(LOCAL, Constant::Address(variable)), module.variables[variable.index()].size);
        let steps = body.insts().filter(|inst| matches!(inst.op, Op::Binary(_) | Op::Cast(_)));
        let definitions = steps.map(|inst| (inst.results[0], inst.clone())).collect();
        let kinds = info.parameters.iter().map(|parameter| parameter.kind);
        let parameters: Vec<_> = body.params().iter().copied().zip(kinds).collect();
        let accessors = parameters.iter().map(|&(value, _)| value).filter(|&value| body.ty(value) == LOCAL);
        let from_pointers = propagate(body, accessors, |inst, reached| match inst.op {
            Op::Load(_) => body.ty(inst.args[0]) != Type::Ptr(Space::Global),
            _ => inst.args.iter().any(|arg| reached.contains(arg)),
        });
        Self { definitions, parameters, reserved, from_pointers }
    }

    /// The operand of a cast of this kind.
    fn uncast(&self, value: Value, cast: Cast) -> Option<Value> {
        self.definitions.get(&value).filter(|inst| inst.op == Op::Cast(cast)).map(|inst| inst.args[0])
    }

    /// The pointer whose bits an integer has.
    fn pointer_in(&self, b: &Builder, value: Value) -> Option<Value> {
        match b.function.constant(value) {
            Some(Constant::Address(_)) => Some(value),
            _ => self.uncast(value, Cast::Bitcast).filter(|&from| b.ty(from).is_pointer()),
        }
    }

    /// Takes a sum apart. With `low_word`, only its low 32 bits matter, so casts that keep those are passed over.
    fn terms(&self, b: &Builder, sum: Value, low_word: bool) -> Vec<Term> {
        let mut terms = Vec::new();
        let mut pending = vec![Term { value: sum, is_subtracted: false }];
        while let Some(term) = pending.pop() {
            let definition = self.definitions.get(&term.value).filter(|_| terms.len() + pending.len() < MAX_TERMS);
            match definition.map(|inst| (&inst.op, &inst.args[..])) {
                Some((&Op::Binary(op @ (Binary::Add | Binary::Sub)), &[x, y])) => pending.extend([
                    Term { value: x, ..term },
                    Term { value: y, is_subtracted: term.is_subtracted != (op == Binary::Sub) },
                ]),
                Some((Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt), &[from]))
                    if low_word && b.ty(from).bits() >= 32 =>
                {
                    pending.push(Term { value: from, ..term })
                }
                _ => terms.push(term),
            }
        }
        terms
    }

    /// `address` as an offset from the pointer that it was computed from.
    fn pointer(&self, b: &mut Builder, address: Value, ty: Type) -> Option<Value> {
        let mut terms = self.terms(b, address, false);
        // The optimiser loads a pointer as an integer if only its bits are used. Offsets are narrower, or scaled.
        let is_whole_word =
            |value: Value| b.function.constant(value).is_none() && !self.definitions.contains_key(&value);
        let base = take_only(&mut terms, |value| self.pointer_in(b, value).is_some())
            .or_else(|| take_only(&mut terms, is_whole_word))?;
        let base = b.bitcast(self.pointer_in(b, base).unwrap_or(base), ty);
        Some(offset_by(b, base, &terms, Type::I64))
    }

    fn constant_pointer(&self, b: &mut Builder, value: Value) -> Value {
        let Some(offset) = b.bits(value).filter(|_| b.ty(value) == LOCAL) else { return value };
        b.ptr_add_imm(self.local_start(), Type::I32.signed(offset) as u64)
    }

    fn parameters_in(&self, space: Space) -> impl Iterator<Item = Value> {
        self.parameters.iter().filter(move |(_, kind)| *kind == ParameterKind::Pointer(space)).map(|&(value, _)| value)
    }

    /// What the offset 0 stands for. A kernel that reserves nothing has its first local accessor there.
    fn local_start(&self) -> Value {
        let (start, size) = self.reserved;
        self.parameters_in(Space::Local).next().filter(|_| size == 0).unwrap_or(start)
    }

    fn local_pointer(&self, b: &mut Builder, offset: Value) -> Value {
        let mut terms = self.terms(b, offset, true);
        let base = take_only(&mut terms, |value| self.pointer_in(b, value).is_some());
        if let Some(base) = base.and_then(|base| self.pointer_in(b, base)) {
            let base = b.bitcast(base, LOCAL);
            return offset_by(b, base, &terms, Type::I32);
        }
        let mut pointer = offset_by(b, self.local_start(), &terms, Type::I32);
        if self.from_pointers.contains(&offset) {
            // Accessors lie in the order of their parameters, and each takes the offsets from its start on.
            let offset = b.resize(offset, Type::I32, false);
            for accessor in self.parameters_in(Space::Local) {
                let start = low_word(b, accessor);
                let distance = b.sub(offset, start);
                let is_near = b.compare_imm(Compare::ULt, distance, NEAR);
                let inside = b.element_ptr(accessor, distance, 1);
                pointer = b.select(is_near, inside, pointer);
            }
        }
        pointer
    }

    fn buffer(&self, b: &mut Builder, surface: Value) -> Value {
        let ty = Type::Ptr(Space::Global);
        if let Some(pointer) = self.uncast(surface, Cast::Trunc).and_then(|word| self.pointer_in(b, word)) {
            return b.bitcast(pointer, ty);
        }
        self.parameters_in(Space::Global).fold(b.int(ty, 0), |otherwise, buffer| {
            let own = low_word(b, buffer);
            let matches = b.compare(Compare::Eq, surface, own);
            b.select(matches, buffer, otherwise)
        })
    }

    /// The handle, and a pointer to the pixels.
    fn image(&self, b: &mut Builder, surface: Value) -> [Value; 2] {
        let ty = Type::Ptr(Space::Global);
        let handle = self.uncast(surface, Cast::Trunc).filter(|&word| b.ty(word) == Type::I64);
        let handle = handle.unwrap_or_else(|| b.resize(surface, Type::I64, false));
        let is_known = self.parameters.iter().any(|&(parameter, _)| parameter == handle);
        let mut pointer = b.int(ty, 0);
        for (index, &(parameter, kind)) in (0..).zip(&self.parameters) {
            if matches!(kind, ParameterKind::Image { .. }) {
                let matches =
                    if is_known { b.bool(parameter == handle) } else { b.compare(Compare::Eq, handle, parameter) };
                let object = b.function.add_constant(Type::RAW_PTR, Constant::Object(index));
                let pixels = b.value(Op::UncheckedLoad, &[object], ty);
                pointer = b.select(matches, pixels, pointer);
            }
        }
        [handle, pointer]
    }
}

/// Removes the one term that is `wanted`, if there is just one and it is added.
fn take_only(terms: &mut Vec<Term>, wanted: impl Fn(Value) -> bool) -> Option<Value> {
    let positions: Vec<usize> = (0..terms.len()).filter(|&position| wanted(terms[position].value)).collect();
    let [position] = positions[..] else { return None };
    (!terms[position].is_subtracted).then(|| terms.remove(position).value)
}

/// Adds up the terms as a signed `ty`.
fn offset_by(b: &mut Builder, pointer: Value, terms: &[Term], ty: Type) -> Value {
    let offset = terms.iter().fold(b.int(ty, 0), |sum, term| {
        let value = b.resize(term.value, ty, false);
        if term.is_subtracted { b.sub(sum, value) } else { b.add(sum, value) }
    });
    b.element_ptr(pointer, offset, 1)
}

fn low_word(b: &mut Builder, pointer: Value) -> Value {
    let word = b.to_word(pointer);
    b.resize(word, Type::I32, false)
}
