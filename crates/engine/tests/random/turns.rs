//! Groups that synchronise through global memory, which speculative code runs on several threads in turns.

use clsan_diagnostic::Kind;
use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, pick, range, run, speculative};

const GROUPS: usize = 96;

#[test]
fn results_and_races_are_those_of_groups_in_order() {
    let make = |rng: &mut Rng| {
        // The result depends on the order of the groups. The victim's atomic does not release.
        // In any order some group reads what another has written, so no run can pass without taking turns.
        let body = pick(
            rng,
            &[
                "sums[group] = work;
                 if (atomic_fetch_add_explicit(flag, 1, ORDER) == get_num_groups(0) / 2 - 1)
                     for (int other = 1; other < 96; other += 2) sums[0] = sums[0] * 3 + sums[other];",
                "int ticket = atomic_load(flag);
                 sums[0] = sums[0] * 3 + work + ticket;
                 atomic_exchange_explicit(flag, ticket + 1, ORDER);",
            ],
        );
        let body = body.replace("ORDER", "group == victim ? memory_order_relaxed : memory_order_acq_rel");
        let rounds = pick(rng, &["0", "group % 7 * 300", "(96 - group) * 20"]);
        let text = format!(
            "(global uint *sums, global atomic_int *flag, int victim) {{
                int group = get_group_id(0);
                uint work = group;
                for (int round = 0; round < {rounds}; round++) work = work * work + 1;
                barrier(CLK_GLOBAL_MEM_FENCE);
                if (get_local_id(0) != 3 || group % 2 == 0) return;
                {body}
            }}"
        );
        ((2 * rng.i32(1..GROUPS as i32 / 2 - 2) + 1, pick(rng, &[1, 8])), text)
    };
    for ((victim, lanes), text, kernel) in cases(6, make) {
        let range = range([8 * GROUPS as u64, 1], [8, 1]);
        for victim in [-1, -1, victim] {
            let arguments = || {
                [buffer(&[0; 4 * GROUPS], 4 * GROUPS), buffer(&[0; 4], 4), Argument::Value(victim.to_le_bytes().into())]
            };
            let baseline = run(&kernel, range, &arguments(), BASELINE).0;
            assert_eq!(baseline.has(Kind::DataRace), victim >= 0, "{:?}\n{text}", baseline.findings);
            assert_eq!(
                agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, lanes)),
                victim < 0,
                "{text}"
            );
        }
    }
}
