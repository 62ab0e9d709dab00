//! `host-call`: something that only the host can do, reached from a kernel through any calls.
//!
//! Calls are followed through the user's code, and through the C++ library to see whether it allocates. SYCL's own
//! functions are not entered, since their host forms say nothing of the device.

mod branches;
mod calls;
mod service;
mod wording;

use std::collections::{HashSet, VecDeque};

use branches::is_in_host_branch;
use calls::{is_placement, members, targets};
use clang_sys::*;
use clsan_diagnostic::Diagnostic;
use service::Service;
use wording::{diagnostic, shown};

use super::is_unevaluated;
use crate::clang::Cursor;
use crate::program::{FUNCTIONS, Kernel, Program, is_sycl};

/// A use of something in the user's code.
#[derive(Clone)]
struct Use<'u> {
    at: Cursor<'u>,
    name: String,
}

pub fn check<'u>(program: &Program<'u>, kernel: &Kernel<'u>) -> Vec<Diagnostic> {
    let bodies = match program.lambda_of(kernel.class) {
        // Only the body, since the initialisers of captures run on the host.
        Some(lambda) => lambda.children().pop().into_iter().collect(),
        None => members(kernel.class, |member| member.name() == "operator()"),
    };
    // Each function comes with the uses that lead to it.
    let mut pending: VecDeque<(Cursor, Vec<Use>)> = bodies.into_iter().map(|body| (body, Vec::new())).collect();
    let mut entered = HashSet::new();
    let mut diagnostics = Vec::new();
    while let Some((function, path)) = pending.pop_front() {
        let mut lines = HashSet::new();
        function.walk(|node| {
            if is_unevaluated(node) {
                return false;
            }
            let (needs, callees) = step(program, node);
            let on_device = || !node.start().is_some_and(|at| is_in_host_branch(&String::from_utf8_lossy(at.before())));
            // One statement, such as `std::cout << x`, is one mistake.
            if let Some((service, name)) = needs.filter(|_| on_device())
                && lines.insert((node.start().map(|at| at.location().line), service.need()))
            {
                diagnostics.push(diagnostic(kernel, service, &Use { at: node, name }, &path));
            }
            for callee in callees {
                if !entered.contains(&callee) && on_device() {
                    entered.insert(callee);
                    let further = [path.as_slice(), &[Use { at: node, name: callee.name() }]].concat();
                    pending.push_back((callee, further));
                }
            }
            true
        });
    }
    diagnostics
}

/// What a node needs from the host, and the user's functions that it leads to.
fn step<'u>(program: &Program<'u>, node: Cursor<'u>) -> (Option<(Service, String)>, Vec<Cursor<'u>>) {
    match node.kind() {
        CXCursor_CXXNewExpr if !is_placement(node) => return (Some((Service::Heap, "new".into())), Vec::new()),
        CXCursor_CXXDeleteExpr => return (Some((Service::Heap, "delete".into())), Vec::new()),
        CXCursor_CXXThrowExpr => return (Some((Service::Exceptions, "throw".into())), Vec::new()),
        _ => {}
    }
    let targets = targets(node);
    // A project may declare `rand` for itself, but if it defines one then that is its own.
    let own = |target: &Cursor<'u>| target.definition().filter(|defined| program.owns(*defined));
    let callees: Vec<_> = targets.iter().filter_map(own).collect();
    let need =
        |target: &Cursor| Some((Service::of(*target).or(allocates(*target).then_some(Service::Heap))?, shown(*target)));
    // Of overloads that a template leaves open, all must be guilty.
    let needs: Option<Vec<_>> = callees.is_empty().then(|| targets.iter().map(need).collect()).flatten();
    let is_certain = targets.len() == 1 || node.kind() == CXCursor_VarDecl;
    let callees = callees.into_iter().filter(|callee| is_certain && FUNCTIONS.contains(&callee.kind())).collect();
    (needs.and_then(|mut all| all.pop()), callees)
}

/// Whether a function of the C++ library comes to the heap.
fn allocates(function: Cursor) -> bool {
    let in_library = |target: &Cursor| {
        FUNCTIONS.contains(&target.kind())
            && !is_sycl(*target)
            && target.namespaces().last().is_some_and(|name| name == "std")
    };
    let mut pending: Vec<_> = Some(function).filter(in_library).into_iter().collect();
    let mut seen = HashSet::new();
    let mut found = false;
    // A template's own text holds every branch of `if constexpr` and every overload.
    while let Some(function) = pending.pop().filter(|_| !found) {
        let Some(body) = function.definition().filter(|body| body.kind() != CXCursor_FunctionTemplate) else {
            continue;
        };
        body.walk(|node| {
            found |= node.kind() == CXCursor_CXXNewExpr && !is_placement(node);
            if node.kind() != CXCursor_VarDecl
                && let [target] = targets(node).as_slice()
            {
                found |= Service::of(*target) == Some(Service::Heap);
                pending.extend(Some(*target).filter(|target| in_library(target) && seen.insert(*target)));
            }
            // What is thrown may allocate, and is never reached in a correct run.
            !matches!(node.kind(), CXCursor_UnaryExpr | CXCursor_CXXThrowExpr)
        });
    }
    found
}
