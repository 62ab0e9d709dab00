//! A checkout with `src`, `kernels` and `build`, in which clsan runs from more than one folder.

use std::fs;

use crate::{Place, program, support};

fn checkout() -> Place {
    let place = Place::new();
    place.write("src/main.c", fs::read(program("named.c")).unwrap());
    place.write("kernels/all.cl", fs::read(program("named.cl")).unwrap());
    fs::create_dir(place.0.join("build")).unwrap();
    support::compile(&place.0.join("src/main.c"), &[], &place.0.join("build/app"));
    place
}

fn in_build(place: &Place, options: &[&str], kernels: &[&str]) -> support::Outcome {
    support::run(
        support::clsan(&place.0.join("build")).args(options).args(["./app", "../kernels/all.cl"]).args(kernels),
    )
}

#[test]
fn generated_entries_hold_in_any_folder_and_hide_no_other_line() {
    let place = checkout();
    in_build(&place, &["--generate-suppressions", "../known.toml"], &["product"]).ended(1);
    assert!(place.read("known.toml").contains("file = \"kernels/all.cl\"\n"), "{}", place.read("known.toml"));
    in_build(&place, &["--suppressions", "../known.toml"], &["product"]).ended(0);
    let from_root = |kernel| place.run(&["--suppressions", "known.toml", "build/app", "kernels/all.cl", kernel]);
    from_root("product").ended(0).said("1 suppressed");
    from_root("sum").ended(1).said("2 + 3");
}

#[test]
fn reports_from_several_folders_merge_under_the_names_of_this_one() {
    let place = checkout();
    in_build(&place, &["--json", "far.json"], &["product"]).ended(1);
    place.run(&["build/app", "kernels/all.cl", "product"]).ended(1);
    place.write("build/copy.cl", fs::read(program("named.cl")).unwrap());
    in_build(&place, &["--json", "copy.json"], &["sum"]).ended(1).said("--> copy.cl:5");

    let inputs = ["build/far.json", "report.json", "build/copy.json"];
    let merged = place.command(&[&["report", "--json", "report.json"][..], &inputs].concat()).ended(1);
    let findings = place.report(&merged).findings.into_iter();
    let places: Vec<_> = findings.map(|f| (f.location.unwrap().file, f.stack[0].file.clone(), f.count)).collect();
    let expected = [("kernels/all.cl", 2), ("build/copy.cl", 1)];
    assert_eq!(places, expected.map(|(file, count)| (file.into(), "src/main.c".into(), count)));
}

#[test]
fn an_entry_is_unused_only_if_no_run_needed_it() {
    let place = checkout();
    place.write("clsan.toml", "suppressions = 'known.toml'");
    place.write(
        "known.toml",
        ["product", "sum", "gone"].map(|name| format!("[[suppress]]\nkernel = '{name}'\n")).concat(),
    );
    for kernel in ["product", "sum"] {
        in_build(&place, &["--json", &format!("{kernel}.json")], &[kernel]).ended(0).said("unused");
    }
    for config in ["clsan.toml", "/dev/null"] {
        let merged = place.command(&["report", "--config", config, "build/product.json", "build/sum.json"]).ended(0);
        assert_eq!(merged.said("known.toml:5\n").stderr.matches("known.toml").count(), 1);
    }
}
