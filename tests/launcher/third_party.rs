//! Third-party programs, as Debian ships them.

use crate::Workspace;

#[test]
fn clinfo_gets_an_answer_to_every_question() {
    let workspace = Workspace::new();
    let outcome = workspace.run(&["clinfo"]).exited(0);
    assert!(outcome.stdout.contains("OpenCL 3.0") && !outcome.stdout.contains(": error -"), "{}", outcome.stdout);
    assert_eq!(outcome.report().summary.errors, 0, "{}", outcome.stderr);
}

#[test]
fn pyopencls_demos_run_clean() {
    let workspace = Workspace::new();
    for demo in ["demo.py", "demo_array.py", "demo_elementwise.py"] {
        let path = format!("/usr/share/doc/python-pyopencl-doc/examples/{demo}");
        let outcome = workspace.run(&["/usr/bin/python3", "-B", &path]).exited(0).stderr_has("clsan: no findings");
        assert!(outcome.report().summary.launches > 0);
    }
}
