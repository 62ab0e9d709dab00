//! Private arrays with partial initialisers, structs, unions, pointers and copies. Each kernel is also plain C, and
//! every tier must compute what the host's compiler makes of it.

use std::process::Command;

use clsan_engine::{Argument, TierOverrides};
use fastrand::Rng;

use crate::harness::{
    BASELINE, agrees, assert_mostly_speculative, buffer, cases, optimised, pick, range, run, speculative,
};

const ITEMS: usize = 192;
/// The words that each work-item writes.
const RESULTS: usize = 4;

const TYPES: &str = "typedef struct { uint v[3]; uchar c[4]; ushort h; } Item;
    typedef struct { uint tag; uint key[2]; Item items[2]; ulong wide; } Box;
    typedef union { uint w[4]; ulong l[2]; uchar b[16]; ushort h[8]; } Mixed;";

/// Runs the kernels in the array `all` for each id, and writes their results to the standard output.
const HOST: &str = "int main(void) {
    static uint out[ITEMS * RESULTS], table[ITEMS];
    for (int i = 0; i < ITEMS; i++) table[i] = i * 2654435761u >> 7;
    for (int k = 0; all[k]; k++) {
        for (id_of_item = 0; id_of_item < ITEMS; id_of_item++) all[k](out, table, 5);
        fwrite(out, sizeof out, 1, stdout);
    }
}";

struct Array {
    name: String,
    element: &'static str,
    length: usize,
}

struct Writer<'a> {
    rng: &'a mut Rng,
    /// The plain arrays, then those inside the structs and the union.
    arrays: Vec<Array>,
    /// The scalars that can be read and written.
    scalars: Vec<&'static str>,
    has_structs: bool,
}

impl Writer<'_> {
    fn array(&mut self) -> (String, &'static str, usize) {
        let Array { name, element, length } = &self.arrays[self.rng.usize(..self.arrays.len())];
        (name.clone(), element, *length)
    }

    fn index(&mut self, length: usize) -> String {
        match self.rng.u8(..3) {
            0 => self.rng.usize(..length).to_string(),
            _ => format!("{} % {length}", pick(self.rng, &["id", "n", "x", "x", "i"])),
        }
    }

    fn place(&mut self) -> String {
        if self.arrays.is_empty() || self.rng.u8(..4) == 0 {
            return pick(self.rng, &self.scalars).into();
        }
        let (name, _, length) = self.array();
        format!("{name}[{}]", self.index(length))
    }

    fn number(&mut self) -> String {
        match self.rng.u8(..7) {
            0 | 1 => self.rng.u8(..).to_string(),
            2 => pick(self.rng, &["id", "n", "table[id]", "table[x % ITEMS]"]).into(),
            3 => format!("((uint){} {} {})", self.place(), pick(self.rng, &["+", "^", "*", "-"]), self.number()),
            _ => format!("(uint){}", self.place()),
        }
    }

    /// Usually shorter than the array, and sometimes all constants, which clang copies or fills in.
    fn initialiser(&mut self, length: usize) -> String {
        let is_constant = self.rng.u8(..4) == 0;
        let count = self.rng.usize(1..=length.min(4));
        let skipped = if self.rng.u8(..5) == 0 { self.rng.usize(..=length - count) } else { 0 };
        let values: Vec<_> = (0..count).map(|at| if is_constant { at.to_string() } else { self.number() }).collect();
        format!("{{[{skipped}] = {}}}", values.join(", "))
    }

    fn declarations(&mut self) -> String {
        let mut text = String::new();
        for number in 0..self.rng.u8(1..4) {
            let element = pick(self.rng, &["uint", "uint", "uint", "uchar", "ushort", "ulong"]);
            let length = pick(self.rng, &[1, 2, 3, 5, 5, 6, 7, 8, 9, 13, 17, 40]);
            text += &format!("{element} a{number}[{length}] = {};\n", self.initialiser(length));
            self.arrays.push(Array { name: format!("a{number}"), element, length });
        }
        if self.rng.u8(..3) == 0 {
            text += &format!("uint grid[3][4] = {{{}, {}}};\n", self.initialiser(4), self.initialiser(4));
            let name = format!("grid[{}]", self.index(3));
            self.arrays.push(Array { name, element: "uint", length: 4 });
        }
        if self.has_structs {
            let [item, key, words] = [3, 2, 4].map(|length| self.initialiser(length));
            text += &format!("Item item = {{{item}}}; Box box = {{id, {key}, {{item}}}}; Mixed mixed = {{{words}}};\n");
            let inner = [
                ("item.v", "uint", 3),
                ("item.c", "uchar", 4),
                ("box.key", "uint", 2),
                ("box.items[x & 1].v", "uint", 3),
                ("mixed.l", "ulong", 2),
                ("mixed.b", "uchar", 16),
                ("mixed.h", "ushort", 8),
            ];
            self.arrays.extend(inner.map(|(name, element, length)| Array { name: name.into(), element, length }));
            self.scalars.extend(["item.h", "box.tag", "box.wide", "box.items[1].h"]);
        }
        text
    }

    fn struct_statement(&mut self) -> String {
        let [one, other] = [(); 2].map(|()| format!("box.items[{}]", self.index(2)));
        match self.rng.u8(..8) {
            0 => format!("{one} = item;"),
            1 => format!("item = {one};"),
            2 => format!("{{ Item kept = {one}; {one} = {other}; {other} = kept; }}"),
            3 => format!("item = (Item){{{}, {{9}}}};", self.initialiser(3)),
            4 => format!("{{ Item *p = x & 2 ? &item : &{one}; p->v[{}] += p->h; y += p->c[0]; }}", self.index(3)),
            5 => "y += ((Box *)((char *)box.key - __builtin_offsetof(Box, key)))->wide;".into(),
            6 => format!("{{ uint *first = {one}.v; ((Item *)first)->h += 3; item = *(Item *)first; }}"),
            _ => "{ Box copy = box; copy.key[n & 1] ^= id; Mixed same = mixed; y += same.w[1]; box = copy; }".into(),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (name, element, length) = self.array();
        match self.rng.u8(..if depth == 0 { 11 } else { 14 }) {
            0 | 1 => format!("{{ uint value = {}; {} = value; }}", self.number(), self.place()),
            2 => format!("x = x * 5 + {};", self.number()),
            3 => {
                let end = self.index(length + 1);
                let test = pick(self.rng, &["!=", "<"]);
                format!("for ({element} *p = {name}, *end = p + {end}; p {test} end; p++) {{ y += *p; *p ^= id; }}")
            }
            4 => format!("for ({element} *p = {name} + {length}; p-- != {name};) y = y * 3 + *p;"),
            5 => {
                let (source, _, other) = self.array();
                let bytes = self.rng.usize(1..=length.min(other));
                format!("__builtin_memmove({name}, {source}, {bytes});")
            }
            6 => {
                format!("__builtin_memset({name}, {}, sizeof({element}) * ({}));", self.rng.u8(..2), self.index(length))
            }
            7 => {
                let [one, other] = [(); 2].map(|()| self.index(length));
                format!("{{ {element} *both[2] = {{{name} + {one}, &{name}[{other}]}}; y ^= (*both[x & 1])++; }}")
            }
            8 => format!("y += ((uchar *){name})[{}];", self.index(length)),
            9 | 10 if self.has_structs => self.struct_statement(),
            9 | 10 => format!("{{ uint fresh[6] = {}; y += fresh[{}]; }}", self.initialiser(6), self.index(6)),
            11 | 12 => {
                let condition = self.number();
                format!("if ({condition} & 1) {{ {} }} else {{ {} }}", self.block(depth - 1), self.statement(0))
            }
            _ => format!(
                "for (uint i = 0, rounds = {} & 3; i < rounds; i++) {{ {} }}",
                pick(self.rng, &["x", "3"]),
                self.block(0)
            ),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn kernel(&mut self) -> String {
        let declarations = self.declarations();
        let before = self.block(2);
        let barrier = pick(self.rng, &["", "", "barrier(CLK_LOCAL_MEM_FENCE);"]);
        let after = self.block(1);
        let results = (2..RESULTS).map(|at| format!("out[id * {RESULTS} + {at}] = {};\n", self.place()));
        let results: String = results.collect();
        let text = format!(
            "(global uint *out, global const uint *table, uint n) {{ {TYPES}
            uint id = get_global_id(0), x = table[id], y = 1, i = 2;
            {declarations} {before} {barrier} {after} {results}
            out[id * {RESULTS}] = x; out[id * {RESULTS} + 1] = y;
            }}"
        );
        text.replace("ITEMS", &ITEMS.to_string())
    }
}

/// The results of each kernel, one after another.
fn results_on_host(kernels: &[&str]) -> Vec<u8> {
    let names = kernels.iter().filter_map(|text| text.strip_prefix("kernel void ")?.split('(').next());
    let source = format!(
        "#include <stdio.h>\n#define kernel\n#define global\n#define barrier(flags)\n#define get_global_id(axis) id_of_item
        typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
        enum {{ ITEMS = {ITEMS}, RESULTS = {RESULTS} }}; uint id_of_item;
        {} void (*all[])(uint *, const uint *, uint) = {{{}, 0}}; {HOST}",
        kernels.concat(),
        names.collect::<Vec<_>>().join(", ")
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("main.c"), source).unwrap();
    let built = Command::new("cc").args(["-w", "main.c", "-o", "main"]).current_dir(&directory).status().unwrap();
    assert!(built.success());
    Command::new(directory.path().join("main")).output().unwrap().stdout
}

#[test]
fn every_tier_computes_what_the_hosts_compiler_does() {
    let make = |rng: &mut Rng| {
        let shape = (pick(rng, &[64, 64, 48, 12]), pick(rng, &[4, 8, 16, 16]));
        let has_structs = rng.bool();
        (shape, Writer { rng, arrays: Vec::new(), scalars: vec!["y"], has_structs }.kernel())
    };
    let cases: Vec<_> = cases(24, make).collect();
    let expected = results_on_host(&cases.iter().map(|case| case.1.as_str()).collect::<Vec<_>>());
    assert_eq!(expected.len(), cases.len() * ITEMS * RESULTS * 4);
    let table: Vec<u8> = (0..ITEMS as u32).flat_map(|i| (i.wrapping_mul(2654435761) >> 7).to_le_bytes()).collect();
    let mut was_speculative = Vec::new();
    for (((local, lanes), text, kernel), expected) in cases.into_iter().zip(expected.chunks(ITEMS * RESULTS * 4)) {
        let range = range([ITEMS as u64, 1], [local, 1]);
        let five = Argument::Value(5u32.to_le_bytes().into());
        let arguments = || [buffer(&vec![0; expected.len()], 0), buffer(&table, table.len()), five.clone()];
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        assert_eq!(baseline.findings, [], "{text}");
        assert!(baseline.memory[0] == expected, "results differ from the host's\n{text}");
        was_speculative.push(agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, lanes)));
        let other = if lanes == 16 { optimised(true) } else { TierOverrides { lanes: None, ..speculative(false, 1) } };
        agrees(&baseline, &text, &kernel, range, &arguments(), other);
    }
    assert_mostly_speculative(&was_speculative);
}
