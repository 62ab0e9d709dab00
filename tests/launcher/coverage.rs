//! `--coverage`.

use crate::Workspace;

fn with_branches() -> Workspace {
    let workspace = Workspace::with_app("named.c", &[]);
    workspace.copy("branches.cl", "branches.cl");
    workspace
}

/// The values of the records with this tag that end in this way, less that ending.
fn records(tracefile: &str, tag: &str, ending: &str) -> String {
    tracefile.lines().filter_map(|line| line.strip_prefix(tag)?.strip_suffix(ending)).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_tier_marks_the_same_lines_and_branches() {
    let workspace = with_branches();
    let in_tier = |tier| {
        let mut clsan = workspace.clsan(&["--coverage", "run.info", "./app", "branches.cl", "some"]);
        crate::support::run(clsan.env("CLSAN_TIER", tier).env("CLSAN_LANES", "4")).exited(0);
        workspace.read("run.info")
    };
    let tracefile = in_tier("baseline");
    assert_eq!(records(&tracefile, "SF:", ""), workspace.0.join("branches.cl").to_str().unwrap());
    assert_eq!(records(&tracefile, "FNDA:", ""), "0,halved 1,some 0,other");
    assert_eq!(records(&tracefile, "DA:", ",1"), "5 6 7 8 9 10 12 13 14 16 17 21 22");
    assert_eq!(records(&tracefile, "DA:", ",0"), "1 2 11 19 20 24 25 26 27");
    assert_eq!(records(&tracefile, "FN:", ""), "1,halved 5,some 24,other");
    assert_eq!(records(&tracefile, "BRDA:10,", ""), "0,0,0 0,1,1");
    assert_eq!(records(&tracefile, "BRDA:14,", ""), "0,0,1 0,1,0 0,2,1");
    // Versions of clang differ in the columns, and so the numbers, of the two tests of an `&&`.
    assert_eq!([",1", ",0"].map(|taken| records(&tracefile, "BRDA:12,", taken).matches(',').count()), [3, 1]);
    assert_eq!(records(&tracefile, "BRDA:", ",-"), "25,0,0 25,0,1");
    assert_eq!([in_tier("optimised"), in_tier("speculative")], [tracefile.clone(), tracefile]);
}

#[test]
fn processes_add_up_and_the_page_shows_the_source() {
    let workspace = with_branches();
    let both = "./app branches.cl some && ./app branches.cl other";
    workspace.run(&["--coverage", "run.info", "--html", "run.html", "sh", "-c", both]).exited(0);
    assert_eq!(records(&workspace.read("run.info"), "DA:", ",0"), "11 19 20");
    let page = workspace.read("run.html");
    assert!(page.contains("<code>branches.cl</code>: 19 of 22 lines, 10 of 13 branches, 3 of 3 functions"), "{page}");
    assert!(
        page.contains("<i>11</i><i>−</i>        sum = halved(sum);") && page.contains("<i>12</i><i>±</i>"),
        "{page}"
    );
}

#[test]
fn a_replay_has_coverage_and_a_foreign_file_is_kept() {
    let workspace = crate::with_rounds();
    workspace.run(&["--capture", "bug", "./app", "add", "128", "100"]).exited(1);
    workspace.run(&["replay", "--coverage", "run.info", "bug"]).exited(1);
    assert!(workspace.read("run.info").contains("FNDA:1,bump\n"), "{}", workspace.read("run.info"));
    workspace.write("host.info", "TN:\nSF:/a/main.c\n");
    workspace.run(&["--coverage", "host.info", "true"]).failed_with("is not a coverage file of clsan's");
    workspace.run(&["--coverage", "run.info", "--device", "any", "true"]).failed_with("--coverage");
}
