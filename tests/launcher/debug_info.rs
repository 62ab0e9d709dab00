//! Source lines, variables and struct layouts from the host's debug information.

use std::path::Path;

use crate::{Workspace, program, support};

#[test]
fn lines_are_found_in_each_form_of_debug_information() {
    for flags in [&["-O2"][..], &["-gdwarf-4", "-no-pie"], &["-gz"], &["-gsplit-dwarf"], &["-O2", "-flto"], &["-g1"]] {
        let workspace = Workspace::with_app("steps.c", &[flags, &["-fno-optimize-sibling-calls"]].concat());
        let outcome = workspace.run(&["./app", "warn"]);
        outcome.stderr_has("steps.c:14").stderr_has("clCreateBuffer(context, CL_MEM_READ_WRITE, 0");
    }
}

#[test]
fn lines_are_found_in_a_separate_file() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let split = "objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app";
    workspace.shell(split).exited(0);
    workspace.run(&["./app", "warn"]).stderr_has("steps.c:14");
}

#[test]
fn without_lines_there_is_an_offset_and_a_hint() {
    let run = |flag| Workspace::with_app("steps.c", &[flag]).run(&["./app", "warn"]);
    run("-g0").stderr_has("app+0x").stderr_has("(in `warn`)").stderr_has("with -g");
    run("-s").stderr_has("app+0x").stderr_has("with -g");
}

#[test]
fn static_and_stack_arrays_have_their_bounds_with_either_compiler() {
    let clang = clsan_toolchain::find_clang().unwrap().path;
    for compiler in ["g++".as_ref(), clang.as_path()] {
        for level in ["-O0", "-O2", "-gsplit-dwarf", "-O2 -gsplit-dwarf -gdwarf-4"] {
            let workspace = Workspace::new();
            let flags: Vec<_> = level.split(' ').chain(["-lstdc++"]).collect();
            support::compile_with(compiler, &program("arrays.cpp"), &flags, &workspace.0.join("app"));
            let outcome = workspace.run(&["./app"]);
            let context = format!("{} {level}:\n{}", compiler.display(), outcome.stderr);
            for storage in ["static", "in_caller", "scoped", "aligned"] {
                assert!(outcome.stderr.contains(&format!("`small_{storage}`")), "{context}");
                assert!(!outcome.stderr.contains(&format!("`large_{storage}`")), "{context}");
            }
            outcome.found(&[("host-overflow", 1); 4]);
        }
    }
}

#[test]
fn a_librarys_structs_are_compared_whenever_it_describes_them() {
    let clang = clsan_toolchain::find_clang().unwrap().path;
    let gcc = Path::new("g++");
    for (compiler, flag, expected) in [
        (gcc, "-O2", "`Hit` is 8 bytes in the kernel and 5 on the host"),
        (gcc, "-fdebug-types-section", "`#pragma pack`"),
        (&clang, "-O2", "`Hit` is 8 bytes in the kernel and 5 on the host"),
        (gcc, "-gsplit-dwarf", "`#pragma pack`"),
        (gcc, "-gsplit-dwarf -fdebug-types-section", "`Hit` is 8 bytes in the kernel and 5 on the host"),
        (&clang, "-gsplit-dwarf", "`Hit` is 8 bytes in the kernel and 5 on the host"),
        (gcc, "-g0", "struct layouts were not compared"),
    ] {
        let workspace = Workspace::new();
        let flags: Vec<_> = flag.split(' ').chain(["-std=c++17", "-shared", "-fPIC", "-lstdc++"]).collect();
        support::compile_with(compiler, &program("packed.cpp"), &flags, &workspace.0.join("libpacked.so"));
        workspace.shell("gcc -o app ./libpacked.so").exited(0);
        let kernel = "typedef struct { uchar kind; float distance; } Hit; kernel void clear(global Hit *h) {}";
        workspace.write("kernel.cl", kernel);
        workspace.run(&["./app"]).stderr_has(expected);
    }
}

#[test]
fn a_dwp_file_replaces_dwo_files_and_their_absence_is_reported() {
    let workspace = Workspace::with_app("arrays.cpp", &["-gsplit-dwarf", "-gdwarf-4"]);
    workspace.shell("dwp -o app.dwp *.dwo && rm *.dwo").exited(0);
    let outcome = workspace.run(&["./app"]).stderr_has("`small_in_caller`").stderr_lacks(".dwo");
    assert_eq!(outcome.kinds().len(), 4, "{}", outcome.stderr);
    workspace.shell("rm app.dwp").exited(0);
    workspace.run(&["./app"]).stderr_has("it needs .dwo files, or app.dwp");
}
