//! `host-call`: a kernel reaches something that only the host can do.
//!
//! A breadth-first search of the call graph follows the user's functions, and enters the C++ library only to see whether
//! it allocates. SYCL's own functions are not entered, since their host implementations differ from the device's.
//! Calls through function pointers, and overloads that a template leaves unresolved, are not followed.

mod branches;
mod calls;
mod facility;

use std::collections::{HashSet, VecDeque};

use branches::is_in_host_branch;
use calls::{is_placement, members, used_declarations};
use clang_sys::*;
use clsan_diagnostic::Diagnostic;
use clsan_diagnostic::problem::Detail;
use clsan_diagnostic::problem::lint::{HostFacility, LintProblem};
use facility::{display_name, required_facility};

use super::{context, is_unevaluated, location, report};
use crate::clang::Cursor;
use crate::user_code::{FUNCTION_KINDS, SyclKernel, UserCode, is_users};

pub fn check<'u>(code: &UserCode<'u>, kernel: &SyclKernel<'u>) -> Vec<Diagnostic> {
    let bodies = match code.lambda_of(kernel.class) {
        // Only the body, since the initialisers of captures run on the host.
        Some(lambda) => lambda.children().pop().into_iter().collect(),
        None => members(kernel.class, |member| member.name() == "operator()"),
    };
    // Each function is queued with the chain of calls that leads to it.
    let mut pending: VecDeque<_> = bodies.into_iter().map(|body| (body, Vec::new())).collect();
    let mut entered = HashSet::new();
    let mut diagnostics = Vec::new();
    while let Some((function, path)) = pending.pop_front() {
        let mut lines = HashSet::new();
        function.walk(|node| {
            if is_unevaluated(node) {
                return false;
            }
            let (needs, callees) = visit(node);
            let on_device = || !node.start().is_some_and(|at| is_in_host_branch(&String::from_utf8_lossy(at.before())));
            // One statement, such as `std::cout << x`, is one finding.
            if let Some((facility, name)) = needs.filter(|_| on_device())
                && lines.insert((node.start().map(|at| at.location().line), facility))
            {
                let calls = Detail(path.clone());
                let launch = Detail(location(kernel.launch.position()));
                let context = Detail(context(node.start(), &node.text()));
                let problem = LintProblem::HostCall { name, facility, calls, launch, context };
                diagnostics.push(report(location(node.position()), problem));
            }
            for callee in callees {
                if !entered.contains(&callee) && on_device() {
                    entered.insert(callee);
                    let further = [path.as_slice(), &[(callee.name(), location(node.position()))]].concat();
                    pending.push_back((callee, further));
                }
            }
            true
        });
    }
    diagnostics
}

/// What a node needs from the host, and the user's functions that it leads to.
fn visit<'u>(node: Cursor<'u>) -> (Option<(HostFacility, String)>, Vec<Cursor<'u>>) {
    match node.kind() {
        CXCursor_CXXNewExpr if !is_placement(node) => return (Some((HostFacility::Heap, "new".into())), Vec::new()),
        CXCursor_CXXDeleteExpr => return (Some((HostFacility::Heap, "delete".into())), Vec::new()),
        CXCursor_CXXThrowExpr => return (Some((HostFacility::Exceptions, "throw".into())), Vec::new()),
        _ => {}
    }
    let referenced = used_declarations(node);
    // A project may declare `rand` for itself, but if it defines one then that is its own.
    let own = |target: &Cursor<'u>| target.definition().filter(|defined| is_users(*defined));
    let callees: Vec<_> = referenced.iter().filter_map(own).collect();
    let need = |&target: &Cursor| {
        let facility = required_facility(target).or_else(|| allocates(target).then_some(HostFacility::Heap))?;
        Some((facility, display_name(target)))
    };
    // Of overloads that a template leaves open, all must need the host.
    let needs: Option<Vec<_>> = callees.is_empty().then(|| referenced.iter().map(need).collect()).flatten();
    let is_certain = referenced.len() == 1 || node.kind() == CXCursor_VarDecl;
    let callees = callees.into_iter().filter(|callee| is_certain && FUNCTION_KINDS.contains(&callee.kind())).collect();
    (needs.and_then(|mut all| all.pop()), callees)
}

/// Whether a function of the C++ library can reach a heap allocation.
fn allocates(function: Cursor) -> bool {
    let in_library = |target: &Cursor| {
        FUNCTION_KINDS.contains(&target.kind()) && target.namespaces().last().is_some_and(|name| name == "std")
    };
    let mut pending: Vec<_> = Some(function).filter(in_library).into_iter().collect();
    let mut seen = HashSet::new();
    let mut found = false;
    // An uninstantiated template is skipped: its body has every branch of `if constexpr` and every overload.
    while let Some(function) = pending.pop().filter(|_| !found) {
        let Some(body) = function.definition().filter(|body| body.kind() != CXCursor_FunctionTemplate) else {
            continue;
        };
        body.walk(|node| {
            found |= node.kind() == CXCursor_CXXNewExpr && !is_placement(node);
            if node.kind() != CXCursor_VarDecl
                && let [target] = used_declarations(node).as_slice()
            {
                found |= required_facility(*target) == Some(HostFacility::Heap);
                pending.extend(Some(*target).filter(|target| in_library(target) && seen.insert(*target)));
            }
            // Constructing an exception may allocate, but a correct run never throws.
            !matches!(node.kind(), CXCursor_UnaryExpr | CXCursor_CXXThrowExpr)
        });
    }
    found
}
