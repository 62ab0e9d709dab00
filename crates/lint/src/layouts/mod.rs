//! Structs as clang lays them out for the target, in the form that debug information gives at run time.

mod unread;

use std::collections::HashMap;
use std::sync::Arc;

use clang_sys::*;
use clsan_diagnostic::{Field, Layout, Location, Shape, Stack};
use clsan_ipc::{KernelLayouts, ParameterLayout, Passed};

pub use unread::UnreadStruct;

use crate::clang::{CompileError, Cursor, Position, Type};
use crate::user_code::UserCode;

/// Types nested deeper are left opaque.
const MAX_DEPTH: usize = 32;

/// The structs that the user's host code defines or names: those that are complete, and those that have errors.
pub fn records(code: &UserCode, errors: &[CompileError]) -> (Vec<Layout>, Vec<UnreadStruct>) {
    let mut layouts = HashMap::new();
    let mut order = Vec::new();
    let mut unread = Vec::new();
    let kinds =
        [CXCursor_StructDecl, CXCursor_ClassDecl, CXCursor_UnionDecl, CXCursor_TypedefDecl, CXCursor_TypeAliasDecl];
    // With an unknown macro, `struct ALIGNED Ray {}` declares a variable.
    for node in code.of_kind(CXCursor_VarDecl).filter(|node| node.is_invalid() && node.text().starts_with("struct")) {
        unread.extend(UnreadStruct::new(node, None, unread::error_at_name(node, errors)));
    }
    for node in code.nodes.iter().filter(|node| kinds.contains(&node.kind())) {
        let class = node.ty().canonical().declaration();
        let cause = unread::error_in(node.ty(), errors, 0);
        if cause.is_some() || node.is_invalid() || class.is_some_and(Cursor::is_invalid) {
            unread.extend(UnreadStruct::new(*node, class, cause));
            continue;
        }
        let Some(class) = class else { continue };
        let known = layouts.entry(class).or_insert_with(|| {
            order.push(class);
            layout(node.ty(), 0)
        });
        if let Shape::Record { names, .. } = &mut known.shape
            && is_identifier(&node.name())
        {
            known.name = node.name();
            names.push(node.name());
        }
    }
    let has_fields = |layout: &Layout| matches!(&layout.shape, Shape::Record { fields, .. } if !fields.is_empty());
    (order.iter().filter_map(|class| layouts.remove(class)).filter(has_fields).collect(), unread)
}

/// The kernels of an OpenCL C file, with the parameters that hold or point to a struct.
pub fn kernels(code: &UserCode) -> Vec<KernelLayouts> {
    let parameter = |(index, parameter): (usize, Cursor)| {
        let written = parameter.ty();
        let pointer = [written, written.canonical()].into_iter().find(|ty| ty.kind() == CXType_Pointer);
        let data = pointer.map_or(written, Type::pointee);
        // Local memory never holds the host's data.
        if data.canonical().spelling().contains("__local") {
            return None;
        }
        let layout = Some(layout(data, 0)).filter(|layout| matches!(layout.shape, Shape::Record { .. }))?.into();
        let index = index as u32;
        let name = parameter.name();
        let location = location(parameter)?;
        Some(ParameterLayout { index, name, location, layout, passed: Passed::Unknown })
    };
    let kernel = |function: Cursor| KernelLayouts {
        kernel: function.name(),
        location: location(function).unwrap_or_default(),
        parameters: function.arguments().into_iter().enumerate().filter_map(parameter).collect(),
        launch: Stack::default(),
        work_items: 0,
        modules: Vec::new(),
    };
    let is_kernel = |function: &Cursor| function.definition() == Some(*function) && function.is_opencl_kernel();
    code.of_kind(CXCursor_FunctionDecl).filter(is_kernel).map(kernel).collect()
}

fn location(node: Cursor) -> Option<Location> {
    node.position().map(Position::location)
}

/// libclang makes up names such as `(unnamed struct at a.c:1:9)`.
fn is_identifier(name: &str) -> bool {
    !name.is_empty() && !name.contains('(')
}

fn name(ty: Type) -> String {
    let qualifiers = ["const", "volatile", "struct", "union", "__global", "__constant", "__private", "__generic"];
    let spelling = ty.spelling();
    let name = spelling.split(' ').filter(|word| !qualifiers.contains(word)).collect::<Vec<_>>().join(" ");
    // Versions of clang differ in whether they spell out namespaces.
    let start = name.split('<').next().and_then(|head| head.rfind("::")).map_or(0, |colons| colons + 2);
    if is_identifier(&name) { name[start..].into() } else { "struct".into() }
}

fn layout(ty: Type, depth: usize) -> Layout {
    let bare = ty.canonical();
    let size = bare.size().unwrap_or(0);
    let elements = || {
        let (element, length) = if ty.kind() == bare.kind() { ty.elements() } else { bare.elements() };
        (Arc::new(layout(element, depth + 1)), length)
    };
    let shape = match bare.kind() {
        _ if size == 0 || depth > MAX_DEPTH => Shape::Opaque,
        CXType_Bool => Shape::Bool,
        CXType_Char_U..=CXType_UInt128 => Shape::Integer { signed: false },
        CXType_Char_S..=CXType_Int128 | CXType_Enum => Shape::Integer { signed: true },
        CXType_Float..=CXType_LongDouble | CXType_Half | CXType_Float16 => Shape::Float,
        CXType_Pointer | CXType_LValueReference | CXType_RValueReference => Shape::Pointer(None),
        CXType_Vector | CXType_ExtVector => {
            let (element, lanes) = elements();
            Shape::Vector { element, lanes }
        }
        CXType_ConstantArray => {
            let (element, length) = elements();
            Shape::Array { element, length }
        }
        CXType_Complex => Shape::Array { element: elements().0, length: 2 },
        CXType_Record => record(bare, depth).unwrap_or(Shape::Opaque),
        _ => Shape::Opaque,
    };
    Layout { name: name(ty), size, shape }
}

fn record(ty: Type, depth: usize) -> Option<Shape> {
    let class = ty.declaration()?;
    let names = Some(class.name()).filter(|name| is_identifier(name)).into_iter().collect();
    let is_union = class.kind() == CXCursor_UnionDecl;
    Some(Shape::Record { names, is_union, fields: fields(ty, depth)?, location: location(class) })
}

fn fields(ty: Type, depth: usize) -> Option<Vec<Field>> {
    if depth > MAX_DEPTH {
        return None;
    }
    let field = |field: Cursor| {
        let mut layout = layout(field.ty(), depth + 1);
        if field.is_bit_field() {
            layout.shape = Shape::Opaque;
        }
        let name = Some(field.name()).filter(|name| is_identifier(name)).unwrap_or_default();
        Some(Field { name, offset: field.bit_offset()? / 8, layout: layout.into(), location: location(field) })
    };
    inherited_fields(ty, depth)?.into_iter().map(Some).chain(ty.fields().into_iter().map(field)).collect()
}

/// `None` if their offsets are unknown.
fn inherited_fields(ty: Type, depth: usize) -> Option<Vec<Field>> {
    let class = ty.declaration()?;
    let of_base = |base: &Cursor| fields(base.ty().canonical(), depth + 1);
    if let Some(bases) = ty.bases() {
        let moved = |base: &Cursor| {
            let start = class.bit_offset_of_base(*base).filter(|_| !base.is_virtual())? / 8;
            Some(of_base(base)?.into_iter().map(move |field| Field { offset: start + field.offset, ..field }))
        };
        return Some(bases.iter().map(moved).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect());
    }
    // Before clang 20, only the bases of a template's pattern show, and not their offsets.
    let members = class.written_members();
    let bases: Vec<_> = members.iter().filter(|member| member.kind() == CXCursor_CXXBaseSpecifier).collect();
    if bases.is_empty() || ty.fields().first().is_some_and(|first| first.bit_offset() == Some(0)) {
        return Some(Vec::new());
    }
    let mut inherited: Vec<_> = bases.into_iter().map(of_base).collect::<Option<_>>()?;
    // A base is sure to be at 0 only if no hidden pointer comes first, and at most one empty base: Microsoft's ABI gives
    // each further one a byte.
    let first = inherited.iter().position(|fields| !fields.is_empty());
    inherited.retain(|fields| !fields.is_empty());
    let is_certain = inherited.len() == 1 && first <= Some(1) && !members.iter().any(|member| member.is_virtual());
    (inherited.is_empty() || is_certain).then(|| inherited.concat())
}
