//! The loop over work-items that surrounds a region.

use std::mem::offset_of;

use clsan_ir::Op;
use clsan_ir::abi::Context;

use super::printer::Printer;

/// Each call of a region clears this memory, and a larger array is unlikely to end up in registers.
const MAX_STACK_BYTES: u64 = 8 << 10;

/// A part of each work-item's private memory.
struct Area {
    name: &'static str,
    bytes: u64,
    is_on_stack: bool,
    /// Otherwise this field of the context has the address of all work-items' parts.
    field: usize,
}

impl Printer<'_> {
    pub fn start_region(&self, name: &str) {
        let attributes = format!("nounwind \"min-legal-vector-width\"=\"512\"{}", self.debug_attributes());
        put!(self, "define void @{name}(ptr %context, i64 %first, i64 %end) {attributes} {{");
        self.start_block("%entry");
        self.add_debug_slots();
        self.load_context("%width", "i64", offset_of!(Context, local_size));
        self.load_context("%height", "i64", offset_of!(Context, local_size) + 8);
        self.load_context("%sync_point_ids", "ptr", offset_of!(Context, sync_point_ids));
        for Area { name, bytes, is_on_stack, field } in self.areas() {
            if !is_on_stack {
                self.load_context(format!("%{name}s"), "ptr", field);
                continue;
            }
            let size = bytes * self.executable.lanes.width as u64;
            put!(self, "%{name} = alloca [{size} x i8], align {}", (1 << bytes.trailing_zeros()).max(64));
            self.declare("void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
            put!(self, "call void @llvm.memset.p0.i64(ptr %{name}, i8 0, i64 {size}, i1 false)");
        }
    }

    /// On the stack, LLVM knows that no other access reaches private memory, and can keep it in registers.
    fn areas(&self) -> [Area; 2] {
        let executable = self.executable;
        let area = |name, bytes: u64, is_hidden: bool, field| {
            let fits = (1..=MAX_STACK_BYTES).contains(&(bytes * executable.lanes.width as u64));
            Area { name, bytes, is_on_stack: is_hidden && fits && self.declarations.is_speculative, field }
        };
        [
            area("frame", executable.frame_bytes, executable.has_hidden_frames(), offset_of!(Context, frames)),
            area(
                "tile",
                executable.interleaved_bytes,
                executable.sync_points.is_empty(),
                offset_of!(Context, interleaved),
            ),
        ]
    }

    /// Computes the `%frame` of `%item`, the first of its vector, and that vector's `%tile` of interleaved memory.
    pub fn find_frame(&self) {
        put!(self, "%frame_number = and i64 %item, {}", self.executable.frame_mask() as i64);
        for Area { name, bytes, .. } in self.areas().into_iter().filter(|area| !area.is_on_stack) {
            put!(self, "%{name}_offset = mul i64 %frame_number, {bytes}");
            put!(self, "%{name} = getelementptr i8, ptr %{name}s, i64 %{name}_offset");
        }
    }

    /// The address of a spill slot.
    pub fn slot(&self, slot: u32) -> String {
        compute!(self, "getelementptr i8, ptr %tile, i64 {}", slot as usize * self.executable.lanes.width)
    }

    pub fn region(mut self, number: usize, name: &str) -> String {
        self.item_is_published = self.function.insts().any(|inst| matches!(inst.op, Op::CallHook(_) | Op::Call(_)));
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
        self.fill_debug_slots();
        if let Some(point) = number.checked_sub(1) {
            self.stop_if_visited(self.executable.sync_points[point].loc);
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
}
