use Step::*;
use Trial::*;

use super::*;

#[test]
fn each_situation_has_its_step() {
    let new = &Profile::default();
    let hot = &Profile { baseline_time: Duration::from_secs(1), ..Profile::default() };
    let backing_off = &Profile { backoff: 1, ..hot.clone() };
    let faulty = &Profile { was_faulty: true, ..hot.clone() };
    let conservative = &Profile { conservative: true, ..hot.clone() };
    let small = TierFacts { items: 64, instructions: 100.0, ..TierFacts::default() };
    let split = TierFacts { may_defer: true, ..small };
    let forced = |tier| TierFacts { forced: Some(tier), ..small };
    let [short, long] = [Tier::Speculative, Tier::Optimised].map(|tier| compile_time(&small, tier));
    let [first_try, second_try] = [false, true].map(|conservative| Speculative { conservative });
    let too_slow = |trial, needs_reporting_tier| Some(Attempted::TimedBaseline { trial, needs_reporting_tier });
    let probed = |needs_reporting_tier| Some(Attempted::ProbeGroup { needs_reporting_tier });
    let deopt = |failed| Some(Attempted::Speculative { group: Some(7), failed });
    let table = [
        (new, small, None, TimedBaseline(short, BeforeSpeculative)),
        (new, TierFacts { items: 1 << 30, ..small }, None, first_try),
        (new, TierFacts { has_speculative_code: true, ..small }, None, first_try),
        (new, TierFacts { needs_lockstep: true, ..small }, None, TimedBaseline(long, BeforeOptimised)),
        (hot, small, None, first_try),
        (conservative, small, None, second_try),
        (backing_off, small, None, Optimised),
        (backing_off, forced(Tier::Speculative), None, first_try),
        (hot, forced(Tier::Baseline), None, Baseline),
        (new, forced(Tier::Optimised), None, Optimised),
        (new, small, too_slow(BeforeSpeculative, false), first_try),
        (new, small, too_slow(BeforeSpeculative, true), TimedBaseline(long, BeforeOptimised)),
        (new, small, too_slow(BeforeOptimised, true), Optimised),
        (hot, small, deopt(false), TimedBaseline(short, AfterDeopt(Some(7)))),
        (hot, small, deopt(true), Optimised),
        (faulty, small, deopt(false), Optimised),
        (conservative, small, deopt(false), Optimised),
        (faulty, forced(Tier::Speculative), deopt(false), TimedBaseline(Duration::ZERO, AfterDeopt(Some(7)))),
        (conservative, forced(Tier::Speculative), deopt(false), Baseline),
        (hot, small, too_slow(AfterDeopt(Some(7)), false), ProbeGroup(7, short)),
        (hot, small, too_slow(AfterDeopt(None), false), second_try),
        (hot, small, probed(false), second_try),
        (hot, small, probed(true), Optimised),
        (hot, small, Some(Attempted::Optimised), Baseline),
        (faulty, split, None, Deferring),
        (new, split, too_slow(BeforeSpeculative, true), Deferring),
        (new, split, too_slow(BeforeOptimised, true), Optimised),
        (hot, split, probed(true), Deferring),
        (hot, split, Some(Attempted::FailedCheck), Optimised),
        (new, TierFacts { has_optimised_code: true, ..small }, Some(Attempted::FailedCheck), Optimised),
    ];
    for (row, (profile, facts, last, step)) in table.into_iter().enumerate() {
        assert_eq!(next_step(profile, &facts, last), step, "row {row}");
    }
}
