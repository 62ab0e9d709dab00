//! Operations and parameter kinds as a word with attributes, in both directions.

use super::words::{Labels, label_at, type_name, type_named, with_attributes};
use crate::abi::Hook;
use crate::{
    Atomic, AtomicOp, Binary, Cast, Collective, Compare, EntityRef, ExecutionScope, FunctionId, ImageAccess, ImageKind,
    ImageQuery, MemFlags, Op, ParameterKind, PrintfArgument, Query, ReduceOp, RuntimeCall, SiteId, SubObjectId, SyncOp,
    TexelType, Type, Unary,
};

/// The operations that have no attributes.
const PLAIN: &[(&str, Op)] = &[
    ("fma", Op::MulAdd { fused: true }),
    ("muladd", Op::MulAdd { fused: false }),
    ("select", Op::Select),
    ("ptradd", Op::PtrAdd),
    ("container_of", Op::ContainerOf),
    ("lifetime_start", Op::LifetimeStart),
    ("yield", Op::Sync(SyncOp::Yield)),
    ("fence", Op::Fence),
    ("wait_events", Op::Sync(SyncOp::WaitEvents)),
    ("space_of", Op::RuntimeCall(RuntimeCall::SpaceOf)),
    ("deopt_unless", Op::DeoptUnless),
    ("context", Op::Context),
    ("frame", Op::Frame),
    ("unchecked_load", Op::UncheckedLoad),
];

macro_rules! spelled {
    ($word:expr $(, $attribute:expr)*) => {
        with_attributes($word, &[$($attribute.to_string()),*])
    };
}

pub fn spell(op: &Op, labels: &Labels) -> String {
    match op {
        Op::Binary(op) => spelled!(op.name()),
        Op::Unary(op) => spelled!(op.name()),
        Op::Compare(op) => spelled!(op.name()),
        Op::Cast(op) => spelled!(op.name()),
        Op::LibCall(name) => spelled!("libcall", name),
        Op::Query(query, dimension) => spelled!(query.name(), dimension),
        Op::SubObject(SubObjectId::EXPIRED) => spelled!("expire"),
        Op::SubObject(sub_object) => spelled!("sub_object", label_at(&labels.sub_objects, sub_object.index())),
        Op::Load(access) => spell_access("load", *access),
        Op::Store(access) => spell_access("store", *access),
        Op::MemMove(access) => spell_access("memmove", *access),
        Op::MemSet(access) => spell_access("memset", *access),
        Op::Atomic(Atomic { op, is_opencl1 }) => {
            spelled!(if *is_opencl1 { "opencl1_atomic" } else { "atomic" }, op.name())
        }
        Op::Sync(SyncOp::Barrier(level)) => spelled!("barrier", level.name()),
        Op::Sync(SyncOp::Collective(level, collective)) => match collective {
            Collective::Reduce(combine) => spelled!("reduce", level.name(), combine.name()),
            Collective::InclusiveScan(combine) => spelled!("inclusive_scan", level.name(), combine.name()),
            Collective::ExclusiveScan(combine) => spelled!("exclusive_scan", level.name(), combine.name()),
            Collective::Shuffle => spelled!("shuffle", level.name()),
            Collective::Broadcast => spelled!("broadcast", level.name()),
        },
        Op::Sync(SyncOp::AsyncCopy { element_size }) => spelled!("async_copy", element_size),
        Op::RuntimeCall(RuntimeCall::ReadImage(texel)) => spelled!("read_image", texel.name()),
        Op::RuntimeCall(RuntimeCall::WriteImage(texel)) => spelled!("write_image", texel.name()),
        Op::RuntimeCall(RuntimeCall::ImageInfo(query)) => spelled!("image_info", query.name()),
        Op::RuntimeCall(RuntimeCall::Printf(arguments)) => {
            let spell = |it: &PrintfArgument| format!("{}{}", it.lanes, if it.is_half { "h" } else { "" });
            with_attributes("printf", &arguments.iter().map(spell).collect::<Vec<_>>())
        }
        Op::RuntimeCall(RuntimeCall::Unsupported(what)) => spelled!("unsupported", what),
        Op::RuntimeCall(RuntimeCall::Internal(what)) => spelled!("internal", what),
        Op::RuntimeCall(RuntimeCall::Trap(what)) => spelled!("trap", what),
        Op::Call(function) => spelled!("call", label_at(&labels.functions, function.index())),
        Op::UseVar(register) => spelled!("use_var", register),
        Op::DefVar(register) => spelled!("def_var", register),
        Op::InterleavedElement(size) => spelled!("interleaved_element", size),
        Op::Spill(slot) => spelled!("spill", slot),
        Op::Reload(slot) => spelled!("reload", slot),
        Op::CheckAccess(site) => spelled!("check_access", site.0),
        Op::CallHook(hook) => spelled!("call_hook", hook.name()),
        Op::CallHookIf(hook) => spelled!("call_hook_if", hook.name()),
        _ => PLAIN.iter().find(|(_, plain)| plain == op).map_or_else(|| format!("{op:?}"), |(word, _)| spelled!(word)),
    }
}

pub fn read(word: &str, attributes: &[&str], labels: &Labels) -> Option<Op> {
    let position = |labels: &[String], label: &str| labels.iter().position(|known| known == label);
    let collective =
        |level, collective| Some(Op::Sync(SyncOp::Collective(ExecutionScope::from_name(level)?, collective)));
    let combine = ReduceOp::from_name;
    Some(match (word, attributes) {
        ("libcall", &[name]) => Op::LibCall(name.into()),
        ("expire", []) => Op::SubObject(SubObjectId::EXPIRED),
        ("sub_object", [label]) => Op::SubObject(SubObjectId::new(position(&labels.sub_objects, label)?)),
        ("load", _) => Op::Load(read_access(attributes)?),
        ("store", _) => Op::Store(read_access(attributes)?),
        ("memmove", _) => Op::MemMove(read_access(attributes)?),
        ("memset", _) => Op::MemSet(read_access(attributes)?),
        ("atomic" | "opencl1_atomic", [op]) => {
            Op::Atomic(Atomic { op: AtomicOp::from_name(op)?, is_opencl1: word != "atomic" })
        }
        ("barrier", [level]) => Op::Sync(SyncOp::Barrier(ExecutionScope::from_name(level)?)),
        ("reduce", [level, op]) => collective(level, Collective::Reduce(combine(op)?))?,
        ("inclusive_scan", [level, op]) => collective(level, Collective::InclusiveScan(combine(op)?))?,
        ("exclusive_scan", [level, op]) => collective(level, Collective::ExclusiveScan(combine(op)?))?,
        ("broadcast", [level]) => collective(level, Collective::Broadcast)?,
        ("shuffle", [level]) => collective(level, Collective::Shuffle)?,
        ("async_copy", [size]) => Op::Sync(SyncOp::AsyncCopy { element_size: size.parse().ok()? }),
        ("read_image", [texel]) => Op::RuntimeCall(RuntimeCall::ReadImage(TexelType::from_name(texel)?)),
        ("write_image", [texel]) => Op::RuntimeCall(RuntimeCall::WriteImage(TexelType::from_name(texel)?)),
        ("image_info", [query]) => Op::RuntimeCall(RuntimeCall::ImageInfo(ImageQuery::from_name(query)?)),
        ("printf", arguments) => {
            let read = |word: &&str| {
                Some(PrintfArgument { lanes: word.trim_end_matches('h').parse().ok()?, is_half: word.ends_with('h') })
            };
            Op::RuntimeCall(RuntimeCall::Printf(arguments.iter().map(read).collect::<Option<_>>()?))
        }
        ("unsupported", &[what]) => Op::RuntimeCall(RuntimeCall::Unsupported(what.into())),
        ("internal", &[what]) => Op::RuntimeCall(RuntimeCall::Internal(what.into())),
        ("trap", &[what]) => Op::RuntimeCall(RuntimeCall::Trap(what.into())),
        ("call", [label]) => Op::Call(FunctionId::new(position(&labels.functions, label)?)),
        ("use_var", [register]) => Op::UseVar(register.parse().ok()?),
        ("def_var", [register]) => Op::DefVar(register.parse().ok()?),
        ("interleaved_element", [size]) => Op::InterleavedElement(size.parse().ok()?),
        ("spill", [slot]) => Op::Spill(slot.parse().ok()?),
        ("reload", [slot]) => Op::Reload(slot.parse().ok()?),
        ("check_access", [site]) => Op::CheckAccess(SiteId(site.parse().ok()?)),
        ("call_hook", [hook]) => Op::CallHook(Hook::from_name(hook)?),
        ("call_hook_if", [hook]) => Op::CallHookIf(Hook::from_name(hook)?),
        (_, [dimension]) => Op::Query(Query::from_name(word)?, dimension.parse().ok()?),
        (_, []) => (PLAIN.iter().find(|(plain, _)| *plain == word).map(|(_, op)| op.clone()))
            .or(Binary::from_name(word).map(Op::Binary))
            .or(Unary::from_name(word).map(Op::Unary))
            .or(Compare::from_name(word).map(Op::Compare))
            .or(Cast::from_name(word).map(Op::Cast))?,
        _ => return None,
    })
}

/// `load[16, +4, volatile]` has an alignment and a lead, and `load[raw]` needs no checks.
fn spell_access(word: &str, access: MemFlags) -> String {
    let mut attributes = vec![if access.is_unchecked() { "unchecked".into() } else { access.align.to_string() }];
    attributes.extend((access.align_offset > 0).then(|| format!("+{}", access.align_offset)));
    attributes.extend(access.volatile.then(|| "volatile".into()));
    with_attributes(word, &attributes)
}

fn read_access(attributes: &[&str]) -> Option<MemFlags> {
    let (&align, rest) = attributes.split_first()?;
    let mut access = if align == "unchecked" { MemFlags::UNCHECKED } else { MemFlags::aligned(align.parse().ok()?) };
    for &attribute in rest {
        match attribute {
            "volatile" => access.volatile = true,
            align_offset => access.align_offset = align_offset.strip_prefix('+')?.parse().ok()?,
        }
    }
    Some(access)
}

const IMAGE_KINDS: &[(&str, ImageKind)] = &[
    ("1d", ImageKind::Image1d),
    ("1d_buffer", ImageKind::Image1dBuffer),
    ("1d_array", ImageKind::Image1dArray),
    ("2d", ImageKind::Image2d),
    ("2d_array", ImageKind::Image2dArray),
    ("3d", ImageKind::Image3d),
];
const IMAGE_ACCESSES: &[(&str, ImageAccess)] = &[
    ("read_only", ImageAccess::ReadOnly),
    ("write_only", ImageAccess::WriteOnly),
    ("read_write", ImageAccess::ReadWrite),
];

fn name_of<T: PartialEq>(table: &[(&'static str, T)], wanted: T) -> &'static str {
    table.iter().find(|entry| entry.1 == wanted).map_or("", |entry| entry.0)
}

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub fn spell_parameter(kind: ParameterKind) -> String {
    match kind {
        ParameterKind::Value { size } => spelled!("value", size),
        ParameterKind::Pointer(space) => type_name(Type::Ptr(space)),
        ParameterKind::Sampler => spelled!("sampler"),
        ParameterKind::Image { kind, depth, access } => {
            let word = if depth { "depth_image" } else { "image" };
            spelled!(word, name_of(IMAGE_KINDS, kind), name_of(IMAGE_ACCESSES, access))
        }
    }
}

pub fn read_parameter(word: &str, attributes: &[&str]) -> Option<ParameterKind> {
    Some(match (word, attributes, type_named(word)) {
        ("value", [size], _) => ParameterKind::Value { size: size.parse().ok()? },
        (_, [], Some(Type::Ptr(space))) => ParameterKind::Pointer(space),
        ("sampler", [], _) => ParameterKind::Sampler,
        ("image" | "depth_image", [kind, access], _) => ParameterKind::Image {
            kind: named(IMAGE_KINDS, kind)?,
            depth: word == "depth_image",
            access: named(IMAGE_ACCESSES, access)?,
        },
        _ => return None,
    })
}
