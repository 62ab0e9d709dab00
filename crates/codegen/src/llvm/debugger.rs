//! What scalar code has only under a debugger: source lines, the slots behind its variables, and places to stop at.

use std::mem::offset_of;

use clsan_ir::abi::Context;
use clsan_ir::{Block, SourceLocId};

use super::lines::{CONTEXT_SLOT, FRAME_SLOT, IDS_SLOT};
use super::metadata::Node;
use super::printer::Printer;

/// Stands for the declarations of variables, which are known once the whole function is printed.
const DECLARES: &str = "; declares\n";

impl Printer<'_> {
    pub fn debug_attributes(&self) -> String {
        self.lines.as_ref().map_or(String::new(), |lines| format!(" uwtable !dbg {}", lines.subprogram))
    }

    /// For the entry block.
    pub fn add_debug_slots(&self) {
        if self.lines.is_some() {
            put!(self, "{FRAME_SLOT} = alloca ptr");
            put!(self, "{CONTEXT_SLOT} = alloca ptr");
            put!(self, "{IDS_SLOT} = alloca [9 x i64]");
            self.text.borrow_mut().push_str(DECLARES);
        }
    }

    /// For the start of a work-item.
    pub fn fill_debug_slots(&self) {
        if self.lines.is_none() {
            return;
        }
        put!(self, "store ptr %frame, ptr {FRAME_SLOT}");
        put!(self, "store ptr %context, ptr {CONTEXT_SLOT}");
        for axis in 0..3 {
            let field = |offset| compute!(self, "load i64, ptr {}", self.context_address(offset + 8 * axis));
            let global = compute!(self, "add i64 {}, %id{axis}", field(offset_of!(Context, group_start)));
            let ids = [global, format!("%id{axis}"), field(offset_of!(Context, group_id))];
            for (row, id) in ids.iter().enumerate() {
                let address = compute!(self, "getelementptr i64, ptr {IDS_SLOT}, i64 {}", 3 * row + axis);
                put!(self, "store i64 {id}, ptr {address}");
            }
        }
    }

    /// Where a block starts. Code without a line of its own continues the line before it, or else starts the next.
    pub fn start_lines(&self, block: &Block, is_entry: bool) {
        let Some(lines) = &self.lines else { return };
        let locs = block.insts.iter().map(|inst| inst.loc).chain([block.end_loc]);
        let first = locs.filter(|_| !is_entry).find_map(|loc| lines.location(loc));
        self.location.set(first.or(self.location.get().filter(|_| !is_entry)));
    }

    /// Gives a source location to what `print` prints.
    pub fn located<T>(&self, loc: SourceLocId, print: impl FnOnce() -> T) -> T {
        let Some(lines) = &self.lines else { return print() };
        self.location.set(lines.location(loc).or(self.location.get()));
        let before = self.text.take();
        let result = print();
        self.text.replace_with(|text| before + &with_location(text, self.location.get().unwrap_or(lines.outside)));
        result
    }

    pub fn finish_text(self) -> String {
        let text = self.text.into_inner();
        let Some(lines) = self.lines else { return text };
        with_location(&text, lines.outside).replace(DECLARES, &lines.declares.into_inner())
    }

    /// Follows the call of a hook.
    pub fn pause_if_asked(&self) {
        let Some(lines) = &self.lines else { return };
        let flag = format!("ptr inttoptr (i64 {} to ptr)", lines.debugging.pause_flag);
        let asked = compute!(self, "load volatile i1, {flag}");
        self.side_path(&compute!(self, "xor i1 {asked}, true"), None, || {
            self.trap();
            put!(self, "store volatile i8 0, {flag}");
        });
    }

    /// Starts the region that follows a sync point. See [`Context::is_visit`].
    pub fn stop_if_visited(&self, sync_point: SourceLocId) {
        if self.lines.is_none() {
            return;
        }
        let asked = compute!(self, "load i1, ptr {}", self.context_address(offset_of!(Context, is_visit)));
        put!(self, "br i1 {asked}, label %visit, label %resume");
        self.start_block("%resume");
        let rest = self.text.take();
        self.start_block("%visit");
        self.located(sync_point, || {
            self.trap();
            put!(self, "ret void");
        });
        // It goes last, so that a breakpoint on the function, which takes its lowest address, is not in it.
        self.tail.replace(self.text.replace(rest));
        self.label.replace("%resume".into());
    }

    fn trap(&self) {
        self.declare("void @llvm.debugtrap()");
        put!(self, "call void @llvm.debugtrap()");
    }
}

/// Adds the location to each instruction that has none.
fn with_location(text: &str, location: Node) -> String {
    let mut is_in_switch = false;
    let lines = text.lines().map(|line| {
        is_in_switch = line.ends_with('[') || is_in_switch && line.trim() != "]";
        let ends_instruction = line.starts_with(' ') && !is_in_switch && !line.contains("!dbg");
        if ends_instruction { format!("{line}, !dbg {location}\n") } else { format!("{line}\n") }
    });
    lines.collect()
}
