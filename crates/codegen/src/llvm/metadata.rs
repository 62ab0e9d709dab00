//! The metadata nodes of a module's debug information, and the source's types as such nodes.

use std::cell::RefCell;
use std::fmt;

use clsan_diagnostic::{Layout, Shape};
use clsan_ir::Variable;
use indexmap::IndexSet;

/// The module's other metadata has lower numbers.
const FIRST_NODE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(usize);

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "!{}", FIRST_NODE + self.0)
    }
}

/// Each node's text, and for a `distinct` one a number that keeps it apart from equal ones.
#[derive(Default)]
pub struct Metadata(RefCell<IndexSet<(String, Option<usize>)>>);

pub fn quoted(text: &str) -> String {
    text.bytes().map(|byte| format!("\\{byte:02X}")).collect()
}

impl Metadata {
    pub fn add(&self, text: String) -> Node {
        let mut nodes = self.0.borrow_mut();
        let identity = text.starts_with("distinct").then_some(nodes.len());
        Node(nodes.insert_full((text, identity)).0)
    }

    pub fn file(&self, path: &str) -> Node {
        self.add(format!("!DIFile(filename: \"{}\", directory: \"\")", quoted(path)))
    }

    pub fn subprogram(&self, name: &str, file: Node, line: u32) -> Node {
        self.add(format!(
            "distinct !DISubprogram(name: \"{}\", file: {file}, line: {line}, type: !6, spFlags: DISPFlagDefinition, unit: !4)",
            quoted(name)
        ))
    }

    pub fn type_of(&self, variable: &Variable) -> Option<Node> {
        match &variable.pointee {
            Some(pointee) => Some(self.pointer(self.ty(pointee))),
            None => self.ty(variable.layout.as_deref()?),
        }
    }

    /// Three arrays of three ids.
    pub fn work_item_type(&self) -> Node {
        let ids = self.array(self.number("size_t", 8, "unsigned"), 3, 24);
        let members = (0..).zip(["global_id", "local_id", "group_id"]).map(|(at, name)| (name.into(), 24 * at, ids));
        self.record("structure", "work_item", 72, members)
    }

    /// `None` for `void`.
    fn ty(&self, Layout { name, size, shape }: &Layout) -> Option<Node> {
        Some(match shape {
            Shape::Bool => self.number(name, *size, "boolean"),
            Shape::Integer { signed } => self.number(name, *size, if *signed { "signed" } else { "unsigned" }),
            // gdb knows the format of a half only by this name.
            Shape::Float => self.number(if *size == 2 { "_Float16" } else { name }, *size, "float"),
            Shape::Pointer(_) => self.pointer(None),
            Shape::Array { element, length } => self.array(self.ty(element)?, *length, *size),
            // As a struct, a vector has the members that the source uses.
            Shape::Vector { element, lanes } => {
                let ty = self.ty(element)?;
                let lanes = (0..*lanes).map(|lane| (Layout::lane_name(lane, *lanes), lane * element.size, ty));
                self.record("structure", name, *size, lanes)
            }
            Shape::Record { fields, is_union, .. } => {
                let members = fields.iter().filter_map(|it| Some((it.name.clone(), it.offset, self.ty(&it.layout)?)));
                self.record(if *is_union { "union" } else { "structure" }, name, *size, members)
            }
            Shape::Opaque => return None,
        })
    }

    fn number(&self, name: &str, size: u64, encoding: &str) -> Node {
        self.add(format!("!DIBasicType(name: \"{}\", size: {}, encoding: DW_ATE_{encoding})", quoted(name), bits(size)))
    }

    fn pointer(&self, pointee: Option<Node>) -> Node {
        let pointee = pointee.map_or("null".into(), |node| node.to_string());
        self.add(format!("!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {pointee}, size: 64)"))
    }

    fn array(&self, element: Node, length: u64, size: u64) -> Node {
        let range = self.add(format!("!DISubrange(count: {})", length as u32));
        let size = bits(size);
        self.add(format!(
            "!DICompositeType(tag: DW_TAG_array_type, baseType: {element}, size: {size}, elements: !{{{range}}})"
        ))
    }

    /// Each member has a name, an offset and a type.
    fn record(&self, tag: &str, name: &str, size: u64, members: impl Iterator<Item = (String, u64, Node)>) -> Node {
        let members = members.map(|(name, offset, ty)| {
            let fields = format!("name: \"{}\", baseType: {ty}, offset: {}", quoted(&name), bits(offset));
            self.add(format!("!DIDerivedType(tag: DW_TAG_member, {fields})")).to_string()
        });
        let members = members.collect::<Vec<_>>().join(", ");
        let fields = format!("name: \"{}\", size: {}, elements: !{{{members}}}", quoted(name), bits(size));
        self.add(format!("!DICompositeType(tag: DW_TAG_{tag}_type, {fields})"))
    }

    pub fn finish(self) -> String {
        let head = "declare void @llvm.dbg.declare(metadata, metadata, metadata)\n\
                    !llvm.dbg.cu = !{!4}\n!llvm.module.flags = !{!2, !3}\n\
                    !2 = !{i32 2, !\"Debug Info Version\", i32 3}\n!3 = !{i32 7, !\"Dwarf Version\", i32 4}\n\
                    !4 = distinct !DICompileUnit(language: DW_LANG_C99, file: !5, emissionKind: FullDebug)\n\
                    !5 = !DIFile(filename: \"kernel\", directory: \"\")\n!6 = !DISubroutineType(types: !0)\n";
        let nodes = self.0.into_inner().into_iter().enumerate();
        nodes.fold(head.into(), |text, (number, (node, _))| text + &format!("{} = {node}\n", Node(number)))
    }
}

fn bits(bytes: u64) -> u64 {
    bytes.saturating_mul(8)
}
