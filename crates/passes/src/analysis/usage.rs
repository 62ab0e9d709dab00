//! A mod/ref analysis: how a kernel's code may use each object. Each use is followed back through block parameters,
//! selects and calls to the objects that it may name.

use clsan_ir::memory_model::{FENCE_GLOBAL, RELAXED, scope_of};
use clsan_ir::{
    Constant, EntityRef, ExecutionScope, Function, Inst, Op, RuntimeCall, Space, SyncOp, Terminator, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::image_rereads::{self, ImageReread};
use crate::bounds::{AccessCheck, known_object};
use crate::{AccessSite, Code, Mode, SiteKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ObjectUse {
    pub reads: bool,
    pub writes: bool,
    /// Some access is not atomic, or is so only within a group.
    pub non_atomic: bool,
    /// Some access may cover only part of an aligned 4-byte word.
    pub splits_words: bool,
}

impl ObjectUse {
    pub fn union(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            non_atomic: self.non_atomic | other.non_atomic,
            splits_words: self.splits_words | other.splits_words,
        }
    }

    fn of(site: &AccessSite) -> Self {
        // A struct copy promises no alignment. The engine checks at run time that it did cover whole words.
        let whole_words = site.bytes.is_some_and(|bytes| bytes % 4 == 0)
            && site.align_offset.is_multiple_of(4)
            && (site.align >= 4 || site.bytes > Some(16));
        Self { non_atomic: !site.is_device_atomic(), splits_words: !whole_words, ..Self::bulk(site.mode, 4) }
    }

    fn bulk(mode: Mode, element_size: u32) -> Self {
        Self {
            reads: mode.reads(),
            writes: mode.writes(),
            non_atomic: true,
            splits_words: !element_size.is_multiple_of(4),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// By object. For an image, only the uses that name its parameter directly.
    pub objects: Vec<ObjectUse>,
    /// The uses of pointers and images whose object is known only at run time, and may be any.
    pub unknown_object: ObjectUse,
    /// Whether atomics or fences may order other accesses.
    pub synchronizes: bool,
    /// Whether a `memmove` has a target whose object is known only at run time.
    pub copies_to_unknown_object: bool,
    /// Whether any write outside private and local memory goes to such an object.
    pub writes_unknown_object: bool,
    /// Whether the result of an atomic is used, so that two correct runs may write to different addresses.
    pub uses_atomic_results: bool,
    pub has_global_atomics: bool,
    /// Whether it stores a lane that has no value, such as the fourth of a `float3`.
    pub stores_spare_lanes: bool,
    /// Whether a work-item may spin until another has done something.
    pub may_spin: bool,
    pub copies_asynchronously: bool,
    pub writes_images: bool,
    /// Whether it has barriers or collectives at sub-group scope.
    pub has_sub_group_sync: bool,
    pub image_rereads: FxHashSet<ImageReread>,
    pub instructions: usize,
}

impl Usage {
    /// Whether the race detector hears of each atomic: it may order other accesses, or may have been meant to.
    pub fn announces_atomics(&self) -> bool {
        self.synchronizes || self.uses_atomic_results
    }

    pub fn of(&self, object: usize) -> ObjectUse {
        self.objects[object].union(self.unknown_object)
    }
}

/// A value, with the position of its function in [`Code::functions`].
type Node = (usize, Value);

pub fn find(code: &Code, objects: usize) -> Usage {
    let functions: Vec<&Function> = code.functions().collect();
    let sources = sources(&functions);
    let mut pending: Vec<(Node, ObjectUse)> = Vec::new();
    for (id, function) in functions.iter().enumerate() {
        for inst in function.insts() {
            pending.extend(uses(code, inst).into_iter().map(|(value, how)| ((id, value), how)));
        }
    }
    let has_sync =
        |wanted: fn(SyncOp) -> bool| code.body.insts().any(|inst| matches!(inst.op, Op::Sync(sync) if wanted(sync)));
    let nowhere = code.body.params().len() as u32;
    let mut usage = Usage {
        objects: vec![ObjectUse::default(); objects],
        unknown_object: ObjectUse::default(),
        synchronizes: synchronizes(&functions),
        copies_to_unknown_object: functions.iter().copied().any(copies_to_unknown_object),
        writes_unknown_object: functions.iter().any(|function| writes_unknown_object(code, function)),
        uses_atomic_results: functions.iter().copied().any(uses_atomic_results),
        has_global_atomics: (code.sites.iter())
            .any(|site| matches!(site.kind, SiteKind::Access(access) if access.is_global_atomic())),
        stores_spare_lanes: functions.iter().copied().any(stores_spare_lanes),
        may_spin: functions.iter().copied().any(super::polls::may_spin),
        copies_asynchronously: has_sync(|sync| matches!(sync, SyncOp::AsyncCopy { .. })),
        writes_images: (functions.iter().flat_map(|function| function.insts()))
            .any(|inst| matches!(inst.op, Op::RuntimeCall(RuntimeCall::WriteImage(_)))),
        has_sub_group_sync: has_sync(|sync| {
            matches!(sync, SyncOp::Barrier(ExecutionScope::SubGroup) | SyncOp::Collective(ExecutionScope::SubGroup, _))
        }),
        image_rereads: image_rereads::find(code),
        instructions: functions.iter().map(|function| function.size()).sum(),
    };
    let mut seen: FxHashMap<Node, ObjectUse> = FxHashMap::default();
    while let Some((node @ (id, value), how)) = pending.pop() {
        let known = seen.entry(node).or_default();
        if std::mem::replace(known, known.union(how)) == *known {
            continue;
        }
        let parameter = code.body.params().iter().position(|&param| id + 1 == functions.len() && param == value);
        let target = match (functions[id].constant(value), parameter, sources.get(&node)) {
            (Some(Constant::Object(index)), ..) if index != nowhere => &mut usage.objects[index as usize],
            (_, Some(index), _) => &mut usage.objects[index],
            (.., Some(sources)) => {
                pending.extend(sources.iter().map(|&source| (source, how)));
                continue;
            }
            _ => &mut usage.unknown_object,
        };
        *target = target.union(how);
    }
    usage
}

/// The objects and images that `inst` uses.
fn uses(code: &Code, inst: &Inst) -> Vec<(Value, ObjectUse)> {
    match inst.op {
        Op::CheckAccess(site) => vec![(inst.args[1], ObjectUse::of(code.sites.access(site)))],
        Op::Sync(SyncOp::AsyncCopy { element_size }) => [(6, Mode::Write), (8, Mode::Read)]
            .map(|(at, mode)| (inst.args[at], ObjectUse::bulk(mode, element_size)))
            .into(),
        Op::RuntimeCall(RuntimeCall::ReadImage(texel) | RuntimeCall::WriteImage(texel)) => {
            let mode =
                if matches!(inst.op, Op::RuntimeCall(RuntimeCall::ReadImage(_))) { Mode::Read } else { Mode::Write };
            vec![(inst.args[0], ObjectUse::bulk(mode, if texel.raw_bytes().is_some() { 1 } else { 4 }))]
        }
        _ => Vec::new(),
    }
}

/// The values that each value may be a copy of.
pub fn sources(functions: &[&Function]) -> FxHashMap<Node, Vec<Node>> {
    let mut sources: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    let mut copy = |to_id: usize, to: &[Value], from_id: usize, from: &[Value]| {
        to.iter().zip(from).for_each(|(&to, &from)| sources.entry((to_id, to)).or_default().push((from_id, from)));
    };
    for (id, function) in functions.iter().enumerate() {
        for block in &function.blocks {
            block.end.edges().iter().for_each(|edge| copy(id, &function.block(edge.target).params, id, &edge.args));
            for inst in &block.insts {
                match inst.op {
                    Op::Select => copy(id, &[inst.results[0]; 2], id, &inst.args[1..]),
                    Op::Cast(clsan_ir::Cast::Bitcast) => copy(id, &inst.results, id, &inst.args),
                    Op::Call(callee) => {
                        copy(callee.index(), functions[callee.index()].params(), id, &inst.args);
                        for block in &functions[callee.index()].blocks {
                            if let Terminator::Return(values) = &block.end {
                                copy(id, &inst.results, callee.index(), values);
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    }
    sources
}

fn copies_to_unknown_object(function: &Function) -> bool {
    let checks = AccessCheck::by_result(function);
    let mut copies = function.insts().filter(|inst| matches!(inst.op, Op::MemMove(_)));
    copies.any(|copy| known_object(function, checks[&copy.args[0]].object).is_none())
}

fn writes_unknown_object(code: &Code, function: &Function) -> bool {
    function.insts().filter_map(AccessCheck::of).any(|check| {
        let site = code.sites.access(check.site);
        site.mode.writes()
            && !matches!(site.space, Space::Private | Space::Local)
            && known_object(function, check.object).is_none()
    })
}

fn stores_spare_lanes(function: &Function) -> bool {
    let mut stored = function.insts().filter(|inst| matches!(inst.op, Op::Store(_))).flat_map(|store| &store.args);
    stored.any(|&lane| function.constant(lane) == Some(Constant::Uninit(None)))
}

fn uses_atomic_results(function: &Function) -> bool {
    let atomics = function.insts().filter(|inst| matches!(inst.op, Op::Atomic(_)));
    let results: FxHashSet<Value> = atomics.flat_map(|inst| inst.results.clone()).collect();
    function.blocks.iter().flat_map(|block| block.uses()).any(|value| results.contains(&value))
}

fn synchronizes(functions: &[&Function]) -> bool {
    let orders = |function: &Function, inst: &Inst| match inst.op {
        Op::Atomic(_) => function.bits(inst.args[1]) != Some(RELAXED),
        Op::Sync(SyncOp::Barrier(waiting)) => {
            let is_wide = |number| scope_of(number) > scope_of(waiting.memory_scope());
            function.bits(inst.args[0]).is_none_or(|flags| flags & FENCE_GLOBAL != 0)
                || function.bits(inst.args[1]).is_none_or(is_wide)
        }
        _ => inst.op == Op::Fence,
    };
    let insts = || functions.iter().flat_map(|function| function.insts());
    // A fence also makes a barrier order the memory that it names.
    insts().any(|inst| inst.op == Op::Sync(SyncOp::Signal))
        || insts().any(|inst| matches!(inst.op, Op::Atomic(_) | Op::Fence))
            && functions.iter().any(|function| function.insts().any(|inst| orders(function, inst)))
}
