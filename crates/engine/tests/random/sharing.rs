//! Bounds, races and uninitialised values, against the model.

use clsan_diagnostic::Kind;
use clsan_engine::{Argument, TierOverrides};
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, optimised, pick, range, run, speculative};
use crate::model::{Action, Case, Condition, Index, Space, Statement, Verdict};

/// Most accesses follow one pattern that gives each work-item its own elements. The rest are a little off.
fn random_case(rng: &mut Rng) -> Case {
    let groups = rng.i32(1..5);
    let items = pick(rng, &[1, 4, 8, 16, 24, 64]);
    let rounds = rng.i32(1..4);
    let size = pick(rng, &[1, 2, 4, 4, 4]);
    let mistakes = pick(rng, &[0, 4, 8, 12]);
    let [by_item, by_round] = pick(rng, &[[1, items], [rounds, 1]]);
    let own = |space| {
        let factors = [by_item, if space == Space::Local { 0 } else { items * rounds }, by_round];
        Index { factors, offset: 0, divisor: 1, flip: 0, modulus: None }
    };
    let access = |action, space| Statement::Access {
        action,
        space,
        size,
        index: own(space),
        condition: Condition::Always,
        rounds,
    };
    let mut statements = vec![access(Action::Write, Space::Local)];
    for _ in 0..rng.usize(1..6) {
        let space = pick(rng, &[Space::Local, Space::Global]);
        let action = pick(rng, &[Action::Read, Action::Read, Action::Write, Action::Atomic]);
        let mut index = own(space);
        let mut size = size;
        let is_shuffled = rng.u8(..3) == 0 && items > 1;
        if is_shuffled {
            index.flip = pick(rng, &[1, 3]);
        }
        match rng.u8(..) % 100 / mistakes.max(1) + if mistakes == 0 { 9 } else { 0 } {
            0 => index.offset = pick(rng, &[-1, 1]),
            1 => index.factors[rng.usize(..3)] += pick(rng, &[-1, 1]),
            2 => index.divisor = 2,
            3 => index.modulus = Some(pick(rng, &[1, 4, items])),
            4 => size = pick(rng, &[1, 2]),
            _ => {}
        }
        let some_item = rng.i32(..=items).rem_euclid(items + 1);
        let some_id = rng.i32(0..=items * groups);
        let conditions = [
            Condition::ItemBelow(some_item),
            Condition::ItemIs(some_item),
            Condition::EvenItem,
            Condition::GlobalBelow(some_id),
        ];
        let condition = if rng.bool() { Condition::Always } else { pick(rng, &conditions) };
        let barrier = |rng: &mut Rng| Statement::Barrier {
            local: rng.u8(..8) > 0,
            global: rng.u8(..8) > 0,
            sub_group: rng.u8(..5) == 0,
        };
        statements.extend((is_shuffled || rng.u8(..4) == 0).then(|| barrier(rng)));
        let action = if action == Action::Atomic && size < 4 { Action::Read } else { action };
        statements.push(Statement::Access { action, space, size, index, condition, rounds });
        statements.extend(is_shuffled.then(|| barrier(rng)));
    }
    if rng.u8(..10) == 0 {
        statements.remove(0);
    }
    let [local_bytes, global_bytes] =
        [1, groups].map(|count| (count * items * rounds + pick(rng, &[0, 2, 2])) as usize * size);
    let written_bytes = global_bytes - pick(rng, &[0, 0, 0, 3 * size, global_bytes]).min(global_bytes);
    Case { statements, groups, items, local_bytes, global_bytes, written_bytes }
}

#[test]
fn findings_match_the_model_in_every_tier() {
    let mut verdicts = [0; 4];
    let mut without_deopt = 0;
    let make = |rng: &mut Rng| {
        let case = random_case(rng);
        let source = case.source();
        ((case, pick(rng, &[1, 4, 8, 16])), source)
    };
    for ((case, lanes), text, kernel) in cases(80, make) {
        let items = case.items as u64;
        let all = (case.items * case.groups) as u64;
        let contents: Vec<u8> = (0..case.global_bytes).map(|at| at as u8).collect();
        let arguments = || {
            [
                buffer(&contents, case.written_bytes),
                Argument::Local(case.local_bytes),
                buffer(&vec![0; 4 * all as usize], 0),
            ]
        };
        let range = range([all, 1], [items, 1]);
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        let Some(verdict) = case.verdict() else { continue };
        let outside = baseline.has(Kind::OutOfBounds);
        let races = baseline.has(Kind::DataRace);
        let (position, is_right) = match &verdict {
            Verdict::OutOfBounds => (0, outside),
            Verdict::Race => (1, races && !outside),
            Verdict::Uninitialized => (2, baseline.has(Kind::Uninitialized) && !races && !outside),
            Verdict::Clean(sums) => (
                3,
                baseline.findings.is_empty()
                    && sums.iter().flat_map(|sum| sum.to_le_bytes()).eq(baseline.memory[1].clone()),
            ),
        };
        assert!(
            is_right,
            "{verdict:?}, but {:?}; {range:?}, {} written\n{text}",
            baseline.findings, case.written_bytes
        );
        verdicts[position] += 1;
        for overrides in [speculative(false, lanes), speculative(true, lanes), optimised(true)] {
            without_deopt += usize::from(agrees(&baseline, &text, &kernel, range, &arguments(), overrides));
        }
    }
    assert!(verdicts.iter().all(|&count| count >= 3) && without_deopt > verdicts[3], "{verdicts:?} {without_deopt}");
}

#[test]
fn one_planted_fault_in_a_large_launch_is_always_found() {
    let faults = [
        ("out[id + (id == victim) * count]", "in[id]", Kind::OutOfBounds),
        ("out[id]", "in[id == victim ? -1 : id]", Kind::OutOfBounds),
        ("out[id == victim ? count - 1 - id : id]", "id", Kind::DataRace),
        ("out[id]", "id == victim ? out[count - 1 - id] : id", Kind::DataRace),
        ("out[id]", "id == victim ? blank[id] + 1 : 0", Kind::Uninitialized),
        ("out[id]", "in[id] / (id - victim)", Kind::DivisionByZero),
    ];
    let made = std::cell::Cell::new(0);
    let make = |rng: &mut Rng| {
        let (target, value, kind) = faults[made.replace(made.get() + 1) % faults.len()];
        let head = "(global int *out, global int *in, global int *blank, int count, int victim)";
        let id = "int id = get_global_id(1) * get_global_size(0) + get_global_id(0);";
        ((kind, rng.i32(0..COUNT)), format!("{head} {{ {id} {target} = {value}; }}"))
    };
    const COUNT: i32 = 512 * 256;
    for ((kind, victim), text, kernel) in cases(faults.len() as u64, make) {
        let zeros = vec![0; 4 * COUNT as usize];
        let range = range([512, 256], [32, 4]);
        let arguments = |victim: i32| {
            let numbers = [COUNT, victim].map(|number| Argument::Value(number.to_le_bytes().into()));
            [zeros.len(), zeros.len(), 0]
                .map(|written| buffer(&zeros, written))
                .into_iter()
                .chain(numbers)
                .collect::<Vec<_>>()
        };
        let baseline = run(&kernel, range, &arguments(victim), BASELINE).0;
        assert!(baseline.has(kind) && baseline.findings.len() == 1, "{:?}\n{text}", baseline.findings);
        for overrides in [speculative(true, 16), speculative(false, 8), speculative(true, 1)] {
            // A clean launch must not weaken the checks of the next one.
            assert!(run(&kernel, range, &arguments(-5), overrides).1, "{text}");
            agrees(&baseline, &text, &kernel, range, &arguments(victim), overrides);
        }
        for overrides in [optimised(true), optimised(false), TierOverrides { tier: None, ..BASELINE }] {
            assert_eq!(run(&kernel, range, &arguments(-5), overrides).0.findings, [], "{text}");
            agrees(&baseline, &text, &kernel, range, &arguments(victim), overrides);
        }
    }
}

#[test]
fn asynchronous_copies_draw_the_same_findings_in_every_tier() {
    let steps = [
        "tile[me] += 1;",
        "out[id] = tile[me ^ 1];",
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        "event = async_work_group_copy(tile, in + start, 16, 0); wait_group_events(1, &event);",
        "event = async_work_group_strided_copy(tile, in, 16, 3, 0); out[id] = 1; wait_group_events(1, &event);",
        "event = async_work_group_copy(out + start, tile, 16, 0); wait_group_events(1, &event);",
        "event = async_work_group_copy(out + start, tile, 16, 0); tile[me] = 0; wait_group_events(1, &event);",
    ];
    let make = |rng: &mut Rng| {
        let body: String =
            (0..3).map(|_| pick(rng, &steps).to_owned() + pick(rng, &["", steps[3], steps[3]])).collect();
        let names =
            "local int tile[16]; event_t event; int me = get_local_id(0), id = get_global_id(0), start = id - me;";
        (
            (),
            format!(
                "(global int *out, global int *in) {{ {names} {} {} {body} }}",
                steps[4],
                pick(rng, &["", steps[2]])
            ),
        )
    };
    let mut faulty = 0;
    let mut without_deopt = 0;
    for ((), text, kernel) in cases(24, make) {
        let contents: Vec<u8> = (0..=255).collect();
        let range = range([64, 1], [16, 1]);
        let arguments = || [buffer(&[0; 256], 0), buffer(&contents, 256)];
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        faulty += usize::from(!baseline.findings.is_empty());
        without_deopt += usize::from(agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, 8)));
        agrees(&baseline, &text, &kernel, range, &arguments(), optimised(true));
    }
    assert!(faulty >= 4 && without_deopt >= 4, "{faulty} {without_deopt}");
}
