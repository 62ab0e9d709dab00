//! Branches, loops, barriers and private arrays, which vector lanes must follow as scalar code does.

use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{
    BASELINE, agrees, assert_mostly_speculative, buffer, cases, optimised, pick, range, run, speculative,
};

const TABLE: usize = 4096;

struct Writer<'a> {
    rng: &'a mut Rng,
    /// How many loops are open.
    loops: usize,
    /// Work-items may return early unless there are barriers.
    has_barriers: bool,
}

impl Writer<'_> {
    fn number(&mut self, depth: u32) -> String {
        if depth == 0 {
            let counter = format!("i{}", self.rng.usize(..=self.loops));
            return pick(
                self.rng,
                &["a", "b", "u", "u", "x", "y", "id", "n", "3", "(int)get_group_id(0)", &counter, &counter],
            )
            .into();
        }
        let [left, right] = [(); 2].map(|()| {
            let depth = self.rng.u32(..depth);
            self.number(depth)
        });
        match self.rng.u8(..14) {
            0 => format!("table[({left} & 1023) + id]"),
            1 => format!("table[id * {} + i0]", self.rng.u8(1..6)),
            2 => format!("table[({left}) & 4095]"),
            3 => format!("mine[({left}) & 3]"),
            4 => format!("({left} < {right} ? {left} : u)"),
            5 => format!("({left} / (({right} & 7) + 1))"),
            6 => format!("vload2(id, table).{}", pick(self.rng, &["x", "y"])),
            7 => format!("(int)(((long)({left}) * 3 + (uint)({right})) >> 31)"),
            8 => format!("(int)(sin((float)({left} & 15)) * 9)"),
            _ => format!("({left} {} {right})", pick(self.rng, &["+", "+", "-", "*", "^", "&", ">>"])),
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..5) {
            0 => format!("{} {} {}", self.condition(), pick(self.rng, &["&&", "||"]), self.condition()),
            1 => format!("({} & 1)", self.number(1)),
            _ => format!("{} {} {}", self.number(0), pick(self.rng, &["<", ">=", "!="]), self.number(0)),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 6 } else { 12 }) {
            0 => format!("u = u * 3 + i{};", self.loops),
            1 => format!("mine[{} & 3] = {};", self.number(0), self.number(1)),
            2 if self.loops > 0 => format!("if ({}) {};", self.condition(), pick(self.rng, &["break", "continue"])),
            3 if !self.has_barriers => format!("if ({}) {{ out[id * 4] = a; return; }}", self.condition()),
            2..6 => format!("{} += {};", pick(self.rng, &["a", "b"]), self.number(2)),
            6 => format!("if ({}) {{ {} }}", self.condition(), self.block(depth - 1)),
            7 | 8 => format!(
                "if ({}) {{ {} }} else {{ {} }}",
                self.condition(),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            9 => {
                let [first, second, third] = [(); 3].map(|()| self.statement(depth - 1));
                format!(
                    "switch ({} & 3) {{ case 0: {first} case 1: {second} break; case 3: break; default: {third} }}",
                    self.number(0)
                )
            }
            _ => {
                let limit = self.number(0);
                self.loops += 1;
                let i = format!("i{}", self.loops);
                let body = self.block(depth - 1);
                self.loops -= 1;
                match self.rng.bool() {
                    true => format!("for ({i} = 0; {i} < ({limit} & 3); {i}++) {{ {body} }} b += {i};"),
                    false => format!("{i} = 0; do {{ {body} }} while (++{i} < ({limit} & 3)); a ^= {i};"),
                }
            }
        }
    }

    fn kernel(&mut self) -> String {
        let mut body = self.block(3);
        if self.has_barriers {
            let swap =
                "tile[me] = a; barrier(CLK_LOCAL_MEM_FENCE); b += tile[(me + 1) % size]; barrier(CLK_LOCAL_MEM_FENCE);";
            let sync = pick(
                self.rng,
                &[swap, swap, "b += work_group_reduce_add(a);", "a += sub_group_scan_inclusive_max(b);"],
            );
            body = format!("for (i0 = 0; i0 < 2; i0++) {{ {body} {sync} {} }}", self.block(1));
        }
        format!(
            "(global int *out, global const int *table, int n) {{
            local int tile[256];
            int x = get_local_id(0), y = get_global_id(1), id = y * get_global_size(0) + get_global_id(0);
            int me = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
            int a = id, b = 1, u = n, i0 = 0, i1 = 0, i2 = 0, i3 = 0, mine[4] = {{1, 2, 3, 4}};
            {body}
            vstore3((int3)(a, b ^ u, mine[n & 3] + mine[x & 3]), 0, out + id * 4);
            }}"
        )
    }
}

#[test]
fn lanes_compute_what_scalar_code_does() {
    let make = |rng: &mut Rng| {
        let local = pick(rng, &[[64, 1], [16, 2], [8, 4], [7, 3], [20, 1], [4, 1]]);
        let global = [local[0] * 2 + pick(rng, &[0, 0, 3]), local[1] * 2];
        let lanes = pick(rng, &[4, 8, 16, 16]);
        let has_barriers = rng.u8(..3) == 0;
        ((range(global, local), lanes, rng.u64(..)), Writer { rng, loops: 0, has_barriers }.kernel())
    };
    let mut was_speculative = Vec::new();
    for ((range, lanes, seed), text, kernel) in cases(40, make) {
        let mut rng = Rng::with_seed(seed);
        let table: Vec<u8> = (0..TABLE).flat_map(|_| rng.i32(-9..40).to_le_bytes()).collect();
        let number = Argument::Value(rng.i32(0..9).to_le_bytes().into());
        let arguments = || [buffer(&[0; 4 * TABLE], 0), buffer(&table, table.len()), number.clone()];
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        // A few kernels overflow an `int`, on which the tiers must agree too.
        assert!(
            baseline.findings.iter().all(|finding| finding.1.contains("overflows")),
            "{:?}\n{text}",
            baseline.findings
        );
        let finished = agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, lanes));
        was_speculative.extend(baseline.findings.is_empty().then_some(finished));
        agrees(&baseline, &text, &kernel, range, &arguments(), optimised(true));
    }
    assert_mostly_speculative(&was_speculative);
}
