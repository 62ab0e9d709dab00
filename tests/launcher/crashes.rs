//! Programs that die of a signal.

use crate::Workspace;

#[test]
fn each_crash_is_one_finding_at_the_users_line() {
    let workspace = Workspace::with_app("crashes.cpp", &["-w"]);
    for (crash, line, facts) in [
        ("recursion", "static int descend", &["SIGSEGV", "called by itself", "overflowed"][..]),
        ("thread", "static void in_thread", &["a null pointer"]),
        ("exception", ".at(3)", &["SIGABRT", "std::out_of_range"]),
        ("division", "12 / ", &["SIGFPE"]),
        ("in-call", "clCreateProgramWithSource", &["inside an OpenCL call"]),
        ("early-handler", "*nowhere = 2", &["own handler", "died of SIGSEGV"]),
        ("late-handler", "*nowhere = 2", &["own handler", "died of SIGSEGV"]),
    ] {
        let outcome = workspace.run(&["./app", crash]).exited(1).found(&[("host-crash", 1)]);
        let outcome = facts.iter().fold(outcome, |outcome, fact| outcome.stderr_has(fact));
        let source = outcome.report().findings.remove(0).location.and_then(|at| at.source);
        assert!(source.is_some_and(|source| source.contains(line)), "{}", outcome.stderr);
    }
    workspace.run(&["./app", "recovers"]).exited(0).stderr_has("no findings");
}

#[test]
fn a_crash_under_python_says_how_to_get_the_scripts_line() {
    let workspace = Workspace::new();
    workspace.write("main.py", "import ctypes, pyopencl\npyopencl.get_platforms()\nctypes.string_at(8)\n");
    workspace.run(&["/usr/bin/python3", "main.py"]).exited(1).stderr_has("ffi_call").stderr_has("-X faulthandler");
    let outcome = workspace.run(&["/usr/bin/python3", "-X", "faulthandler", "main.py"]);
    outcome.exited(1).stderr_has("line 3").stderr_has("1 error;");
}
