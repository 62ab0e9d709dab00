//! Prints an executable as LLVM IR. Nothing printed here is undefined or poison, whatever the kernel does.

/// Appends one indented line to the function being printed.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        let line = format_args!($($format)*);
        // Writing to a string cannot fail.
        let _ = writeln!($printer.text.borrow_mut(), "  {line}");
    }};
}

/// Appends an instruction, and returns the fresh name of its result.
macro_rules! compute {
    ($printer:expr, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        let name = $printer.fresh();
        put!($printer, "{name} = {instruction}");
        name
    }};
}

mod arithmetic;
mod debugger;
mod effects;
mod function;
mod lines;
mod metadata;
mod packs;
mod printer;
mod region;
mod vectorised;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use clsan_ir::abi::Hook;
use clsan_ir::{SourceLocId, SourceLocs, Type, Variable};
use clsan_passes::{Executable, Tier};
use clsan_toolchain::cache::Key;
pub use lines::Storage;

/// What generated code calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Import {
    Hook(Hook),
    /// A math routine. It takes and returns floats as they are, and integers as `u64`.
    Routine(std::sync::Arc<str>),
}

/// What scalar code needs to be run under a debugger.
pub struct Debugging<'a> {
    pub locs: &'a SourceLocs,
    pub variables: Vec<(&'a Variable, Storage)>,
    /// The file and the line that the user knows a location by.
    pub place_of: &'a dyn Fn(SourceLocId) -> (String, u32),
    /// A file whose first line stands for the code around the source's.
    pub own_file: String,
    /// The address of a byte. When a hook has set it, the code clears it and traps.
    pub pause_flag: u64,
}

pub struct Module {
    pub key: Key,
    pub text: String,
    /// The regions' symbols.
    pub regions: Vec<String>,
    pub imports: BTreeMap<String, Import>,
}

/// What the functions of a module refer to.
#[derive(Default)]
struct Declarations<'a> {
    /// Part of each hook's symbol, since tiers have different hooks and all modules share one symbol table.
    tier: &'static str,
    is_optimised: bool,
    is_speculative: bool,
    debug_info: Option<(&'a Debugging<'a>, metadata::Metadata)>,
    lines: RefCell<BTreeSet<String>>,
    imports: RefCell<BTreeMap<String, Import>>,
}

/// Metadata for a load whose value cannot change, and for a branch that nearly always takes its first edge.
const INVARIANT: &str = "!invariant.load !0";
const LIKELY: &str = "!prof !1";

/// The placeholder in the regions' names, until the hash of the whole text is known.
const UNNAMED: &str = "clsan.region";

pub fn module(executable: &Executable, tier: Tier, debugging: Option<&Debugging>) -> Module {
    let declarations = Declarations {
        tier: tier.name(),
        is_optimised: tier.is_optimised(),
        is_speculative: tier == Tier::Speculative,
        debug_info: debugging.map(|debugging| (debugging, metadata::Metadata::default())),
        ..Declarations::default()
    };
    let regions: Vec<String> = (0..executable.regions.len()).map(|number| format!("{UNNAMED}.{number}")).collect();
    let mut text = String::new();
    for (number, (region, name)) in executable.regions.iter().zip(&regions).enumerate() {
        let printer = printer::Printer::new(executable, region, &declarations);
        text += &match &executable.plan {
            Some(plan) => vectorised::region(printer, plan, number, name),
            None => printer.region(number, name),
        };
    }
    for (number, helper) in executable.helpers.iter().enumerate() {
        text += &printer::Printer::new(executable, helper, &declarations).helper(number);
    }
    text.extend(declarations.lines.into_inner());
    text += "!0 = !{}\n!1 = !{!\"branch_weights\", i32 2000, i32 1}\n";
    text.extend(declarations.debug_info.map(|(_, metadata)| metadata.finish()));
    // Equal code gets equal names, so that it can be found in the cache.
    let key = Key::of((&text, tier.is_optimised()));
    let name = |text: &str| text.replace(UNNAMED, &format!("kernel.{key}"));
    Module {
        key,
        text: name(&text),
        regions: regions.iter().map(|region| name(region)).collect(),
        imports: declarations.imports.into_inner(),
    }
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I1 => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr(_) => "ptr",
    }
}

/// The type that carries several results.
fn tuple_name(types: impl IntoIterator<Item = Type>) -> String {
    format!("{{{}}}", types.into_iter().map(type_name).collect::<Vec<_>>().join(", "))
}
