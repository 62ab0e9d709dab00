use serde_json::{Value, json};

use crate::Place;

#[test]
fn the_json_has_its_documented_fields() {
    let place = Place::with("steps.c", &[]);
    place.run(&["./app", "overrun"]);
    let report: Value = serde_json::from_slice(&std::fs::read(place.0.join("report.json")).unwrap()).unwrap();
    assert_eq!(report["version"], 1);
    assert_eq!(report["summary"], json!({"errors": 1, "warnings": 0, "suppressed": 0, "launches": 1, "notices": []}));
    let finding = &report["findings"][0];
    for (pointer, value) in [
        ("/kind", json!("out-of-bounds")),
        ("/severity", json!("error")),
        ("/count", json!(2)),
        ("/kernel", json!("k")),
        ("/work_item", json!([4])),
        ("/location/line", json!(1)),
        ("/location/source", json!("kernel void k(global int *a) { a[get_global_id(0)] = 1; }")),
        ("/related/0/label", json!("launched here")),
        ("/related/0/function", json!("launch")),
        ("/stack/1/function", json!("main")),
    ] {
        assert_eq!(finding.pointer(pointer), Some(&value), "{pointer} in {finding:#}");
    }
}

#[test]
fn only_clsan_colours_the_terminal() {
    let place = Place::with("steps.c", &[]);
    assert!(!place.run(&["./app", "escapes"]).said("]0;title").stderr.contains(['\x1b', '\x07']));
    let coloured = place.run(&["--color", "always", "./app", "escapes"]).said("\x1b[1m");
    assert!(!coloured.stderr.contains("\x1b]") && !coloured.stderr.contains("\x1b[2J"));
}
