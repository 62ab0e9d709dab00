//! Places the steps of one function.

use clsan_ir::graph::Cfg;
use clsan_ir::memory_model::{ACQUIRE, RELAXED};
use clsan_ir::{BlockId, Builder, EntityRef, Function, Inst, Op, Space, SyncOp};
use rustc_hash::FxHashSet;

use super::SiteSet;
use super::helpers::Callee;
use crate::analysis::loops::loops;
use crate::bounds::{AccessCheck, known_object};
use crate::emit::append_to;
use crate::{Sites, Usage};

pub struct Plan<'a> {
    pub sites: &'a Sites,
    pub stepped: &'a SiteSet,
    /// By helper.
    pub callees: &'a [Callee],
    pub usage: &'a Usage,
}

/// Two global objects may be the same memory, and two local ones cannot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    Local(u32),
    Global,
    Any,
}

#[derive(Clone, Copy)]
struct Access {
    memory: Memory,
    writes: bool,
}

impl Access {
    const READ_ANY: Self = Self { memory: Memory::Any, writes: false };
    const WRITE_ANY: Self = Self { memory: Memory::Any, writes: true };

    fn conflicts(self, other: Self) -> bool {
        let may_alias = self.memory == other.memory || [self.memory, other.memory].contains(&Memory::Any);
        may_alias && (self.writes || other.writes)
    }
}

/// What an instruction needs of the steps around it.
#[derive(Clone, Copy)]
enum Need {
    Nothing,
    Access(Access),
    /// A release must follow all that the sub-group has done, in order to publish that too.
    Fence,
    /// The work-items must meet again afterwards, as they return from different places.
    CallWithSteps,
    /// The last step no longer holds after a sync point.
    Sync,
}

impl Plan<'_> {
    /// The need of the first of these instructions. That of an access is its first check's.
    fn need(&self, function: &Function, insts: &[Inst]) -> Need {
        let is_stepped = |inst: &Inst| AccessCheck::of(inst).is_some_and(|check| self.stepped.contains(&check.site));
        let op_at = |position: usize| insts.get(position).map(|inst| &inst.op);
        match (&insts[0].op, op_at(1), op_at(2)) {
            (Op::CheckAccess(_), Some(Op::MemMove(_)), _) => Need::Nothing,
            (Op::CheckAccess(_), Some(Op::CheckAccess(_)), Some(Op::MemMove(_))) if is_stepped(&insts[1]) => {
                Need::Access(Access::WRITE_ANY)
            }
            (Op::CheckAccess(_), Some(Op::Atomic(_)), _)
                if self.usage.synchronizes && !matches!(function.bits(insts[1].args[1]), Some(RELAXED | ACQUIRE)) =>
            {
                Need::Access(Access::WRITE_ANY)
            }
            (&Op::CheckAccess(site), ..) if self.stepped.contains(&site) => {
                let site = self.sites.access(site);
                let memory = match (site.space, known_object(function, insts[0].args[1])) {
                    (Space::Local, Some(object)) => Memory::Local(object),
                    (Space::Global | Space::Constant, _) => Memory::Global,
                    _ => Memory::Any,
                };
                Need::Access(Access { memory, writes: site.mode.writes() })
            }
            (Op::Fence, ..) if self.usage.synchronizes => Need::Fence,
            (Op::Call(helper), ..) => match self.callees[helper.index()] {
                Callee::Unordered => Need::Nothing,
                Callee::Reads => Need::Access(Access::READ_ANY),
                Callee::TooLarge => Need::Access(Access::WRITE_ANY),
                Callee::HasSteps => Need::CallWithSteps,
            },
            (Op::Sync(_), ..) => Need::Sync,
            _ => Need::Nothing,
        }
    }
}

pub fn insert(function: &mut Function, plan: &Plan) {
    let needs_of = |block: BlockId| {
        let insts = &function.block(block).insts;
        (0..insts.len()).map(|position| plan.need(function, &insts[position..])).collect()
    };
    let needs: Vec<Vec<Need>> = function.block_ids().map(needs_of).collect();
    // A wait loop parts the work-items as a step does.
    let parts_work_items = |block: BlockId| {
        needs[block.index()].iter().any(|need| !matches!(need, Need::Nothing | Need::Sync))
            || function.block(block).insts.iter().any(|inst| inst.op == Op::Sync(SyncOp::Yield))
    };
    let joins = joins(function, function.block_ids().map(parts_work_items).collect());
    for (block, needs) in function.block_ids().zip(needs) {
        append_to(function, block, |b| {
            // The accesses since the last step, while that holds.
            let mut since: Option<Vec<Access>> = None;
            let insts = b.take(block);
            if joins.contains(&block) {
                since = step(b);
            }
            for (inst, need) in insts.into_iter().zip(needs) {
                b.loc = inst.loc;
                let can_share =
                    |new: Access| since.as_ref().is_some_and(|all| !all.iter().any(|old| old.conflicts(new)));
                match need {
                    Need::Access(access) if !can_share(access) => since = step(b),
                    Need::Fence if !can_share(Access::WRITE_ANY) => since = step(b),
                    _ => {}
                }
                b.push(inst);
                match need {
                    Need::Access(access) => since.get_or_insert_default().push(access),
                    Need::CallWithSteps => since = step(b),
                    Need::Sync => since = None,
                    Need::Nothing | Need::Fence => {}
                }
            }
        });
    }
}

/// Emits a step, and returns the accesses since.
fn step(b: &mut Builder) -> Option<Vec<Access>> {
    b.effect(Op::Sync(SyncOp::Step), &[]);
    Some(Vec::new())
}

/// The blocks at which work-items meet that steps have parted: after a branch, or after a loop. `has_step` is by block.
fn joins(function: &Function, mut has_step: Vec<bool>) -> FxHashSet<BlockId> {
    let cfg = Cfg::new(function);
    let loops = loops(&cfg);
    let mut joins = FxHashSet::default();
    loop {
        let known = joins.len();
        for found in loops.iter().filter(|found| found.blocks.iter().any(|block| has_step[block.index()])) {
            let targets = found.blocks.iter().flat_map(|&block| function.block(block).end.edges()).map(|it| it.target);
            joins.extend(targets.filter(|target| !found.blocks.contains(target)));
        }
        for &block in &cfg.order {
            if joins.contains(&block) || follows_step(&cfg, &has_step, block) {
                joins.insert(block);
                has_step[block.index()] = true;
            }
        }
        if joins.len() == known {
            return joins;
        }
    }
}

/// Whether paths meet at the block, and one of them has had a step since they parted.
fn follows_step(cfg: &Cfg, has_step: &[bool], block: BlockId) -> bool {
    let entries = cfg.predecessors[block.index()].iter().copied();
    let mut pending: Vec<BlockId> = entries.filter(|&from| !cfg.dominates(block, from)).collect();
    if pending.len() < 2 {
        return false;
    }
    let mut seen = FxHashSet::from_iter([cfg.dominator(block)]);
    while let Some(between) = pending.pop() {
        if seen.insert(between) {
            if has_step[between.index()] {
                return true;
            }
            pending.extend(&cfg.predecessors[between.index()]);
        }
    }
    false
}
