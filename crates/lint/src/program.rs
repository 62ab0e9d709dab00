//! The user's part of a translation unit, and the SYCL kernels in it.

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use crate::clang::Cursor;

/// The functions that take a kernel.
const LAUNCHES: [&str; 6] =
    ["parallel_for", "single_task", "parallel_for_work_group", "nd_launch", "launch_grouped", "launch_task"];

pub const FUNCTIONS: [CXCursorKind; 6] = [
    CXCursor_FunctionDecl,
    CXCursor_CXXMethod,
    CXCursor_Constructor,
    CXCursor_Destructor,
    CXCursor_ConversionFunction,
    CXCursor_FunctionTemplate,
];

pub struct Program<'u> {
    /// Every node of the user's files, and of what was made from their templates.
    pub nodes: Vec<Cursor<'u>>,
    pub kernels: Vec<Kernel<'u>>,
    /// The lambda expression of each closure type.
    lambdas: HashMap<Cursor<'u>, Cursor<'u>>,
    is_users: fn(&str) -> bool,
}

pub struct Kernel<'u> {
    /// The closure type or the function object's class.
    pub class: Cursor<'u>,
    /// The function that the launch calls, where it is named.
    pub launch: Cursor<'u>,
}

/// `sycl`, `cl::sycl`, `hipsycl::sycl`, `trisycl` and what lies in them.
pub fn is_sycl(declaration: Cursor) -> bool {
    let outer: Vec<_> = declaration.namespaces().collect();
    match outer.as_slice() {
        [.., inner, outermost] if outermost == "cl" => inner == "sycl",
        [.., outermost] => ["sycl", "hipsycl", "trisycl", "simsycl"].contains(&outermost.as_str()),
        [] => false,
    }
}

impl<'u> Program<'u> {
    pub fn read(root: Cursor<'u>, is_users: fn(&str) -> bool) -> Self {
        let mut program = Self { nodes: Vec::new(), kernels: Vec::new(), lambdas: HashMap::new(), is_users };
        let mut pending: Vec<_> = root.children().into_iter().filter(|node| program.owns(*node)).rev().collect();
        let mut instances = HashSet::new();
        let mut nodes = Vec::new();
        while let Some(start) = pending.pop() {
            start.walk(|node| {
                nodes.push(node);
                // libclang lists templates, and not what was made from them. Those are reached through their uses.
                if matches!(node.kind(), CXCursor_CallExpr | CXCursor_DeclRefExpr) {
                    let made = node.targets().into_iter().filter(|target| target.pattern().is_some());
                    let made = made.filter(|target| FUNCTIONS.contains(&target.kind())).filter_map(Cursor::definition);
                    pending.extend(made.filter(|function| instances.insert(*function) && program.owns(*function)));
                }
                // A SYCL library that the project carries in its own tree.
                node.kind() != CXCursor_Namespace || !node.children().into_iter().next().is_some_and(is_sycl)
            });
        }
        let lambdas = nodes.iter().filter(|node| node.kind() == CXCursor_LambdaExpr);
        program.lambdas = lambdas.filter_map(|lambda| Some((lambda.ty().class()?, *lambda))).collect();
        program.nodes = nodes;
        program.kernels = program.find_kernels();
        program
    }

    pub fn owns(&self, node: Cursor) -> bool {
        !node.is_in_system_header() && node.spot().is_some_and(|spot| (self.is_users)(&spot.path())) && !is_sycl(node)
    }

    pub fn lambda_of(&self, class: Cursor<'u>) -> Option<Cursor<'u>> {
        self.lambdas.get(&class).copied()
    }

    pub fn of_kind(&self, kind: CXCursorKind) -> impl Iterator<Item = Cursor<'u>> {
        self.nodes.iter().copied().filter(move |node| node.kind() == kind)
    }

    fn find_kernels(&self) -> Vec<Kernel<'u>> {
        let calls = || self.of_kind(CXCursor_CallExpr).filter_map(|call| Some((call, callee(call)?)));
        let submits = calls().filter(|(_, callee)| written_name(*callee) == "submit");
        let groups = submits.flat_map(|(call, _)| call.arguments());
        // A command group may have been written earlier, and be given by its name.
        let groups: Vec<_> =
            groups.map(|group| group.ty().class().and_then(|class| self.lambda_of(class)).unwrap_or(group)).collect();
        let mut kernels = Vec::new();
        for (call, launch) in calls().filter(|(_, callee)| LAUNCHES.contains(&written_name(*callee).as_str())) {
            let targets = launch.targets();
            // With `auto &handler` nothing says whose member this is, but for the `submit` around it.
            let is_submitted = || call.spot().is_some_and(|spot| groups.iter().any(|group| spot.is_inside(*group)));
            if targets.iter().any(|target| is_sycl(*target)) || targets.is_empty() && is_submitted() {
                let classes = call.arguments().into_iter().rev().filter_map(|argument| argument.ty().class());
                kernels.extend(classes.filter(|class| self.owns(*class)).take(1).map(|class| Kernel { class, launch }));
            }
        }
        kernels
    }
}

/// The name or member access that a call starts with.
pub fn callee(call: Cursor) -> Option<Cursor> {
    let mut inner = std::iter::successors(Some(call), |node| node.children().into_iter().next()).skip(1);
    inner
        .find(|node| node.kind() != CXCursor_UnexposedExpr)
        .filter(|node| matches!(node.kind(), CXCursor_MemberRefExpr | CXCursor_DeclRefExpr))
}

/// In a template libclang may know no name, and then it is the last word before any template arguments.
fn written_name(callee: Cursor) -> String {
    if let Some(target) = callee.targets().first() {
        return target.name();
    }
    let text = callee.text();
    let member = text.rsplit_once('.').or(text.rsplit_once("->")).map_or(text.as_str(), |(_, member)| member);
    member.split('<').next().and_then(|name| name.split_whitespace().next_back()).unwrap_or_default().into()
}
