use std::path::Path;
use std::process::Command;

use crate::{Workspace, program, support};

#[test]
fn lines_are_found_in_each_form_of_debug_information() {
    for flags in [&["-O2"][..], &["-gdwarf-4", "-no-pie"], &["-gz"], &["-gsplit-dwarf"], &["-O2", "-flto"], &["-g1"]] {
        let workspace = Workspace::with("steps.c", &[flags, &["-fno-optimize-sibling-calls"]].concat());
        workspace.run(&["./app", "warn"]).said("steps.c:14").said("clCreateBuffer(context, CL_MEM_READ_WRITE, 0");
    }
}

#[test]
fn lines_are_found_in_a_separate_file() {
    let workspace = Workspace::with("steps.c", &[]);
    let split = "objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app";
    support::run(Command::new("sh").args(["-c", split]).current_dir(&workspace.0)).ended(0);
    workspace.run(&["./app", "warn"]).said("steps.c:14");
}

#[test]
fn without_lines_there_is_an_offset_and_a_hint() {
    Workspace::with("steps.c", &["-g0"]).run(&["./app", "warn"]).said("app+0x").said("(in `warn`)").said("with -g");
    Workspace::with("steps.c", &["-s"]).run(&["./app", "warn"]).said("app+0x").said("with -g");
}

#[test]
fn static_and_stack_arrays_have_their_bounds_with_either_compiler() {
    let clang = clsan_toolchain::find_clang().unwrap().path;
    for compiler in ["g++".as_ref(), clang.as_path()] {
        for level in ["-O0", "-O2", "-gsplit-dwarf", "-O2 -gsplit-dwarf -gdwarf-4"] {
            let workspace = Workspace::new();
            support::compile_with(
                compiler,
                &program("arrays.cpp"),
                &level.split(' ').chain(["-lstdc++"]).collect::<Vec<_>>(),
                &workspace.0.join("app"),
            );
            let outcome = workspace.run(&["./app"]);
            let context = format!("{} {level}:\n{}", compiler.display(), outcome.stderr);
            assert!(
                ["static", "in_caller", "scoped", "aligned"].iter().all(|kind| {
                    outcome.stderr.contains(&format!("`small_{kind}`"))
                        && !outcome.stderr.contains(&format!("`large_{kind}`"))
                }),
                "{context}"
            );
            assert_eq!(workspace.kinds(&outcome), vec![("host-overflow".into(), 1); 4], "{context}");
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
        support::run(Command::new("gcc").args(["-o", "app", "./libpacked.so"]).current_dir(&workspace.0)).ended(0);
        let kernel = "typedef struct { uchar kind; float distance; } Hit; kernel void clear(global Hit *h) {}";
        workspace.write("kernel.cl", kernel);
        workspace.run(&["./app"]).said(expected);
    }
}

#[test]
fn a_package_stands_in_for_split_files_and_their_absence_is_told() {
    let workspace = Workspace::with("arrays.cpp", &["-gsplit-dwarf", "-gdwarf-4"]);
    let shell = |script| support::run(Command::new("sh").args(["-c", script]).current_dir(&workspace.0)).ended(0);
    shell("dwp -o app.dwp *.dwo && rm *.dwo");
    let outcome = workspace.run(&["./app"]).said("`small_in_caller`");
    assert!(workspace.kinds(&outcome).len() == 4 && !outcome.stderr.contains(".dwo"), "{}", outcome.stderr);
    shell("rm app.dwp");
    workspace.run(&["./app"]).said("it needs .dwo files, or app.dwp");
}
