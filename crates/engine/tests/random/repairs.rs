//! The grades and the repairs of races, in kernels with loops, branches and too few barriers.

use std::collections::HashSet;

use clsan_diagnostic::problem::kernel::{KernelProblem, RaceDetails, RaceRepair};
use clsan_diagnostic::{Diagnostic, Kind, Problem, Severity};
use clsan_engine::{LinkedKernel, TierOverrides};
use fastrand::Rng;

use crate::harness::{BASELINE, buffer, build, launch, optimised, pick, range};

const KERNELS: u64 = 60;
const ITEMS: u64 = 8;

/// With `EAGER`, a work-item also reads what it does not use.
const PRELUDE: &str = "#ifdef EAGER
#define ADD_IF(condition, place) { int seen = place; if (condition) sum += seen; }
#else
#define ADD_IF(condition, place) if (condition) sum += place;
#endif";

/// One statement to a line. `round` is the innermost loop's counter.
fn statements(rng: &mut Rng, depth: usize, is_uniform: bool, lines: &mut Vec<String>) {
    for _ in 0..rng.usize(2..5) {
        let place = format!("{}[{}]", pick(rng, &["one", "two", "far"]), pick(rng, &["i", "i", "7 - i", "i ^ 1"]));
        let condition = pick(rng, &["i == 0", "i == 7", "i > 8", "i < round", "i % 4 == 1 && round == 1"]);
        match rng.usize(..if depth < 2 { 10 } else { 7 }) {
            0 | 1 => lines.push(format!("{place} = 8 * ++writes + i;")),
            2 => lines.push(format!("if (i == {}) {place} = 8 * ++writes + i;", rng.u64(..ITEMS))),
            3 | 4 => lines.push(format!("ADD_IF({condition}, {place})")),
            5 | 6 if is_uniform => lines.push(format!("barrier({});", rng.u8(1..4))),
            5 | 6 => lines.push(format!("sum += {place};")),
            choice => {
                let is_loop = choice < 9;
                lines.push(if is_loop { "for (int round = 0; round < 2; round++) {" } else { "if (i < 6) {" }.into());
                statements(rng, depth + 1, is_uniform && is_loop, lines);
                lines.push("}".into());
            }
        }
    }
}

fn program() -> Vec<String> {
    let rounds = std::env::var("CLSAN_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let mut lines: Vec<String> = PRELUDE.lines().map(String::from).collect();
    for seed in 0..KERNELS * rounds {
        lines.push(format!("kernel void seed{seed}(global int *far, global int *sums) {{ local int one[8], two[8];"));
        lines.push("int i = get_local_id(0), sum = 0, writes = 0, round = 1; one[i] = two[i] = 0; barrier(1);".into());
        statements(&mut Rng::with_seed(seed), 0, true, &mut lines);
        lines.push("sums[i] = sum; }".into());
    }
    lines
}

fn races(kernel: &LinkedKernel, overrides: TierOverrides) -> Vec<Diagnostic> {
    let arguments = [(); 2].map(|()| buffer(&[0; 4 * ITEMS as usize], 4 * ITEMS as usize));
    let findings = launch(kernel, range([ITEMS, 1], [ITEMS, 1]), &arguments, overrides).findings;
    assert!(findings.iter().all(|finding| finding.kind == Kind::DataRace), "{}: {findings:?}", kernel.info().name);
    findings
}

fn details(race: &Diagnostic) -> &RaceDetails {
    let Problem::Kernel(_, problem, _) = &race.problem else { panic!("{race:?}") };
    let KernelProblem::Race { details, .. } = &**problem else { panic!("{race:?}") };
    details
}

fn source_of(lines: &[String], kernel: &LinkedKernel) -> String {
    let own = (1..).zip(lines).skip(kernel.info().location.line as usize - 1);
    let own = own.enumerate().take_while(|(index, (_, line))| *index == 0 || !line.starts_with("kernel"));
    own.map(|(_, (number, line))| format!("{number} {line}\n")).collect()
}

#[test]
fn a_race_is_an_error_exactly_if_it_remains_without_the_discarded_reads() {
    let lines = program();
    let [eager, lazy] = ["-w -DEAGER", "-w"].map(|options| build(&lines.join("\n"), options));
    let mut only_warnings = 0;
    for (number, (eager, lazy)) in eager.iter().zip(&lazy).enumerate() {
        let grades = |found: Vec<Diagnostic>| -> Vec<_> {
            found.iter().map(|race| (race.severity(), details(race).object.name.to_string())).collect()
        };
        let errors = |grades: &[(Severity, String)]| -> HashSet<String> {
            grades.iter().filter(|grade| grade.0 == Severity::Error).map(|grade| grade.1.clone()).collect()
        };
        let found = grades(races(eager, BASELINE));
        assert_eq!(errors(&found), errors(&grades(races(lazy, BASELINE))), "\n{}", source_of(&lines, eager));
        only_warnings += usize::from(!found.is_empty() && errors(&found).is_empty());
        if number % 10 == 0 {
            assert_eq!(found, grades(races(eager, optimised(true))), "\n{}", source_of(&lines, eager));
        }
    }
    assert!(only_warnings >= 2, "{only_warnings}");
}

#[test]
fn the_repairs_remove_the_races_of_a_finding_and_of_those_folded_into_it() {
    let mut lines = program();
    let lines_of = |race: &Diagnostic| {
        let [one, other] = details(race).places.each_ref().map(|place| place.line);
        (one.min(other), one.max(other))
    };
    let mut repaired = HashSet::new();
    let mut folded = 0;
    let mut repairs = HashSet::new();
    for mut race in build(&lines.join("\n"), "-w").iter().flat_map(|kernel| races(kernel, BASELINE)) {
        let shown = race.take_originals().pop().unwrap_or_else(|| race.clone());
        if !details(&shown).repairs.is_empty() {
            repaired.insert(lines_of(&race));
            folded += details(&race).other_races.len();
            repairs.extend(details(&shown).repairs.iter().map(|repair| repair.clone().map(|place| place.line)));
        }
    }
    let original = lines.clone();
    for repair in repairs {
        match repair {
            RaceRepair::AddBarrier { before, flags } => {
                lines[before as usize - 1].insert_str(0, &format!("barrier({flags}); "));
            }
            RaceRepair::WidenBarrier { barrier, memory } => {
                let line = &mut lines[barrier as usize - 1];
                line.insert_str(line.rfind(')').unwrap(), &format!(" | 1 << {memory}"));
            }
            other => panic!("{other:?} in one group"),
        }
    }
    for kernel in build(&lines.join("\n"), "-w") {
        let left: Vec<_> = races(&kernel, BASELINE).iter().map(lines_of).filter(|it| repaired.contains(it)).collect();
        assert_eq!(left, [], "\n{}\n{}", source_of(&original, &kernel), source_of(&lines, &kernel));
    }
    assert!(repaired.len() >= 20 && folded >= 2, "{} {folded}", repaired.len());
}
