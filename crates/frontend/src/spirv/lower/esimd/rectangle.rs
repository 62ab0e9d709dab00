//! Reads and writes a rectangle of a surface, which may reach over its edges.
//!
//! One that lies wholly inside is moved row by row. Any other is moved by a loop, through a copy in private memory.

use clsan_diagnostic::problem::kernel::VectorOperation;
use clsan_ir::control::{for_range, if_else, if_then};
use clsan_ir::{Binary, Builder, Compare, SourceLocId, Type, Value, Values};

use super::Lowering;
use crate::lowering::UNALIGNED;

/// Its numbers are `i64`s, and all but the height count bytes.
#[derive(Clone, Copy)]
pub struct Surface {
    pub start: Value,
    pub width: Value,
    pub height: Value,
    pub pitch: Value,
    /// For an image, the size of a pixel. A read outside it repeats the nearest one, where others give zeros.
    pub pixel: Option<Value>,
}

#[derive(Clone, Copy)]
pub struct Rectangle {
    pub surface: Surface,
    /// `i64`s: the byte in its row at which it starts, and that row.
    pub x: Value,
    pub y: Value,
    pub element: Type,
    pub columns: usize,
    pub rows: usize,
}

impl Surface {
    fn address(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let row = b.mul(y, self.pitch);
        let offset = b.add(row, x);
        b.ptr_add(self.start, offset)
    }

    fn contains(self, b: &mut Builder, [x, y]: [Value; 2], bytes: u64, rows: u64) -> Value {
        [(x, bytes, self.width), (y, rows, self.height)].into_iter().fold(
            b.bool(true),
            |holds, (start, length, limit)| {
                let end = b.binary_imm(Binary::Add, start, length);
                let zero = b.i64(0);
                let starts_inside = b.compare(Compare::SLe, zero, start);
                let ends_inside = b.compare(Compare::SLe, end, limit);
                let is_inside = b.and(starts_inside, ends_inside);
                b.and(holds, is_inside)
            },
        )
    }

    /// The same byte of the nearest pixel. A pixel's size is a power of two.
    fn nearest(self, b: &mut Builder, [x, y]: [Value; 2], pixel: Value) -> [Value; 2] {
        let low_bits = b.binary_imm(Binary::Sub, pixel, 1);
        let byte = b.and(x, low_bits);
        let start = b.sub(x, byte);
        let last = [b.sub(self.width, pixel), b.binary_imm(Binary::Sub, self.height, 1)];
        let [start, y] = [(start, last[0]), (y, last[1])].map(|(number, last)| {
            let limited = b.binary(Binary::SMin, number, last);
            b.binary_imm(Binary::SMax, limited, 0)
        });
        [b.add(start, byte), y]
    }
}

impl Rectangle {
    fn row_bytes(self) -> u64 {
        self.columns as u64 * self.element.bytes()
    }

    /// What the edges never cut.
    fn unit(self) -> Type {
        if self.surface.pixel.is_some() { Type::I8 } else { self.element }
    }

    /// Emits `row` for each row's number and address if all are inside, and otherwise `unit` for each unit's offset in
    /// the rectangle and its position on the surface. `locs` has the location of each row, then that of the units.
    fn visit(
        self,
        b: &mut Builder,
        locs: &[SourceLocId],
        mut row: impl FnMut(&mut Builder, usize, Value),
        unit: impl FnOnce(&mut Builder, Value, [Value; 2]),
    ) {
        let is_inside = self.surface.contains(b, [self.x, self.y], self.row_bytes(), self.rows as u64);
        let by_rows = |b: &mut Builder| {
            for (number, &loc) in locs[..self.rows].iter().enumerate() {
                b.loc = loc;
                let y = b.binary_imm(Binary::Add, self.y, number as u64);
                let address = self.surface.address(b, self.x, y);
                row(b, number, address);
            }
            Vec::new()
        };
        let by_units = |b: &mut Builder| {
            b.loc = locs[self.rows];
            let [start, end] = [0, self.row_bytes() * self.rows as u64].map(|bytes| b.i64(bytes));
            for_range(b, start, end, self.unit().bytes(), |b, offset| {
                let right = b.binary_imm(Binary::URem, offset, self.row_bytes());
                let down = b.binary_imm(Binary::UDiv, offset, self.row_bytes());
                let position = [b.add(self.x, right), b.add(self.y, down)];
                unit(b, offset, position);
            });
            Vec::new()
        };
        if_else(b, is_inside, by_rows, by_units);
    }
}

impl Lowering<'_, '_, '_> {
    fn row_locs(&mut self, rectangle: Rectangle) -> Vec<SourceLocId> {
        let Rectangle { columns, rows, surface, .. } = rectangle;
        let operation = if surface.pixel.is_some() { VectorOperation::MediaBlock } else { VectorOperation::Block2d };
        let lanes = (0..rows).map(|row| (row * columns, columns)).chain([(0, 0)]);
        lanes.map(|(first, count)| self.lanes_loc(operation, first, count)).collect()
    }

    /// Gives its elements, row after row.
    pub(super) fn read_rectangle(&mut self, rectangle: Rectangle) -> Values {
        let Rectangle { surface, element, columns, rows, .. } = rectangle;
        let loc = self.b.loc;
        let locs = self.row_locs(rectangle);
        let copy = self.vector_variable(element, columns * rows);
        let read_row = |b: &mut Builder, number: usize, address| {
            let lanes = b.load(UNALIGNED, address, element, columns);
            let target = b.ptr_add_imm(copy, number as u64 * rectangle.row_bytes());
            b.store(UNALIGNED, target, &lanes);
        };
        let read_unit = |b: &mut Builder, offset, position| {
            let unit = rectangle.unit();
            let ([x, y], is_inside) = match surface.pixel {
                Some(pixel) => (surface.nearest(b, position, pixel), b.bool(true)),
                None => (position, surface.contains(b, position, unit.bytes(), 1)),
            };
            let load = |b: &mut Builder| {
                let address = surface.address(b, x, y);
                b.load(UNALIGNED, address, unit, 1).to_vec()
            };
            let value = if_else(b, is_inside, load, |b| vec![b.int(unit, 0)]);
            let target = b.ptr_add(copy, offset);
            b.store(UNALIGNED, target, &value);
        };
        rectangle.visit(&mut self.b, &locs, read_row, read_unit);
        self.b.loc = loc;
        // A load for each row, so that those that are never used go away.
        let rows = (0..rows as u64).flat_map(|row| {
            let address = self.b.ptr_add_imm(copy, row * rectangle.row_bytes());
            self.b.load(UNALIGNED, address, element, columns)
        });
        rows.collect()
    }

    /// What lies outside the surface is left out.
    pub(super) fn write_rectangle(&mut self, rectangle: Rectangle, elements: &[Value]) {
        let Rectangle { surface, columns, .. } = rectangle;
        let locs = self.row_locs(rectangle);
        let copy = self.spill(elements);
        let write_row =
            |b: &mut Builder, row: usize, address| b.store(UNALIGNED, address, &elements[row * columns..][..columns]);
        let write_unit = |b: &mut Builder, offset, [x, y]: [Value; 2]| {
            let is_inside = surface.contains(b, [x, y], rectangle.unit().bytes(), 1);
            if_then(b, is_inside, |b| {
                let source = b.ptr_add(copy, offset);
                let value = b.load(UNALIGNED, source, rectangle.unit(), 1);
                let address = surface.address(b, x, y);
                b.store(UNALIGNED, address, &value);
            });
        };
        rectangle.visit(&mut self.b, &locs, write_row, write_unit);
    }
}
