//! Race checks that an earlier launch or group has made needless, and those that only look so.

use std::cell::Cell;

use clsan_diagnostic::Kind;
use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, launch, pick, range, run, speculative};

const COUNT: i32 = 1024;
const GROUP: i32 = 64;

/// What differs in the launch that has a race.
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

#[test]
fn a_clean_launch_excuses_only_those_with_the_same_accesses() {
    let made = Cell::new(0);
    let make = |rng: &mut Rng| {
        let (change, body) = BODIES[made.replace(made.get() + 1) % BODIES.len()];
        let head = "(global int *out, global int *in, int step, int unused)";
        let ids = "int id = get_global_id(0), me = get_local_id(0), scattered = (id * id * 2 + id) % COUNT;";
        let text = format!("{head} {{ local int tile[GROUP]; {ids} {body} }}");
        let text = text.replace("COUNT", &COUNT.to_string()).replace("GROUP", &GROUP.to_string());
        ((change, rng.usize(2 * GROUP as usize..COUNT as usize), pick(rng, &[1, 8])), text)
    };
    for ((change, victim, lanes), text, kernel) in cases(BODIES.len() as u64, make) {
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
        assert_eq!(second.was_amplified, change != Change::Data, "{text}");
        let baseline = run(&kernel, range, &arguments(Some(change), 1), BASELINE).0;
        assert!(baseline.has(Kind::DataRace), "{:?}\n{text}", baseline.findings);
        agrees(&baseline, &text, &kernel, range, &arguments(Some(change), 1), overrides);
    }
}
