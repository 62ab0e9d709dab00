//! Finds the loads whose values a kernel computes with, and the stores of values that it has computed.
//!
//! Only these say which type the kernel takes its memory to have. A value that is merely copied may be anything. Values
//! are followed through block parameters, calls, and private and local memory, where all elements of an object count as
//! one.

use clsan_diagnostic::NumberType;
use clsan_ir::{Binary, Cast, Function, Inst, Op, SiteId, SourceLocId, Space, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PreparedKernel;
use crate::analysis::usage::sources;
use crate::bounds::{AccessCheck, known_object};

/// The ways in which a value is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// In arithmetic, a conversion or an index.
    pub arithmetic: bool,
    pub comparison: bool,
    /// In masks, shifts or `as_type`, which show that the code means the bits.
    pub bits: bool,
}

impl Uses {
    const NONE: Self = Self { arithmetic: false, comparison: false, bits: false };
    const ARITHMETIC: Self = Self { arithmetic: true, ..Self::NONE };
    const COMPARISON: Self = Self { comparison: true, ..Self::NONE };
    const BITS: Self = Self { bits: true, ..Self::NONE };

    fn union(self, other: Self) -> Self {
        Self {
            arithmetic: self.arithmetic | other.arithmetic,
            comparison: self.comparison | other.comparison,
            bits: self.bits | other.bits,
        }
    }
}

/// One lane of a load from global or constant memory, or an argument that is passed by value.
#[derive(Clone, Copy, Debug)]
pub struct TypedRead {
    /// `None` for an argument that is passed by value.
    pub site: Option<SiteId>,
    /// `None` if it is known only at run time.
    pub parameter: Option<usize>,
    /// The lane's offset in the access.
    pub offset: u64,
    /// The IR has no signedness, so an integer counts as signed.
    pub number: NumberType,
    pub uses: Uses,
    pub loc: SourceLocId,
}

/// The stores through a parameter, if they all have one type and some store a computed value.
#[derive(Clone, Copy, Debug)]
pub struct TypedWrite {
    pub number: NumberType,
    /// The sum of their sizes.
    pub bytes: u64,
    pub loc: SourceLocId,
}

#[derive(Clone, Debug, Default)]
pub struct Numbers {
    pub reads: Vec<TypedRead>,
    /// By parameter.
    pub writes: Vec<Option<TypedWrite>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// With the position of its function.
    Value(usize, Value),
    /// The values of one type in a private or local object.
    Memory(u32, Type),
}

/// A load or a store that may be to a parameter's global or constant memory.
struct Access<'a> {
    function: usize,
    site: SiteId,
    parameter: Option<usize>,
    lanes: &'a [Value],
    ty: Type,
    inst: &'a Inst,
}

#[derive(Default)]
struct Flow<'a> {
    /// What each node may be a copy of.
    sources: FxHashMap<Node, Vec<Node>>,
    uses: Vec<(Node, Uses)>,
    /// How each computed value was made.
    made_by: FxHashMap<Node, Uses>,
    loads: Vec<Access<'a>>,
    stores: Vec<Access<'a>>,
    /// The parameters that are written without a type, as by a copy of a struct.
    untyped: FxHashSet<usize>,
}

pub fn find(kernel: &PreparedKernel) -> Numbers {
    let functions: Vec<&Function> = kernel.code.functions().collect();
    let node = |(function, value)| Node::Value(function, value);
    let copies = sources(&functions).into_iter().map(|(to, from)| (node(to), from.into_iter().map(node).collect()));
    let mut flow = Flow { sources: copies.collect(), ..Flow::default() };
    for (id, function) in functions.iter().enumerate() {
        let checks = AccessCheck::by_result(function);
        for inst in function.insts() {
            flow.add_operation(id, function, inst);
            if let Some(check) = inst.args.first().and_then(|pointer| checks.get(pointer)) {
                flow.add_access(kernel, id, function, inst, check);
            }
        }
    }
    let uses = flow.propagate_uses();
    let read = |function, value, ty, loc| {
        let uses =
            uses.get(&Node::Value(function, value)).copied().filter(|uses| uses.arithmetic || uses.comparison)?;
        Some(TypedRead { site: None, parameter: None, offset: 0, number: number_of(ty)?, uses, loc })
    };
    let mut reads = Vec::new();
    for &Access { function, site, parameter, lanes, ty, inst } in &flow.loads {
        for (lane, &value) in (0..).zip(lanes) {
            let place = |read| TypedRead { site: Some(site), parameter, offset: lane * ty.bytes(), ..read };
            reads.extend(read(function, value, ty, inst.loc).map(place));
        }
    }
    let body = &kernel.code.body;
    for inst in body.insts().filter(|inst| inst.op == Op::UncheckedLoad) {
        let parameter = body.params().iter().position(|&param| param == inst.args[0]);
        let value = inst.results[0];
        let found = read(functions.len() - 1, value, body.ty(value), inst.loc).filter(|_| parameter.is_some());
        reads.extend(found.map(|read| TypedRead { parameter, ..read }));
    }
    Numbers { reads, writes: (0..kernel.parameters).map(|parameter| flow.typed_write(parameter)).collect() }
}

/// Only a `half` is computed with as an `i16`, since integers are promoted first.
fn number_of(ty: Type) -> Option<NumberType> {
    if ty.is_float() || ty == Type::I16 {
        NumberType::float(ty.bytes())
    } else {
        NumberType::integer(ty.bytes(), true).filter(|_| ty.is_int())
    }
}

impl<'a> Flow<'a> {
    fn add_operation(&mut self, id: usize, function: &Function, inst: &Inst) {
        use Binary::{AShr, And, LShr, Or, Shl, Xor};
        let is_library_call = matches!(inst.op, Op::LibCall(_));
        let is_short = |value: &Value| function.ty(*value) == Type::I16 && !is_library_call;
        let how = match inst.op {
            _ if inst.args.iter().any(is_short) => return,
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) if !is_short(&inst.results[0]) => {
                self.sources.entry(Node::Value(id, inst.results[0])).or_default().push(Node::Value(id, inst.args[0]));
                return;
            }
            Op::Binary(And | Or | Xor | Shl | LShr | AShr) | Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => {
                Uses::BITS
            }
            Op::Cast(Cast::Bitcast | Cast::Trunc | Cast::SExt | Cast::ZExt) => Uses::BITS,
            Op::Binary(_) | Op::Unary(_) | Op::Cast(_) | Op::MulAdd { .. } | Op::LibCall(_) | Op::Query(..) => {
                Uses::ARITHMETIC
            }
            Op::Compare(_) => Uses::COMPARISON,
            _ => return,
        };
        self.uses.extend(inst.args.iter().map(|&arg| (Node::Value(id, arg), how)));
        self.made_by.extend(inst.results.iter().map(|&result| (Node::Value(id, result), how)));
    }

    fn add_access(
        &mut self,
        kernel: &PreparedKernel,
        id: usize,
        function: &Function,
        inst: &'a Inst,
        check: &AccessCheck,
    ) {
        let object = known_object(function, check.object);
        let parameter = object.map(|object| object as usize).filter(|&object| object < kernel.parameters);
        let space = kernel.code.sites.access(check.site).space;
        let is_staged = matches!(space, Space::Private | Space::Local) || object.is_some() && parameter.is_none();
        let lanes = match inst.op {
            Op::Load(_) => &inst.results[..],
            Op::Store(_) => &inst.args[1..],
            _ => return self.untyped.extend(parameter),
        };
        let ty = function.ty(lanes[0]);
        let is_load = matches!(inst.op, Op::Load(_));
        if !is_staged {
            let access = Access { function: id, site: check.site, parameter, lanes, ty, inst };
            return if is_load { self.loads.push(access) } else { self.stores.push(access) };
        }
        let Some(memory) = object.map(|object| Node::Memory(object, ty)) else { return };
        for lane in lanes.iter().map(|&lane| Node::Value(id, lane)) {
            let (to, from) = if is_load { (lane, memory) } else { (memory, lane) };
            self.sources.entry(to).or_default().push(from);
        }
    }

    /// The uses of each node and of its copies.
    fn propagate_uses(&mut self) -> FxHashMap<Node, Uses> {
        let mut found: FxHashMap<Node, Uses> = FxHashMap::default();
        while let Some((node, how)) = self.uses.pop() {
            let known = found.entry(node).or_default();
            if std::mem::replace(known, known.union(how)) != *known && !self.made_by.contains_key(&node) {
                self.uses.extend(self.sources.get(&node).into_iter().flatten().map(|&source| (source, how)));
            }
        }
        found
    }

    fn typed_write(&self, parameter: usize) -> Option<TypedWrite> {
        let stores: Vec<_> = self.stores.iter().filter(|store| store.parameter == Some(parameter)).collect();
        let ty = stores.first().filter(|_| !self.untyped.contains(&parameter))?.ty;
        let mut seen = FxHashSet::default();
        let mut computed_at = None;
        for store in &stores {
            let mut pending: Vec<_> = store.lanes.iter().map(|&lane| Node::Value(store.function, lane)).collect();
            while let Some(node) = pending.pop() {
                match self.made_by.get(&node) {
                    _ if store.ty != ty => return None,
                    Some(how) if how.bits => return None,
                    Some(_) => computed_at = computed_at.or(Some(store.inst.loc)),
                    None if seen.insert(node) => pending.extend(self.sources.get(&node).into_iter().flatten()),
                    None => {}
                }
            }
        }
        let bytes = stores.iter().map(|store| store.lanes.len() as u64 * ty.bytes()).sum();
        Some(TypedWrite { number: number_of(ty)?, bytes, loc: computed_at? })
    }
}
