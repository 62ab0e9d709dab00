//! `capture-by-reference`: a kernel is copied to the device and runs later, so a captured reference is invalid.

use clang_sys::*;
use clsan_diagnostic::problem::Detail;
use clsan_diagnostic::problem::lint::LintProblem;
use clsan_diagnostic::{Diagnostic, Location};

use super::{fixed_line, is_unevaluated, location, report};
use crate::clang::{Cursor, Position};
use crate::user_code::{SyclKernel, UserCode, is_users};

pub fn check<'u>(code: &UserCode<'u>, kernel: &SyclKernel<'u>) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let launch = location(kernel.launch.position());
    let mut classes = vec![kernel.class];
    let mut next = 0;
    // An object that the kernel captures by value is copied to the device too, with any references in it.
    while let Some(&class) = classes.get(next) {
        next += 1;
        match code.lambda_of(class) {
            Some(lambda) => diagnostics.extend(in_lambda(lambda, class == kernel.class, &launch)),
            None => diagnostics.extend(in_class(class, &launch)),
        }
        let copied = class.ty().fields().into_iter().filter(|field| !field.ty().is_reference());
        for held in copied.filter_map(|field| field.ty().class()) {
            if is_users(held) && !classes.contains(&held) {
                classes.push(held);
            }
        }
    }
    diagnostics
}

fn in_class(class: Cursor, launch: &Location) -> Vec<Diagnostic> {
    let diagnostic = |field: Cursor| {
        let fix = Detail(field.position().and_then(|position| {
            let (before, after) = position.split_line();
            let kept = before.trim_end().strip_suffix('&')?.trim_end_matches('&').trim();
            Some(format!("{kept} {}", after.split(" //").next()?.trim_end()))
        }));
        let launch = Detail(launch.clone());
        let problem = LintProblem::ReferenceMember { class: class.name(), field: field.name(), launch, fix };
        report(location(field.position()), problem)
    };
    class.ty().fields().into_iter().filter(|field| field.ty().is_reference()).map(diagnostic).collect()
}

fn in_lambda(lambda: Cursor, is_kernel: bool, launch: &Location) -> Option<Diagnostic> {
    let text = lambda.text();
    let list = capture_list(&text);
    let mut captured: Vec<(String, Option<Position>)> = Vec::new();
    for field in lambda.ty().fields() {
        let name = field.position().map(|position| first_word(position.rest())).unwrap_or_default();
        if field.ty().is_reference() {
            captured.push((name, field.position()));
        } else if is_this(lambda, field, &name) {
            captured.push(("this".into(), field.position()));
        }
    }
    // In a template, clang computes the captures of `[&]` only on instantiation.
    if let Some((_, items)) = list.as_ref().filter(|(_, items)| captured.is_empty() && items.first() == Some(&"&")) {
        captured = outer_variables(lambda);
        captured.retain(|(name, _)| !items.contains(&name.as_str()));
    }
    let at = location(lambda.start());
    let first_use = Detail(Some(location(captured.first()?.1)).filter(|first_use| first_use.line != at.line));
    let names: Vec<_> = captured.into_iter().map(|(name, _)| name).collect();
    let has_this = names.iter().any(|name| name == "this");
    let fix =
        Detail(list.and_then(|(written, items)| fixed_line(lambda.start(), written, &by_value(&items, has_this))));
    Some(report(at, LintProblem::ReferenceCapture { names, is_kernel, first_use, launch: Detail(launch.clone()), fix }))
}

fn first_word(text: &[u8]) -> String {
    let length =
        text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii()).count();
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// A closure stores `this` as a pointer field whose position is that of `this` or of an implicit member access.
fn is_this(lambda: Cursor, field: Cursor, name: &str) -> bool {
    let Some(at) = field.position().filter(|_| field.ty().canonical().kind() == CXType_Pointer) else { return false };
    let mut is_member = false;
    lambda.walk(|node| {
        let starts_here = || node.start().is_some_and(|start| start.location() == at.location());
        is_member |= node.kind() == CXCursor_MemberRefExpr
            && !node.children().iter().any(|child| child.is_expression())
            && starts_here();
        !is_member
    });
    name == "this" || is_member
}

fn outer_variables(lambda: Cursor) -> Vec<(String, Option<Position>)> {
    let mut found: Vec<(String, _)> = Vec::new();
    lambda.walk(|node| {
        if is_unevaluated(node) {
            return false;
        }
        if let (CXCursor_DeclRefExpr, [variable]) = (node.kind(), node.referenced().as_slice()) {
            let is_outside = variable.position().is_some_and(|position| !position.is_inside(lambda));
            // A constant may be used without being captured.
            let may_be_constant =
                variable.kind() == CXCursor_VarDecl && variable.ty().is_const() && variable.ty().class().is_none();
            let name = variable.name();
            let is_captured = variable.is_automatic_variable() && is_outside && !may_be_constant;
            if is_captured && found.iter().all(|known| known.0 != name) {
                found.push((name, node.position()));
            }
        }
        true
    });
    found
}

/// A lambda's capture list as written, with its brackets, and its items.
fn capture_list(lambda: &str) -> Option<(&str, Vec<&str>)> {
    let mut items = Vec::new();
    let mut start = 1;
    let mut depth = 0;
    for (at, byte) in lambda.bytes().enumerate().skip(1).filter(|_| lambda.starts_with('[')) {
        match byte {
            b',' | b']' if depth == 0 => {
                items.push(lambda[start..at].trim());
                start = at + 1;
                if byte == b']' {
                    return Some((&lambda[..start], items));
                }
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn by_value(items: &[&str], has_this: bool) -> String {
    let has_default = items.iter().any(|item| ["&", "="].contains(item));
    let named = items.iter().map(|item| item.trim_start_matches('&').trim_start());
    // Next to `=`, only a capture with an initialiser may be named.
    let named =
        named.filter(|item| !["", "=", "this"].contains(item) && (!has_default || item.contains(['=', '*', '(', '{'])));
    let all: Vec<_> = has_default.then_some("=").into_iter().chain(named).chain(has_this.then_some("*this")).collect();
    format!("[{}]", all.join(", "))
}

#[test]
fn a_capture_list_is_fixed_item_by_item() {
    for (lambda, has_this, repaired) in [
        ("[&](int i) { a[i]; }", false, "[=]"),
        ("[ &, n ]{}", false, "[=]"),
        ("[=, &out, k = f(a[1], 2)]{}", false, "[=, k = f(a[1], 2)]"),
        ("[&a, & b, c, &r = x]{}", false, "[a, b, c, r = x]"),
        ("[this, n]{}", true, "[n, *this]"),
        ("[=]{}", true, "[=, *this]"),
    ] {
        assert_eq!(by_value(&capture_list(lambda).unwrap().1, has_this), repaired);
    }
    assert_eq!(capture_list("KERNEL(a[i])"), None);
}
