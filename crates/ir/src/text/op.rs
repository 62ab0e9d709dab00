//! Prints and parses opcodes and parameter kinds, each as a word with attributes.

use clsan_diagnostic::problem::kernel::BlockRule;

use super::labels::{Labels, label_at};
use super::lexer::{type_name, type_named, with_attributes};
use crate::abi::Hook;
use crate::{
    Atomic, AtomicOp, Binary, Cast, Collective, Compare, DeviceCheck, EntityRef, ExecutionScope, FunctionId,
    ImageAccess, ImageKind, ImageQuery, MemFlags, Op, ParameterKind, Precondition, PrintfArgument, Query, ReduceOp,
    RuntimeCall, SiteId, SubObjectId, SyncOp, TexelType, Type, Unary, VariableId,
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
    ("step", Op::Sync(SyncOp::Step)),
    ("fence", Op::Fence),
    ("wait_events", Op::Sync(SyncOp::WaitEvents)),
    ("signal", Op::Sync(SyncOp::Signal)),
    ("await_signals", Op::Sync(SyncOp::AwaitSignals)),
    ("buffer_surface", Op::BufferSurface),
    ("image_surface", Op::ImageSurface),
    ("zero_if_uninit", Op::ZeroIfUninit),
    ("clock", Op::RuntimeCall(RuntimeCall::Clock)),
    ("space_of", Op::RuntimeCall(RuntimeCall::SpaceOf)),
    ("append_store", Op::AppendStore),
    ("deopt_unless", Op::DeoptUnless),
    ("deopt_if_uninit", Op::DeoptIfUninit),
    ("context", Op::Context),
    ("frame", Op::Frame),
    ("unchecked_load", Op::UncheckedLoad),
];

macro_rules! mnemonic {
    ($word:expr $(, $attribute:expr)*) => {
        with_attributes($word, &[$($attribute.to_string()),*])
    };
}

pub fn print_op(op: &Op, labels: &Labels) -> String {
    match op {
        Op::Binary(op) => mnemonic!(op.name()),
        Op::Unary(op) => mnemonic!(op.name()),
        Op::Compare(op) => mnemonic!(op.name()),
        Op::Cast(op) => mnemonic!(op.name()),
        Op::UndefinedIf(precondition) => mnemonic!("undefined_if", precondition.name()),
        Op::LibCall(name) => mnemonic!("libcall", name),
        Op::Query(query, dimension) => mnemonic!(query.name(), dimension),
        Op::SubObject(SubObjectId::EXPIRED) => mnemonic!("expire"),
        Op::SubObject(sub_object) => mnemonic!("sub_object", label_at(&labels.sub_objects, sub_object.index())),
        Op::Load(flags) => print_flags("load", *flags),
        Op::Store(flags) => print_flags("store", *flags),
        Op::MemMove(flags) => print_flags("memmove", *flags),
        Op::MemSet(flags) => print_flags("memset", *flags),
        Op::Atomic(Atomic { op, is_opencl1 }) => {
            mnemonic!(if *is_opencl1 { "opencl1_atomic" } else { "atomic" }, op.name())
        }
        Op::Sync(SyncOp::Barrier(scope)) => mnemonic!("barrier", scope.name()),
        Op::Sync(SyncOp::Collective(scope, collective)) => match collective {
            Collective::Reduce(op) => mnemonic!("reduce", scope.name(), op.name()),
            Collective::InclusiveScan(op) => mnemonic!("inclusive_scan", scope.name(), op.name()),
            Collective::ExclusiveScan(op) => mnemonic!("exclusive_scan", scope.name(), op.name()),
            Collective::Shuffle => mnemonic!("shuffle", scope.name()),
            Collective::Broadcast => mnemonic!("broadcast", scope.name()),
        },
        Op::Sync(SyncOp::AsyncCopy { element_size }) => mnemonic!("async_copy", element_size),
        Op::RuntimeCall(RuntimeCall::ReadImage(texel)) => mnemonic!("read_image", texel.name()),
        Op::RuntimeCall(RuntimeCall::WriteImage(texel)) => mnemonic!("write_image", texel.name()),
        Op::RuntimeCall(RuntimeCall::ImageInfo(query)) => mnemonic!("image_info", query.name()),
        Op::RuntimeCall(RuntimeCall::Printf(arguments)) => {
            let print = |it: &PrintfArgument| format!("{}{}", it.lanes, if it.is_half { "h" } else { "" });
            with_attributes("printf", &arguments.iter().map(print).collect::<Vec<_>>())
        }
        Op::RuntimeCall(RuntimeCall::Unsupported(what)) => mnemonic!("unsupported", what),
        Op::RuntimeCall(RuntimeCall::Internal(what)) => mnemonic!("internal", what),
        Op::RuntimeCall(RuntimeCall::Trap(what)) => mnemonic!("trap", what),
        Op::RuntimeCall(RuntimeCall::BrokenRule(rule)) => mnemonic!("broken_rule", *rule as usize),
        Op::Call(function) => mnemonic!("call", label_at(&labels.functions, function.index())),
        Op::UseVar(register) => mnemonic!("use_var", register),
        Op::DefVar(register) => mnemonic!("def_var", register),
        Op::InterleavedElement(size) => mnemonic!("interleaved_element", size),
        Op::Cover(flag) => mnemonic!("cover", flag),
        Op::Spill(slot) => mnemonic!("spill", slot),
        Op::Mirror(variable, offset) => mnemonic!("mirror", variable.0, offset),
        Op::Keep(slot) => mnemonic!("keep", slot),
        Op::Reload(slot) => mnemonic!("reload", slot),
        Op::CheckAccess(site) => mnemonic!("check_access", site.0),
        Op::Record(check) => mnemonic!("record", check.name()),
        Op::DeviceAddress(memory) => mnemonic!("device_address", memory),
        Op::CallHook(hook) => mnemonic!("call_hook", hook.name()),
        Op::CallHookIf(hook) => mnemonic!("call_hook_if", hook.name()),
        _ => PLAIN.iter().find(|(_, plain)| plain == op).map_or_else(|| format!("{op:?}"), |(word, _)| mnemonic!(word)),
    }
}

pub fn parse_op(word: &str, attributes: &[&str], labels: &Labels) -> Option<Op> {
    let position = |labels: &[String], label: &str| labels.iter().position(|known| known == label);
    let collective =
        |scope, collective| Some(Op::Sync(SyncOp::Collective(ExecutionScope::from_name(scope)?, collective)));
    let reduce_op = ReduceOp::from_name;
    Some(match (word, attributes) {
        ("libcall", &[name]) => Op::LibCall(name.into()),
        ("undefined_if", [name]) => Op::UndefinedIf(Precondition::from_name(name)?),
        ("expire", []) => Op::SubObject(SubObjectId::EXPIRED),
        ("sub_object", [label]) => Op::SubObject(SubObjectId::new(position(&labels.sub_objects, label)?)),
        ("load", _) => Op::Load(parse_flags(attributes)?),
        ("store", _) => Op::Store(parse_flags(attributes)?),
        ("memmove", _) => Op::MemMove(parse_flags(attributes)?),
        ("memset", _) => Op::MemSet(parse_flags(attributes)?),
        ("atomic" | "opencl1_atomic", [op]) => {
            Op::Atomic(Atomic { op: AtomicOp::from_name(op)?, is_opencl1: word != "atomic" })
        }
        ("barrier", [scope]) => Op::Sync(SyncOp::Barrier(ExecutionScope::from_name(scope)?)),
        ("reduce", [scope, op]) => collective(scope, Collective::Reduce(reduce_op(op)?))?,
        ("inclusive_scan", [scope, op]) => collective(scope, Collective::InclusiveScan(reduce_op(op)?))?,
        ("exclusive_scan", [scope, op]) => collective(scope, Collective::ExclusiveScan(reduce_op(op)?))?,
        ("broadcast", [scope]) => collective(scope, Collective::Broadcast)?,
        ("shuffle", [scope]) => collective(scope, Collective::Shuffle)?,
        ("async_copy", [size]) => Op::Sync(SyncOp::AsyncCopy { element_size: size.parse().ok()? }),
        ("read_image", [texel]) => Op::RuntimeCall(RuntimeCall::ReadImage(TexelType::from_name(texel)?)),
        ("write_image", [texel]) => Op::RuntimeCall(RuntimeCall::WriteImage(TexelType::from_name(texel)?)),
        ("image_info", [query]) => Op::RuntimeCall(RuntimeCall::ImageInfo(ImageQuery::from_name(query)?)),
        ("printf", arguments) => {
            let parse = |word: &&str| {
                Some(PrintfArgument { lanes: word.trim_end_matches('h').parse().ok()?, is_half: word.ends_with('h') })
            };
            Op::RuntimeCall(RuntimeCall::Printf(arguments.iter().map(parse).collect::<Option<_>>()?))
        }
        ("unsupported", &[what]) => Op::RuntimeCall(RuntimeCall::Unsupported(what.into())),
        ("internal", &[what]) => Op::RuntimeCall(RuntimeCall::Internal(what.into())),
        ("trap", &[what]) => Op::RuntimeCall(RuntimeCall::Trap(what.into())),
        ("broken_rule", [rule]) => {
            Op::RuntimeCall(RuntimeCall::BrokenRule(*BlockRule::ALL.get(rule.parse::<usize>().ok()?)?))
        }
        ("call", [label]) => Op::Call(FunctionId::new(position(&labels.functions, label)?)),
        ("use_var", [register]) => Op::UseVar(register.parse().ok()?),
        ("def_var", [register]) => Op::DefVar(register.parse().ok()?),
        ("interleaved_element", [size]) => Op::InterleavedElement(size.parse().ok()?),
        ("cover", [flag]) => Op::Cover(flag.parse().ok()?),
        ("spill", [slot]) => Op::Spill(slot.parse().ok()?),
        ("mirror", [variable, offset]) => Op::Mirror(VariableId(variable.parse().ok()?), offset.parse().ok()?),
        ("keep", [slot]) => Op::Keep(slot.parse().ok()?),
        ("reload", [slot]) => Op::Reload(slot.parse().ok()?),
        ("check_access", [site]) => Op::CheckAccess(SiteId(site.parse().ok()?)),
        ("record", [check]) => Op::Record(DeviceCheck::from_name(check)?),
        ("device_address", [memory]) => Op::DeviceAddress(memory.parse().ok()?),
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

/// `load[16, +4, volatile]` has an alignment and an offset from it, and `load[unchecked]` needs no checks.
fn print_flags(word: &str, flags: MemFlags) -> String {
    let mut attributes = vec![if flags.is_unchecked() { "unchecked".into() } else { flags.align.to_string() }];
    attributes.extend((flags.align_offset > 0).then(|| format!("+{}", flags.align_offset)));
    attributes.extend(flags.volatile.then(|| "volatile".into()));
    with_attributes(word, &attributes)
}

fn parse_flags(attributes: &[&str]) -> Option<MemFlags> {
    let (&align, rest) = attributes.split_first()?;
    let mut flags = if align == "unchecked" { MemFlags::UNCHECKED } else { MemFlags::aligned(align.parse().ok()?) };
    for &attribute in rest {
        match attribute {
            "volatile" => flags.volatile = true,
            align_offset => flags.align_offset = align_offset.strip_prefix('+')?.parse().ok()?,
        }
    }
    Some(flags)
}

pub fn print_parameter(kind: ParameterKind) -> String {
    match kind {
        ParameterKind::Value { size } => mnemonic!("value", size),
        ParameterKind::Pointer(space) => type_name(Type::Ptr(space)),
        ParameterKind::Sampler => mnemonic!("sampler"),
        ParameterKind::Image { kind, depth, access } => {
            mnemonic!(if depth { "depth_image" } else { "image" }, kind.name(), access.name())
        }
    }
}

pub fn parse_parameter(word: &str, attributes: &[&str]) -> Option<ParameterKind> {
    Some(match (word, attributes, type_named(word)) {
        ("value", [size], _) => ParameterKind::Value { size: size.parse().ok()? },
        (_, [], Some(Type::Ptr(space))) => ParameterKind::Pointer(space),
        ("sampler", [], _) => ParameterKind::Sampler,
        ("image" | "depth_image", [kind, access], _) => ParameterKind::Image {
            kind: ImageKind::from_name(kind)?,
            depth: word == "depth_image",
            access: ImageAccess::from_name(access)?,
        },
        _ => return None,
    })
}
