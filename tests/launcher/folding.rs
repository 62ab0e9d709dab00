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
