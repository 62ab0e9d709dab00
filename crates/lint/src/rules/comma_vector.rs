//! `comma-vector`: OpenCL C's `(int2)(x, y)` is, in C++, a cast of the last operand alone.

use clang_sys::*;
use clsan_diagnostic::Diagnostic;
use clsan_diagnostic::problem::Detail;
use clsan_diagnostic::problem::lint::LintProblem;

use super::{fixed_line, location, report};
use crate::clang::Cursor;
use crate::user_code::{UserCode, is_sycl};

pub fn check(code: &UserCode) -> Vec<Diagnostic> {
    code.of_kind(CXCursor_CStyleCastExpr).filter_map(check_cast).collect()
}

fn check_cast(cast: Cursor) -> Option<Diagnostic> {
    let is_built_in = matches!(cast.ty().canonical().kind(), CXType_Vector | CXType_ExtVector);
    let is_vector = |class: Cursor| is_sycl(class) && ["vec", "marray"].contains(&class.name().as_str());
    if !is_built_in && !cast.ty().class().is_some_and(is_vector) {
        return None;
    }

    let mut converted = std::iter::successors(operand(cast), |node| operand(*node));
    // An implicit conversion appears in the AST as a constructor call.
    let is_implicit = |node: &Cursor| {
        node.kind() == CXCursor_UnexposedExpr
            || node.kind() == CXCursor_CallExpr
                && node.referenced().iter().any(|instantiated| instantiated.kind() == CXCursor_Constructor)
    };
    let brackets = converted.find(|node| !is_implicit(node)).filter(|node| node.kind() == CXCursor_ParenExpr)?;
    let comma = operand(brackets).filter(|inner| inner.kind() == CXCursor_BinaryOperator && inner.is_comma())?;

    let written = cast.text();
    let list = brackets.text();
    let name = written.strip_suffix(&list).and_then(|rest| rest.trim_end().strip_prefix('(')?.strip_suffix(')'));
    let fix = name.map(str::trim).and_then(|name| match is_built_in {
        true => fixed_line(cast.start(), &written, &format!("{name}{{{}}}", comma.text())),
        false => fixed_line(cast.start(), written.strip_suffix(&list)?, name),
    });
    let last_operand = comma.children().pop().map(Cursor::text).filter(|text| name.is_some() && !text.contains('\n'));
    let vector = name.map_or_else(|| cast.ty().spelling(), String::from);
    let problem = LintProblem::CommaVector { vector, last_operand, is_class: Detail(!is_built_in), fix: Detail(fix) };
    Some(report(location(cast.start()), problem))
}

fn operand(node: Cursor) -> Option<Cursor> {
    node.children().pop().filter(|child| child.is_expression())
}
