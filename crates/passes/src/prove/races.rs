//! Groups the accesses that could race with one another: those to one global allocation, and those to one local object
//! within one barrier interval. [`super::disjoint`] then decides each group.

use clsan_ir::memory_model::{FENCE_LOCAL, MemoryScope, ordered_by_barrier, scope_of};
use clsan_ir::{BlockId, EntityRef, ExecutionScope, Function, Inst, Op, RuntimeCall, SiteId, Space, SyncOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::disjoint::{Footprint, SharedAccess, may_conflict};
use super::evaluate::Evaluator;
use super::{Proof, Sharing};
use crate::PreparedKernel;
use crate::bounds::{AccessCheck, known_object};

/// An access, and the object if that is known.
struct Use {
    site: Option<SiteId>,
    object: Option<usize>,
    space: Space,
    access: SharedAccess,
}

pub fn find_races(evaluator: &Evaluator, strict: bool, proof: &mut Proof) {
    let code = &evaluator.kernel.code;
    let objects = &evaluator.launch_facts.objects;
    proof.sites.iter_mut().for_each(|site| site.race_free = true);
    proof.may_conflict.fill(false);
    let live = || code.body.block_ids().filter(|&block| !evaluator.is_dead(block));
    let in_body =
        live().flat_map(|block| (0..code.body.block(block).insts.len()).map(move |position| (block, position)));
    let in_body: FxHashMap<_, _> = in_body.filter_map(|at| Some((at, use_in_body(evaluator, at)?))).collect();
    let at_any_time =
        code.helpers.iter().flat_map(|helper| helper.insts().filter_map(move |inst| use_of(evaluator, helper, inst)));
    // An asynchronous copy may be in flight in any barrier interval, and a helper may be called in any.
    let at_any_time: Vec<Use> =
        at_any_time.chain(code.body.insts().flat_map(|inst| copy_uses(&code.body, inst))).collect();
    let mut mark_conflicts = |uses: &[&Use], is_local: bool| {
        let memory_of = |object: usize| match objects[object].shared? {
            Sharing::Local => is_local.then_some(object),
            Sharing::Global { first, .. } => (!is_local).then_some(first),
        };
        let is_in_space = |space| match space {
            Space::Generic => true,
            Space::Local => is_local,
            Space::Global | Space::Constant => !is_local,
            Space::Private => false,
        };
        let may_be_anywhere = |found: &Use| found.object.is_none() && is_in_space(found.space);
        let memories: FxHashSet<usize> = (0..objects.len()).filter_map(memory_of).collect();
        // `None` stands for the allocations that are reached only by address.
        for memory in memories.into_iter().map(Some).chain([None]) {
            let is_here =
                |found: &Use| may_be_anywhere(found) || memory.is_some() && found.object.and_then(memory_of) == memory;
            let here: Vec<&Use> = uses.iter().copied().filter(|found| is_here(found)).collect();
            let accesses: Vec<&SharedAccess> = here.iter().map(|found| &found.access).collect();
            for position in may_conflict(evaluator, &accesses, is_local, strict) {
                here[position].site.into_iter().for_each(|site| proof.sites[site.index()].race_free = false);
                let aliases = (0..objects.len()).filter(|&object| memory.is_some() && memory_of(object) == memory);
                aliases.for_each(|object| proof.may_conflict[object] = true);
            }
        }
    };
    mark_conflicts(&in_body.values().chain(&at_any_time).collect::<Vec<_>>(), false);
    if objects.iter().any(|object| object.shared == Some(Sharing::Local)) {
        let barriers = live().flat_map(|block| {
            let insts = code.body.block(block).insts.iter().enumerate();
            insts
                .filter(|(_, inst)| fences_local(evaluator.kernel, inst))
                .map(move |(position, _)| (block, position + 1))
        });
        for start in barriers.chain([(BlockId::ENTRY, 0)]) {
            let uses = barrier_interval(evaluator.kernel, start).into_iter().filter_map(|at| in_body.get(&at));
            mark_conflicts(&uses.chain(&at_any_time).collect::<Vec<_>>(), true);
        }
    }
}

fn fences_local(kernel: &PreparedKernel, inst: &Inst) -> bool {
    let ordered = || {
        let flags = kernel.code.body.bits(inst.args[0])?;
        let scope = kernel.code.body.bits(inst.args[1]).map_or(MemoryScope::WorkItem, scope_of);
        Some(ordered_by_barrier(flags, scope, MemoryScope::WorkGroup, kernel.has_one_memory_order))
    };
    inst.op == Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup))
        && ordered().is_some_and(|flags| flags & FENCE_LOCAL != 0)
}

/// The positions of the instructions that can run from `start` on, before a barrier fences local memory.
fn barrier_interval(kernel: &PreparedKernel, start: (BlockId, usize)) -> Vec<(BlockId, usize)> {
    let body = &kernel.code.body;
    let mut reached = Vec::new();
    let mut pending = vec![start];
    let mut seen = FxHashSet::default();
    while let Some((block, first)) = pending.pop() {
        let insts = &body.block(block).insts;
        let barrier = (first..insts.len()).find(|&position| fences_local(kernel, &insts[position]));
        reached.extend((first..barrier.unwrap_or(insts.len())).map(|position| (block, position)));
        let next = body.block(block).end.edges().iter().filter(|edge| barrier.is_none() && seen.insert(edge.target));
        pending.extend(next.map(|edge| (edge.target, 0)));
    }
    reached
}

/// The two ends of an asynchronous copy.
fn copy_uses(body: &Function, inst: &Inst) -> Vec<Use> {
    let end = |(object, writes): (usize, bool)| {
        let object = known_object(body, inst.args[object]);
        let access = SharedAccess { writes, ..SharedAccess::default() };
        Use { site: None, object: object.map(|object| object as usize), space: Space::Generic, access }
    };
    let is_copy = matches!(inst.op, Op::Sync(SyncOp::AsyncCopy { .. }));
    if is_copy { [(6, true), (8, false)].map(end).into() } else { Vec::new() }
}

/// The use that `inst` makes, without its offset.
fn use_of(evaluator: &Evaluator, function: &Function, inst: &Inst) -> Option<Use> {
    if let Op::RuntimeCall(runtime_call @ (RuntimeCall::ReadImage(_) | RuntimeCall::WriteImage(_))) = &inst.op {
        let is_body = std::ptr::eq(function, &evaluator.kernel.code.body);
        let object = function.params().iter().position(|&param| is_body && param == inst.args[0]);
        let writes = matches!(runtime_call, RuntimeCall::WriteImage(_));
        let access = SharedAccess { writes, ..SharedAccess::default() };
        return Some(Use { site: None, object, space: Space::Global, access });
    }
    let check = AccessCheck::of(inst)?;
    let site = evaluator.kernel.code.sites.access(check.site);
    let is_atomic = site.is_group_atomic();
    let is_device_atomic = site.is_device_atomic();
    let access = SharedAccess { writes: site.mode.writes(), is_atomic, is_device_atomic, ..SharedAccess::default() };
    let object = known_object(function, check.object).map(|object| object as usize);
    Some(Use { site: Some(check.site), object, space: site.space, access })
}

fn use_in_body(evaluator: &Evaluator, (block, position): (BlockId, usize)) -> Option<Use> {
    let body = &evaluator.kernel.code.body;
    let sites = &evaluator.kernel.code.sites;
    let insts = &body.block(block).insts[position..];
    let mut found = use_of(evaluator, body, &insts[0])?;
    if let (Some(check), Some(object)) = (AccessCheck::of(&insts[0]), found.object) {
        let skipped = match evaluator.launch_facts.objects[object].shared? {
            Sharing::Local => 0,
            Sharing::Global { offset, .. } => offset,
        };
        let offset = evaluator.offset_in(object, check.pointer).plus_constant(skipped.into());
        found.access.footprint =
            sites.access(check.site).bytes.map(|bytes| Footprint { block, offset, bytes: bytes.into() });
        let store = insts.get(1).filter(|next| {
            matches!(next.op, Op::Store(_)) && next.args.len() == 2 && next.args[0] == insts[0].results[0]
        });
        let lane = store.map(|store| store.args[1]).filter(|&lane| !body.ty(lane).is_pointer());
        found.access.stored = lane.and_then(|lane| evaluator.expr(lane).as_number());
    }
    Some(found)
}
