use std::process::Command;

use crate::{Place, program, support};

#[test]
fn lines_are_found_in_each_form_of_debug_information() {
    for flags in [&["-O2"][..], &["-gdwarf-4", "-no-pie"], &["-gz"], &["-gsplit-dwarf"], &["-O2", "-flto"], &["-g1"]] {
        let place = Place::with("steps.c", &[flags, &["-fno-optimize-sibling-calls"]].concat());
        place.run(&["./app", "warn"]).said("steps.c:13").said("clCreateBuffer(context, CL_MEM_READ_WRITE, 0");
    }
}

#[test]
fn lines_are_found_in_a_separate_file() {
    let place = Place::with("steps.c", &[]);
    let split = "objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app";
    support::run(Command::new("sh").args(["-c", split]).current_dir(&place.0)).ended(0);
    place.run(&["./app", "warn"]).said("steps.c:13");
}

#[test]
fn without_lines_there_is_an_offset_and_a_hint() {
    Place::with("steps.c", &["-g0"]).run(&["./app", "warn"]).said("app+0x").said("(in `warn`)").said("with -g");
    Place::with("steps.c", &["-s"]).run(&["./app", "warn"]).said("app+0x").said("with -g");
}

#[test]
fn static_and_stack_arrays_have_their_bounds_with_either_compiler() {
    let clang = clsan_toolchain::find_clang().unwrap().path;
    for compiler in ["g++".as_ref(), clang.as_path()] {
        for level in ["-O0", "-O2"] {
            let place = Place::new();
            support::compile_with(compiler, &program("arrays.cpp"), &[level, "-lstdc++"], &place.0.join("app"));
            let outcome = place.run(&["./app"]);
            let context = format!("{} {level}:\n{}", compiler.display(), outcome.stderr);
            assert!(
                ["static", "in_caller", "scoped", "aligned"].iter().all(|kind| {
                    outcome.stderr.contains(&format!("`small_{kind}`"))
                        && !outcome.stderr.contains(&format!("`large_{kind}`"))
                }),
                "{context}"
            );
            assert_eq!(place.kinds(&outcome), vec![("host-overflow".into(), 1); 4], "{context}");
        }
    }
}
