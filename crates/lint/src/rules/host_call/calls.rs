//! Resolves calls to their callees, as far as libclang allows.

use clang_sys::*;

use crate::clang::Cursor;
use crate::user_code::{FUNCTION_KINDS, callee};

/// The functions and objects that a node names, constructs or destroys.
pub fn used_declarations(node: Cursor) -> Vec<Cursor> {
    match node.kind() {
        CXCursor_DeclRefExpr | CXCursor_MemberRefExpr => node.referenced(),
        CXCursor_CallExpr => match callee(node).map(Cursor::referenced).filter(|overloads| overloads.len() > 1) {
            // A template leaves the overload open, but the number of arguments may settle it.
            Some(overloads) => {
                overloads.into_iter().filter(|function| takes(*function, node.arguments().len())).collect()
            }
            None => node.referenced().into_iter().filter(|target| target.kind() == CXCursor_Constructor).collect(),
        },
        CXCursor_VarDecl if !node.ty().is_reference() => {
            node.ty().class().map_or(Vec::new(), |class| members(class, |member| member.kind() == CXCursor_Destructor))
        }
        _ => Vec::new(),
    }
}

/// Whether a function can be called with this many arguments.
fn takes(function: Cursor, arguments: usize) -> bool {
    let parameters: Vec<_> =
        function.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl).collect();
    match parameters.get(arguments) {
        Some(first_left_out) => first_left_out.text().contains(['=', '.']),
        None => parameters.len() == arguments || function.ty().spelling().contains("..."),
    }
}

/// The `wanted` member functions of a class, or else of its bases. For an instantiation, libclang lists only its template's.
pub fn members<'u>(class: Cursor<'u>, wanted: fn(Cursor) -> bool) -> Vec<Cursor<'u>> {
    let mut classes = vec![class];
    let mut next = 0;
    while let Some(&class) = classes.get(next) {
        next += 1;
        let children = class.definition().unwrap_or(class).children();
        let functions = children.iter().filter(|member| FUNCTION_KINDS.contains(&member.kind()) && wanted(**member));
        let found: Vec<_> = functions.filter_map(|function| function.definition()).collect();
        if !found.is_empty() {
            return found;
        }
        let bases = children.iter().filter(|child| child.kind() == CXCursor_CXXBaseSpecifier);
        for further in class.template().into_iter().chain(bases.filter_map(|base| base.ty().class())) {
            if !classes.contains(&further) {
                classes.push(further);
            }
        }
    }
    Vec::new()
}

pub fn is_placement(new: Cursor) -> bool {
    let text = new.text();
    let Some((_, rest)) = text.split_once("new") else { return true };
    rest.trim_start().starts_with('(') && !rest.contains("nothrow")
}
