//! Programs that others wrote, as Debian ships them.

use crate::Place;

#[test]
fn clinfo_gets_an_answer_to_every_question() {
    let place = Place::new();
    let outcome = place.run(&["clinfo"]).ended(0);
    assert!(outcome.stdout.contains("OpenCL 3.0") && !outcome.stdout.contains(": error -"), "{}", outcome.stdout);
    assert_eq!(place.report(&outcome).summary.errors, 0, "{}", outcome.stderr);
}

#[test]
fn pyopencls_demos_run_clean() {
    let place = Place::new();
    for demo in ["demo.py", "demo_array.py", "demo_elementwise.py"] {
        let path = format!("/usr/share/doc/python-pyopencl-doc/examples/{demo}");
        let outcome = place.run(&["/usr/bin/python3", "-B", &path]).ended(0).said("clsan: no findings");
        assert!(place.report(&outcome).summary.launches > 0);
    }
}
