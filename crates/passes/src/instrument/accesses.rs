//! Lowers [`Op::CheckAccess`] for the CPU. The baseline tier calls the engine for every access. The optimised tier
//! tests inline and calls it on a slow path. The speculative tier tests inline and deoptimises.

use std::mem::offset_of;

use clsan_ir::abi::store_buffer::OFFSET_SHIFT;
use clsan_ir::abi::{Hook, Object, tracking};
use clsan_ir::{Binary, Builder, Compare, Function, Op, Space, Type, Value};

use super::narrow_bounds::{self, Element};
use super::stored_values::{self, StoredValues};
use crate::bounds::{AccessCheck, emit_conditions, emit_size, emit_within_sub_object, known_object};
use crate::emit::{abort_if, abort_if_zero, abortable_hook_if, hook_args, object_field, rewrite_insts};
use crate::vectorise::interleaved;
use crate::{AccessSite, ObjectKind, PreparedKernel, Sites, Tier, Variant};

/// The addresses that an access should use for its data and for its shadow.
type Addresses = [Value; 2];

pub fn lower_checks(function: &mut Function, sites: &Sites, is_body: bool, kernel: &PreparedKernel, variant: &Variant) {
    let elements = if is_body && variant.lanes.width > 1 { narrow_bounds::find(function) } else { Default::default() };
    let stored = if variant.compares_stores { stored_values::find(function, sites) } else { StoredValues::default() };
    rewrite_insts(function, |b, inst, aliases| match (AccessCheck::of(&inst), &inst.op) {
        (Some(check), _) => {
            let lowering = Lowering {
                kernel,
                variant,
                check,
                site: sites.access(check.site),
                element: elements.get(&check.pointer).copied(),
            };
            let addresses = match variant.tier {
                Tier::Speculative => lowering.emit_speculative_check(b, stored.get(&inst.results[0])),
                _ if lowering.site.is_statically_valid => [check.pointer, private_shadow(b, kernel, check.pointer)],
                Tier::Baseline => lowering.emit_runtime_check(b),
                Tier::Optimised => lowering.emit_check_with_slow_path(b),
            };
            aliases.set_all(&inst.results, &addresses);
        }
        (_, Op::SubObject(_) | Op::ZeroIfUninit) => aliases.set(inst.results[0], inst.args[0]),
        (_, Op::LifetimeStart) => {}
        _ => b.push(inst),
    });
    interleaved::split_accesses(function);
}

pub fn private_shadow(b: &mut Builder, kernel: &PreparedKernel, pointer: Value) -> Value {
    let pointer = b.bitcast(pointer, Type::RAW_PTR);
    b.ptr_add_imm(pointer, kernel.private_bytes)
}

/// The addresses at `offset` in a private variable, if that is an interleaved array in this variant.
pub fn interleaved_addresses(
    b: &mut Builder,
    kernel: &PreparedKernel,
    variant: &Variant,
    object: u32,
    offset: Value,
) -> Option<Addresses> {
    let size = kernel.interleaved[object as usize].filter(|_| variant.lanes.width > 1)?;
    let ObjectKind::Private { offset: start, .. } = kernel.objects[object as usize] else { return None };
    Some([start, start + kernel.private_bytes].map(|start| {
        let offset = b.binary_imm(Binary::Add, offset, start);
        b.value(Op::InterleavedElement(size), &[offset], Type::RAW_PTR)
    }))
}

struct Lowering<'a> {
    kernel: &'a PreparedKernel,
    variant: &'a Variant,
    check: AccessCheck,
    site: &'a AccessSite,
    /// Set if the check may test the index in place of the address.
    element: Option<Element>,
}

impl Lowering<'_> {
    fn emit_runtime_check(&self, b: &mut Builder) -> Addresses {
        let args = self.access_hook_args(b);
        let results = b.emit(Op::CallHook(Hook::Access), &args, &[Type::I64; 2]);
        // The engine returns null to stop a work-item that makes invalid accesses without end.
        abort_if_zero(b, results[0]);
        [b.bitcast(results[0], b.ty(self.check.pointer)), b.bitcast(results[1], Type::RAW_PTR)]
    }

    fn emit_check_with_slow_path(&self, b: &mut Builder) -> Addresses {
        let AccessCheck { site, pointer, object, bytes, poisoned, .. } = self.check;
        let mut is_tracked = b.bool(false);
        if self.site.space != Space::Private {
            let reasons = if self.may_race() { tracking::ALL | tracking::MAY_CONFLICT } else { tracking::ALL };
            let flags = self.tracking_flags(b);
            let flags = b.binary_imm(Binary::And, flags, reasons);
            is_tracked = b.compare_imm(Compare::Ne, flags, 0);
        }
        // The engine must give global memory a shadow before uninitialised bits are stored there.
        if self.site.mode.writes() && !matches!(self.site.space, Space::Private | Space::Local) {
            is_tracked = b.or(is_tracked, poisoned);
        }
        let shadow = self.shadow(b);
        if self.variant.proof.site(site).in_bounds {
            abortable_hook_if(b, is_tracked, Hook::Track, site, &[pointer, object, bytes, poisoned]);
            return [pointer, shadow];
        }
        let is_slow = self.conditions(b).into_iter().fold(is_tracked, |is_slow, holds| {
            let fails = b.not(holds);
            b.or(is_slow, fails)
        });
        let args = [vec![is_slow, b.to_word(pointer), b.to_word(shadow)], self.access_hook_args(b)].concat();
        let results = b.emit(Op::CallHookIf(Hook::Access), &args, &[Type::I64; 2]);
        let is_null = b.compare_imm(Compare::Eq, results[0], 0);
        let is_stopped = b.and(is_slow, is_null);
        abort_if(b, is_stopped);
        [b.bitcast(results[0], b.ty(pointer)), b.bitcast(results[1], Type::RAW_PTR)]
    }

    /// `stored` has the lanes that the access stores, if the engine should know them.
    fn emit_speculative_check(&self, b: &mut Builder, stored: Option<&Vec<Value>>) -> Addresses {
        let AccessCheck { site, pointer, object, base, bytes, poisoned, .. } = self.check;
        let index = known_object(b.function, object);
        let tracking = self.variant.tracking(index);
        if !self.site.is_statically_valid && !self.variant.proof.site(site).in_bounds && !tracking.is_in_bounds {
            self.conditions(b).into_iter().for_each(|holds| b.effect(Op::DeoptUnless, &[holds]));
        }
        let address = b.to_word(pointer);
        if let (Some(index), Some(ObjectKind::Private { .. })) = (index, self.object_kind(b)) {
            let offset = b.sub(address, base);
            return interleaved_addresses(b, self.kernel, self.variant, index, offset)
                .unwrap_or_else(|| [pointer, private_shadow(b, self.kernel, pointer)]);
        }
        if self.variant.announces_order && self.site.is_global_atomic() {
            let goes_on = b.value(Op::CallHook(Hook::AwaitTurn), &[], Type::I64);
            abort_if_zero(b, goes_on);
        }
        let may_be_tracked = if self.site.mode.writes() { tracking.writes } else { tracking.reads };
        let can_be_buffered = match stored {
            None => !self.variant.compares_stores && self.site.bytes.is_some_and(|bytes| bytes >> OFFSET_SHIFT == 0),
            Some(_) => true,
        };
        if tracking.buffers_stores && tracking.races && self.may_race() && can_be_buffered {
            self.append_to_store_buffer(b, stored);
        } else if self.site.space != Space::Private && (may_be_tracked || tracking.races && self.may_race()) {
            let flags = self.tracking_flags(b);
            let is_tracked = b.compare_imm(Compare::Ne, flags, 0);
            match stored.filter(|_| self.may_race()) {
                None => abortable_hook_if(b, is_tracked, Hook::Track, site, &[address, object, bytes, poisoned]),
                Some(lanes) => {
                    for (offset, bytes, value) in stored_values::pack(b, lanes) {
                        let args = [b.binary_imm(Binary::Add, address, offset), object, b.i64(bytes), poisoned, value];
                        abortable_hook_if(b, is_tracked, Hook::TrackStore, site, &args);
                    }
                }
            }
        }
        [pointer, self.shadow(b)]
    }

    fn append_to_store_buffer(&self, b: &mut Builder, stored: Option<&Vec<Value>>) {
        let AccessCheck { site, pointer, object, base, .. } = self.check;
        let buffer = object_field(b, object, offset_of!(Object, store_buffer));
        let buffer = b.bitcast(buffer, Type::RAW_PTR);
        let address = b.to_word(pointer);
        let offset = b.sub(address, base);
        let offset = b.binary_imm(Binary::Shl, offset, OFFSET_SHIFT);
        let pieces: Vec<_> = match stored {
            Some(lanes) => {
                stored_values::pack(b, lanes).into_iter().map(|(at, bytes, value)| (at, bytes, Some(value))).collect()
            }
            None => self.site.bytes.map(|bytes| (0, bytes, None)).into_iter().collect(),
        };
        for (skipped, bytes, value) in pieces {
            let entry = b.binary_imm(Binary::Add, offset, skipped << OFFSET_SHIFT | bytes);
            let is_full =
                b.value(Op::AppendStore, &[buffer, entry].into_iter().chain(value).collect::<Vec<_>>(), Type::I1);
            abortable_hook_if(b, is_full, Hook::FlushStores, site, &[object]);
        }
    }

    /// Emits the test for a sub-object overrun, and returns the arguments of [`Hook::Access`].
    fn access_hook_args(&self, b: &mut Builder) -> Vec<Value> {
        let AccessCheck { site, pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned } = self.check;
        let address = b.to_word(pointer);
        let inside = emit_within_sub_object(b, address, bytes, sub_object_start, sub_object_tag);
        let mut args = vec![b.not(inside), bytes];
        args.extend(hook_args(b, site, &[address, object, base, bytes, sub_object_start, sub_object_tag]));
        let bytes = b.value(Op::CallHookIf(Hook::SubObjectOverrun), &args, Type::I64);
        hook_args(b, site, &[address, object, base, bytes, poisoned])
    }

    fn conditions(&self, b: &mut Builder) -> [Value; 3] {
        let field = |b: &mut Builder, field| match self.object_kind(b) {
            Some(ObjectKind::Private { size, .. }) => b.i64(size),
            Some(ObjectKind::Shared { size, .. }) if field == offset_of!(Object, readable) => b.i64(size),
            _ => object_field(b, self.check.object, field),
        };
        let [fits, is_aligned, within_sub_object] = emit_conditions(b, self.check, self.site, field);
        let narrow = self.element.and_then(|element| {
            let size = emit_size(b, self.site, field);
            element.emit_conditions(b, self.check.base, size, self.site)
        });
        let [fits, is_aligned] = narrow.unwrap_or([fits, is_aligned]);
        [fits, is_aligned, within_sub_object]
    }

    fn object_kind(&self, b: &Builder) -> Option<ObjectKind> {
        known_object(b.function, self.check.object).map(|index| self.kernel.objects[index as usize])
    }

    fn may_race(&self) -> bool {
        self.variant.races && !self.variant.proof.site(self.check.site).race_free
    }

    fn tracking_flags(&self, b: &mut Builder) -> Value {
        let writes = self.site.mode.writes();
        let field = if writes { offset_of!(Object, tracked_writes) } else { offset_of!(Object, tracked_reads) };
        object_field(b, self.check.object, field)
    }

    fn shadow(&self, b: &mut Builder) -> Value {
        let pointer = b.bitcast(self.check.pointer, Type::RAW_PTR);
        let distance = object_field(b, self.check.object, offset_of!(Object, shadow_offset));
        b.ptr_add(pointer, distance)
    }
}
