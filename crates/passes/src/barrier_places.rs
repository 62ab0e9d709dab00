//! Finds the order of two accesses in a kernel's source, and the statements before which a barrier would separate them.
//!
//! A barrier separates the two if every path from one to the other passes it, and all work-items of a group reach it.
//! The places that are tried are the dominators of the later access. Only advice and grouping depend on the answers.

use clsan_ir::graph::Cfg;
use clsan_ir::{BlockId, EntityRef, ExecutionScope, Function, Inst, Op, SiteId, SourceLocId, SourceLocs, SyncOp};
use rustc_hash::FxHashSet;

use crate::PreparedKernel;
use crate::analysis::loops::{Loop, loops};
use crate::divergent_loops::blocks_unfit_for_a_barrier;

/// How many dominators of an access are tried.
const MAX_DOMINATORS: usize = 32;

/// An instruction of the kernel's body, or at the index after the last, a block's terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    block: BlockId,
    index: usize,
}

/// How a work-item gets from one access to another.
#[derive(Clone, Debug)]
pub struct Gap {
    /// The loop that it must go round, if any.
    pub round_of: Option<SourceLocId>,
    /// The statements before which a barrier would stand on all such paths, the best first.
    pub places: Vec<SourceLocId>,
}

/// Which paths a search follows.
#[derive(Clone, Copy)]
struct Rules<'a> {
    crosses_barriers: bool,
    /// Whether a loop with a barrier may run no round at all.
    skips_loops: bool,
    /// The loops that may not start another round.
    closed: &'a [&'a Loop],
    /// No path passes a barrier that is put before this point.
    cut: Option<Point>,
}

pub struct BarrierPlaces<'a> {
    body: &'a Function,
    locs: &'a SourceLocs,
    cfg: Cfg,
    loops: Vec<Loop>,
    unfit: FxHashSet<BlockId>,
    /// The barriers, and the calls that lead to them.
    barrier_frames: FxHashSet<SourceLocId>,
}

fn is_group_barrier(inst: &Inst) -> bool {
    inst.op == Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup))
}

impl<'a> BarrierPlaces<'a> {
    pub fn new(kernel: &'a PreparedKernel) -> Self {
        let body = &kernel.code.body;
        let locs = &kernel.locs;
        let cfg = Cfg::new(body);
        let loops = loops(&cfg);
        let unfit = blocks_unfit_for_a_barrier(kernel, &cfg, &loops, is_group_barrier);
        let barriers = body.insts().filter(|inst| is_group_barrier(inst));
        let barrier_frames = barriers.flat_map(|barrier| locs.frames(barrier.loc)).collect();
        Self { body, locs, cfg, loops, unfit, barrier_frames }
    }

    /// The access with this site and location. `None` if it is in a function that was not inlined.
    pub fn find(&self, site: u32, loc: SourceLocId) -> Option<Point> {
        let first = |is_wanted: &dyn Fn(&Inst) -> bool| {
            self.cfg.order.iter().find_map(|&block| {
                Some(Point { block, index: self.body.block(block).insts.iter().position(is_wanted)? })
            })
        };
        // These get their sites only when code is generated.
        let is_other_access = |inst: &Inst| matches!(inst.op, Op::RuntimeCall(_) | Op::Sync(_) | Op::Atomic(_));
        first(&|inst| inst.op == Op::CheckAccess(SiteId(site)))
            .or_else(|| first(&|inst| inst.loc == loc && is_other_access(inst)))
    }

    /// The ways from the first access to the second and back, along which no barrier stands.
    pub fn gaps(&self, [one, other]: [Point; 2]) -> [Option<Gap>; 2] {
        // A path that skips a whole loop with a barrier is seldom taken, so it counts only if there is no other.
        let both = |skips_loops| {
            let rules = Rules { crosses_barriers: false, skips_loops, closed: &[], cut: None };
            [self.gap(one, other, rules), self.gap(other, one, rules)]
        };
        Some(both(false)).filter(|gaps| gaps.iter().any(Option::is_some)).unwrap_or_else(|| both(true))
    }

    /// The way from one access to another, whatever barriers stand on it.
    pub fn gap_across_barriers(&self, from: Point, to: Point) -> Option<Gap> {
        self.gap(from, to, Rules { crosses_barriers: true, skips_loops: true, closed: &[], cut: None })
    }

    fn gap(&self, from: Point, to: Point, rules: Rules) -> Option<Gap> {
        let holds_both = |found: &&Loop| found.blocks.contains(&from.block) && found.blocks.contains(&to.block);
        let common: Vec<&Loop> = self.loops.iter().filter(holds_both).collect();
        // Opens the loops one by one, from the innermost.
        let closed = (0..=common.len())
            .rev()
            .find(|&count| self.reaches(from, to, Rules { closed: &common[..count], ..rules }))?;
        let round_of = common.get(closed).map(|found| self.loc_of_loop(found));
        Some(Gap { round_of, places: self.places(from, to, round_of.is_some(), rules) })
    }

    fn places(&self, from: Point, to: Point, is_in_next_round: bool, rules: Rules) -> Vec<SourceLocId> {
        let source = self.loc_at(from);
        let separates = |cut| !self.reaches(from, to, Rules { cut: Some(cut), ..rules });
        let dominators = std::iter::successors(Some(to.block), |&block| {
            (block != BlockId::ENTRY).then(|| self.cfg.dominator(block))
        });
        let mut places = Vec::new();
        for block in dominators.take(MAX_DOMINATORS) {
            let last = if block == to.block { to.index } else { self.body.block(block).insts.len() };
            let statements = self.statements(block, last, source);
            // Within a block, only the earlier access and a barrier can change the answer.
            let separating = statements.partition_point(|&(index, _)| separates(Point { block, index }));
            let is_in_other_loop = |found: &Loop| found.blocks.contains(&block) && !found.blocks.contains(&from.block);
            if !self.unfit.contains(&block) && !self.loops.iter().any(is_in_other_loop) {
                let found = statements[..separating].iter().map(|&(_, loc)| loc);
                let found = found.filter(|&loc| !self.is_head_of_loop_around(loc, block));
                places.extend(found.filter(|&loc| is_in_next_round || !self.starts_before(loc, source)));
            }
            if separating < statements.len() {
                break;
            }
        }
        places
    }

    /// A barrier before the line that tests and steps a loop would stand outside it.
    fn is_head_of_loop_around(&self, loc: SourceLocId, block: BlockId) -> bool {
        let mut around = self.loops.iter().filter(|found| found.blocks.contains(&block));
        around.any(|found| self.line(self.loc_of_loop(found)) == self.line(loc))
    }

    /// Compilers give the jump back the place of the loop's statement. Earlier ones come from `continue`.
    fn loc_of_loop(&self, found: &Loop) -> SourceLocId {
        self.body.block(*found.latches.last().unwrap_or(&found.header)).end_loc
    }

    /// The first instruction and the location of each statement of a block, backwards from the one at `last`.
    fn statements(&self, block: BlockId, last: usize, source: SourceLocId) -> Vec<(usize, SourceLocId)> {
        let mut statements: Vec<(usize, SourceLocId)> = Vec::new();
        let is_probe = |index| matches!(self.body.block(block).insts.get(index), Some(Inst { op: Op::Cover(_), .. }));
        for index in (0..=last).rev().filter(|&index: &usize| !is_probe(index)) {
            let Some(loc) = self.statement_of(self.loc_at(Point { block, index }), source) else { continue };
            match statements.last_mut() {
                Some((start, known)) if self.line(*known) == self.line(loc) => *start = index,
                _ => statements.push((index, loc)),
            }
        }
        statements
    }

    /// The user's statement that holds a location. A function without barriers may be called where only some work-items
    /// are, so its call stands for it, unless the earlier access at `source` is in that call too.
    fn statement_of(&self, loc: SourceLocId, source: SourceLocId) -> Option<SourceLocId> {
        let may_get_barrier = |frame: SourceLocId| {
            self.locs.get(frame).caller.is_none_or(|call| {
                self.barrier_frames.contains(&call) || self.locs.frames(source).any(|other| other == call)
            })
        };
        let mut frames = self.locs.frames(loc).filter(|&frame| self.locs.is_users(frame) && self.line(frame).1 != 0);
        // A SYCL kernel's outermost function is called by the library.
        let mut outermost = None;
        frames.find(|&frame| may_get_barrier(*outermost.insert(frame))).or(outermost)
    }

    /// Whether a statement starts no later than the line of `source` in the same call, and so may hold that too.
    fn starts_before(&self, statement: SourceLocId, source: SourceLocId) -> bool {
        let statement = self.locs.get(statement);
        let mut frames = self.locs.frames(source).map(|frame| self.locs.get(frame));
        frames.any(|it| (it.caller, it.file) == (statement.caller, statement.file) && statement.line <= it.line)
    }

    fn line(&self, loc: SourceLocId) -> (u32, u32) {
        (self.locs.get(loc).file, self.locs.get(loc).line)
    }

    fn loc_at(&self, Point { block, index }: Point) -> SourceLocId {
        let block = self.body.block(block);
        block.insts.get(index).map_or(block.end_loc, |inst| inst.loc)
    }

    fn reaches(&self, from: Point, to: Point, rules: Rules) -> bool {
        let mut seen = FxHashSet::default();
        // Each point is paired with the loop whose first round it must go on into.
        let mut pending: Vec<(Point, Option<&Loop>)> = vec![(Point { index: from.index + 1, ..from }, None)];
        while let Some((start, entered)) = pending.pop() {
            let block = self.body.block(start.block);
            let ahead =
                |point: Point| (point.block == start.block && point.index >= start.index).then_some(point.index);
            let barrier = (start.index..block.insts.len())
                .find(|&index| !rules.crosses_barriers && is_group_barrier(&block.insts[index]));
            let stop = barrier.into_iter().chain(rules.cut.and_then(ahead)).min();
            if ahead(to).is_some_and(|index| stop.is_none_or(|stop| index < stop)) {
                return true;
            }
            for target in block.end.edges().iter().map(|edge| edge.target).filter(|_| stop.is_none()) {
                let is_back_edge = self.cfg.is_back_edge(start.block, target);
                if entered.is_some_and(|found| !found.blocks.contains(&target))
                    || is_back_edge && rules.closed.iter().any(|found| found.header == target)
                {
                    continue;
                }
                let enters = |found: &&Loop| found.header == target && self.has_barrier(found);
                let entered = if rules.skips_loops || is_back_edge { None } else { self.loops.iter().find(enters) };
                if seen.insert((target.index(), entered.is_some())) {
                    pending.push((Point { block: target, index: 0 }, entered));
                }
            }
        }
        false
    }

    fn has_barrier(&self, found: &Loop) -> bool {
        found.blocks.iter().any(|&block| self.body.block(block).insts.iter().any(is_group_barrier))
    }
}
