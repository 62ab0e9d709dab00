use crate::Workspace;

#[test]
fn each_death_is_one_finding_at_the_users_line() {
    let workspace = Workspace::with("crashes.cpp", &["-w"]);
    for (way, line, facts) in [
        ("recursion", "static int descend", &["SIGSEGV", "called by itself", "overflowed"][..]),
        ("thread", "static void in_thread", &["a null pointer"]),
        ("exception", ".at(3)", &["SIGABRT", "std::out_of_range"]),
        ("division", "12 / ", &["SIGFPE"]),
        ("in-call", "clCreateProgramWithSource", &["inside an OpenCL call"]),
        ("early-handler", "*nowhere = 2", &["own handler", "died of SIGSEGV"]),
        ("late-handler", "*nowhere = 2", &["own handler", "died of SIGSEGV"]),
    ] {
        let outcome = facts.iter().fold(workspace.run(&["./app", way]).ended(1), |outcome, fact| outcome.said(fact));
        assert_eq!(workspace.kinds(&outcome), [("host-crash".into(), 1)], "{}", outcome.stderr);
        let source = workspace.report(&outcome).findings.remove(0).location.and_then(|at| at.source);
        assert!(source.is_some_and(|source| source.contains(line)), "{}", outcome.stderr);
    }
    workspace.run(&["./app", "recovers"]).ended(0).said("no findings");
}

#[test]
fn a_crash_under_python_says_how_to_get_the_scripts_line() {
    let workspace = Workspace::new();
    workspace.write("main.py", "import ctypes, pyopencl\npyopencl.get_platforms()\nctypes.string_at(8)\n");
    workspace.run(&["/usr/bin/python3", "main.py"]).ended(1).said("ffi_call").said("-X faulthandler");
    workspace.run(&["/usr/bin/python3", "-X", "faulthandler", "main.py"]).ended(1).said("line 3").said("1 error;");
}
