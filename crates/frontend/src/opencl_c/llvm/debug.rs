//! Source locations, names and type layouts from debug information.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use clsan_diagnostic::{Field, Layout, Shape};
use clsan_ir::{SourceLoc, SourceLocId, SourceLocs};
use rustc_hash::FxHashMap;

use super::{LlvmModule, Node, StructType};
use crate::lowering::scopes::Scopes;
use crate::lowering::{MAX_DEPTH, layout};

pub struct DebugInfo<'a> {
    input: &'a LlvmModule<'a>,
    sources: &'a BTreeMap<String, String>,
    files: FxHashMap<String, u32>,
    /// The file and function of each scope.
    scopes: FxHashMap<u32, (u32, Option<Arc<str>>)>,
    locs: FxHashMap<u32, SourceLocId>,
    layouts: FxHashMap<u32, Arc<Layout>>,
    pub blocks: Scopes,
    /// The names and nodes of the fields of all structs and classes, once one was needed.
    field_index: OnceCell<FxHashMap<FieldKey, Vec<(String, u32)>>>,
}

/// Sizes and offsets are in bits, as in the debug information.
#[derive(Clone, PartialEq, Eq, Hash)]
struct FieldKey {
    /// The struct's tag or typedef. Each field is also listed under `None`.
    record: Option<String>,
    record_size: u64,
    offset: u64,
    size: u64,
}

impl<'a> DebugInfo<'a> {
    pub fn new(input: &'a LlvmModule<'a>, sources: &'a BTreeMap<String, String>) -> Self {
        let (files, scopes, locs, layouts, blocks, field_index) = Default::default();
        Self { input, sources, files, scopes, locs, layouts, blocks, field_index }
    }

    fn file(&mut self, locs: &mut SourceLocs, node: &Node) -> Option<u32> {
        let name = self.input.node(node.reference("file")?).text("filename")?;
        let text = |name: &String| self.sources.get(name).cloned().unwrap_or_default();
        Some(*self.files.entry(name).or_insert_with_key(|name| locs.add_file(name.clone(), text(name))))
    }

    fn scope(&mut self, locs: &mut SourceLocs, id: u32) -> (u32, Option<Arc<str>>) {
        if let Some(scope) = self.scopes.get(&id) {
            return scope.clone();
        }
        let input = self.input;
        let outward = std::iter::successors(Some(input.node(id)), |node| Some(input.node(node.reference("scope")?)));
        let function = outward.take(8 * MAX_DEPTH).find(|node| node.kind == "DISubprogram");
        let function = function.and_then(|function| function.text("name")).map(Arc::from);
        let scope = (self.file(locs, &input.node(id)).unwrap_or(0), function);
        self.scopes.insert(id, scope.clone());
        scope
    }

    /// The source location of a `DILocation`, or of any other node that has a line.
    pub fn loc(&mut self, locs: &mut SourceLocs, id: u32) -> SourceLocId {
        if let Some(&loc) = self.locs.get(&id) {
            return loc;
        }
        let node = self.input.node(id);
        let (file, function) =
            self.scope(locs, if node.kind == "DILocation" { node.reference("scope").unwrap_or(id) } else { id });
        let [line, column] = ["line", "column"].map(|key| node.number(key).unwrap_or(0) as u32);
        let loc = locs.add(SourceLoc { file, line, column, function, caller: None, lanes: None });
        if let Some(scope) = node.reference("scope").filter(|_| node.kind == "DILocation") {
            let parent = |id| Some(self.input.node(id)).filter(|node| node.kind != "DISubprogram")?.reference("scope");
            self.blocks.add(scope, locs.get(loc), parent);
        }
        self.locs.insert(id, loc);
        loc
    }

    pub fn layout(&mut self, locs: &mut SourceLocs, id: Option<u32>) -> Arc<Layout> {
        self.layout_within(locs, id, MAX_DEPTH)
    }

    /// The layout of what a pointer type points to.
    pub fn pointee(&mut self, locs: &mut SourceLocs, id: Option<u32>) -> Arc<Layout> {
        let pointer = self.base_types(id).find(|node| node.field("tag") == Some("DW_TAG_pointer_type"));
        self.layout(locs, pointer.and_then(|pointer| pointer.reference("baseType")))
    }

    fn layout_within(&mut self, locs: &mut SourceLocs, id: Option<u32>, depth: usize) -> Arc<Layout> {
        let (Some(id), Some(depth)) = (id, depth.checked_sub(1)) else { return layout::opaque() };
        if let Some(layout) = self.layouts.get(&id) {
            return layout.clone();
        }
        // A placeholder, which ends the recursion in a type that refers to itself.
        self.layouts.insert(id, layout::opaque());
        let node = self.input.node(id);
        let name = node.text("name").unwrap_or_default();
        let size = node.number("size").unwrap_or(0) / 8;
        let mut base = || self.layout_within(locs, node.reference("baseType"), depth);
        let layout = match node.field("tag").unwrap_or_default().trim_start_matches("DW_TAG_") {
            _ if node.kind == "DIBasicType" => Arc::new(Layout { name, size, shape: basic_shape(&node) }),
            "typedef" => {
                let mut layout = Layout::clone(&base());
                if let Shape::Record { names, .. } = &mut layout.shape {
                    names.push(name.clone());
                }
                Arc::new(Layout { name, ..layout })
            }
            "pointer_type" | "reference_type" | "rvalue_reference_type" => {
                layout::pointer(self.base_types(node.reference("baseType")).find_map(|base| base.text("name")))
            }
            "array_type" => {
                let element = base();
                self.array(&node, element, size)
            }
            "structure_type" | "class_type" | "union_type" if node.field("elements").is_some() => {
                let fields = self.fields(locs, &node, depth);
                let location = self.loc(locs, id);
                let shape = Shape::Record {
                    names: Some(name.clone()).filter(|name| !name.is_empty()).into_iter().collect(),
                    is_union: node.field("tag") == Some("DW_TAG_union_type"),
                    fields,
                    location: Some(locs.location(location)),
                };
                Arc::new(Layout { name, size, shape })
            }
            // A qualified type or an enum has the layout of its base type.
            _ => base(),
        };
        self.layouts.insert(id, layout.clone());
        layout
    }

    /// A type, its `baseType`, that one's, and so on.
    fn base_types(&self, id: Option<u32>) -> impl Iterator<Item = Node<'a>> {
        let node = |id| self.input.node(id);
        std::iter::successors(id.map(node), move |ty| ty.reference("baseType").map(node)).take(MAX_DEPTH)
    }

    fn elements(&self, node: &Node) -> Vec<u32> {
        node.reference("elements").map(|list| self.input.node(list).references().collect()).unwrap_or_default()
    }

    fn array(&self, node: &Node, element: Arc<Layout>, size: u64) -> Arc<Layout> {
        let ranges = self.elements(node).into_iter().take(MAX_DEPTH);
        let counts: Vec<u64> = ranges.map(|range| self.input.node(range).number("count").unwrap_or(0)).collect();
        match counts[..] {
            [lanes] if node.has_flag("DIFlagVector") => layout::vector(element, lanes, size),
            _ => layout::array(element, counts.into_iter()),
        }
    }

    fn fields(&mut self, locs: &mut SourceLocs, record: &Node, depth: usize) -> Vec<Field> {
        let mut fields = Vec::new();
        for id in self.elements(record) {
            let node = self.input.node(id);
            let is_static = node.has_flag("DIFlagStaticMember");
            if matches!(node.field("tag"), Some("DW_TAG_member" | "DW_TAG_inheritance")) && !is_static {
                let loc = self.loc(locs, id);
                fields.push(Field {
                    name: node.text("name").unwrap_or_default(),
                    offset: node.number("offset").unwrap_or(0) / 8,
                    layout: self.layout_within(locs, node.reference("baseType"), depth),
                    location: Some(locs.location(loc)),
                });
            }
        }
        fields
    }

    /// The source name and location of a field of an LLVM struct. `hint` is a name that starts with the field's.
    pub fn field(
        &mut self,
        locs: &mut SourceLocs,
        record: &StructType,
        index: usize,
        hint: &str,
    ) -> Option<(String, SourceLocId)> {
        let fields = self.field_index.get_or_init(|| self.index_fields());
        let (offset, ty) = &record.fields[index];
        let name = record.name.split('.').nth(1).map(str::to_owned);
        let key = FieldKey { record: name, record_size: record.size * 8, offset: offset * 8, size: ty.size() * 8 };
        let candidates = fields.get(&key).or_else(|| fields.get(&FieldKey { record: None, ..key }))?;
        let (name, id) = candidates.iter().max_by_key(|&field| (hint.starts_with(&field.0), field))?.clone();
        Some((name, self.loc(locs, id)))
    }

    fn index_fields(&self) -> FxHashMap<FieldKey, Vec<(String, u32)>> {
        let input = self.input;
        let with_tag = |tags: &'static [&str]| {
            let nodes = input.metadata.iter().filter(move |(_, text)| tags.iter().any(|tag| text.contains(tag)));
            nodes.map(|(&id, _)| (id, input.node(id)))
        };
        let mut typedefs: FxHashMap<u32, Vec<String>> = FxHashMap::default();
        for (_, typedef) in with_tag(&["DW_TAG_typedef"]) {
            if let Some(base) = typedef.reference("baseType") {
                typedefs.entry(base).or_default().extend(typedef.text("name"));
            }
        }
        let mut index: FxHashMap<FieldKey, Vec<(String, u32)>> = FxHashMap::default();
        for (id, record) in with_tag(&["DW_TAG_structure_type", "DW_TAG_class_type"]) {
            let names = record.text("name").map(|tag| vec![tag]).or(typedefs.remove(&id)).unwrap_or_default();
            let record_size = record.number("size").unwrap_or(0);
            for id in self.elements(&record) {
                let field = input.node(id);
                let [offset, size] = ["offset", "size"].map(|key| field.number(key).unwrap_or(0));
                for record in names.iter().cloned().map(Some).chain([None]) {
                    let fields = index.entry(FieldKey { record, record_size, offset, size }).or_default();
                    fields.push((field.text("name").unwrap_or_default(), id));
                }
            }
        }
        index
    }
}

fn basic_shape(node: &Node) -> Shape {
    match node.field("encoding").unwrap_or_default() {
        "DW_ATE_boolean" => Shape::Bool,
        "DW_ATE_float" => Shape::Float,
        encoding => Shape::Integer { signed: encoding.starts_with("DW_ATE_signed") },
    }
}
