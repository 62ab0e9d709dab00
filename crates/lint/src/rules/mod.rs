//! The rules for C++ source, one in each module.

mod capture;
mod comma_vector;
mod host_call;

use clsan_diagnostic::{Diagnostic, Site};

use crate::clang::{Cursor, Spot};
use crate::program::Program;

pub fn check(program: &Program) -> Vec<Diagnostic> {
    let mut diagnostics = comma_vector::check(program);
    for kernel in &program.kernels {
        diagnostics.extend(capture::check(program, kernel));
        diagnostics.extend(host_call::check(program, kernel));
    }
    diagnostics
}

fn site(spot: Option<Spot>) -> Site {
    Site::Source(spot.map(Spot::location).unwrap_or_default())
}

/// The line at `spot` with `old` replaced, if that is what stands there and not a macro.
fn repaired_line(spot: Option<Spot>, old: &str, new: &str) -> Option<String> {
    let (before, after) = spot?.split_line();
    let line = format!("{before}{new}{}", after.strip_prefix(old)?);
    Some(line.split(" //").next().unwrap_or_default().trim().to_owned())
}

fn with_line(advice: &str, line: Option<String>) -> String {
    line.map_or(advice.into(), |line| format!("{advice}:\n{line}"))
}

/// Whether a node is the operand of `sizeof`, `decltype` or their like, which never runs.
fn is_unevaluated(node: Cursor) -> bool {
    let follows_decltype = |start: Spot| {
        let before = start.before().trim_ascii_end().strip_suffix(b"(");
        before.is_some_and(|before| before.trim_ascii_end().ends_with(b"decltype"))
    };
    matches!(node.kind(), clang_sys::CXCursor_UnaryExpr | clang_sys::CXCursor_StaticAssert)
        || node.is_expression() && node.start().is_some_and(follows_decltype)
}
