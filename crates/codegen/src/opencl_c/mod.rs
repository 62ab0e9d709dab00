//! Prints a kernel with its checks as OpenCL C, for a vendor's compiler.
//!
//! Pointers are the numbers that they are on the host, and an access adds its offset to the device's copy of its
//! object. A check that fails sets a bit, which the work-item records when it ends. Its access is dropped only if it
//! leaves the allocation.

/// Appends one line to the kernel's body.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.text.extend(["  ", &line, "\n"]);
    }};
}

mod arithmetic;
mod control;
mod memory;

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fmt::Write;

use clsan_ir::{Constant, Function, Inst, Op, RuntimeCall, SourceLocId, Type, Value};
use clsan_passes::prove::Proof;
use clsan_passes::{ObjectKind, PreparedKernel};
use rustc_hash::FxHashMap;

use crate::CodegenError;

pub const ENTRY: &CStr = c"clsan_kernel";

/// What an object is on the device, and so which arguments the kernel takes for it, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Two `ulong8`, with its [`Facts`] and an image's geometry, then the buffer of its allocation.
    Global,
    /// The facts, its memory and, if `cells` gives their size as a power of two, its race cells.
    Local { cells: Option<u32> },
    /// Its bytes, padded to [`value_words`].
    Value { size: u64 },
    /// No arguments.
    Private,
    /// The facts: a null or stray pointer, or a sampler.
    Nowhere,
}

/// The first lanes of an object's `ulong8`.
pub struct Facts {
    /// What its parameter holds.
    pub argument: u64,
    pub base: u64,
    pub readable: u64,
    pub writable: u64,
    /// Where it starts in its buffer.
    pub origin: u64,
    /// The memory in which a bad access is still carried out: its bytes before the object, and its size.
    pub lead: u64,
    pub span: u64,
}

impl Facts {
    pub fn lanes(self) -> [u64; 7] {
        [self.argument, self.base, self.readable, self.writable, self.origin, self.lead, self.span]
    }
}

/// All that the text depends on, besides the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// By object.
    pub homes: Vec<Home>,
    pub proof: Proof,
    pub local_size: [u64; 3],
    pub dimensions: u32,
    pub checks_divisions: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Access,
    /// Fails beside `Access` when that has left its allocation.
    Dropped,
    /// Fails beside `Access` for an atomic that only the CPU can carry out.
    MisalignedAtomic,
    Image,
    Race,
    Division,
    Divergence,
    Trap,
}

/// The kernel's first argument is a buffer for the records of its checks, as `prelude.cl` lays them out.
pub struct Source {
    pub text: String,
    pub checks: Vec<(Check, SourceLocId)>,
}

/// The error names what has no OpenCL C form here.
pub fn print(kernel: &PreparedKernel, target: &Target) -> Result<Source, CodegenError> {
    if !kernel.code.helpers.is_empty() {
        return unsupported("it has functions that are too large to inline");
    }
    let function = &kernel.code.body;
    let definitions =
        function.insts().flat_map(|inst| inst.results.iter().map(move |&result| (result, inst))).collect();
    let (text, checks, guards) = Default::default();
    let in_step = clsan_passes::vectorise::meets_in_step(function);
    let mut printer =
        Printer { kernel, target, function, definitions, guards, text, checks, in_step, barriers: Vec::new() };
    printer.blocks()?;
    let (parameters, variables) = printer.declarations();
    let [x, y, z] = target.local_size;
    let head = format!("kernel __attribute__((reqd_work_group_size({x}, {y}, {z})))\nvoid {}", ENTRY.to_string_lossy());
    let words = target
        .homes
        .iter()
        .filter_map(|home| if let Home::Value { size } = home { Some(value_words(*size)) } else { None });
    let structs = words
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|words| format!("struct bytes{words} {{ ulong words[{words}]; }};\n"));
    let head = structs.collect::<String>() + &head;
    let text = format!(
        "{}\n{head}(global uint *failures{parameters}) {{\n{variables}{}}}\n",
        include_str!("prelude.cl"),
        printer.text
    );
    Ok(Source { text, checks: printer.checks })
}

/// `why` is a clause about the kernel, as in "it calls `printf`".
fn unsupported<T>(why: impl Into<String>) -> Result<T, CodegenError> {
    Err(CodegenError::Unsupported(why.into()))
}

pub fn value_words(size: u64) -> u64 {
    size.div_ceil(8).max(1)
}

struct Printer<'a> {
    kernel: &'a PreparedKernel,
    target: &'a Target,
    function: &'a Function,
    definitions: FxHashMap<Value, &'a Inst>,
    /// By the pointer that each gives.
    guards: FxHashMap<Value, clsan_passes::instrument::bounds::Guard>,
    text: String,
    checks: Vec<(Check, SourceLocId)>,
    /// All work-items of a group are known to reach the same barriers.
    in_step: bool,
    /// If not, the checks of the barriers so far.
    barriers: Vec<usize>,
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I1 => "bool",
        Type::I8 => "uchar",
        Type::I16 => "ushort",
        Type::I32 => "uint",
        Type::I64 | Type::Ptr(_) => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

impl Printer<'_> {
    fn v(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.constant(value) {
            None => format!("v{}", value.0),
            Some(Constant::Object(index)) => format!("{index}UL"),
            Some(Constant::Address(variable)) => self.fact(self.kernel.object_of(variable) as usize, 1),
            Some(_) => match (ty, self.function.bits(value).unwrap_or(0)) {
                (Type::F32, bits) => format!("as_float({bits}U)"),
                (Type::F64, bits) => format!("as_double({bits}UL)"),
                (_, bits) => format!("(({}){bits}UL)", type_name(ty)),
            },
        }
    }

    fn ty(&self, value: Value) -> &'static str {
        type_name(self.function.ty(value))
    }

    /// A lane of an object's [`Facts`]. What has no arguments gets a made-up address.
    fn fact(&self, object: usize, lane: usize) -> String {
        let (size, is_writable) = match (self.target.homes[object], self.kernel.objects[object]) {
            (Home::Value { size }, _) => (size, false),
            (Home::Private, ObjectKind::Private { size, .. }) => (size, true),
            _ => return format!("facts{object}.s{lane}"),
        };
        let address = (object as u64 + 1) << 48;
        format!("{}UL", [address, address, size, if is_writable { size } else { 0 }, 0, 0, size][lane])
    }

    /// Notes a check, and gives the statement that fails it when a condition holds.
    fn fail_if(&mut self, condition: &str, check: Check, loc: SourceLocId) -> String {
        self.checks.push((check, loc));
        let number = self.checks.len() - 1;
        format!("failed{} |= ({condition}) ? {}U : 0;", number / 32, 1u32 << (number % 32))
    }

    /// The parameters after the first, and the variables.
    fn declarations(&self) -> (String, String) {
        let mut parameters = String::new();
        let mut variables = String::new();
        let mut set_up = String::new();
        for (object, (home, kind)) in self.target.homes.iter().zip(&self.kernel.objects).enumerate() {
            // Writing to a string cannot fail.
            let _ = match (*home, *kind) {
                (Home::Global, _) => {
                    set_up += &format!("  global uchar *m{object} = buffer{object} + facts{object}.s4;\n");
                    write!(parameters, ", ulong8 facts{object}, ulong8 geometry{object}, global uchar *buffer{object}")
                }
                (Home::Local { cells }, _) => {
                    set_up += &format!("  local uchar *m{object} = (local uchar *)local{object};\n");
                    parameters += &format!(", ulong8 facts{object}, local uint4 *local{object}");
                    cells.map_or(Ok(()), |shift| {
                        let count = format!("(facts{object}.s2 + {}) >> {shift}", (1 << shift) - 1);
                        let items: u64 = self.target.local_size.iter().product();
                        set_up += &format!("  for (uint i = me; i < {count}; i += {items}) cells{object}[i] = 0;\n");
                        write!(parameters, ", local uint *cells{object}")
                    })
                }
                (Home::Value { size }, _) => {
                    set_up += &format!("  private uchar *m{object} = (private uchar *)&value{object};\n");
                    write!(parameters, ", struct bytes{} value{object}", value_words(size))
                }
                (Home::Private, ObjectKind::Private { size, .. }) => {
                    writeln!(variables, "  uchar m{object}[{}] __attribute__((aligned(16)));", size.max(1))
                }
                _ => write!(parameters, ", ulong8 facts{object}"),
            };
        }
        for value in self.function.blocks.iter().flat_map(|block| block.definitions()) {
            variables += &format!("  {} v{};\n", self.ty(value), value.0);
        }
        let [x, y, _] = self.target.local_size;
        variables += &format!("  uint me = get_local_id(0) + {x} * (get_local_id(1) + {y} * get_local_id(2));\n");
        variables += "  uint phase = 0, stop = 0, failed_rounds = 0;\n";
        variables.extend((0..self.checks.len().div_ceil(32).max(1)).map(|word| format!("  uint failed{word} = 0;\n")));
        if !self.barriers.is_empty() {
            variables += "  local uint first_stop, is_over;\n";
            set_up += "  if (me == 0) is_over = 0;\n";
        }
        if self.target.homes.iter().any(|home| matches!(home, Home::Local { cells: Some(_) })) {
            set_up += "  barrier(CLK_LOCAL_MEM_FENCE);\n";
        }
        for (object, &param) in self.function.params().iter().enumerate() {
            set_up += &format!("  {} = {};\n", self.v(param), self.fact(object, 0));
        }
        (parameters, variables + &set_up)
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), CodegenError> {
        match &inst.op {
            Op::LifetimeStart | Op::CallHookIf(_) => {}
            Op::CallHook(_) => {
                return unsupported("it follows pointers that it reads from memory or makes from integers");
            }
            Op::CheckAccess(_) => self.guard(inst),
            Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) => self.access(inst)?,
            Op::UncheckedLoad => self.peek(inst),
            Op::Fence => put!(self, "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
            Op::Sync(sync) => self.sync(*sync, inst)?,
            Op::DeoptUnless => {
                let failure = self.fail_if(&format!("!{}", self.v(inst.args[0])), Check::Image, inst.loc);
                put!(self, "{failure}");
            }
            Op::RuntimeCall(RuntimeCall::Trap(_)) => {
                let failure = self.fail_if("true", Check::Trap, inst.loc);
                put!(self, "{failure}");
            }
            Op::RuntimeCall(RuntimeCall::Printf(_)) => return unsupported("it calls `printf`"),
            Op::RuntimeCall(RuntimeCall::Unsupported(what)) => return unsupported(format!("it has {what}")),
            Op::RuntimeCall(RuntimeCall::SpaceOf) => return unsupported("it asks which space a pointer is in"),
            Op::RuntimeCall(_) => {
                return unsupported("it uses an image that is partly unwritten, or holds halves or sRGB");
            }
            _ => self.compute(inst)?,
        }
        Ok(())
    }
}
