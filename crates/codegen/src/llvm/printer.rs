//! The state of the printer for one function, and how it spells values.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::offset_of;

use clsan_ir::abi::Context;
use clsan_ir::{Function, Type, Value};
use clsan_passes::Executable;
use rustc_hash::FxHashMap;

use super::lines::Lines;
use super::metadata::Node;
use super::{Declarations, INVARIANT, type_name};

pub struct Printer<'a> {
    pub executable: &'a Executable,
    pub function: &'a Function,
    pub declarations: &'a Declarations<'a>,
    /// Debug information, and the source location being printed.
    pub lines: Option<Lines<'a>>,
    pub location: Cell<Option<Node>>,
    pub text: RefCell<String>,
    /// Blocks that go after all others.
    pub tail: RefCell<String>,
    /// The label of the LLVM block being printed. One IR block may become many.
    pub label: RefCell<String>,
    names: Cell<usize>,
    /// Names that override the usual ones, for the instruction being printed.
    renamed: RefCell<FxHashMap<Value, String>>,
    /// The lanes of the instruction being printed.
    pub width: Cell<usize>,
    /// Whether [`Context::item`] always holds the running work-item. If not, it is stored before each hook.
    pub item_is_published: bool,
}

/// A value as an LLVM operand. `{:#}` puts its type before it.
#[derive(Clone)]
pub struct Operand {
    ty: String,
    name: String,
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if out.alternate() {
            write!(out, "{} ", self.ty)?;
        }
        out.write_str(&self.name)
    }
}

impl<'a> Printer<'a> {
    pub fn new(executable: &'a Executable, function: &'a Function, declarations: &'a Declarations<'a>) -> Self {
        let locs = function.blocks.iter().flat_map(|block| &block.insts).map(|inst| inst.loc);
        let lines = declarations.debug_info.as_ref().map(|(debugging, metadata)| Lines::new(debugging, metadata, locs));
        let (location, text, tail, label, names, renamed) = Default::default();
        let width = Cell::new(1);
        Self {
            executable,
            function,
            declarations,
            lines,
            location,
            text,
            tail,
            label,
            names,
            renamed,
            width,
            item_is_published: true,
        }
    }

    pub fn v(&self, value: Value) -> Operand {
        let name = self.renamed.borrow().get(&value).cloned().unwrap_or_else(|| match self.function.constant(value) {
            Some(_) => self.number(self.function.ty(value), self.function.bits(value).unwrap_or(0)),
            None => format!("%v{}", value.0),
        });
        Operand { ty: self.ty(value), name }
    }

    /// A constant, in every lane.
    pub fn number(&self, ty: Type, bits: u64) -> String {
        let number = match ty {
            Type::Ptr(_) => format!("inttoptr (i64 {} to ptr)", bits as i64),
            Type::F32 | Type::F64 => format!("bitcast (i{} {} to {})", ty.bits(), ty.signed(bits), type_name(ty)),
            _ => ty.signed(bits).to_string(),
        };
        self.in_all_lanes(type_name(ty), number)
    }

    pub fn in_all_lanes(&self, ty: &str, number: impl fmt::Display) -> String {
        match self.width.get() {
            1 => number.to_string(),
            width => format!("<{}>", vec![format!("{ty} {number}"); width].join(", ")),
        }
    }

    pub fn ty(&self, value: Value) -> String {
        self.widened(type_name(self.function.ty(value)))
    }

    pub fn widened(&self, ty: &str) -> String {
        match self.width.get() {
            1 => ty.to_owned(),
            width => format!("<{width} x {ty}>"),
        }
    }

    /// Runs `print` with each type and constant as a vector of this width.
    pub fn with_width<T>(&self, width: usize, print: impl FnOnce() -> T) -> T {
        let before = self.width.replace(width);
        let printed = print();
        self.width.set(before);
        printed
    }

    pub fn with_names(&self, names: Vec<(Value, String)>, print: impl FnOnce()) {
        self.renamed.replace(names.into_iter().collect());
        print();
        self.renamed.take();
    }

    pub fn declare(&self, declaration: impl fmt::Display) {
        self.declarations.lines.borrow_mut().insert(format!("declare {declaration}\n"));
    }

    /// A new name for a temporary or a block.
    pub fn fresh(&self) -> String {
        format!("%t{}", self.names.replace(self.names.get() + 1))
    }

    pub fn start_block(&self, label: &str) {
        self.text.borrow_mut().extend([&label[1..], ":\n"]);
        label.clone_into(&mut self.label.borrow_mut());
    }

    pub fn context_address(&self, offset: usize) -> String {
        compute!(self, "getelementptr i8, ptr %context, i64 {offset}")
    }

    pub fn load_context(&self, name: impl fmt::Display, ty: &str, offset: usize) {
        let address = self.context_address(offset);
        put!(self, "{name} = load {ty}, ptr {address}, align 8, {INVARIANT}");
    }

    pub fn publish_item(&self, item: &str) {
        let address = self.context_address(offset_of!(Context, item));
        put!(self, "store i64 {item}, ptr {address}, align 8");
    }
}
