//! Checks that an earlier launch or group has made needless, and those that only look so.

use std::cell::Cell;

use clsan_diagnostic::Kind;
use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, launch, pick, range, run, speculative};

const COUNT: i32 = 1024;
const GROUP: i32 = 64;

/// What differs in the launch that has a mistake.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Step,
    Data,
    Aliasing,
}

/// `scattered` is a permutation of the ids that the prover cannot follow. In a correct launch, `step` is 3 and `in` has
/// only zeros.
const BODIES: [(Change, &str); 16] = [
    (Change::Step, "out[(id * id * 2 + id * step) % COUNT] = id;"),
    (Change::Step, "for (int k = step; k != 3; k++) scattered /= 2; out[scattered] = id;"),
    (Change::Step, "out[scattered] = id; if (step == 2) out[scattered ^ 1] = id;"),
    (Change::Step, "tile[(me * me * 2 + me * step) % GROUP] = id;"),
    (Change::Step, "tile[scattered % GROUP] = id; if (step == 3) barrier(CLK_LOCAL_MEM_FENCE); out[id] = tile[me];"),
    (Change::Step, "tile[scattered % GROUP] = id; barrier(step == 3 ? CLK_LOCAL_MEM_FENCE : 0); out[id] = tile[me];"),
    (Change::Step, "tile[scattered % GROUP] = id; if (id == COUNT - 9 && step == 2) tile[0] = -1;"),
    (Change::Step, "tile[(scattered + (step == 2 && get_group_id(0) == 9 && me == 5)) % GROUP] = id;"),
    (Change::Data, "out[scattered ^ in[id]] = id;"),
    (Change::Data, "out[scattered] = id; if (in[id]) out[scattered ^ 1] = id;"),
    (Change::Data, "int k = 0; while (k < in[id]) k++; out[scattered ^ k] = id;"),
    (Change::Data, "if (in[id]) { tile[me] = 0; scattered ^= 1; } out[scattered] = id;"),
    (Change::Data, "tile[me] = in[id]; out[scattered ^ tile[me]] = id;"),
    (Change::Data, "out[scattered >> work_group_any(in[id])] = id;"),
    (Change::Data, "tile[(scattered ^ in[id]) % GROUP] = id;"),
    (Change::Aliasing, "out[scattered] = in[id] + id;"),
];

const INVALID_BODIES: [(Change, &str); 7] = [
    (Change::Step, "out[id] = in[(id * id * 2 + id * step) ^ (id * id * 2 + id * 3) ^ id];"),
    (Change::Step, "out[id] = step == 2 ? in[scattered * scattered] : in[scattered * scattered / (scattered + 1)];"),
    (Change::Step, "int own[4] = {0}; out[id] = own[popcount(step - 3)];"),
    (Change::Data, "out[id] = in[popcount(-in[id]) * 32];"),
    (Change::Data, "int k = 0; while (k < in[id]) k++; out[id] = in[popcount(-k) * 32];"),
    (Change::Data, "int own[4] = {0}; if (in[id]) own[popcount(id) + 4] = 1; out[id] = own[me % 4];"),
    (Change::Data, "int a[2] = {0}, b[8] = {0}, *own = in[id] ? a : b; out[id] = own[popcount(me) + 1 | 2];"),
];

const UNINIT_BODIES: [(Change, &str); 6] = [
    (Change::Step, "if (me > 0 || step == 3) tile[me] = id; barrier(CLK_LOCAL_MEM_FENCE); out[id] = tile[me ^ 1];"),
    (Change::Step, "if (id != 900 || step == 3) tile[me] = id; out[id] = tile[me];"),
    (Change::Step, "int own[3]; for (int k = 0; k < step; k++) own[k] = id; out[id] = own[me % 3];"),
    (Change::Data, "if (!in[id]) tile[me] = id; out[id] = tile[me];"),
    (Change::Data, "int own[2]; own[in[id] & 1] = id; out[id] = own[me / GROUP];"),
    (Change::Data, "int value; if (!in[id]) value = id; tile[me] = value; out[id] = tile[me] + 1;"),
];

#[test]
fn a_launch_without_a_race_excuses_only_those_with_the_same_accesses() {
    check(&BODIES, Kind::DataRace);
}

#[test]
fn so_does_one_without_an_invalid_access() {
    check(&INVALID_BODIES, Kind::OutOfBounds);
}

#[test]
fn so_does_one_without_a_read_of_uninitialised_bytes() {
    check(&UNINIT_BODIES, Kind::Uninitialized);
}

fn check(bodies: &[(Change, &str)], kind: Kind) {
    let made = Cell::new(0);
    let make = |rng: &mut Rng| {
        let (change, body) = bodies[made.replace(made.get() + 1) % bodies.len()];
        let head = "(global int *out, global int *in, int step, int unused)";
        let ids = "int id = get_global_id(0), me = get_local_id(0), scattered = (id * id * 2 + id) % COUNT;";
        let text = format!("{head} {{ local int tile[GROUP]; {ids} {body} }}");
        let text = text.replace("COUNT", &COUNT.to_string()).replace("GROUP", &GROUP.to_string());
        ((change, rng.usize(2 * GROUP as usize..COUNT as usize), pick(rng, &[1, 8])), text)
    };
    for ((change, victim, lanes), text, kernel) in cases(bodies.len() as u64, make) {
        let range = range([COUNT as u64, 1], [GROUP as u64, 1]);
        let arguments = |change: Option<Change>, unused: i32| {
            let mut data = vec![0; 4 * COUNT as usize];
            let out = buffer(&data, data.len());
            data[4 * victim] = u8::from(change == Some(Change::Data));
            let input = if change == Some(Change::Aliasing) { out.clone() } else { buffer(&data, data.len()) };
            let step: i32 = if change == Some(Change::Step) { 2 } else { 3 };
            [out, input, Argument::Value(step.to_le_bytes().into()), Argument::Value(unused.to_le_bytes().into())]
        };
        let overrides = speculative(true, lanes);
        let [first, second] = [0, 1].map(|unused| launch(&kernel, range, &arguments(None, unused), overrides));
        assert!(first.was_speculative && second.was_speculative && !first.was_amplified, "{text}");
        assert!(second.was_amplified || change == Change::Data, "{text}");
        let baseline = run(&kernel, range, &arguments(Some(change), 1), BASELINE).0;
        assert!(baseline.has(kind), "{:?}\n{text}", baseline.findings);
        agrees(&baseline, &text, &kernel, range, &arguments(Some(change), 1), overrides);
    }
}

#[test]
fn only_what_a_launch_has_written_counts_as_initialised() {
    const WRITES: [&str; 4] = [
        "if (id != 700 || step == 3) out[id * 5 % 1024] = id;",
        "for (int k = 0; k < step - 1; k++) ((global short *)out)[2 * id + k] = id;",
        "if (!in[id]) out[id] = id;",
        "out[id] = step == 3 ? id : blank[id];",
    ];
    let made = Cell::new(0);
    let make = |rng: &mut Rng| {
        let body = WRITES[made.replace(made.get() + 1) % WRITES.len()];
        let head = "(global int *out, global int *in, global int *blank, int step)";
        (pick(rng, &[1, 8]), format!("{head} {{ int id = get_global_id(0); {body} }}"))
    };
    for (lanes, text, kernel) in cases(WRITES.len() as u64, make) {
        let range = range([COUNT as u64, 1], [GROUP as u64, 1]);
        let size = 4 * COUNT as usize;
        for (round, step) in [3, 3, 2, 2, 3i32].into_iter().enumerate() {
            let [expected, written] = [BASELINE, speculative(true, lanes)].map(|overrides| {
                let mut data = vec![0; size];
                data[400] = u8::from(step == 2);
                let arguments = [
                    buffer(&data, 0),
                    buffer(&data, size),
                    buffer(&data, 0),
                    Argument::Value(step.to_le_bytes().into()),
                ];
                let outcome = launch(&kernel, range, &arguments, overrides);
                assert!(outcome.findings.is_empty(), "{text}");
                (arguments[0].region().unwrap().allocation.written_runs(0..size), outcome.was_amplified)
            });
            assert_eq!(expected.0, written.0, "{text}");
            assert_eq!(written.0.iter().any(|run| run.len() == size), step == 3, "{text}");
            assert!(round != 1 || written.1 || text.contains("in[id]"), "{text}");
        }
    }
}
