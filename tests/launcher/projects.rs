//! A checkout with `src`, `kernels` and `build`, in which clsan runs from more than one directory.

use std::fs;

use crate::{Workspace, support};

fn checkout() -> Workspace {
    let workspace = Workspace::new();
    workspace.copy("named.c", "src/main.c");
    workspace.copy("named.cl", "kernels/all.cl");
    fs::create_dir(workspace.0.join("build")).unwrap();
    support::compile(&workspace.0.join("src/main.c"), &[], &workspace.0.join("build/app"));
    workspace
}

fn in_build(workspace: &Workspace, options: &[&str], kernels: &[&str]) -> support::Outcome {
    let mut clsan = support::clsan(&workspace.0.join("build"));
    support::run(clsan.args(options).args(["./app", "../kernels/all.cl"]).args(kernels))
}

#[test]
fn generated_entries_hold_in_any_directory_and_hide_no_other_line() {
    let workspace = checkout();
    in_build(&workspace, &["--generate-suppressions", "../known.toml"], &["product"]).exited(1);
    assert!(workspace.read("known.toml").contains("file = \"kernels/all.cl\"\n"), "{}", workspace.read("known.toml"));
    in_build(&workspace, &["--suppressions", "../known.toml"], &["product"]).exited(0);
    let from_root = |kernel| workspace.run(&["--suppressions", "known.toml", "build/app", "kernels/all.cl", kernel]);
    from_root("product").exited(0).stderr_has("1 suppressed");
    from_root("sum").exited(1).stderr_has("2 + 3");
}

#[test]
fn reports_from_several_directories_merge_under_the_names_of_this_one() {
    let workspace = checkout();
    in_build(&workspace, &["--json", "far.json"], &["product"]).exited(1);
    workspace.run(&["build/app", "kernels/all.cl", "product"]).exited(1);
    workspace.copy("named.cl", "build/copy.cl");
    let mut on_copy = support::clsan(&workspace.0.join("build"));
    support::run(on_copy.args(["--json", "copy.json", "./app", "copy.cl", "sum"]))
        .exited(1)
        .stderr_has("--> copy.cl:5");

    let inputs = ["build/far.json", "report.json", "build/copy.json"];
    let merged = workspace.run_bare(&[&["report", "--json", "report.json"][..], &inputs].concat()).exited(1);
    let findings = merged.report().findings.into_iter();
    let places: Vec<_> = findings.map(|f| (f.location.unwrap().file, f.stack[0].file.clone(), f.count)).collect();
    let expected = [("kernels/all.cl", 2), ("build/copy.cl", 1)];
    assert_eq!(places, expected.map(|(file, count)| (file.into(), "src/main.c".into(), count)));
}

#[test]
fn an_entry_is_unused_only_if_no_run_needed_it() {
    let workspace = checkout();
    workspace.write("clsan.toml", "suppressions = 'known.toml'");
    let entries = ["product", "sum", "gone"].map(|name| format!("[[suppress]]\nkernel = '{name}'\n"));
    workspace.write("known.toml", entries.concat());
    for kernel in ["product", "sum"] {
        in_build(&workspace, &["--json", &format!("{kernel}.json")], &[kernel]).exited(0).stderr_has("unused");
    }
    for config in ["clsan.toml", "/dev/null"] {
        let merged =
            workspace.run_bare(&["report", "--config", config, "build/product.json", "build/sum.json"]).exited(0);
        assert_eq!(merged.stderr_has("known.toml:5\n").stderr.matches("known.toml").count(), 1);
    }
}
