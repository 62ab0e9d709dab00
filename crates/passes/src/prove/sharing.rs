//! Collects the accesses that could race with one another: those to one allocation, and those to one piece of
//! local memory between two barriers.

use clsan_ir::memory_model::FENCE_LOCAL;
use clsan_ir::{BlockId, EntityRef, ExecutionScope, Function, Inst, Op, RuntimeCall, SiteId, Space, SyncOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::disjoint::{Access, Destination, may_conflict};
use super::values::Values;
use super::{Proof, Shared};
use crate::instrument::bounds::Guard;
use crate::kernel::known_object;

/// An access, and the object if that is known.
struct Use {
    site: Option<SiteId>,
    object: Option<usize>,
    space: Space,
    access: Access,
}

pub fn find_races(values: &Values, strict: bool, proof: &mut Proof) {
    let code = &values.kernel.code;
    let objects = &values.launch_facts.objects;
    proof.sites.iter_mut().for_each(|site| site.race_free = true);
    proof.may_conflict.fill(false);
    let live = || code.body.block_ids().filter(|&block| !values.is_dead(block));
    let in_body =
        live().flat_map(|block| (0..code.body.block(block).insts.len()).map(move |position| (block, position)));
    let in_body: FxHashMap<_, _> = in_body.filter_map(|at| Some((at, use_in_body(values, at)?))).collect();
    let at_any_time =
        code.helpers.iter().flat_map(|helper| helper.insts().filter_map(move |inst| vague_use(values, helper, inst)));
    // A copy may be on its way in any phase, as a helper may be called in any.
    let at_any_time: Vec<Use> =
        at_any_time.chain(code.body.insts().flat_map(|inst| copy_uses(&code.body, inst))).collect();
    let mut judge = |uses: &[&Use], is_local: bool| {
        let memory_of = |object: usize| match objects[object].shared? {
            Shared::Local => is_local.then_some(object),
            Shared::Global { first, .. } => (!is_local).then_some(first),
        };
        let may_be_anywhere = |found: &Use| {
            found.object.is_none()
                && if is_local {
                    matches!(found.space, Space::Local | Space::Generic)
                } else {
                    !matches!(found.space, Space::Local | Space::Private)
                }
        };
        let memories: FxHashSet<usize> = (0..objects.len()).filter_map(memory_of).collect();
        // `None` stands for the allocations that are reached only by address.
        for memory in memories.into_iter().map(Some).chain([None]) {
            let is_here =
                |found: &Use| may_be_anywhere(found) || memory.is_some() && found.object.and_then(memory_of) == memory;
            let here: Vec<&Use> = uses.iter().copied().filter(|found| is_here(found)).collect();
            let accesses: Vec<&Access> = here.iter().map(|found| &found.access).collect();
            for position in may_conflict(values, &accesses, is_local, strict) {
                here[position].site.into_iter().for_each(|site| proof.sites[site.index()].race_free = false);
                (0..objects.len())
                    .filter(|&object| memory.is_some() && memory_of(object) == memory)
                    .for_each(|object| proof.may_conflict[object] = true);
            }
        }
    };
    judge(&in_body.values().chain(&at_any_time).collect::<Vec<_>>(), false);
    if objects.iter().any(|object| object.shared == Some(Shared::Local)) {
        let barriers = live().flat_map(|block| {
            let insts = code.body.block(block).insts.iter().enumerate();
            insts.filter(|(_, inst)| fences_local(&code.body, inst)).map(move |(position, _)| (block, position + 1))
        });
        for start in barriers.chain([(BlockId::ENTRY, 0)]) {
            let phase = phase(&code.body, start);
            judge(&phase.iter().filter_map(|at| in_body.get(at)).chain(&at_any_time).collect::<Vec<_>>(), true);
        }
    }
}

fn fences_local(function: &Function, inst: &Inst) -> bool {
    inst.op == Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup))
        && function.bits(inst.args[0]).is_some_and(|flags| flags & FENCE_LOCAL != 0)
}

/// The positions of the instructions that can run from `start` on, before a barrier fences local memory.
fn phase(body: &Function, start: (BlockId, usize)) -> Vec<(BlockId, usize)> {
    let mut reached = Vec::new();
    let mut pending = vec![start];
    let mut seen = FxHashSet::default();
    while let Some((block, first)) = pending.pop() {
        let insts = &body.block(block).insts;
        let barrier = (first..insts.len()).find(|&position| fences_local(body, &insts[position]));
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
        let access = Access { writes, atomic: (false, false), destination: None, stored: None };
        Use { site: None, object: object.map(|object| object as usize), space: Space::Generic, access }
    };
    if matches!(inst.op, Op::Sync(SyncOp::AsyncCopy { .. })) {
        [(6, true), (8, false)].map(end).into()
    } else {
        Vec::new()
    }
}

/// A use whose address is not known.
fn vague_use(values: &Values, function: &Function, inst: &Inst) -> Option<Use> {
    let plain = |writes| Access { writes, atomic: (false, false), destination: None, stored: None };
    if let Op::RuntimeCall(runtime_call @ (RuntimeCall::ReadImage(_) | RuntimeCall::WriteImage(_))) = &inst.op {
        let is_body = std::ptr::eq(function, &values.kernel.code.body);
        let object = function.params().iter().position(|&param| is_body && param == inst.args[0]);
        return Some(Use {
            site: None,
            object,
            space: Space::Global,
            access: plain(matches!(runtime_call, RuntimeCall::WriteImage(_))),
        });
    }
    let guard = Guard::of(inst)?;
    let site = values.kernel.code.sites.access(guard.site);
    let access = Access { atomic: (site.atomic_scope.is_some(), site.is_device_atomic()), ..plain(site.mode.writes()) };
    let object = known_object(function, guard.object).map(|object| object as usize);
    Some(Use { site: Some(guard.site), object, space: site.space, access })
}

fn use_in_body(values: &Values, (block, position): (BlockId, usize)) -> Option<Use> {
    let body = &values.kernel.code.body;
    let sites = &values.kernel.code.sites;
    let insts = &body.block(block).insts[position..];
    let mut found = vague_use(values, body, &insts[0])?;
    if let (Some(guard), Some(object)) = (Guard::of(&insts[0]), found.object) {
        let skipped = match values.launch_facts.objects[object].shared? {
            Shared::Local => 0,
            Shared::Global { offset, .. } => offset,
        };
        let offset = values.offset_in(object, guard.pointer).plus_constant(skipped.into());
        found.access.destination =
            sites.access(guard.site).bytes.map(|bytes| Destination { block, offset, bytes: bytes.into() });
        let store = insts.get(1).filter(|next| {
            matches!(next.op, Op::Store(_)) && next.args.len() == 2 && next.args[0] == insts[0].results[0]
        });
        let lane = store.map(|store| store.args[1]).filter(|&lane| !body.ty(lane).is_pointer());
        found.access.stored = lane.and_then(|lane| values.form(lane).as_number());
    }
    Some(found)
}
