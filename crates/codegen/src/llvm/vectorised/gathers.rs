//! Accesses whose lanes have addresses of their own.
//!
//! Without mask registers, LLVM would branch for each lane of a masked gather or scatter, and such branches follow the
//! data. So the inactive lanes access spare memory instead. Adjacent elements of one lane are moved four at a time, and
//! transposed.

use clsan_ir::{Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::VectorPrinter;
use crate::llvm::type_name;

/// The side of a transposed square.
const SIDE: usize = 4;
/// The largest vector type has this size.
const SPARE_BYTES: u64 = 128;

/// Where each lane accesses memory.
struct Addresses {
    vector: String,
    /// The lanes that make the access.
    mask: String,
    /// How many of a lane's first elements are transposed.
    transposed: usize,
    /// The address of lane 0 and the bytes from one lane to the next, if all follow from those.
    stride: Option<(String, i64)>,
}

impl VectorPrinter<'_> {
    /// Returns a vector for each of the `count` elements that a lane loads.
    pub(super) fn gather(&self, pointer: Value, ty: Type, count: usize) -> Vec<String> {
        let addresses = self.addresses(pointer, ty, count, || {
            let zeros = format!("@zeros = private constant [{SPARE_BYTES} x i8] zeroinitializer\n");
            self.declarations.lines.borrow_mut().insert(zeros);
            "@zeros"
        });
        let mut loaded = Vec::new();
        for first in (0..addresses.transposed).step_by(SIDE) {
            let load = |lane| {
                let address = self.address_in(&addresses, lane, ty, first);
                compute!(self, "load <{SIDE} x {}>, ptr {address}, align 1", type_name(ty))
            };
            let row = |row| self.concatenate(ty, SIDE, (row..self.lanes).step_by(SIDE).map(load).collect());
            loaded.extend(self.transpose(ty, &std::array::from_fn(row)));
        }
        let [vector, pointers, masks] = [ty, Type::RAW_PTR, Type::I1].map(|ty| self.vector(ty));
        for index in addresses.transposed..count {
            let (name, operands) = self.intrinsic_for("gather", &addresses, ty, index);
            self.declare(format!("{vector} {name}({pointers}, i32, {masks}, {vector})"));
            loaded.push(compute!(self, "call {vector} {name}({operands}, {vector} zeroinitializer)"));
        }
        loaded
    }

    pub(super) fn scatter(&self, pointer: Value, ty: Type, vectors: &[String]) {
        let addresses = self.addresses(pointer, ty, vectors.len(), || {
            self.stack_slots.borrow_mut().insert("%spare".into(), format!("[{SPARE_BYTES} x i8]"));
            "%spare"
        });
        for (part, columns) in vectors[..addresses.transposed].as_chunks().0.iter().enumerate() {
            let rows = self.transpose(ty, columns);
            for lane in 0..self.lanes {
                let start = lane - lane % SIDE;
                let own = self.shuffle(ty, self.lanes, [&rows[lane % SIDE], "poison"], (start..start + SIDE).collect());
                let address = self.address_in(&addresses, lane, ty, part * SIDE);
                put!(self, "store <{SIDE} x {}> {own}, ptr {address}, align 1", type_name(ty));
            }
        }
        let [vector, pointers, masks] = [ty, Type::RAW_PTR, Type::I1].map(|ty| self.vector(ty));
        for (index, values) in vectors.iter().enumerate().skip(addresses.transposed) {
            let (name, operands) = self.intrinsic_for("scatter", &addresses, ty, index);
            self.declare(format!("void {name}({vector}, {pointers}, i32, {masks})"));
            put!(self, "call void {name}({vector} {values}, {operands})");
        }
    }

    fn addresses(&self, pointer: Value, ty: Type, count: usize, spare: impl FnOnce() -> &'static str) -> Addresses {
        let vector = self.lanes_of(pointer);
        let transposed = count - count % SIDE;
        if self.has_all_lanes() {
            let stride = match self.uniformity(pointer) {
                Uniformity::Strided(step) => Some((self.first_of(pointer), step)),
                Uniformity::Varying => None,
            };
            return Addresses { vector, mask: self.all_lanes(), transposed, stride };
        }
        if self.executable.lanes.has_mask_registers && transposed == 0 || count as u64 * ty.bytes() > SPARE_BYTES {
            return Addresses { vector, mask: self.mask.borrow().clone(), transposed: 0, stride: None };
        }
        let vector = self.where_active(Type::RAW_PTR, &vector, &self.splat(spare(), Type::RAW_PTR));
        Addresses { vector, mask: self.all_lanes(), transposed, stride: None }
    }

    fn address_in(&self, addresses: &Addresses, lane: usize, ty: Type, index: usize) -> String {
        let start = match &addresses.stride {
            Some((first, step)) => {
                compute!(self, "getelementptr i8, ptr {first}, i64 {}", step.wrapping_mul(lane as i64))
            }
            None => compute!(self, "extractelement {} {}, i32 {lane}", self.vector(Type::RAW_PTR), addresses.vector),
        };
        compute!(self, "getelementptr {}, ptr {start}, i64 {index}", type_name(ty))
    }

    /// Transposes each square that the same four lanes of these vectors make.
    fn transpose(&self, ty: Type, [a, b, c, d]: &[String; SIDE]) -> [String; SIDE] {
        // Picks from 4 on are in the second operand's square.
        let mix = |x: &String, y: &String, picks: [usize; SIDE]| {
            let pick = |at: usize| at - at % SIDE + picks[at % SIDE] % SIDE + picks[at % SIDE] / SIDE * self.lanes;
            self.shuffle(ty, self.lanes, [x, y], (0..self.lanes).map(pick).collect())
        };
        let [low_ab, low_cd] = [(a, b), (c, d)].map(|(x, y)| mix(x, y, [0, 4, 1, 5]));
        let [high_ab, high_cd] = [(a, b), (c, d)].map(|(x, y)| mix(x, y, [2, 6, 3, 7]));
        let [first, third] = [(&low_ab, &low_cd), (&high_ab, &high_cd)].map(|(x, y)| mix(x, y, [0, 1, 4, 5]));
        let [second, fourth] = [(&low_ab, &low_cd), (&high_ab, &high_cd)].map(|(x, y)| mix(x, y, [2, 3, 6, 7]));
        [first, second, third, fourth]
    }

    /// The name of a gather or scatter of one element, and its addresses, alignment and mask.
    fn intrinsic_for(&self, action: &str, addresses: &Addresses, ty: Type, index: usize) -> (String, String) {
        let pointers = self.vector(Type::RAW_PTR);
        let elements = compute!(self, "getelementptr {}, {pointers} {}, i64 {index}", type_name(ty), addresses.vector);
        let name = format!("@llvm.masked.{action}.{}.v{}p0", self.suffix(ty, self.lanes), self.lanes);
        (name, format!("{pointers} {elements}, i32 1, {} {}", self.vector(Type::I1), addresses.mask))
    }
}
