//! Warps in lockstep, against their model: results, races, and the reliance that `--strict` reports.

use clsan_diagnostic::{Checks, wording};
use clsan_engine::{Argument, RunOptions, TierOverrides};
use fastrand::Rng;

use crate::harness::{BASELINE, buffer, cases, optimised, pick, range, speculative};
use crate::lockstep_model::{Case, Condition, Index, Place, Statement, WARP};
use crate::support::{OPTIONS, launch_with};

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Position {
    depth: u32,
    is_in_loop: bool,
    is_in_last_phase: bool,
}

/// Most places belong to one work-item of the warp.
fn random_place(rng: &mut Rng, writes: bool) -> Place {
    let index = match rng.u8(..if writes { 24 } else { 30 }) {
        0 => Index::Shift(rng.usize(1..WARP)),
        1..8 => Index::Xor(0),
        8..14 => Index::Xor(rng.usize(..WARP)),
        14..19 => Index::Rotate(rng.usize(..WARP)),
        19..23 => Index::RotateByRound,
        _ => Index::Lane(rng.usize(..WARP)),
    };
    Place { is_global: rng.u8(..3) == 0, index }
}

fn random_condition(rng: &mut Rng) -> Condition {
    match rng.u8(..7) {
        0..2 => Condition::LaneBelow(rng.usize(1..WARP)),
        2..4 => Condition::ItemBit(rng.usize(..6)),
        4..6 => Condition::ValueBit(rng.usize(..4)),
        _ => Condition::LaneIsRound,
    }
}

fn random_block(rng: &mut Rng, at: Position) -> Vec<Statement> {
    let inner = Position { depth: at.depth + 1, ..at };
    let statement = |rng: &mut Rng| match rng.u8(..16) {
        0..3 if at.depth < 3 => {
            let otherwise = if rng.u8(..3) == 0 { random_block(rng, inner) } else { Vec::new() };
            Statement::If(random_condition(rng), random_block(rng, inner), otherwise)
        }
        3..5 if at.depth < 2 => Statement::Loop {
            rounds: rng.usize(..3),
            spread: rng.usize(1..4),
            body: random_block(rng, Position { is_in_loop: true, ..inner }),
        },
        5 if at.is_in_loop => Statement::BreakIf(random_condition(rng)),
        6 if at.is_in_loop => Statement::ContinueIf(random_condition(rng)),
        7 if at.is_in_last_phase => Statement::ReturnIf(random_condition(rng)),
        8 => Statement::Reduce,
        9..11 => Statement::Store(random_place(rng, true)),
        11..13 => Statement::Add(random_place(rng, true), random_place(rng, false)),
        _ => Statement::Load(random_place(rng, false)),
    };
    (0..rng.usize(1..4)).map(|_| statement(rng)).collect()
}

fn place_text(Place { is_global, index }: Place) -> String {
    let index = match index {
        Index::Xor(0) => "item".into(),
        Index::Xor(bits) => format!("item ^ {bits}"),
        Index::Rotate(by) => format!("warp + (item + {by}) % {WARP}"),
        Index::RotateByRound => format!("warp + (item + round) % {WARP}"),
        Index::Lane(lane) => format!("warp + {lane}"),
        Index::Shift(by) => format!("(item + {by}) % elements"),
    };
    format!("{}[{index}]", if is_global { "g" } else { "l" })
}

fn condition_text(condition: Condition) -> String {
    match condition {
        Condition::LaneBelow(lane) => format!("item % {WARP} < {lane}"),
        Condition::ItemBit(bit) => format!("item >> {bit} & 1"),
        Condition::ValueBit(bit) => format!("value >> {bit} & 1"),
        Condition::LaneIsRound => format!("item % {WARP} == round"),
    }
}

fn block_text(block: &[Statement]) -> String {
    let line = |statement: &Statement| match *statement {
        Statement::Load(place) => format!("value = value * 3 + {};\n", place_text(place)),
        Statement::Store(place) => format!("{} = value << 8 | item;\n", place_text(place)),
        Statement::Add(target, source) => format!("{} += {};\n", place_text(target), place_text(source)),
        Statement::Reduce => "value += sub_group_non_uniform_reduce_add(value);\n".into(),
        Statement::If(condition, ref then, ref otherwise) => {
            format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                condition_text(condition),
                block_text(then),
                block_text(otherwise)
            )
        }
        Statement::Loop { rounds, spread, ref body } => {
            format!("for (uint round = 0; round < {rounds} + item % {spread}; round++) {{\n{}}}\n", block_text(body))
        }
        Statement::BreakIf(condition) => format!("if ({}) break;\n", condition_text(condition)),
        Statement::ContinueIf(condition) => format!("if ({}) continue;\n", condition_text(condition)),
        Statement::ReturnIf(condition) => {
            format!("if ({}) {{ values[item] = value; return; }}\n", condition_text(condition))
        }
    };
    block.iter().map(line).collect()
}

fn random_case(rng: &mut Rng) -> ((Case, [u64; 2]), String) {
    const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";
    let shape = pick(rng, &[[32, 1], [64, 1], [8, 8], [20, 2], [7, 3], [3, 24]]);
    let phases = rng.usize(1..3);
    let phase =
        |number| random_block(rng, Position { depth: 0, is_in_loop: false, is_in_last_phase: number == phases });
    let case = Case { items: (shape[0] * shape[1]) as usize, phases: (1..=phases).map(phase).collect() };
    let elements = case.elements();
    let items = case.items;
    let body: String = case.phases.iter().map(|phase| BARRIER.to_owned() + &block_text(phase)).collect();
    let text = format!(
        "(global uint *g, global uint *values) {{
        local uint l[{elements}];
        uint item = get_local_linear_id(), warp = item - item % {WARP}, elements = {elements}, round = 0, value = item;
        for (uint i = item; i < elements; i += {items}) l[i] = i;
        {body}values[item] = value;\n}}"
    );
    ((case, shape), text)
}

#[test]
fn warps_in_lockstep_agree_with_the_model() {
    let mut counts = [0; 3];
    for (number, ((case, shape), text, kernel)) in cases(60, random_case).enumerate() {
        let expected = case.run();
        let to_bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>();
        let run = |overrides: TierOverrides, checks, strict| {
            let initial = to_bytes(&(0..case.elements() as u32).collect::<Vec<_>>());
            let arguments = [initial.len(), 4 * case.items].map(|size| buffer(&initial[..size], size));
            let options = RunOptions { checks, strict, lockstep: true, ..OPTIONS };
            let outcome = launch_with(&kernel, range(shape, shape), &arguments, overrides, options);
            let texts = outcome.findings.iter().map(|finding| wording::text(finding, &wording::OPENCL));
            let findings: Vec<_> = texts.map(|text| (text.message, text.label)).collect();
            let memory: Vec<_> = arguments.iter().filter_map(Argument::region).map(|it| it.bytes().to_vec()).collect();
            (findings, memory)
        };
        // The other tiers go first, since a kernel that is known to rely on lockstep is not speculated on.
        let other = match number % 4 {
            0 => run(speculative(true, 8), Checks::NONE, false),
            1 => run(speculative(false, 1), Checks::ALL, true),
            _ => run(optimised(number % 4 == 2), Checks::ALL, true),
        };
        let (findings, memory) = run(BASELINE, Checks::ALL, true);
        assert!(number % 4 == 0 || other.0 == findings, "{:?}\n{findings:?}\n{text}", other.0);
        let has = |words: &str| findings.iter().any(|(message, _)| message.contains(words));
        if !expected.is_doubtful {
            assert_eq!(has("with nothing to order them"), expected.has_race, "{shape:?} {findings:?}\n{text}");
        }
        if !expected.has_race {
            assert_eq!(has("only lockstep"), expected.relies_on_lockstep, "{shape:?} {findings:?}\n{text}");
            assert!(memory == [to_bytes(&expected.global), to_bytes(&expected.values)], "{shape:?}\n{text}");
            assert!(other.1 == memory, "another tier differs: {shape:?}\n{text}");
            assert_eq!(run(BASELINE, Checks::ALL, false).0, [], "{shape:?}\n{text}");
        }
        counts[if expected.has_race { 2 } else { usize::from(expected.relies_on_lockstep) }] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 8), "independent, reliant and racing kernels: {counts:?}");
}
