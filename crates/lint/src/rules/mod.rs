//! The lint rules for host source, one in each module. To add one, list its `check` in one of the two tables.

mod capture;
mod comma_vector;
mod host_call;

use clsan_diagnostic::problem::lint::LintProblem;
use clsan_diagnostic::{Diagnostic, Location, Problem, Site};

use crate::clang::{Cursor, Position};
use crate::user_code::{SyclKernel, UserCode};

/// These run once for each translation unit.
const FILE_RULES: &[fn(&UserCode) -> Vec<Diagnostic>] = &[comma_vector::check];
/// These run once for each SYCL kernel.
const KERNEL_RULES: &[KernelRule] = &[capture::check, host_call::check];

type KernelRule = for<'u> fn(&UserCode<'u>, &SyclKernel<'u>) -> Vec<Diagnostic>;

pub fn check(code: &UserCode) -> Vec<Diagnostic> {
    let in_kernels = code.kernels.iter().flat_map(|kernel| KERNEL_RULES.iter().flat_map(|rule| rule(code, kernel)));
    FILE_RULES.iter().flat_map(|rule| rule(code)).chain(in_kernels).collect()
}

pub fn report(at: Location, problem: LintProblem) -> Diagnostic {
    Diagnostic::at(Site::Source(at), Problem::Lint(problem))
}

fn location(position: Option<Position>) -> Location {
    position.map(Position::location).unwrap_or_default()
}

/// The code on the line before and after `text`. `None` if `text` is not at `position`, as in a macro expansion.
fn context(position: Option<Position>, text: &str) -> Option<(String, String)> {
    let (before, after) = position?.split_line();
    Some((before.trim_start().into(), after.strip_prefix(text)?.split(" //").next()?.trim_end().into()))
}

/// The line with `old` replaced by `new`.
fn fixed_line(position: Option<Position>, old: &str, new: &str) -> Option<String> {
    context(position, old).map(|(before, after)| format!("{before}{new}{after}"))
}

/// Whether a node is the operand of `sizeof`, `decltype` or a similar operator, which is never evaluated.
fn is_unevaluated(node: Cursor) -> bool {
    let follows_decltype = |start: Position| {
        let before = start.before().trim_ascii_end().strip_suffix(b"(");
        before.is_some_and(|before| before.trim_ascii_end().ends_with(b"decltype"))
    };
    matches!(node.kind(), clang_sys::CXCursor_UnaryExpr | clang_sys::CXCursor_StaticAssert)
        || node.is_expression() && node.start().is_some_and(follows_decltype)
}
