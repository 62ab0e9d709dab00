//! Debug information: the source line of each instruction, the calls that it was inlined through, and the variables
//! that are in scope there.
//!
//! Every function of the source appears as inlined, even the kernel. So a breakpoint on it is inside the loop over
//! work-items, and after its parameters have their values.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::mem::offset_of;
use std::sync::Arc;

use clsan_ir::abi::{Context, Object};
use clsan_ir::{SourceLocId, SourceRange, Variable};
use rustc_hash::FxHashMap;

use super::Debugging;
use super::metadata::{Metadata, Node, quoted};

/// Stack slots that hold the addresses of the frame and of the context, and the work-item's ids.
pub const FRAME_SLOT: &str = "%debug.frame";
pub const CONTEXT_SLOT: &str = "%debug.context";
pub const IDS_SLOT: &str = "%debug.ids";

/// Where a debugger finds a variable.
#[derive(Clone, Copy)]
pub enum Storage {
    /// At this offset in the work-item's frame.
    Frame(u64),
    /// At the base of the object with this index.
    Object(usize),
}

/// The location that a function is inlined at, and its name.
type Call = (Node, Option<Arc<str>>);

/// The lines of one function of the module.
pub struct Lines<'a> {
    pub debugging: &'a Debugging<'a>,
    metadata: &'a Metadata,
    pub subprogram: Node,
    /// The location of clsan's own code around the source's.
    pub outside: Node,
    /// Whether frames in libraries' headers are left out.
    only_users: bool,
    has_columns: bool,
    locations: RefCell<FxHashMap<SourceLocId, Node>>,
    calls: RefCell<FxHashMap<Call, Node>>,
    /// By the scope around it.
    blocks: RefCell<FxHashMap<(Node, SourceRange), Node>>,
    /// Calls of `llvm.dbg.declare`, for the entry block.
    pub declares: RefCell<String>,
}

impl<'a> Lines<'a> {
    /// `used` are the locations of the function's instructions.
    pub fn new(
        debugging: &'a Debugging,
        metadata: &'a Metadata,
        mut used: impl Iterator<Item = SourceLocId> + Clone,
    ) -> Self {
        let locs = debugging.locs;
        let subprogram = metadata.subprogram("work_items", metadata.file(&debugging.own_file), 1);
        let outside = metadata.add(format!("!DILocation(line: 1, scope: {subprogram})"));
        let is_users = |frame| locs.get(frame).line != 0 && locs.is_users(frame);
        let only_users = used.clone().any(|loc| locs.frames(loc).any(is_users));
        let has_columns = used.any(|loc| locs.get(loc).column != 0);
        let (locations, calls, blocks, declares) = Default::default();
        Self { debugging, metadata, subprogram, outside, only_users, has_columns, locations, calls, blocks, declares }
    }

    /// `None` for an unknown location.
    pub fn location(&self, id: SourceLocId) -> Option<Node> {
        let loc = self.debugging.locs.get(id);
        if loc.line == 0 {
            return None;
        }
        if let Some(&known) = self.locations.borrow().get(&id) {
            return Some(known);
        }
        let caller = loc.caller.and_then(|caller| self.location(caller)).unwrap_or(self.outside);
        // A function's prologue has no column. It stores the parameters, and so counts as part of the call.
        let is_hidden = self.has_columns && loc.column == 0 || self.only_users && !self.debugging.locs.is_users(id);
        let location = if is_hidden { caller } else { self.add_location(id, caller) };
        self.locations.borrow_mut().insert(id, location);
        Some(location)
    }

    fn add_location(&self, id: SourceLocId, caller: Node) -> Node {
        let loc = self.debugging.locs.get(id);
        let (path, line) = (self.debugging.place_of)(id);
        let file = self.metadata.file(&path);
        let visible = self.visible_at(id);
        let declare_in = |scope, is_own: &dyn Fn(&Variable) -> bool| {
            let own = visible.iter().filter(|(variable, _)| is_own(variable));
            (1..).zip(own).for_each(|(number, &(variable, at))| self.declare(variable, at, number, scope, caller));
        };
        let mut scope = *self.calls.borrow_mut().entry((caller, loc.function.clone())).or_insert_with(|| {
            let function = self.metadata.subprogram(loc.function.as_deref().unwrap_or("kernel"), file, line);
            declare_in(function, &|variable| variable.parameter.is_some());
            declare_in(function, &|variable| variable.scope.is_none());
            let ids = format!("name: \"work_item\", scope: {function}, type: {}", self.metadata.work_item_type());
            self.add_declare(IDS_SLOT, &ids, "", function, caller);
            function
        });
        let locals = visible.iter().filter(|(variable, _)| variable.parameter.is_none());
        let mut ranges: Vec<SourceRange> = locals.filter_map(|(variable, _)| variable.scope).collect();
        ranges.sort_by_key(|range| (range.first, Reverse(range.last)));
        ranges.dedup();
        for range in ranges {
            scope = *self.blocks.borrow_mut().entry((scope, range)).or_insert_with(|| {
                let block = self.metadata.add(format!("distinct !DILexicalBlock(scope: {scope}, file: {file})"));
                declare_in(block, &|variable| variable.parameter.is_none() && variable.scope == Some(range));
                block
            });
        }
        let scope = self.metadata.add(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
        // Two calls on one line must stay apart.
        self.metadata.add(format!("distinct !DILocation(line: {line}, scope: {scope}, inlinedAt: {caller})"))
    }

    /// The variables that the source can name there, in the order of their declarations.
    fn visible_at(&self, id: SourceLocId) -> Vec<(&'a Variable, Storage)> {
        let locs = self.debugging.locs;
        let loc = locs.get(id);
        let is_visible = |(variable, storage): &(&Variable, Storage)| {
            let function = &locs.get(variable.loc).function;
            match (variable.scope, storage) {
                (Some(scope), _) => *function == loc.function && scope.may_contain(loc),
                (None, Storage::Object(_)) => function.is_none() || *function == loc.function,
                (None, Storage::Frame(_)) => false,
            }
        };
        let mut visible: Vec<_> = self.debugging.variables.iter().copied().filter(is_visible).collect();
        visible.sort_by_key(|(variable, _)| (locs.get(variable.loc).line, variable.parameter));
        // The instances of a template have the same places, and cannot be told apart.
        let all = visible.clone();
        let is_same = |a: &Variable, b: &Variable| a.name == b.name && a.loc == b.loc && a.scope == b.scope;
        visible.retain(|(variable, _)| all.iter().filter(|(other, _)| is_same(variable, other)).count() == 1);
        visible
    }

    fn declare(&self, variable: &Variable, storage: Storage, number: u32, scope: Node, caller: Node) {
        let Some(ty) = self.metadata.type_of(variable) else { return };
        let argument = if variable.parameter.is_some() { format!("arg: {number}, ") } else { String::new() };
        let fields = format!("name: \"{}\", {argument}scope: {scope}, type: {ty}", quoted(&variable.name));
        let follow = |offset: u64| format!("DW_OP_deref, DW_OP_plus_uconst, {offset}");
        let (slot, address) = match storage {
            Storage::Frame(offset) => (FRAME_SLOT, follow(offset)),
            Storage::Object(index) => {
                let offsets = [offset_of!(Context, objects), index * size_of::<Object>() + offset_of!(Object, base), 0];
                (CONTEXT_SLOT, offsets.map(|offset| follow(offset as u64)).join(", "))
            }
        };
        self.add_declare(slot, &fields, &address, scope, caller);
    }

    fn add_declare(&self, slot: &str, fields: &str, address: &str, scope: Node, caller: Node) {
        let variable = self.metadata.add(format!("distinct !DILocalVariable({fields})"));
        let location = self.metadata.add(format!("!DILocation(line: 0, scope: {scope}, inlinedAt: {caller})"));
        *self.declares.borrow_mut() += &format!(
            "  call void @llvm.dbg.declare(metadata ptr {slot}, metadata {variable}, metadata !DIExpression({address})), !dbg {location}\n"
        );
    }
}
