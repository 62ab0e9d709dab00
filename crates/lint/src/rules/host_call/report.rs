//! Gathers the facts of a `host-call` finding.

use clang_sys::*;
use clsan_diagnostic::problem::Detail;
use clsan_diagnostic::problem::lint::{DeviceAlternative, HostFacility, LintProblem};
use clsan_diagnostic::{Diagnostic, Location};

use crate::clang::Cursor;
use crate::rules::{fixed_line, location, report};
use crate::user_code::SyclKernel;

/// The name and location of each call that leads to a function, starting in the kernel.
pub type CallChain = Vec<(String, Location)>;

/// `rand`, `std::cout`, `std::vector`, `std::vector::push_back`.
pub fn display_name(declaration: Cursor) -> String {
    let is_class =
        |scope: &Cursor| !matches!(scope.kind(), CXCursor_Namespace | CXCursor_LinkageSpec | CXCursor_UnexposedDecl);
    let class = declaration.scopes().next().filter(is_class);
    let class = class.map(|class| class.name().trim_start_matches("basic_").to_owned());
    let own = (!matches!(declaration.kind(), CXCursor_Constructor | CXCursor_Destructor)).then(|| declaration.name());
    declaration.namespaces().last().into_iter().chain(class).chain(own).collect::<Vec<_>>().join("::")
}

/// What a node needs from the host, and the name of the function or operator that needs it.
pub type Need = (HostFacility, String);

pub fn diagnostic(kernel: &SyclKernel, node: Cursor, (facility, name): Need, calls: CallChain) -> Diagnostic {
    let replace = |new| fixed_line(node.start(), &node.text(), new);
    let (alternative, fix) = match name.trim_start_matches("std::") {
        "rand" => (Some(DeviceAlternative::RandomEngine), replace("random")),
        "cout" | "cerr" | "clog" => {
            (Some(DeviceAlternative::Stream), replace("out").map(|line| line.replace("std::endl", "sycl::endl")))
        }
        "printf" => (Some(DeviceAlternative::Printf), replace("sycl::ext::oneapi::experimental::printf")),
        _ => (None, None),
    };
    let launch = Detail(location(kernel.launch.position()));
    let alternative = Detail(alternative);
    let problem = LintProblem::HostCall { name, facility, calls: Detail(calls), launch, alternative, fix: Detail(fix) };
    report(location(node.position()), problem)
}
