//! `address-space`: empties the bounds of an access whose pointer names another address space than its object's.

use clsan_ir::abi::sub_object_tag;
use clsan_ir::{Builder, Cast, Compare, Constant, EntityRef, Function, Module, Op, Space, SubObjectId, Type, Value};

use crate::analysis::propagate;
use crate::bounds::{AccessCheck, known_object};
use crate::emit::rewrite_insts;
use crate::{ObjectKind, PreparedKernel, Sites};

/// An object that is known only at run time is compared with at most this many.
const MAX_COMPARISONS: usize = 16;

/// Devices keep constant data in global memory.
fn memory_of(space: Space) -> Space {
    if space == Space::Constant { Space::Global } else { space }
}

/// By object: the memory that it is in, or `Generic` if that may be any.
pub fn of_objects(module: &Module, kernel: &PreparedKernel) -> Vec<Space> {
    let body = &kernel.code.body;
    let space = |(index, object): (usize, &ObjectKind)| match *object {
        ObjectKind::Private { variable, .. } | ObjectKind::Shared { variable, .. } => {
            module.variables[variable.index()].required_space()
        }
        _ => match body.params().get(index).map(|&param| body.ty(param)) {
            Some(Type::Ptr(space)) => space,
            _ => Space::Generic,
        },
    };
    kernel.objects.iter().enumerate().map(space).map(memory_of).collect()
}

pub fn check(function: &mut Function, sites: &Sites, spaces: &[Space]) {
    let is_named = |value| matches!(function.ty(value), Type::Ptr(space) if space != Space::Generic);
    let casts = function.insts().filter(|inst| inst.op == Op::Cast(Cast::Bitcast) && is_named(inst.results[0]));
    let casts = propagate(function, casts.map(|inst| inst.results[0]), |inst, cast| {
        matches!(inst.op, Op::PtrAdd | Op::SubObject(_) | Op::Select) && inst.args.iter().any(|arg| cast.contains(arg))
    });
    rewrite_insts(function, |b, mut inst, _| {
        if let Some(check) = AccessCheck::of(&inst)
            && let space @ (Space::Private | Space::Global | Space::Local) = memory_of(sites.access(check.site).space)
        {
            let is_wrong = match known_object(b.function, check.object) {
                Some(object) => b.bool(![space, Space::Generic].contains(&spaces[object as usize])),
                None if casts.contains(&check.pointer) => emit_is_elsewhere(b, check.object, space, spaces),
                None => b.bool(false),
            };
            let empty = b.i64(sub_object_tag::new(SubObjectId::WRONG_SPACE.index(), 0));
            inst.args[4] = b.select(is_wrong, empty, check.sub_object_tag);
        }
        b.push(inst);
    });
}

/// All private and local objects are among the kernel's, and any other is in global memory.
fn emit_is_elsewhere(b: &mut Builder, object: Value, space: Space, spaces: &[Space]) -> Value {
    let in_space = |wanted| (0..).zip(spaces).filter(move |&(_, &space)| space == wanted).map(|(index, _)| index);
    let listed: Vec<u32> = match space {
        Space::Global => in_space(Space::Local).chain(in_space(Space::Private)).take(MAX_COMPARISONS).collect(),
        Space::Private => in_space(space).chain(in_space(Space::Generic)).collect(),
        _ => in_space(space).collect(),
    };
    if listed.len() > MAX_COMPARISONS {
        return b.bool(false);
    }
    let object = b.to_word(object);
    let is_listed = listed.into_iter().fold(b.bool(false), |any, index| {
        let other = b.function.add_constant(Type::RAW_PTR, Constant::Object(index));
        let other = b.to_word(other);
        let is_same = b.compare(Compare::Eq, object, other);
        b.or(any, is_same)
    });
    if space == Space::Global { is_listed } else { b.not(is_listed) }
}
