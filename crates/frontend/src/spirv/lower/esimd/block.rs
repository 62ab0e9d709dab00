//! 2D blocks of memory and media blocks of images: their operands, their rules, and how they lie in a vector.

use clsan_diagnostic::problem::kernel::BlockRule;
use clsan_ir::control::if_then;
use clsan_ir::{Binary, Builder, Compare, ImageQuery, Op as IrOp, RuntimeCall, Space, Type, Value, Values};

use super::rectangle::{Rectangle, Surface};
use super::{Intrinsic, Lowered, Lowering, Result};
use crate::builtins::image;

/// No GPU has more room for one vector.
const MAX_ELEMENTS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Rows,
    Columns,
    /// The elements of a column that fill 4 bytes lie together, as `dpas` wants them.
    Packed,
}

/// Blocks that lie side by side on their surface.
#[derive(Clone, Copy)]
struct Layout {
    order: Order,
    blocks: usize,
    width: usize,
    height: usize,
}

impl Layout {
    /// For each element of the rectangle, row after row, its lane among `count`. Rows are padded to a power of two, and
    /// each block has an equal share of the lanes.
    fn lanes(self, element: Type, count: usize) -> impl Iterator<Item = usize> {
        let Self { order, blocks, width, height } = self;
        let size = element.bytes() as usize;
        let together = if order == Order::Packed { (4 / size).max(1) } else { 1 };
        let pitch = if order == Order::Columns { height } else { width * together }.next_power_of_two();
        (0..height).flat_map(move |row| (0..blocks * width).map(move |column| (row, column))).map(
            move |(row, column)| {
                let start = column / width * (count / blocks);
                let column = column % width;
                match order {
                    Order::Columns => start + column * pitch + row,
                    _ => start + row / together * pitch + column * together + row % together,
                }
            },
        )
    }
}

impl Lowering<'_, '_, '_> {
    pub(super) fn block_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        match call.name {
            "media.ld" | "media.st" => self.media_block(call),
            "lsc.load2d.stateless" | "lsc.store2d.stateless" => self.block_by_operands(call),
            "lsc.load.2d.ugm.desc" | "lsc.store.2d.ugm.desc" => self.block_by_descriptor(call, Order::Rows),
            "lsc.load.2d.ugm.desc.transpose" => self.block_by_descriptor(call, Order::Columns),
            "lsc.load.2d.ugm.desc.vnni" => self.block_by_descriptor(call, Order::Packed),
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// The operands are a modifier, the image, a plane, the width in bytes, x in bytes, y, and what is stored.
    fn media_block(&mut self, call: &Intrinsic) -> Result<Values> {
        let b = &mut self.b;
        let data = call.lanes(6).ok();
        let (element, count) = if data.is_some() { call.arg(6)?.ty.lane_shape()? } else { call.shape()? };
        let size = element.bytes() as usize;
        let width = call.literal(b, 3)?;
        let pitch = width.next_power_of_two().max(4) / size;
        call.require(element != Type::I1 && width > 0 && width % size == 0 && count >= pitch)?;
        let surface = call.integer(b, 1, Type::I32)?;
        let bound = b.emit(IrOp::ImageSurface, &[surface], &[Type::I64, Type::Ptr(Space::Global)]);
        let queries = [ImageQuery::Width, ImageQuery::Height, ImageQuery::RowPitch, ImageQuery::PixelSize];
        let [pixels, height, row_pitch, pixel] = queries.map(|query| image::info(b, bound[0], query, Type::I64));
        let surface = Surface {
            start: bound[1],
            width: b.mul(pixels, pixel),
            height: b.binary_imm(Binary::UMax, height, 1),
            pitch: row_pitch,
            pixel: Some(pixel),
        };
        let x = call.signed(b, 4)?;
        let y = call.signed(b, 5)?;
        if data.is_some() {
            require_multiple(b, BlockRule::MediaColumnAlignment, x, 4);
        }
        let rectangle = Rectangle { surface, x, y, element, columns: width / size, rows: count / pitch };
        let lanes = (0..rectangle.rows).flat_map(|row| (row * pitch..).take(rectangle.columns));
        self.move_block(call, rectangle, lanes, data)
    }

    /// The operands are the mask, two cache hints, the elements' size, their order, the number of blocks, their width
    /// and height, whether they are packed, the surface's four numbers, x, y, and what is stored.
    fn block_by_operands(&mut self, call: &Intrinsic) -> Result<Values> {
        const TRANSPOSED: usize = 2;
        let order = match (call.literal(&self.b, 4)?, call.literal(&self.b, 8)?) {
            (TRANSPOSED, _) => Order::Columns,
            (_, 0) => Order::Rows,
            _ => Order::Packed,
        };
        let layout = self.layout(call, order, 5)?;
        let mut numbers = Values::new();
        for position in 9..15 {
            numbers.push(call.integers(position)?[0]);
        }
        self.block_2d(call, layout, &numbers, call.lanes(15).ok())
    }

    /// The operands are the mask, cache hints, the number of blocks, their width and height, a descriptor, what to add
    /// to its x and y, and what is stored.
    fn block_by_descriptor(&mut self, call: &Intrinsic, order: Order) -> Result<Values> {
        let layout = self.layout(call, order, 2)?;
        let descriptor = call.integers(5)?;
        call.require(descriptor.len() >= 7 && self.b.ty(descriptor[0]) == Type::I32)?;
        let mut numbers = Values::from(&descriptor[1..7]);
        numbers[0] = self.join(&descriptor[..2], Type::I64);
        for (number, position) in [(4, 6), (5, 7)] {
            let offset = call.signed(&mut self.b, position)?;
            let offset = self.b.resize(offset, Type::I32, true);
            numbers[number] = self.b.add(numbers[number], offset);
        }
        let data = if call.result.lanes()?.is_empty() { Some(call.lanes(8)?) } else { None };
        self.block_2d(call, layout, &numbers, data)
    }

    fn layout(&self, call: &Intrinsic, order: Order, at: usize) -> Result<Layout> {
        let blocks = call.literal(&self.b, at)?;
        let width = call.literal(&self.b, at + 1)?;
        let height = call.literal(&self.b, at + 2)?;
        call.require((1..=MAX_ELEMENTS).contains(&(blocks * width * height)))?;
        Ok(Layout { order, blocks, width, height })
    }

    /// `numbers` has the surface's address, then its width, height and pitch, each less 1, then x in elements, and y.
    fn block_2d(
        &mut self,
        call: &Intrinsic,
        layout: Layout,
        numbers: &[Value],
        data: Option<&[Value]>,
    ) -> Result<Values> {
        let b = &mut self.b;
        let (element, count) = data.map_or_else(|| call.shape(), |data| Ok((b.ty(data[0]), data.len())))?;
        // The headers never switch a block off.
        call.require(element != Type::I1 && call.bits(b, 0)? == 1)?;
        let address = b.to_word(numbers[0]);
        let [width, height, pitch] = [1, 2, 3].map(|index| {
            let less = b.to_word(numbers[index]);
            b.binary_imm(Binary::Add, less, 1)
        });
        let [column, y] = [4, 5].map(|index| b.resize(numbers[index], Type::I64, true));
        let x = b.binary_imm(Binary::Mul, column, element.bytes());
        let excess = b.binary_imm(Binary::And, address, 63);
        require_multiple(b, BlockRule::BaseAlignment, excess, 64);
        require_multiple(b, BlockRule::ColumnAlignment, x, 4);
        let least_width = b.i64(64);
        let width_faults = [
            (BlockRule::LeastWidth, b.compare(Compare::ULt, width, least_width), width),
            not_multiple(b, BlockRule::WidthAlignment, width, 4),
        ];
        let pitch_faults = [
            (BlockRule::LeastPitch, b.compare(Compare::ULt, pitch, width), pitch),
            not_multiple(b, BlockRule::PitchAlignment, pitch, 8),
        ];
        report_first(b, &[width_faults, pitch_faults].concat());
        let surface =
            Surface { start: b.bitcast(address, Type::Ptr(Space::Generic)), width, height, pitch, pixel: None };
        let rectangle =
            Rectangle { surface, x, y, element, columns: layout.blocks * layout.width, rows: layout.height };
        self.move_block(call, rectangle, layout.lanes(element, count), data)
    }

    /// `lanes` has the lane of each of the rectangle's elements. A load fills the others with zeros.
    fn move_block(
        &mut self,
        call: &Intrinsic,
        rectangle: Rectangle,
        lanes: impl Iterator<Item = usize>,
        data: Option<&[Value]>,
    ) -> Result<Values> {
        self.cx.count_lanes(rectangle.columns * rectangle.rows)?;
        if let Some(data) = data {
            let elements: Option<Values> = lanes.map(|lane| data.get(lane).copied()).collect();
            self.write_rectangle(rectangle, &elements.ok_or_else(|| call.bad_operands())?);
            return Ok(Values::new());
        }
        let (ty, count) = call.shape()?;
        let mut result = Values::from_elem(self.b.int(ty, 0), count);
        for (lane, element) in lanes.zip(self.read_rectangle(rectangle)).filter(|&(lane, _)| lane < count) {
            result[lane] = element;
        }
        Ok(result)
    }
}

/// A rule, whether it is broken, and the number that breaks it.
type Fault = (BlockRule, Value, Value);

fn not_multiple(b: &mut Builder, rule: BlockRule, bytes: Value, unit: u64) -> Fault {
    let excess = b.binary_imm(Binary::And, bytes, unit - 1);
    (rule, b.compare_imm(Compare::Ne, excess, 0), bytes)
}

fn require_multiple(b: &mut Builder, rule: BlockRule, bytes: Value, unit: u64) {
    let fault = not_multiple(b, rule, bytes, unit);
    report_first(b, &[fault]);
}

/// One mistake, such as a forgotten `- 1`, breaks several rules.
fn report_first(b: &mut Builder, faults: &[Fault]) {
    let mut is_first = b.bool(true);
    for &(rule, is_broken, bytes) in faults {
        let is_reported = b.and(is_first, is_broken);
        if_then(b, is_reported, |b| b.effect(IrOp::RuntimeCall(RuntimeCall::BrokenRule(rule)), &[bytes]));
        is_first = b.xor(is_first, is_reported);
    }
}
