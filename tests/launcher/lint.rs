//! How `clsan lint` finds files and flags. `tests/lint` holds the tests of its rules.

use crate::{Workspace, support};

const SOURCE: &str = "\u{feff}#include <sycl/sycl.hpp>\r\nauto at = (sycl::int2)(FIRST, 2);\r\n";

fn sycl_headers() -> std::path::PathBuf {
    support::tests_directory().join("support/sycl")
}

#[test]
fn a_compilation_database_gives_the_flags() {
    let workspace = Workspace::new();
    workspace.write("my src/à.cpp", SOURCE);
    std::os::unix::fs::symlink(sycl_headers(), workspace.0.join("my headers")).unwrap();
    let command =
        "ccache icpx -fsycl -qopenmp -Werror -I'../my headers' -DFIRST=1 -MD -MF a.d -o a.o -c '../my src/à.cpp'";
    let database =
        serde_json::json!([{"directory": workspace.0.join("build"), "file": "../my src/à.cpp", "command": command}]);
    workspace.write("build/compile_commands.json", database.to_string());
    for named in [".", "build", "build/compile_commands.json", "my src/à.cpp"] {
        let outcome = workspace.run_bare(&["lint", named]).exited(1).stderr_has("--> my src/à.cpp:2:11");
        outcome.stderr_has("1 error; 1 file checked").stderr_has("auto at = sycl::int2(FIRST, 2);\n");
    }
    assert_eq!(std::fs::read_dir(workspace.0.join("build")).unwrap().count(), 1);
}

#[test]
fn unreadable_input_is_reported() {
    let workspace = Workspace::new();
    workspace.run_bare(&["lint", "absent.cpp"]).failed_with("cannot read absent.cpp");
    workspace.run_bare(&["lint", "."]).failed_with(". has no compile_commands.json; name the source files");
    workspace.write("compile_commands.json", "[\n{\"file\": 3}]");
    workspace.run_bare(&["lint", "."]).failed_with("compile_commands.json:2: not a compilation database");
    workspace.write("compile_commands.json", "[]");
    workspace.write("a.cpp", "#include <triSYCL/sycl.hpp>\n");
    workspace.run_bare(&["lint", "a.cpp"]).exited(1).stderr_has("name the directory of the SYCL headers");
    workspace.write("a.cl", "typedef struct { int a; } T;\nkernel void k(global T *t) {}");
    let outcome = workspace.run_bare(&["lint", "a.cl"]);
    outcome.exited(0).stderr_has("struct layouts were not compared: give the host's sources too");
}

#[test]
fn a_crash_before_any_opencl_call_suggests_lint() {
    Workspace::new().run(&["sh", "-c", "kill -SEGV $$"]).exited(1).stderr_has("`clsan lint`");
}

#[test]
fn a_database_from_intels_compiler_is_read_whole() {
    let workspace = Workspace::new();
    workspace.write("o'neil/a.cp", SOURCE);
    workspace.write("flags.rsp", format!("-Wp,-I{}\r\n-DFIRST=1", sycl_headers().display()));
    let entry = |file: &str| {
        let command = format!("icpx -xHost -fp-model precise -Wp,-MD,a.d @flags.rsp -c {file}");
        serde_json::json!({"directory": workspace.0, "file": file, "command": command})
    };
    let database = serde_json::json!(["gone.cpp", "o'neil/a.cp", "b.f90"].map(entry));
    workspace.write("compile_commands.json", database.to_string());
    let outcome = workspace.run_bare(&["lint", "."]).exited(1).stderr_has("error[comma-vector]");
    outcome.stderr_has("gone.cpp`, so it was not checked").stderr_has("1 file in other languages");
    assert!(!workspace.0.join("a.d").exists());
}
