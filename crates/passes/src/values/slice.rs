//! The backward slice of a failed operation: the variables from which its operands were computed, the nearest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use clsan_diagnostic::Layout;
use clsan_ir::graph::Cfg;
use clsan_ir::{
    BlockId, Constant, EntityRef, Function, Inst, KernelInfo, Mention, MentionKind, Module, Op, SiteId, SourceLocId,
    SourceLocs, Terminator, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Definitions, Formula, FunctionVariables, Variables, inputs, is_declared_by_user, name};
use crate::Code;
use crate::analysis::loops::loops;

/// The most variables that a finding has, and that its text shows.
const MAX_VARIABLES: usize = 32;
const MAX_SHOWN: usize = 8;
/// The distance of what only tells how often a loop runs, or what it carries to its next round.
const LOOP_DISTANCE: u32 = 2;

/// An operation on which a check has failed. Several at one location, as in a macro, are taken together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Failed {
    Access(SiteId),
    /// The address of an access.
    Address(SourceLocId),
    Branch(SourceLocId),
    /// A sync point, and where the work-item is.
    Sync(SourceLocId, Position),
    Operation(SourceLocId),
}

/// Where a work-item that is not running stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Position {
    Waiting(SourceLocId),
    Finished,
}

/// A variable that explains a failure. With neither a formula nor a slot, it was never written.
pub struct Explaining {
    pub name: String,
    pub function: Option<String>,
    pub layout: Layout,
    pub formula: Option<Formula>,
    pub slot: Option<u32>,
    /// The variable may have been assigned since it had this value.
    pub is_earlier: bool,
    /// It explains too little for the text of a finding.
    pub is_minor: bool,
}

pub fn explain(
    module: &Module,
    info: &KernelInfo,
    code: &Code,
    locs: &SourceLocs,
    all: &Variables,
    failed: Failed,
) -> Vec<Explaining> {
    let functions = code.functions().zip(all.functions.iter());
    let mut found = functions.filter_map(|(function, variables)| {
        let operations = Some(operations(function, failed)).filter(|operations| !operations.is_empty())?;
        Some((function, variables, operations))
    });
    let (Some((function, variables, operations)), None) = (found.next(), found.next()) else { return Vec::new() };
    let cfg = Cfg::new(function);
    let mut passed = operations.clone();
    match failed {
        Failed::Sync(_, Position::Finished) => passed.extend(returns(function)),
        Failed::Sync(_, at @ Position::Waiting(loc)) => {
            passed.extend(self::operations(function, Failed::Sync(loc, at)))
        }
        _ => {}
    }
    let block = passed.iter().map(|point| point.0).reduce(|a, b| cfg.common_dominator(a, b)).unwrap_or_default();
    let index = passed.iter().filter(|point| point.0 == block).map(|point| point.1).min().unwrap_or(usize::MAX);
    let (first_block, first_index) = operations[0];
    let first = function.block(first_block);
    let loc = first.insts.get(first_index).map_or(first.end_loc, |inst| inst.loc);
    let definitions = Definitions::new(function, std::ptr::eq(function, &code.body));
    let slicer = Slicer { module, info, locs, variables, definitions, cfg, end: (block, index), loc };
    let mut operands = Vec::new();
    for &(id, index) in &operations {
        let block = function.block(id);
        let own = block.insts.get(index).map_or(block.end.operands(), inputs);
        operands.extend(own.iter().map(|&operand| (operand, loc)));
        if matches!(failed, Failed::Sync(..)) {
            operands.extend(slicer.conditions_for(id));
        }
    }
    slicer.run(operands)
}

/// A block, and the index of an instruction or the position of the terminator.
type Point = (BlockId, usize);

fn operations(function: &Function, failed: Failed) -> Vec<Point> {
    let has_failed = |inst: &Inst| match (failed, &inst.op) {
        (Failed::Access(site), op) => *op == Op::CheckAccess(site),
        (Failed::Address(loc), Op::CheckAccess(_)) | (Failed::Sync(loc, _), Op::Sync(_)) => inst.loc == loc,
        (Failed::Operation(loc), _) => inst.loc == loc,
        _ => false,
    };
    let mut found = Vec::new();
    for id in function.block_ids() {
        let block = function.block(id);
        found.extend(block.insts.iter().enumerate().filter(|(_, inst)| has_failed(inst)).map(|(at, _)| (id, at)));
        if failed == Failed::Branch(block.end_loc) && block.end.edges().len() > 1 {
            found.push((id, block.insts.len()));
        }
    }
    found
}

fn returns(function: &Function) -> impl Iterator<Item = Point> {
    let returning = function.block_ids().filter(|&id| matches!(function.block(id).end, Terminator::Return(_)));
    returning.map(|id| (id, usize::MAX))
}

/// A line in one inlined copy of a function.
type Line = (u32, u32, Option<SourceLocId>);

/// A mention that reads a value, with its block and its index there.
#[derive(Clone, Copy)]
struct Read<'a> {
    at: Point,
    mention: &'a Mention,
    value: Value,
    used_at: SourceLocId,
    is_in_memory: bool,
}

struct Slicer<'a> {
    module: &'a Module,
    info: &'a KernelInfo,
    locs: &'a SourceLocs,
    variables: &'a FunctionVariables,
    definitions: Definitions<'a>,
    cfg: Cfg,
    /// The last point that the work-item is sure to have passed.
    end: Point,
    /// That of the failed operation.
    loc: SourceLocId,
}

impl<'a> Slicer<'a> {
    fn run(&self, operands: Vec<(Value, SourceLocId)>) -> Vec<Explaining> {
        let mut reads: FxHashMap<Value, Vec<Read>> = FxHashMap::default();
        self.reads().for_each(|read| reads.entry(read.value).or_default().push(read));
        let mut pending: BinaryHeap<_> = operands.into_iter().map(|(value, loc)| Reverse((0, value, loc))).collect();
        let mut seen = FxHashSet::default();
        let mut found: Vec<(u32, Read)> = self.folded_reads().map(|read| (0, read)).collect();
        let mut arguments = Vec::new();
        while let Some(Reverse((distance, value, user))) = pending.pop() {
            let all = reads.get(&value).map_or(&[][..], Vec::as_slice);
            let before = found.len();
            let feeding = all.iter().filter(|read| read.used_at == user || self.is_on_stack_of(read.mention.loc, user));
            // A caller's variable is one step further than the parameter that it was passed as.
            let depth = self.locs.callers(user).count();
            let further = |read: &Read| depth.saturating_sub(self.locs.callers(read.mention.loc).count()).min(1) as u32;
            found.extend(feeding.map(|&read| (distance + further(&read), read)));
            let distance = distance + u32::from(found.len() > before);
            if seen.insert(value) {
                arguments.extend(Formula::argument(&self.definitions, value).map(|formula| (value, formula)));
                pending.extend(self.sources(value).into_iter().map(|(far, it, at)| Reverse((distance + far, it, at))));
            }
        }
        found.sort_by_key(|(distance, read)| {
            let loc = self.locs.get(self.users_frame(read.mention.loc));
            (*distance, Reverse(loc.line), loc.column, read.mention.offset)
        });
        let mut chosen = Vec::new();
        found.into_iter().for_each(|(_, read)| self.choose(&mut chosen, read.value, self.describe(read)));
        for (value, formula) in arguments {
            let Some(argument) = self.describe_argument(formula) else { continue };
            let mut all = reads.get(&value).into_iter().flatten().filter_map(|&read| self.describe(read));
            if chosen.iter().all(|(_, other)| other.name != argument.name) {
                let read = all.rfind(|read| read.name == argument.name);
                self.choose(&mut chosen, value, read.or(Some(argument)));
            }
        }
        chosen.into_iter().map(|(_, variable)| variable).collect()
    }

    /// Adds a variable unless it is there, and decides whether the text shows it.
    fn choose(&self, chosen: &mut Vec<(Value, Explaining)>, value: Value, variable: Option<Explaining>) {
        let Some(variable) = variable.filter(|_| chosen.len() < MAX_VARIABLES) else { return };
        let is_namesake = |other: &Explaining| (&other.name, &other.function) == (&variable.name, &variable.function);
        if chosen.iter().any(|(held, other)| *held == value && is_namesake(other)) {
            return;
        }
        let is_argument = matches!(variable.formula, Some(Formula::Argument { .. }));
        let is_constant = self.definitions.function.constant(value).is_some();
        let mut shown = chosen.iter().filter(|(_, other)| !other.is_minor);
        let is_minor = shown.clone().count() >= MAX_SHOWN
            || shown.any(|(held, other)| {
                is_namesake(other) || *held == value && (other.name == variable.name || !is_argument && !is_constant)
            });
        chosen.push((value, Explaining { is_minor, ..variable }));
    }

    /// The reads that are sure to have run.
    fn reads(&self) -> impl Iterator<Item = Read<'a>> {
        let function = self.definitions.function;
        let passed = function.block_ids().filter(|&id| self.cfg.is_reachable(id) && self.cfg.dominates(id, self.end.0));
        passed.flat_map(|id| {
            let mentions = self.variables.mentions[id.index()].iter().enumerate();
            mentions.filter_map(move |(index, mention)| match mention.kind {
                MentionKind::Read { value, used_at, is_in_memory } => {
                    Some(Read { at: (id, index), mention, value, used_at, is_in_memory })
                }
                MentionKind::Write => None,
            })
        })
    }

    /// The constant variables on the failed line that constant folding has left no trace of, as `n` in `a[n]`.
    fn folded_reads(&self) -> impl Iterator<Item = Read<'a>> {
        let function = self.definitions.function;
        let line = self.line(self.loc);
        let on_line = function.insts().filter(move |inst| inst.op != Op::UncheckedLoad && self.line(inst.loc) == line);
        let written = on_line.filter(|inst| !matches!(inst.op, Op::CheckAccess(_))).flat_map(|inst| &inst.args);
        let used: FxHashSet<Value> = written.copied().collect();
        self.reads().filter(move |read| {
            function.bits(read.value).is_some() && !used.contains(&read.value) && self.line(read.mention.loc) == line
        })
    }

    /// What a value is computed from: each with a further distance, and the location of its use.
    fn sources(&self, value: Value) -> Vec<(u32, Value, SourceLocId)> {
        let function = self.definitions.function;
        let condition = |far, id: BlockId| {
            let block = function.block(id);
            block.end.operands().iter().map(move |&operand| (far, operand, block.end_loc))
        };
        match self.definitions.places[value.index()] {
            None | Some((BlockId::ENTRY, Err(_))) => Vec::new(),
            Some((id, Ok(index))) => {
                let inst = &function.block(id).insts[index];
                inputs(inst).iter().map(|&input| (0, input, inst.loc)).collect()
            }
            Some((id, Err(position))) => {
                let is_header = self.cfg.predecessors[id.index()].iter().any(|&from| self.cfg.dominates(id, from));
                let far = if is_header { LOOP_DISTANCE } else { 0 };
                let incoming = self.definitions.incoming(id, position);
                let incoming = incoming.map(|(input, from)| (far, input, function.block(from).end_loc));
                incoming.chain(condition(far, if is_header { id } else { self.cfg.dominator(id) })).collect()
            }
        }
    }

    /// The conditions of the branches that lead to a block or past it.
    fn conditions_for(&self, block: BlockId) -> Vec<(Value, SourceLocId)> {
        let function = self.definitions.function;
        let loops = loops(&self.cfg);
        let outward = std::iter::successors(Some(block), |&id| (id != BlockId::ENTRY).then(|| self.cfg.dominator(id)));
        let mut conditions = Vec::new();
        for id in outward {
            let branches = self.cfg.predecessors[id.index()].iter().filter(|&&from| {
                let is_in_other_loop = loops.iter().any(|it| it.blocks.contains(&from) && !it.blocks.contains(&block));
                function.block(from).end.edges().len() > 1 && !is_in_other_loop
            });
            // After an `if` without an `else`, the other predecessor is the end of its body.
            if branches.clone().count() == self.cfg.predecessors[id.index()].len() {
                let ends = branches.map(|&from| function.block(from));
                conditions.extend(ends.flat_map(|from| from.end.operands().iter().map(|&it| (it, from.end_loc))));
            }
        }
        conditions
    }

    fn describe(&self, read: Read) -> Option<Explaining> {
        let function = self.definitions.function;
        let (name, layout) = name(self.module, self.locs, read.mention, function.ty(read.value).bytes())?;
        let formula = Formula::of(&self.definitions, read.value);
        let slot = self.variables.kept.get(&read.value).copied().filter(|_| self.is_defined(read.value));
        let is_unwritten = matches!(function.constant(read.value), Some(Constant::Uninit(_)));
        if formula.is_none() && slot.is_none() && !is_unwritten {
            return None;
        }
        let variable = &self.module.variables[read.mention.variable.index()];
        let owner =
            if is_declared_by_user(self.locs, variable) { variable.loc } else { self.users_frame(read.mention.loc) };
        let function = self.locs.get(owner).function.as_deref().map(str::to_owned);
        let is_earlier = !self.is_on_stack_of(read.mention.loc, self.loc) && self.may_have_changed(read);
        Some(Explaining { name, function, layout: layout.clone(), formula, slot, is_earlier, is_minor: false })
    }

    /// For an argument that no variable is known to hold, as in optimised code.
    fn describe_argument(&self, formula: Formula) -> Option<Explaining> {
        let Formula::Argument { index, offset, size } = formula else { return None };
        let parameter = self.info.parameters.get(index)?;
        let scalar = parameter.layout.as_ref()?.scalar_at(offset, size)?;
        let is_named = parameter.name.starts_with(char::is_alphabetic) && !parameter.name.contains(' ');
        // DPC++ passes an accessor's range and offset under the accessor's own name.
        let is_internal = scalar.is_in_template || self.info.is_sycl && scalar.path.starts_with('[');
        (is_named && !is_internal).then(|| Explaining {
            name: parameter.name.clone() + &scalar.path,
            function: Some(self.info.name.clone()),
            layout: scalar.layout.clone(),
            formula: Some(formula),
            slot: None,
            is_earlier: false,
            is_minor: false,
        })
    }

    /// Whether the definition comes before the end on every path.
    fn is_defined(&self, value: Value) -> bool {
        self.definitions.places[value.index()].is_some_and(|(block, at)| match at {
            Ok(index) if block == self.end.0 => index < self.end.1,
            _ => self.cfg.dominates(block, self.end.0),
        })
    }

    /// Whether some path from the latest read to the end assigns the variable.
    fn may_have_changed(&self, Read { at: (start, index), mention, is_in_memory, .. }: Read) -> bool {
        let mentions = |block: BlockId| &self.variables.mentions[block.index()][..];
        let writes = |it: &Mention| it.variable == mention.variable && it.kind == MentionKind::Write;
        // Mentions have no place among the instructions, so the end's line must tell which of its block come before it.
        let last = mentions(self.end.0);
        let is_before_end = |it: &&Mention| {
            let [own, end] = [it.loc, self.loc].map(|loc| self.source_order(loc));
            own <= end && (it.loc == mention.loc || own >= self.source_order(mention.loc))
        };
        if start == self.end.0 {
            return is_in_memory || last[index..].iter().filter(is_before_end).any(writes);
        }
        let mut between = FxHashSet::default();
        let mut pending = self.cfg.predecessors[self.end.0.index()].clone();
        while let Some(block) = pending.pop() {
            if block != start && between.insert(block) {
                pending.extend(&self.cfg.predecessors[block.index()]);
            }
        }
        is_in_memory
            || mentions(start)[index..].iter().chain(last.iter().filter(is_before_end)).any(writes)
            || between.into_iter().flat_map(mentions).any(writes)
    }

    fn users_frame(&self, loc: SourceLocId) -> SourceLocId {
        self.locs.frames(loc).find(|&frame| self.locs.is_users(frame)).unwrap_or(loc)
    }

    /// The lines of the calls that lead to a location, and then its own, which order locations as the source does.
    fn source_order(&self, loc: SourceLocId) -> Vec<u32> {
        let mut lines: Vec<u32> = self.locs.frames(loc).map(|frame| self.locs.get(frame).line).collect();
        lines.reverse();
        lines
    }

    fn line(&self, loc: SourceLocId) -> Line {
        let loc = self.locs.get(self.users_frame(loc));
        (loc.file, loc.line, loc.caller)
    }

    /// Whether `loc` is on the line of `user`, or on that of a call that leads to it.
    fn is_on_stack_of(&self, loc: SourceLocId, user: SourceLocId) -> bool {
        let line = self.line(loc);
        self.locs.frames(user).map(|frame| self.locs.get(frame)).any(|it| (it.file, it.line, it.caller) == line)
    }
}
