//! The bounds rule: an access must lie inside its object, be aligned, and lie inside its sub-object if it has one.
//!
//! The rule has three forms: the Rust functions [`fits`] and [`is_aligned`] for the engine, [`emit_conditions`] for
//! generated code on every back end, and the interval test in [`crate::prove`]. `tests/bounds.rs` holds them equal.

use std::mem::offset_of;

use clsan_ir::abi::{Object, sub_object_tag};
use clsan_ir::{Binary, Builder, Compare, Constant, Function, Inst, Op, SiteId, Value};
use rustc_hash::FxHashMap;

use crate::{AccessSite, Mode};

/// Whether `bytes` bytes at `offset` lie within `size` bytes. An offset before the start has wrapped round, and fails.
#[inline]
pub fn fits(offset: u64, bytes: u64, size: u64) -> bool {
    offset <= size && bytes <= size - offset
}

/// Whether `offset` lies `align_offset` bytes past a multiple of `align`, which is a power of two.
#[inline]
pub fn is_aligned(offset: u64, align_offset: u64, align: u64) -> bool {
    offset.wrapping_sub(align_offset) & (align - 1) == 0
}

/// The arguments of [`Op::CheckAccess`].
#[derive(Clone, Copy)]
pub struct AccessCheck {
    pub site: SiteId,
    pub pointer: Value,
    pub object: Value,
    pub base: Value,
    pub sub_object_start: Value,
    pub sub_object_tag: Value,
    pub bytes: Value,
    /// Whether the access stores uninitialised bits. For a read that is [conditionally](crate::Discarded) discarded,
    /// whether it is this time.
    pub poisoned: Value,
}

impl AccessCheck {
    pub fn of(inst: &Inst) -> Option<Self> {
        match (&inst.op, &inst.args[..]) {
            (&Op::CheckAccess(site), &[pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned]) => {
                Some(Self { site, pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned })
            }
            _ => None,
        }
    }

    /// A function's checks, each under the pointer that it returns for its access to use.
    pub fn by_result(function: &Function) -> FxHashMap<Value, Self> {
        function.insts().filter_map(|inst| Some((*inst.results.first()?, Self::of(inst)?))).collect()
    }
}

/// The index of the object that `value` stands for, if that is known at compile time.
pub fn known_object(function: &Function, value: Value) -> Option<u32> {
    if let Constant::Object(index) = function.constant(value)? { Some(index) } else { None }
}

/// Emits [`fits`]. A constant size of access takes one comparison, against a loop-invariant limit.
pub fn emit_fits(b: &mut Builder, offset: Value, bytes: Value, size: Value) -> Value {
    if let Some(bytes @ 1..) = b.bits(bytes) {
        let limit = b.binary_imm(Binary::USubSat, size, bytes - 1);
        return b.compare(Compare::ULt, offset, limit);
    }
    let available = b.binary(Binary::USubSat, size, offset);
    let starts_inside = b.compare(Compare::ULe, offset, size);
    let ends_inside = b.compare(Compare::ULe, bytes, available);
    b.and(starts_inside, ends_inside)
}

pub fn emit_within_sub_object(b: &mut Builder, address: Value, bytes: Value, start: Value, tag: Value) -> Value {
    let unbounded = b.compare_imm(Compare::Eq, tag, sub_object_tag::NONE);
    let offset = b.sub(address, start);
    let size = b.binary_imm(Binary::LShr, tag, sub_object_tag::SHIFT);
    let inside = emit_fits(b, offset, bytes, size);
    b.or(unbounded, inside)
}

/// How many bytes of its object an access may use. `field` reads the [`Object`] field at an offset.
pub fn emit_size(b: &mut Builder, site: &AccessSite, field: impl Fn(&mut Builder, usize) -> Value) -> Value {
    let [readable, writable] = [offset_of!(Object, readable), offset_of!(Object, writable)].map(|at| field(b, at));
    match site.mode {
        Mode::Read => readable,
        Mode::Write => writable,
        Mode::Update => b.binary(Binary::UMin, readable, writable),
    }
}

/// Emits the rule's three conditions, in the order above. `field` is as for [`emit_size`].
pub fn emit_conditions(
    b: &mut Builder,
    check: AccessCheck,
    site: &AccessSite,
    field: impl Fn(&mut Builder, usize) -> Value,
) -> [Value; 3] {
    let size = emit_size(b, site, field);
    let address = b.to_word(check.pointer);
    let offset = b.sub(address, check.base);
    let aligned_offset = b.binary_imm(Binary::Sub, offset, site.align_offset.into());
    let misalignment = b.binary_imm(Binary::And, aligned_offset, u64::from(site.align) - 1);
    [
        emit_fits(b, offset, check.bytes, size),
        b.compare_imm(Compare::Eq, misalignment, 0),
        emit_within_sub_object(b, address, check.bytes, check.sub_object_start, check.sub_object_tag),
    ]
}
