//! The words of a `host-call` finding.

use clang_sys::*;
use clsan_diagnostic::{Diagnostic, Kind};

use super::Use;
use super::facility::HostFacility;
use crate::clang::Cursor;
use crate::rules::{fixed_line, site, with_fix};
use crate::user_code::SyclKernel;

const CALLERS_SHOWN: usize = 3;

/// `rand`, `std::cout`, `std::vector`, `std::vector::push_back`.
pub fn shown(declaration: Cursor) -> String {
    let class = declaration
        .scopes()
        .next()
        .filter(|scope| !matches!(scope.kind(), CXCursor_Namespace | CXCursor_LinkageSpec | CXCursor_UnexposedDecl));
    let own = (!matches!(declaration.kind(), CXCursor_Constructor | CXCursor_Destructor)).then(|| declaration.name());
    let class = class.map(|class| class.name().trim_start_matches("basic_").to_owned());
    declaration.namespaces().last().into_iter().chain(class).chain(own).collect::<Vec<_>>().join("::")
}

/// `path` holds the calls that lead to the guilty use, from the kernel on.
pub fn diagnostic(kernel: &SyclKernel, facility: HostFacility, host_use: &Use, path: &[Use]) -> Diagnostic {
    let message = format!("a kernel uses `{}`, which {}", host_use.name, facility.need());
    let mut diagnostic =
        Diagnostic::new(Kind::HostCall, site(host_use.at.position()), message).label("not available on a device");
    for (depth, caller) in path.iter().enumerate().rev() {
        let label =
            format!("{} `{}` here", if depth == 0 { "the kernel calls" } else { "through a call of" }, caller.name);
        match depth == 0 || path.len() - depth < CALLERS_SHOWN {
            true => diagnostic = diagnostic.related(label, site(caller.at.position())),
            false => {
                diagnostic =
                    diagnostic.note_at(format!("through a call of `{}`", caller.name), site(caller.at.position()), "")
            }
        }
    }
    let diagnostic = diagnostic.note_at("the kernel is launched", site(kernel.launch.position()), "");
    diagnostic.help(match (host_use.name.trim_start_matches("std::"), host_use.at.text()) {
        ("rand", name) => {
            let advice = "give each work-item its own `std::minstd_rand random(id + 1)`, and pass it here";
            with_fix(advice, fixed_line(host_use.at.start(), &name, "random"))
        }
        ("cout" | "cerr" | "clog", name) => {
            let line =
                fixed_line(host_use.at.start(), &name, "out").map(|line| line.replace("std::endl", "sycl::endl"));
            with_fix("declare `sycl::stream out(4096, 256, handler)` in the command group, and print to that", line)
        }
        ("printf", name) => {
            let line = fixed_line(host_use.at.start(), &name, "sycl::ext::oneapi::experimental::printf");
            with_fix("print with a `sycl::stream`, or with DPC++'s device `printf`", line)
        }
        _ => facility.advice().into(),
    })
}
