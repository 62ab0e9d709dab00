//! How `clsan lint` finds files and flags. `tests/lint` holds the tests of its rules.

use crate::{Workspace, support};

const SOURCE: &str = "\u{feff}#include <sycl/sycl.hpp>\r\nauto at = (sycl::int2)(FIRST, 2);\r\n";

#[test]
fn a_compilation_database_gives_the_flags() {
    let workspace = Workspace::new();
    workspace.write("my src/à.cpp", SOURCE);
    std::os::unix::fs::symlink(support::tests_directory().join("support/sycl"), workspace.0.join("my headers"))
        .unwrap();
    let command =
        "ccache icpx -fsycl -qopenmp -Werror -I'../my headers' -DFIRST=1 -MD -MF a.d -o a.o -c '../my src/à.cpp'";
    let database =
        serde_json::json!([{"directory": workspace.0.join("build"), "file": "../my src/à.cpp", "command": command}]);
    workspace.write("build/compile_commands.json", database.to_string());
    for named in [".", "build", "build/compile_commands.json", "my src/à.cpp"] {
        let outcome =
            workspace.command(&["lint", named]).ended(1).said("--> my src/à.cpp:2:11").said("1 error; 1 file checked");
        outcome.said("auto at = sycl::int2(FIRST, 2);\n");
    }
    assert_eq!(std::fs::read_dir(workspace.0.join("build")).unwrap().count(), 1);
}

#[test]
fn what_cannot_be_read_is_said() {
    let workspace = Workspace::new();
    workspace.command(&["lint", "absent.cpp"]).ended(125).said("cannot read absent.cpp");
    workspace.command(&["lint", "."]).ended(125).said(". has no compile_commands.json; name the source files");
    workspace.write("compile_commands.json", "[\n{\"file\": 3}]");
    workspace.command(&["lint", "."]).ended(125).said("compile_commands.json:2: not a compilation database");
    workspace.write("compile_commands.json", "[]");
    workspace.write("a.cpp", "#include <triSYCL/sycl.hpp>\n");
    workspace.command(&["lint", "a.cpp"]).ended(1).said("name the directory of the SYCL headers");
    workspace.write("a.cl", "typedef struct { int a; } T;\nkernel void k(global T *t) {}");
    workspace.command(&["lint", "a.cl"]).ended(0).said("struct layouts were not compared: give the host's sources too");
}

#[test]
fn a_crash_before_any_opencl_call_points_here() {
    Workspace::new().run(&["sh", "-c", "kill -SEGV $$"]).ended(1).said("`clsan lint`");
}

#[test]
fn a_database_from_intels_compiler_is_read_whole() {
    let workspace = Workspace::new();
    workspace.write("o'neil/a.cp", SOURCE);
    workspace.write(
        "flags.rsp",
        format!("-Wp,-I{}\r\n-DFIRST=1", support::tests_directory().join("support/sycl").display()),
    );
    let entry = |file: &str| {
        let command = format!("icpx -xHost -fp-model precise -Wp,-MD,a.d @flags.rsp -c {file}");
        serde_json::json!({"directory": workspace.0, "file": file, "command": command})
    };
    workspace.write(
        "compile_commands.json",
        serde_json::json!([entry("gone.cpp"), entry("o'neil/a.cp"), entry("b.f90")]).to_string(),
    );
    let outcome = workspace.command(&["lint", "."]).ended(1).said("error[comma-vector]");
    outcome.said("gone.cpp`, so it was not checked").said("1 file in other languages");
    assert!(!workspace.0.join("a.d").exists());
}
