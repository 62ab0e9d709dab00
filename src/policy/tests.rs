use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::samples;

fn finding(kind: Kind, name: &str) -> Finding {
    Finding { kind, severity: kind.severity(), ..samples::finding(name, 1, 1) }
}

fn suppressing(messages: impl IntoIterator<Item = String>) -> Suppressions {
    let entries = messages.into_iter().map(|message| format!("[[suppress]]\nmessage = '{message}'\n"));
    Suppressions::parse(&entries.collect::<String>()).unwrap()
}

fn symptom(finding: Finding, causes: impl IntoIterator<Item = Finding>) -> Candidate {
    let causes = causes.into_iter().map(|finding| LikelyCause { finding, is_selected: true }).collect();
    Candidate { causes, ..finding.into() }
}

#[test]
fn an_error_is_not_folded_into_a_warning() {
    let candidate = symptom(finding(Kind::OutOfBounds, "a"), [finding(Kind::UndefinedArithmetic, "b")]);
    assert_eq!(decide(&suppressing([]), &candidate, |_| true), Verdict::Shown);
}

#[test]
fn nothing_suppresses_an_internal_error() {
    let everything = suppressing(["*".into()]);
    assert_eq!(decide(&everything, &finding(Kind::InternalError, "a").into(), |_| false), Verdict::Shown);
    assert_eq!(decide(&everything, &finding(Kind::Unsupported, "a").into(), |_| false), Verdict::Suppressed);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Each finding has a bit for each earlier one that is its cause.
    #[test]
    fn a_suppression_removes_only_what_it_matches(causes in any::<[u8; 8]>(), suppressed in any::<[bool; 8]>()) {
        let nth = |index: usize| finding(Kind::DataRace, &format!("m{index}"));
        let suppressions = suppressing((0..8).filter(|&index| suppressed[index]).map(|index| format!("m{index}")));
        let mut shown = HashSet::new();
        for index in 0..8 {
            let own_causes: Vec<_> = (0..index).filter(|earlier| causes[index] >> earlier & 1 != 0).map(nth).collect();
            let shown_causes: Vec<_> = own_causes.iter().map(GroupKey::of).filter(|key| shown.contains(key)).collect();
            let expected = match shown_causes.first() {
                _ if suppressed[index] => Verdict::Suppressed,
                Some(cause) => Verdict::Folded(cause.clone()),
                None => Verdict::Shown,
            };
            let verdict = decide(&suppressions, &symptom(nth(index), own_causes), |key| shown.contains(key));
            prop_assert_eq!(&verdict, &expected);
            if verdict == Verdict::Shown {
                shown.insert(GroupKey::of(&nth(index)));
            }
        }
    }
}
