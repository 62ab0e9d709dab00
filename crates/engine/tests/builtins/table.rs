//! Evaluates a list of OpenCL C expressions of `x`, `y` and `z` on a fixed set of inputs, in one kernel.

use clsan_engine::{End, NdRange, TierOverrides};

use crate::number::Number;
use crate::support::{buffer, build, launch};

/// A multiple of every vector width.
const ROWS: usize = 480;

/// Says whether a result is right for the inputs. All are bits.
type Oracle = Box<dyn Fn([u64; 3], u64) -> bool>;

pub struct Table {
    input: Number,
    width: usize,
    columns: Vec<(Number, String, Oracle)>,
}

impl Table {
    pub fn new(input: Number, width: usize) -> Self {
        Self { input, width, columns: Vec::new() }
    }

    /// In `expression`, `#` stands for the width in a name, `T` for the inputs' type, and `whole` and `count` are
    /// variables of that type and of `int` at that width.
    pub fn add(&mut self, result: Number, expression: &str, oracle: impl Fn([u64; 3], u64) -> bool + 'static) {
        self.columns.push((result, expression.into(), Box::new(oracle)));
    }

    pub fn check(self) {
        let inputs = inputs(self.input);
        let size = self.input.bits as usize / 8;
        let lanes = (0..3).flat_map(|column| inputs.iter().map(move |row| row[column]));
        let bytes: Vec<u8> = lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        let output = run(&self.source(), &bytes, self.columns.len() * ROWS * 8, ROWS / self.width);
        let mut wrong = Vec::new();
        for ((result, expression, oracle), column) in self.columns.iter().zip(output.chunks(ROWS * 8)) {
            let found = column.chunks(result.bits as usize / 8).map(little_endian);
            if let Some((row, found)) = inputs.iter().zip(found).find(|&(&row, found)| !oracle(row, found)) {
                wrong.push(format!("{expression} of {row:x?} gave {found:x}"));
            }
        }
        assert!(wrong.is_empty(), "with {} lanes of {}: {wrong:#?}", self.width, self.input.name);
    }

    fn source(&self) -> String {
        let load = |column: usize| match self.width {
            1 => format!("in[{} + i]", column * ROWS),
            _ => format!("vload#(i, in + {})", column * ROWS),
        };
        let store = |(column, (result, expression, _)): (usize, &(Number, String, Oracle))| {
            let target = format!("(global {} *)(out + {})", result.name, column * ROWS);
            match self.width {
                1 => format!("({target})[i] = ({expression});\n"),
                _ => format!("vstore#(({expression}), i, {target});\n"),
            }
        };
        let name = self.input.name;
        let stores = self.columns.iter().enumerate().map(store).collect::<String>();
        let [x, y, z] = [0, 1, 2].map(load);
        let body = format!(
            "typedef {name}# T;
            kernel void table(global const {name} *in, global ulong *out) {{
                size_t i = get_global_id(0);
                T x = {x}, y = {y}, z = {z}, whole;
                int# count;
                {stores}
            }}"
        );
        let digits = if self.width == 1 { String::new() } else { self.width.to_string() };
        format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{}", body.replace('#', &digits))
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Every pair of edge values, then seeded ones: any bits, and numbers of a modest size.
fn inputs(ty: Number) -> Vec<[u64; 3]> {
    let edges = ty.edges();
    let count = edges.len();
    let pairs = (0..count * count).map(|at| [at / count, at, at / count + at * 3].map(|index| edges[index % count]));
    let mut state = 0x9E37_79B9_7F4A_7C15u64;
    let mut random = |modest: bool| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let bits = (state ^ state >> 29) as i64;
        match (modest, ty.is_float()) {
            (true, true) => ty.round((bits >> 11) as f64 / (1u64 << (46 + (bits & 7))) as f64),
            (true, false) => ty.wrap((bits >> (64 - ty.bits / 2)).into()),
            (false, _) => ty.wrap(bits.into()),
        }
    };
    pairs.chain((0..).map(|row| [(); 3].map(|()| random(row % 3 > 0)))).take(ROWS).collect()
}

/// Runs the source's only kernel, which must draw no finding, and returns its second buffer.
fn run(source: &str, input: &[u8], output_size: usize, items: usize) -> Vec<u8> {
    let arguments = [buffer(input, input.len()), buffer(&vec![0; output_size], 0)];
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [items as u64, 1, 1], local: [10, 1, 1] };
    let outcome = launch(&build(source, "-cl-std=CL3.0")[0], range, &arguments, TierOverrides::from_env());
    assert!(outcome.end == End::Completed && outcome.findings.is_empty(), "{:#?}", outcome.findings);
    arguments[1].region().unwrap().bytes().to_vec()
}
