//! Probes for `--coverage`.
//!
//! They go in before any other pass, since those merge blocks and remove lines. They add no block, so the other passes
//! see the same control flow. A probe sets a flag and counts nothing, so a launch that is undone and run again leaves
//! the same flags, and code that is compiled after a flag was set needs no probe for it.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::Location;
use clsan_diagnostic::coverage::Probe;
use clsan_ir::graph::reverse_postorder;
use clsan_ir::{Block, BlockId, Builder, Compare, Function, Module, Op, SourceLocId, SourceLocs, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Returns the probes. The one at index `n` has flag `n + 1` of [`Module::coverage`].
pub fn add_probes(module: &mut Module) -> Vec<Probe> {
    let mut probes = Vec::new();
    for function in &mut module.functions {
        Prober { b: Builder::new(function, BlockId::ENTRY), locs: &module.locs, probes: &mut probes }.function();
    }
    module.coverage = (0..=probes.len()).map(|_| AtomicU8::new(0)).collect();
    probes
}

pub fn remove_reached(function: &mut Function, flags: &[AtomicU8]) {
    for block in &mut function.blocks {
        block.insts.retain(|inst| !matches!(inst.op, Op::Cover(flag) if flags[flag as usize].load(Relaxed) != 0));
    }
}

fn locs_of(block: &Block) -> impl Iterator<Item = SourceLocId> {
    // The front ends add these afterwards, with no place of their own.
    let insts = block.insts.iter().filter(|inst| inst.op != Op::LifetimeStart);
    insts.map(|inst| inst.loc).chain([block.end_loc])
}

struct Prober<'a> {
    b: Builder<'a>,
    locs: &'a SourceLocs,
    probes: &'a mut Vec<Probe>,
}

impl Prober<'_> {
    fn function(&mut self) {
        // An instruction without a location has that of an earlier one, perhaps from a block that did not run. So a
        // location belongs to the first block that has it.
        let mut seen = FxHashSet::default();
        let mut edges = FxHashMap::default();
        for id in reverse_postorder(self.b.function, BlockId::ENTRY) {
            let block = self.b.function.block(id);
            let places: Vec<_> =
                locs_of(block).filter(|&loc| seen.insert(loc)).filter_map(|loc| self.place(loc)).collect();
            let (end, end_loc) = (block.end.clone(), block.end_loc);
            let insts = self.b.take(id);
            self.b.loc = insts.first().map_or(end_loc, |first| first.loc);
            let always = self.b.bool(true);
            if let Some(first) = places.iter().min_by_key(|at| at.line).filter(|_| id == BlockId::ENTRY) {
                self.add(Probe::Function(first.clone()), always);
            }
            if !places.is_empty() {
                self.add(Probe::Block(places), always);
            }
            insts.into_iter().for_each(|inst| self.b.push(inst));
            self.b.loc = end_loc;
            self.branch(&end, edges.entry(end_loc).or_default());
        }
    }

    /// `edges` counts the ways out at this location, which the two tests of an `&&` may share.
    fn branch(&mut self, end: &Terminator, edges: &mut u32) {
        let [taken, _, ..] = end.edges() else { return };
        // All the code of a builtin or a macro has one location, and its branches are not the user's.
        let is_expansion = locs_of(self.b.function.block(taken.target)).all(|loc| loc == self.b.loc);
        let Some(place) = self.place(self.b.loc).filter(|_| !is_expansion) else { return };
        let mut conditions = match end {
            Terminator::Switch(value, cases, _) => {
                cases.iter().map(|&case| self.b.compare_imm(Compare::Eq, *value, case)).collect()
            }
            _ => end.operands().to_vec(),
        };
        let any = conditions.iter().copied().reduce(|any, one| self.b.or(any, one));
        conditions.extend(any.map(|any| self.b.not(any)));
        for condition in conditions {
            self.add(Probe::Branch(place.clone(), *edges), condition);
            *edges += 1;
        }
    }

    fn add(&mut self, probe: Probe, is_reached: Value) {
        self.probes.push(probe);
        self.b.effect(Op::Cover(self.probes.len() as u32), &[is_reached]);
    }

    /// A location's line is left out, since a whole program may be one line.
    fn place(&self, loc: SourceLocId) -> Option<Location> {
        let is_users = self.locs.get(loc).line > 0 && self.locs.frames(loc).any(|frame| self.locs.is_users(frame));
        is_users.then(|| Location { source: None, ..self.locs.location(loc) })
    }
}
