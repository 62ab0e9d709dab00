//! `host-call`: something that only the host can do, reached from a kernel through any calls.
//!
//! Calls are followed through the user's code, and through the C++ library to see whether it allocates. SYCL's own
//! functions are not entered, since their host forms say nothing of the device.

use std::collections::{HashSet, VecDeque};

use clang_sys::*;
use clsan_report::{Draft, Kind};

use super::host_only::{Service, is_in_host_branch};
use super::{is_unevaluated, repaired_line, site, with_line};
use crate::clang::Cursor;
use crate::program::{FUNCTIONS, Kernel, Program, callee, is_sycl};

const CALLERS_SHOWN: usize = 3;

/// A use of something in the user's code.
#[derive(Clone)]
struct Use<'u> {
    at: Cursor<'u>,
    name: String,
}

pub fn check<'u>(program: &Program<'u>, kernel: &Kernel<'u>) -> Vec<Draft> {
    let bodies = program.lambda_of(kernel.class).map_or_else(
        || members(kernel.class, |m| m.name() == "operator()"),
        |lambda| {
            // The initialisers of captures run on the host.
            lambda.children().pop().into_iter().collect()
        },
    );
    // Each function comes with the uses that lead to it.
    let mut pending: VecDeque<(Cursor, Vec<Use>)> = bodies.into_iter().map(|body| (body, Vec::new())).collect();
    let (mut entered, mut drafts) = (HashSet::new(), Vec::new());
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
                drafts.push(draft(kernel, service, &Use { at: node, name }, &path));
            }
            for callee in
                callees.into_iter().filter(|callee| !entered.contains(callee) && on_device()).collect::<Vec<_>>()
            {
                entered.insert(callee);
                pending.push_back((callee, [path.as_slice(), &[Use { at: node, name: callee.name() }]].concat()));
            }
            true
        });
    }
    drafts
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

fn targets(node: Cursor) -> Vec<Cursor> {
    match node.kind() {
        CXCursor_DeclRefExpr | CXCursor_MemberRefExpr => node.targets(),
        CXCursor_CallExpr => match callee(node).map(Cursor::targets).filter(|overloads| overloads.len() > 1) {
            // A template leaves the overload open, but the number of arguments may settle it.
            Some(overloads) => {
                overloads.into_iter().filter(|function| takes(*function, node.arguments().len())).collect()
            }
            None => node.targets().into_iter().filter(|target| target.kind() == CXCursor_Constructor).collect(),
        },
        CXCursor_VarDecl if !node.ty().is_reference() => node
            .ty()
            .class()
            .map(|class| members(class, |member| member.kind() == CXCursor_Destructor))
            .unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn takes(function: Cursor, arguments: usize) -> bool {
    let parameters: Vec<_> =
        function.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl).collect();
    match parameters.get(arguments) {
        Some(first_left_out) => first_left_out.text().contains(['=', '.']),
        None => parameters.len() == arguments || function.ty().spelling().contains("..."),
    }
}

/// Some functions of a class or its bases. For a class made from a template, libclang lists only the template's.
fn members<'u>(class: Cursor<'u>, wanted: fn(Cursor) -> bool) -> Vec<Cursor<'u>> {
    let (mut classes, mut next) = (vec![class], 0);
    while let Some(&class) = classes.get(next) {
        next += 1;
        let children = class.definition().unwrap_or(class).children();
        let functions = children.iter().filter(|member| FUNCTIONS.contains(&member.kind()) && wanted(**member));
        let found: Vec<_> = functions.filter_map(|function| function.definition()).collect();
        if !found.is_empty() {
            return found;
        }
        let bases = children.iter().filter(|child| child.kind() == CXCursor_CXXBaseSpecifier);
        for further in class.pattern().into_iter().chain(bases.filter_map(|base| base.ty().class())) {
            classes.extend((!classes.contains(&further)).then_some(further));
        }
    }
    Vec::new()
}

fn is_placement(new: Cursor) -> bool {
    let text = new.text();
    let Some((_, rest)) = text.split_once("new") else { return true };
    rest.trim_start().starts_with('(') && !rest.contains("nothrow")
}

/// Whether a function of the C++ library comes to the heap.
fn allocates(function: Cursor) -> bool {
    let in_library = |target: &Cursor| {
        FUNCTIONS.contains(&target.kind())
            && !is_sycl(*target)
            && target.namespaces().last().is_some_and(|name| name == "std")
    };
    let mut pending: Vec<_> = Some(function).filter(in_library).into_iter().collect();
    let (mut seen, mut found) = (HashSet::new(), false);
    // A template's own text holds every branch of `if constexpr` and every overload.
    while let Some(function) = pending.pop().filter(|_| !found) {
        let Some(body) = function.definition().filter(|body| body.kind() != CXCursor_FunctionTemplate) else {
            continue;
        };
        body.walk(|node| {
            found |= node.kind() == CXCursor_CXXNewExpr && !is_placement(node);
            if let ([target], false) = (targets(node).as_slice(), node.kind() == CXCursor_VarDecl) {
                found |= Service::of(*target) == Some(Service::Heap);
                pending.extend(Some(*target).filter(|target| in_library(target) && seen.insert(*target)));
            }
            // What is thrown may allocate, and is never reached in a correct run.
            !matches!(node.kind(), CXCursor_UnaryExpr | CXCursor_CXXThrowExpr)
        });
    }
    found
}

/// `rand`, `std::cout`, `std::vector`, `std::vector::push_back`.
fn shown(declaration: Cursor) -> String {
    let class = declaration
        .scopes()
        .next()
        .filter(|scope| !matches!(scope.kind(), CXCursor_Namespace | CXCursor_LinkageSpec | CXCursor_UnexposedDecl));
    let own = (!matches!(declaration.kind(), CXCursor_Constructor | CXCursor_Destructor)).then(|| declaration.name());
    let class = class.map(|class| class.name().trim_start_matches("basic_").to_owned());
    declaration.namespaces().last().into_iter().chain(class).chain(own).collect::<Vec<_>>().join("::")
}

fn draft(kernel: &Kernel, service: Service, guilty: &Use, path: &[Use]) -> Draft {
    let message = format!("a kernel uses `{}`, which {}", guilty.name, service.need());
    let mut draft = Draft::new(Kind::HostCall, site(guilty.at.spot()), message).label("not available on a device");
    for (depth, caller) in path.iter().enumerate().rev() {
        let label =
            format!("{} `{}` here", if depth == 0 { "the kernel calls" } else { "through a call of" }, caller.name);
        match depth == 0 || path.len() - depth < CALLERS_SHOWN {
            true => draft = draft.related(label, site(caller.at.spot())),
            false => draft = draft.note_at(format!("through a call of `{}`", caller.name), site(caller.at.spot()), ""),
        }
    }
    let draft = draft.note_at("the kernel is launched", site(kernel.launch.spot()), "");
    draft.help(match (guilty.name.trim_start_matches("std::"), guilty.at.text()) {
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
