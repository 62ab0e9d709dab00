//! Functions, blocks and operands, and the loop over work-items that surrounds a region.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::offset_of;

use clsan_ir::abi::Context;
use clsan_ir::{BlockId, Edge, Function, Inst, Op, Query, Terminator, Type, Value};
use clsan_passes::Executable;
use rustc_hash::FxHashMap;

use super::lines::Lines;
use super::{Declarations, INVARIANT, tuple_name, type_name};

/// What a helper knows about its work-item.
pub const ITEM_ARGS: &str = "ptr %context, ptr %frame, i64 %item, i64 %id0, i64 %id1, i64 %id2";

pub struct Printer<'a> {
    pub executable: &'a Executable,
    pub function: &'a Function,
    pub declarations: &'a Declarations,
    /// With the number of this function's node.
    pub lines: Option<(&'a Lines<'a>, usize)>,
    pub text: RefCell<String>,
    /// The label of the LLVM block being printed. One IR block may become many.
    pub label: RefCell<String>,
    names: Cell<usize>,
    /// The values that the instruction being printed knows by other names.
    pub renamed: RefCell<FxHashMap<Value, String>>,
    /// The lanes of the instruction being printed.
    pub width: Cell<usize>,
    is_region: bool,
    /// Whether the context always tells the running work-item. If not, it is told before each hook.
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
    pub fn new(
        executable: &'a Executable,
        function: &'a Function,
        declarations: &'a Declarations,
        lines: Option<&'a Lines<'a>>,
    ) -> Self {
        let lines = lines.map(|lines| (lines, lines.function(function)));
        let (text, label, names, renamed) = Default::default();
        let (width, is_region, item_is_published) = (Cell::new(1), false, true);
        Self {
            executable,
            function,
            declarations,
            lines,
            text,
            label,
            names,
            renamed,
            width,
            is_region,
            item_is_published,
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

    pub fn declare(&self, declaration: String) {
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
        let address = self.fresh();
        put!(self, "{address} = getelementptr i8, ptr %context, i64 {offset}");
        address
    }

    pub fn load_context(&self, name: impl fmt::Display, ty: &str, offset: usize) {
        let address = self.context_address(offset);
        put!(self, "{name} = load {ty}, ptr {address}, align 8, {INVARIANT}");
    }

    pub fn publish_item(&self, item: &str) {
        let address = self.context_address(offset_of!(Context, item));
        put!(self, "store i64 {item}, ptr {address}, align 8");
    }

    fn debug_attributes(&self) -> String {
        self.lines.map_or(String::new(), |(_, node)| format!(" uwtable !dbg !{node}"))
    }

    /// Prints an instruction with its source line, if lines are wanted.
    fn placed(&self, inst: &Inst) {
        let Some((lines, node)) = self.lines else { return self.inst(inst) };
        let (before, location) = (self.text.take(), lines.location(node, inst.place));
        self.inst(inst);
        let place = |line: &str| {
            if line.starts_with(' ') { format!("{line}, !dbg !{location}\n") } else { format!("{line}\n") }
        };
        self.text.replace_with(|text| before + &text.lines().map(place).collect::<String>());
    }

    pub fn start_region(&self, name: &str) {
        put!(
            self,
            "define void @{name}(ptr %context, i64 %first, i64 %end) nounwind \"min-legal-vector-width\"=\"512\"{} {{",
            self.debug_attributes()
        );
        self.start_block("%entry");
        self.load_context("%width", "i64", offset_of!(Context, local_size));
        self.load_context("%height", "i64", offset_of!(Context, local_size) + 8);
        self.load_context("%frames", "ptr", offset_of!(Context, frames));
        self.load_context("%columns", "ptr", offset_of!(Context, columns));
        self.load_context("%stops", "ptr", offset_of!(Context, stops));
    }

    /// Finds the private memory of `%item`, which is the first of its vector.
    pub fn find_frame(&self) {
        put!(self, "%frame_number = and i64 %item, {}", self.executable.frame_mask() as i64);
        for (name, size) in [("frame", self.executable.frame_bytes), ("column", self.executable.column_bytes)] {
            put!(self, "%{name}_offset = mul i64 %frame_number, {size}");
            put!(self, "%{name} = getelementptr i8, ptr %{name}s, i64 %{name}_offset");
        }
    }

    /// The address of a slot in the column memory.
    pub fn slot(&self, slot: u32) -> String {
        let address = self.fresh();
        put!(self, "{address} = getelementptr i8, ptr %column, i64 {}", slot as usize * self.executable.lanes.width);
        address
    }

    pub fn region(mut self, name: &str) -> String {
        self.is_region = true;
        self.item_is_published = self.function.insts().any(|inst| matches!(inst.op, Op::Hook(_) | Op::Call(_)));
        self.start_region(name);
        let hoisted = self.hoist();
        put!(self, "br label %row");
        self.start_block("%row");
        put!(self, "%start = phi i64 [%first, %entry], [%after_row, %row_done]");
        put!(self, "%start_x = urem i64 %start, %width");
        put!(self, "%rows = udiv i64 %start, %width");
        put!(self, "%id1 = urem i64 %rows, %height");
        put!(self, "%id2 = udiv i64 %rows, %height");
        put!(self, "%row_start = sub i64 %start, %start_x");
        put!(self, "%left = sub i64 %end, %row_start");
        put!(self, "%is_last = icmp ule i64 %left, %width");
        put!(self, "%end_x = select i1 %is_last, i64 %left, i64 %width");
        put!(self, "br label %work_item");
        self.start_block("%work_item");
        put!(self, "%id0 = phi i64 [%start_x, %row], [%next_x, %item_done]");
        put!(self, "%item = add nuw nsw i64 %row_start, %id0");
        self.find_frame();
        if self.item_is_published {
            self.publish_item("%item");
        }
        self.blocks(&hoisted);
        self.start_block("%item_done");
        put!(self, "%next_x = add nuw nsw i64 %id0, 1");
        put!(self, "%in_row = icmp ult i64 %next_x, %end_x");
        put!(self, "br i1 %in_row, label %work_item, label %row_done");
        self.start_block("%row_done");
        put!(self, "%after_row = add i64 %row_start, %width");
        put!(self, "br i1 %is_last, label %done, label %row");
        self.start_block("%done");
        put!(self, "ret void");
        self.finish("void")
    }

    pub fn helper(self, number: usize) -> String {
        let results = tuple_name(self.function.results.iter().copied());
        let params: String = self.function.params().iter().map(|&param| format!(", {:#}", self.v(param))).collect();
        put!(
            self,
            "define internal fastcc {results} @helper{number}({ITEM_ARGS}{params}) noinline nounwind{} {{",
            self.debug_attributes()
        );
        self.start_block("%entry");
        self.blocks(&self.hoist());
        self.finish(&format!("{results} zeroinitializer"))
    }

    pub fn finish(self, nothing: &str) -> String {
        self.start_block("%abandon");
        let flag = self.context_address(offset_of!(Context, abandoned));
        put!(self, "store i64 1, ptr {flag}, align 8");
        put!(self, "ret {nothing}\n}}");
        self.text.into_inner()
    }

    /// Prints, once, what is the same for the whole group. LLVM would not move a load above a check by itself.
    /// Gives, by value, whether it is done.
    pub fn hoist(&self) -> Vec<bool> {
        let function = self.function;
        let mut uniform: Vec<bool> =
            (0..function.value_count()).map(|index| function.constant(Value::new(index)).is_some()).collect();
        for inst in function.insts() {
            let varies = matches!(
                inst.op,
                Op::Frame
                    | Op::Column(_)
                    | Op::Routine(_)
                    | Op::Query(Query::LocalId | Query::LocalLinearId | Query::GlobalId, _)
            );
            if inst.op.is_pure() && !varies && inst.args.iter().all(|arg| uniform[arg.index()]) {
                self.inst(inst);
                uniform[inst.results[0].index()] = true;
            }
        }
        uniform
    }

    fn blocks(&self, hoisted: &[bool]) {
        put!(self, "br label %b0");
        let before = self.text.take();
        // For each block: its text, and the label and arguments of each edge into it.
        let mut bodies = Vec::new();
        let mut incoming = vec![Vec::new(); self.function.blocks.len()];
        for id in self.function.block_ids() {
            self.label.replace(format!("%b{}", id.0));
            let block = self.function.block(id);
            block
                .insts
                .iter()
                .filter(|inst| !inst.results.first().is_some_and(|result| hoisted[result.index()]))
                .for_each(|inst| self.placed(inst));
            for (label, edge) in self.terminator(&block.end) {
                incoming[edge.target.index()].push((label, &edge.args));
            }
            bodies.push(self.text.take());
        }
        self.text.replace(before);
        for ((id, body), edges) in self.function.block_ids().zip(bodies).zip(incoming) {
            self.start_block(&format!("%b{}", id.0));
            for (position, &param) in self.function.block(id).params.iter().enumerate().filter(|_| id != BlockId::ENTRY)
            {
                let sources: Vec<String> =
                    edges.iter().map(|(label, args)| format!("[{}, {label}]", self.v(args[position]))).collect();
                put!(self, "{} = phi {} {}", self.v(param), self.ty(param), sources.join(", "));
            }
            self.text.borrow_mut().push_str(&body);
        }
    }

    /// Gives the label that each edge leaves from.
    fn terminator(&self, end: &'a Terminator) -> Vec<(String, &'a Edge)> {
        let edges = end.edges();
        // A phi cannot tell two edges from one block apart, so those get blocks of their own.
        let is_repeated =
            |edge: &Edge| !edge.args.is_empty() && edges.iter().filter(|other| other.target == edge.target).count() > 1;
        let labels: Vec<String> = edges
            .iter()
            .map(|edge| if is_repeated(edge) { self.fresh() } else { format!("%b{}", edge.target.0) })
            .collect();
        self.branch(end, &labels);
        let here = self.label.borrow().clone();
        let sources = edges.iter().zip(labels).map(|(edge, label)| {
            if !is_repeated(edge) {
                return (here.clone(), edge);
            }
            self.start_block(&label);
            put!(self, "br label %b{}", edge.target.0);
            (label, edge)
        });
        sources.collect()
    }

    /// `labels` are those of the edges.
    pub fn branch(&self, end: &Terminator, labels: &[String]) {
        match end {
            Terminator::Jump(_) => put!(self, "br label {}", labels[0]),
            Terminator::Branch(condition, _) => {
                put!(self, "br {:#}, label {}, label {}", self.v(*condition), labels[0], labels[1])
            }
            Terminator::Switch(value, cases, _) => {
                put!(self, "switch {:#}, label {} [", self.v(*value), labels[cases.len()]);
                for (&case, label) in cases.iter().zip(labels) {
                    put!(self, "{} {}, label {label}", self.ty(*value), self.function.ty(*value).signed(case));
                }
                put!(self, "]");
            }
            Terminator::Return(values) => self.leave(values),
        }
    }

    fn leave(&self, values: &[Value]) {
        if self.is_region {
            if !self.executable.sync_points.is_empty() {
                let stop = self.fresh();
                put!(self, "{stop} = getelementptr i32, ptr %stops, i64 %item");
                put!(self, "store {:#}, ptr {stop}, align 4", self.v(values[0]));
            }
            return put!(self, "br label %item_done");
        }
        let ty = tuple_name(self.function.results.iter().copied());
        let tuple = values.iter().enumerate().fold("zeroinitializer".to_owned(), |tuple, (position, &value)| {
            let longer = self.fresh();
            put!(self, "{longer} = insertvalue {ty} {tuple}, {:#}, {position}", self.v(value));
            longer
        });
        put!(self, "ret {ty} {tuple}");
    }

    pub fn inst(&self, inst: &Inst) {
        match inst.op {
            Op::Binary(op) => self.binary(op, &self.v(inst.results[0]).to_string(), inst.args[0], inst.args[1]),
            ref op if op.is_pure() => self.pure(inst),
            _ => self.effect(inst),
        }
    }
}
