//! Symptoms and repeats that are folded into a finding, and what happens when that is suppressed.

use crate::Place;

fn kinds(place: &Place, arguments: &[&str]) -> Vec<String> {
    let outcome = place.run(arguments);
    place.kinds(&outcome).into_iter().map(|(kind, _)| kind).collect()
}

#[test]
fn generated_suppressions_cover_what_was_folded() {
    let place = Place::with("gate.c", &[]);
    assert_eq!(kinds(&place, &["--generate-suppressions", "known.toml", "./app"]), ["uninitialized", "out-of-bounds"]);
    let outcome = place.run(&["--suppressions", "known.toml", "./app"]).ended(0);
    let summary = place.report(&outcome).summary;
    assert_eq!((summary.dropped, summary.unused_suppressions), (Some(1), Vec::new()));
    outcome.said("1 access outside its allocation was dropped");
}

#[test]
fn a_saved_report_unfolds_as_a_run_does() {
    let place = Place::with("gate.c", &[]);
    place.command(&["--json", "saved.json", "./app"]).ended(1);
    place.write("known.toml", "[[suppress]]\nkind = 'out-of-bounds'\n[[suppress]]\nsource = '*== 1)*'\n");
    let expected = ["uninitialized", "barrier-divergence"];
    assert_eq!(kinds(&place, &["--suppressions", "known.toml", "./app"]), expected);
    let outcome = place.command(&["report", "saved.json", "--suppressions", "known.toml", "--json", "report.json"]);
    assert_eq!(place.kinds(&outcome).into_iter().map(|(kind, _)| kind).collect::<Vec<_>>(), expected);
}

#[test]
fn each_buffer_of_a_repeated_finding_is_named_with_or_without_lines() {
    for flags in [&[][..], &["-g0"]] {
        let place = Place::with("read_only.c", flags);
        let outcome = place.run(&["./app"]).ended(1);
        let [finding] = &place.report(&outcome).findings[..] else { panic!("{}", outcome.stderr) };
        assert_eq!(finding.notes.iter().filter(|note| note.contains("a buffer of 64 bytes")).count(), 3);
        assert_eq!(outcome.stderr.matches("a buffer of 64 bytes").count(), 3);
    }
}
