//! The words of a `host-call` finding.

use clang_sys::*;
use clsan_diagnostic::{Diagnostic, Kind};

use super::Use;
use super::service::Service;
use crate::clang::Cursor;
use crate::program::Kernel;
use crate::rules::{repaired_line, site, with_line};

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
pub fn diagnostic(kernel: &Kernel, service: Service, guilty: &Use, path: &[Use]) -> Diagnostic {
    let message = format!("a kernel uses `{}`, which {}", guilty.name, service.need());
    let mut diagnostic =
        Diagnostic::new(Kind::HostCall, site(guilty.at.spot()), message).label("not available on a device");
    for (depth, caller) in path.iter().enumerate().rev() {
        let label =
            format!("{} `{}` here", if depth == 0 { "the kernel calls" } else { "through a call of" }, caller.name);
        match depth == 0 || path.len() - depth < CALLERS_SHOWN {
            true => diagnostic = diagnostic.related(label, site(caller.at.spot())),
            false => {
                diagnostic =
                    diagnostic.note_at(format!("through a call of `{}`", caller.name), site(caller.at.spot()), "")
            }
        }
    }
    let diagnostic = diagnostic.note_at("the kernel is launched", site(kernel.launch.spot()), "");
    diagnostic.help(match (guilty.name.trim_start_matches("std::"), guilty.at.text()) {
        ("rand", name) => {
            let advice = "give each work-item its own `std::minstd_rand random(id + 1)`, and pass it here";
            with_line(advice, repaired_line(guilty.at.start(), &name, "random"))
        }
        ("cout" | "cerr" | "clog", name) => {
            let line =
                repaired_line(guilty.at.start(), &name, "out").map(|line| line.replace("std::endl", "sycl::endl"));
            with_line("declare `sycl::stream out(4096, 256, handler)` in the command group, and print to that", line)
        }
        ("printf", name) => {
            let line = repaired_line(guilty.at.start(), &name, "sycl::ext::oneapi::experimental::printf");
            with_line("print with a `sycl::stream`, or with DPC++'s device `printf`", line)
        }
        _ => service.advice().into(),
    })
}
