//! Turns guards into code: a call to the executor in careful code, comparisons in fast code, and in brisk code
//! comparisons that decide whether to call.

use std::mem::offset_of;

use clsan_ir::abi::{Hook, Object, sub_object_tag, tracking};
use clsan_ir::{Binary, BlockId, Builder, Compare, Inst, Op, SiteId, Space, Type, Value};

use super::{ask_if, forbid, hook_args, object_field, require_nonzero};
use crate::canonicalise::Aliases;
use crate::kernel::{Code, known_object};
use crate::vectorise::interleaved;
use crate::{AccessSite, Mode, ObjectKind, PreparedKernel, Tier, Variant};

/// The arguments of [`Op::CheckAccess`].
#[derive(Clone, Copy)]
pub struct Guard {
    pub site: SiteId,
    pub pointer: Value,
    pub object: Value,
    pub base: Value,
    pub sub_object_start: Value,
    pub sub_object_tag: Value,
    pub bytes: Value,
    pub poisoned: Value,
}

impl Guard {
    pub fn of(inst: &Inst) -> Option<Self> {
        match (&inst.op, &inst.args[..]) {
            (&Op::CheckAccess(site), &[pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned]) => {
                Some(Self { site, pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned })
            }
            _ => None,
        }
    }
}

pub fn lower_guards(code: &mut Code, kernel: &PreparedKernel, variant: &Variant) {
    code.rewrite(|function, sites, _| {
        let mut aliases = Aliases::new(function);
        let mut b = Builder::new(function, BlockId::ENTRY);
        for block in b.function.block_ids() {
            for inst in b.take(block) {
                b.loc = inst.loc;
                if let Some(guard) = Guard::of(&inst) {
                    let site = sites.access(guard.site);
                    let (pointer, shadow) = match variant.tier {
                        Tier::Baseline | Tier::Optimised if site.proved => {
                            (guard.pointer, private_shadow(&mut b, kernel, guard.pointer))
                        }
                        Tier::Baseline => ask_executor(&mut b, guard),
                        Tier::Optimised => ask_if_needed(&mut b, kernel, variant, guard, site),
                        Tier::Speculative => go_ahead(&mut b, kernel, variant, guard, site),
                    };
                    aliases.set(inst.results[0], pointer);
                    aliases.set(inst.results[1], shadow);
                    continue;
                }
                match inst.op {
                    Op::SubObject(_) => aliases.set(inst.results[0], inst.args[0]),
                    Op::LifetimeStart => {}
                    _ => b.push(inst),
                }
            }
        }
        aliases.apply(function);
        interleaved::split_accesses(function);
    });
}

pub fn private_shadow(b: &mut Builder, kernel: &PreparedKernel, pointer: Value) -> Value {
    let pointer = b.bitcast(pointer, Type::RAW_PTR);
    b.ptr_add_imm(pointer, kernel.private_bytes)
}

/// The addresses of an element of a private variable and of its written-state, if it is laid out by lanes.
pub fn column(
    b: &mut Builder,
    kernel: &PreparedKernel,
    variant: &Variant,
    object: u32,
    offset: Value,
) -> Option<(Value, Value)> {
    let size = kernel.interleaved[object as usize].filter(|_| variant.lanes.width > 1)?;
    let ObjectKind::Private { offset: start, .. } = kernel.objects[object as usize] else { return None };
    let [data, state] = [start, start + kernel.private_bytes].map(|start| {
        let offset = b.binary_imm(Binary::Add, offset, start);
        b.value(Op::InterleavedElement(size), &[offset], Type::RAW_PTR)
    });
    Some((data, state))
}

/// Whether `bytes` bytes at `offset` lie within `size`.
fn fits(b: &mut Builder, offset: Value, bytes: Value, size: Value) -> Value {
    if let Some(bytes @ 1..) = b.bits(bytes) {
        let limit = b.binary_imm(Binary::USubSat, size, bytes - 1);
        return b.compare(Compare::ULt, offset, limit);
    }
    let room = b.binary(Binary::USubSat, size, offset);
    let starts_inside = b.compare(Compare::ULe, offset, size);
    let ends_inside = b.compare(Compare::ULe, bytes, room);
    b.and(starts_inside, ends_inside)
}

pub fn within_member(b: &mut Builder, address: Value, bytes: Value, start: Value, tag: Value) -> Value {
    let unbounded = b.compare_imm(Compare::Eq, tag, sub_object_tag::NONE);
    let offset = b.sub(address, start);
    let size = b.binary_imm(Binary::LShr, tag, sub_object_tag::SHIFT);
    let inside = fits(b, offset, bytes, size);
    b.or(unbounded, inside)
}

/// Gives the arguments for [`Hook::Access`], and first tells the executor if the access has left its array.
fn describe(b: &mut Builder, guard: Guard) -> Vec<Value> {
    let Guard { site, pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned } = guard;
    let address = b.to_word(pointer);
    let inside = within_member(b, address, bytes, sub_object_start, sub_object_tag);
    let args = [
        vec![b.not(inside), bytes],
        hook_args(b, site, &[address, object, base, bytes, sub_object_start, sub_object_tag]),
    ];
    let bytes = b.value(Op::CallHookIf(Hook::SubObjectOverrun), &args.concat(), Type::I64);
    hook_args(b, site, &[address, object, base, bytes, poisoned])
}

/// Like the two functions below, it gives the addresses that the access and its written-state should use.
fn ask_executor(b: &mut Builder, guard: Guard) -> (Value, Value) {
    let args = describe(b, guard);
    let answer = b.emit(Op::CallHook(Hook::Access), &args, &[Type::I64; 2]);
    // A work-item that makes mistakes without end is stopped.
    require_nonzero(b, answer[0]);
    (b.bitcast(answer[0], b.ty(guard.pointer)), b.bitcast(answer[1], Type::RAW_PTR))
}

fn ask_if_needed(
    b: &mut Builder,
    kernel: &PreparedKernel,
    variant: &Variant,
    guard: Guard,
    site: &AccessSite,
) -> (Value, Value) {
    let proved = variant.proof.site(guard.site);
    let mut is_tracked = b.bool(false);
    if site.space != Space::Private {
        let reasons =
            if variant.races && !proved.race_free { tracking::ALL | tracking::MAY_CONFLICT } else { tracking::ALL };
        let flags = tracking_flags(b, guard, site);
        let flags = b.binary_imm(Binary::And, flags, reasons);
        is_tracked = b.compare_imm(Compare::Ne, flags, 0);
    }
    // Device memory must be readied before it takes unwritten bits.
    if site.mode.writes() && !matches!(site.space, Space::Private | Space::Local) {
        is_tracked = b.or(is_tracked, guard.poisoned);
    }
    let shadow = shadow_of(b, guard);
    if proved.in_bounds {
        ask_if(b, is_tracked, Hook::Track, guard.site, &[guard.pointer, guard.object, guard.bytes, guard.poisoned]);
        return (guard.pointer, shadow);
    }
    let needed = conditions(b, kernel, guard, site).into_iter().fold(is_tracked, |needed, holds| {
        let fails = b.not(holds);
        b.or(needed, fails)
    });
    let args = [vec![needed, b.to_word(guard.pointer), b.to_word(shadow)], describe(b, guard)].concat();
    let answer = b.emit(Op::CallHookIf(Hook::Access), &args, &[Type::I64; 2]);
    let is_null = b.compare_imm(Compare::Eq, answer[0], 0);
    let is_stopped = b.and(needed, is_null);
    forbid(b, is_stopped);
    (b.bitcast(answer[0], b.ty(guard.pointer)), b.bitcast(answer[1], Type::RAW_PTR))
}

fn go_ahead(
    b: &mut Builder,
    kernel: &PreparedKernel,
    variant: &Variant,
    guard: Guard,
    site: &AccessSite,
) -> (Value, Value) {
    let Guard { pointer, object, bytes, poisoned, .. } = guard;
    let index = known_object(b.function, object);
    let proved = variant.proof.site(guard.site);
    if !site.proved && !proved.in_bounds {
        conditions(b, kernel, guard, site).into_iter().for_each(|holds| b.effect(Op::DeoptUnless, &[holds]));
    }
    let address = b.to_word(pointer);
    if let Some(index) = index.filter(|&index| matches!(kernel.objects[index as usize], ObjectKind::Private { .. })) {
        let offset = b.sub(address, guard.base);
        return column(b, kernel, variant, index, offset)
            .unwrap_or_else(|| (pointer, private_shadow(b, kernel, pointer)));
    }
    let tracking = variant.tracking(index);
    let is_tracked = if site.mode.writes() { tracking.writes } else { tracking.reads };
    if site.space != Space::Private && (is_tracked || tracking.races && variant.races && !proved.race_free) {
        let flags = tracking_flags(b, guard, site);
        let watched = b.compare_imm(Compare::Ne, flags, 0);
        ask_if(b, watched, Hook::Track, guard.site, &[address, object, bytes, poisoned]);
    }
    (pointer, shadow_of(b, guard))
}

fn tracking_flags(b: &mut Builder, guard: Guard, site: &AccessSite) -> Value {
    let field = if site.mode.writes() { offset_of!(Object, tracked_writes) } else { offset_of!(Object, tracked_reads) };
    object_field(b, guard.object, field)
}

fn shadow_of(b: &mut Builder, Guard { pointer, object, .. }: Guard) -> Value {
    let raw = b.bitcast(pointer, Type::RAW_PTR);
    let distance = object_field(b, object, offset_of!(Object, shadow_offset));
    b.ptr_add(raw, distance)
}

/// What holds of a good access: it is inside its object, aligned, and inside any array that it belongs to.
fn conditions(b: &mut Builder, kernel: &PreparedKernel, guard: Guard, site: &AccessSite) -> [Value; 3] {
    let Guard { pointer, object, sub_object_start, sub_object_tag, bytes, .. } = guard;
    let kind = known_object(b.function, object).map(|index| kernel.objects[index as usize]);
    let [readable, writable] =
        [offset_of!(Object, readable), offset_of!(Object, writable)].map(|at| object_field(b, object, at));
    let size = match (kind, site.mode) {
        (Some(ObjectKind::Private { size, .. }), _) | (Some(ObjectKind::Shared { size, .. }), Mode::Read) => {
            b.i64(size)
        }
        (_, Mode::Read) => readable,
        (_, Mode::Write) => writable,
        (_, Mode::Update) => b.binary(Binary::UMin, readable, writable),
    };
    let address = b.to_word(pointer);
    let offset = b.sub(address, guard.base);
    let skew = b.binary_imm(Binary::Sub, offset, site.align_offset.into());
    let skew = b.binary_imm(Binary::And, skew, u64::from(site.align) - 1);
    [
        fits(b, offset, bytes, size),
        b.compare_imm(Compare::Eq, skew, 0),
        within_member(b, address, bytes, sub_object_start, sub_object_tag),
    ]
}
