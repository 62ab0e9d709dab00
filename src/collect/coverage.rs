//! Merges the probes of all programs and processes into the coverage of the user's files.

use std::collections::BTreeMap;

use clsan_diagnostic::Location;
use clsan_diagnostic::coverage::{Coverage, Probe};

use super::resolve::Resolver;

/// By program: each probe, and whether it was reached.
#[derive(Default)]
pub struct Probes(BTreeMap<u64, Vec<(Probe, bool)>>);

impl Probes {
    pub fn add(&mut self, program: u64, probes: Vec<Probe>) {
        self.0.insert(program, probes.into_iter().map(|probe| (probe, false)).collect());
    }

    pub fn mark_reached(&mut self, program: u64, indices: &[u32]) {
        let Some(probes) = self.0.get_mut(&program) else { return };
        indices.iter().for_each(|&index| probes.get_mut(index as usize).into_iter().for_each(|probe| probe.1 = true));
    }

    pub fn into_coverage(self, resolver: &mut Resolver) -> Coverage {
        let mut coverage = Coverage::new();
        let mut locate = |at: Location| {
            let mut at = resolver.programs.locate(&at, &mut resolver.modules).unwrap_or(at);
            resolver.sources.rename(&mut at);
            at
        };
        for (probe, is_reached) in self.0.into_values().flatten() {
            match probe {
                Probe::Function(at) => {
                    let Location { file, line, function, .. } = locate(at);
                    let functions = &mut coverage.entry(file).or_default().functions;
                    function.into_iter().for_each(|name| *functions.entry((line, name)).or_default() |= is_reached);
                }
                Probe::Block(places) => {
                    for Location { file, line, .. } in places.into_iter().map(&mut locate) {
                        *coverage.entry(file).or_default().lines.entry(line).or_default() |= is_reached;
                    }
                }
                Probe::Branch(at, edge) => {
                    let Location { file, line, column, .. } = locate(at);
                    let edges = coverage.entry(file).or_default().branches.entry((line, column)).or_default();
                    *edges.entry(edge).or_default() |= is_reached;
                }
            }
        }
        for (name, file) in &mut coverage {
            file.text = resolver.sources.text_of(name).to_vec();
        }
        // `genhtml` stops at a file that it cannot read.
        coverage.retain(|_, file| !file.text.is_empty());
        coverage
    }
}
