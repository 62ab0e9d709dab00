//! Finds the memory in which two correct devices may leave different results, for other reasons than rounding.
//!
//! This is a static taint analysis. Its sources are the results of atomics, addresses that are used as numbers, and the
//! clock. Taint follows data and control dependences, and all elements of an object count as one.

use clsan_diagnostic::problem::difference::Unspecified;
use clsan_ir::{
    AtomicOp, BlockId, Cast, EntityRef, ExecutionScope, Function, FunctionId, Inst, Module, Op, Query, RuntimeCall,
    Space, SyncOp, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PreparedKernel;
use crate::analysis::control::ControlDependence;
use crate::analysis::usage::sources;
use crate::bounds::{AccessCheck, known_object};

/// What a kernel may write to one object.
#[derive(Clone, Debug, Default)]
pub struct Written {
    /// The distinct types of its stores and atomics.
    pub types: Vec<Type>,
    /// Whether a pointer is stored in it, by a store that is known to be to this object.
    pub has_pointers: bool,
    pub unspecified: Option<Unspecified>,
}

pub struct Results {
    pub parameters: Vec<Written>,
    /// For the memory behind pointers that the kernel finds in memory.
    pub elsewhere: Written,
}

/// `None` stands for an object that is known only at run time, and may be any.
type Object = Option<u32>;

/// Each but the first has the position of its function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Memory(Object),
    /// What a read from an unknown object may give.
    AnyMemory,
    Value(usize, Value),
    /// Which edge the block's terminator takes.
    Branch(usize, BlockId),
    /// Whether, and how often, the block runs.
    Block(usize, BlockId),
    /// Likewise for all blocks of a helper.
    Called(usize),
}

#[derive(Default)]
struct Graph {
    /// Each edge says whether it passes on a dependence on addresses. A pointer is as good on any device.
    edges: FxHashMap<Node, Vec<(Node, bool)>>,
    seeds: Vec<(Node, Unspecified)>,
    types: FxHashMap<Object, Vec<Type>>,
    /// The kind of the atomics that update each object.
    updates: FxHashMap<Object, AtomicOp>,
    /// The results of the plain loads from global memory.
    loads: Vec<(Object, Node)>,
}

/// The functions that a kernel may run.
pub(crate) fn reachable(module: &Module, entry: FunctionId) -> FxHashSet<FunctionId> {
    let mut found = FxHashSet::default();
    let mut pending = vec![entry];
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            let insts = module.functions[id.index()].insts();
            pending.extend(insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None }));
        }
    }
    found
}

/// Whether a kernel can tell the size of its sub-groups. A [`PreparedKernel`] no longer shows that.
pub fn sees_sub_groups(module: &Module, entry: FunctionId) -> bool {
    let mut insts = reachable(module, entry).into_iter().flat_map(|id| module.functions[id.index()].insts());
    insts.any(|inst| match inst.op {
        Op::Sync(SyncOp::Collective(scope, _)) => scope != ExecutionScope::WorkGroup,
        _ => matches!(inst.op, Op::Query(Query::SubGroupShift, _)),
    })
}

pub fn find(kernel: &PreparedKernel) -> Results {
    let functions: Vec<&Function> = kernel.code.functions().collect();
    let copies = sources(&functions);
    let mut graph = Graph::default();
    for (id, function) in functions.iter().enumerate() {
        let checks = AccessCheck::by_result(function);
        let is_address = |inst: &&Inst| matches!(inst.op, Op::Cast(_)) && is_pointer_to_integer(function, inst);
        let addresses = function.insts().filter(is_address).map(|inst| inst.results[0]).collect();
        let scope = Scope { kernel, functions: &functions, copies: &copies, id, checks, addresses };
        function.block_ids().for_each(|block| graph.add_block(&scope, block));
    }
    for object in (0..kernel.objects.len() as u32).map(Some) {
        graph.connect([Node::Memory(None)], Node::Memory(object));
        graph.connect([Node::Memory(object)], Node::AnyMemory);
    }
    let sees_updates = graph.loads.iter().filter(|(object, _)| object.is_some() && graph.updates.contains_key(object));
    graph.seeds.extend(sees_updates.map(|&(_, result)| (result, Unspecified::AtomicOrder)));

    let causes = [Unspecified::AtomicOrder, Unspecified::Address, Unspecified::Clock];
    let tainted = causes.map(|cause| (cause, graph.tainted(&functions, cause)));
    let written = |object: Object| {
        let mut types = graph.types.get(&object).cloned().unwrap_or_default();
        let has_pointers = object.is_some() && types.iter().any(|ty| ty.is_pointer());
        graph.types.get(&None).into_iter().flatten().for_each(|&ty| add_once(&mut types, ty));
        let cause = tainted.iter().find(|(_, nodes)| nodes.contains(&Node::Memory(object)));
        Written { types, has_pointers, unspecified: cause.map(|&(cause, _)| cause) }
    };
    Results { parameters: (0..kernel.parameters as u32).map(Some).map(written).collect(), elsewhere: written(None) }
}

fn add_once(types: &mut Vec<Type>, ty: Type) {
    if !types.contains(&ty) {
        types.push(ty);
    }
}

fn is_pointer_to_integer(function: &Function, cast: &Inst) -> bool {
    function.ty(cast.args[0]).is_pointer() && !function.ty(cast.results[0]).is_pointer()
}

/// One function of the kernel.
struct Scope<'a> {
    kernel: &'a PreparedKernel,
    functions: &'a [&'a Function],
    copies: &'a FxHashMap<(usize, Value), Vec<(usize, Value)>>,
    id: usize,
    checks: FxHashMap<Value, AccessCheck>,
    /// The integers that are pointers, unchanged.
    addresses: FxHashSet<Value>,
}

impl Scope<'_> {
    fn nodes(&self, values: &[Value]) -> Vec<Node> {
        values.iter().map(|&value| Node::Value(self.id, value)).collect()
    }

    /// The objects that a value may name: an image, or the object in a pointer's provenance.
    fn objects(&self, value: Value) -> FxHashSet<Object> {
        let mut found = FxHashSet::default();
        let mut seen = FxHashSet::default();
        let mut pending = vec![(self.id, value)];
        while let Some(node @ (id, value)) = pending.pop() {
            let function = self.functions[id];
            let is_body = id + 1 == self.functions.len();
            let parameter = function.params().iter().position(|&param| is_body && param == value);
            match (known_object(function, value).or(parameter.map(|index| index as u32)), self.copies.get(&node)) {
                (None, Some(sources)) => pending.extend(sources.iter().filter(|&&source| seen.insert(source))),
                (object, _) => _ = found.insert(object),
            }
        }
        found
    }

    fn objects_behind(&self, pointer: Value) -> FxHashSet<Object> {
        self.checks.get(&pointer).map_or_else(|| [None].into_iter().collect(), |check| self.objects(check.object))
    }

    fn is_global(&self, pointer: Value, object: Object) -> bool {
        let is_parameter = object.is_some_and(|index| (index as usize) < self.kernel.parameters);
        is_parameter && self.functions[self.id].ty(pointer) != Type::Ptr(Space::Local)
    }
}

fn contents(objects: &FxHashSet<Object>) -> impl Iterator<Item = Node> {
    objects.iter().map(|&object| if object.is_some() { Node::Memory(object) } else { Node::AnyMemory })
}

/// Updates of one kind give the same result in any order.
fn commuting_kind(op: AtomicOp) -> Option<AtomicOp> {
    use AtomicOp::*;
    match op {
        Add | Sub => Some(Add),
        And | Or | Xor | SMin | SMax | UMin | UMax | FMin | FMax => Some(op),
        Load | Store | Exchange | CompareExchange | Nand | FAdd => None,
    }
}

impl Graph {
    fn connect(&mut self, from: impl IntoIterator<Item = Node>, to: Node) {
        from.into_iter().for_each(|from| self.edges.entry(from).or_default().push((to, true)));
    }

    fn add_block(&mut self, scope: &Scope, block_id: BlockId) {
        let id = scope.id;
        let function = scope.functions[id];
        let block = function.block(block_id);
        let runs = Node::Block(id, block_id);
        self.connect([Node::Called(id)], runs);
        block.insts.iter().for_each(|inst| self.add_inst(scope, runs, inst));
        if block.end.edges().len() > 1 {
            self.connect(scope.nodes(block.end.operands()), Node::Branch(id, block_id));
        }
        for edge in block.end.edges() {
            for (&arg, &param) in edge.args.iter().zip(&function.block(edge.target).params) {
                self.connect([Node::Value(id, arg)], Node::Value(id, param));
            }
        }
    }

    fn add_inst(&mut self, scope: &Scope, runs: Node, inst: &Inst) {
        let function = scope.functions[scope.id];
        let mut inputs = scope.nodes(&inst.args);
        let mut passes_addresses = true;
        let results = scope.nodes(&inst.results);
        let mut seed = |cause| self.seeds.extend(results.iter().map(|&result| (result, cause)));
        match &inst.op {
            Op::Atomic(_) => seed(Unspecified::AtomicOrder),
            Op::RuntimeCall(RuntimeCall::Clock) => seed(Unspecified::Clock),
            Op::Cast(_) if is_pointer_to_integer(function, inst) => seed(Unspecified::Address),
            _ => {}
        }
        let mut written = FxHashSet::default();
        match &inst.op {
            Op::CheckAccess(_) => inputs.truncate(1),
            Op::Cast(Cast::Bitcast) => {
                passes_addresses = function.ty(inst.args[0]).is_pointer() || !function.ty(inst.results[0]).is_pointer()
            }
            // The distance between two pointers.
            Op::Binary(clsan_ir::Binary::Sub) | Op::Compare(_) => {
                passes_addresses = !inst.args.iter().all(|arg| scope.addresses.contains(arg))
            }
            Op::Load(_) => {
                let objects = scope.objects_behind(inst.args[0]);
                inputs.extend(contents(&objects));
                for object in objects.into_iter().filter(|&object| scope.is_global(inst.args[0], object)) {
                    self.loads.extend(results.iter().map(|&result| (object, result)));
                }
            }
            Op::Store(_) | Op::MemSet(_) => written = scope.objects_behind(inst.args[0]),
            Op::MemMove(_) => {
                written = scope.objects_behind(inst.args[0]);
                inputs.extend(contents(&scope.objects_behind(inst.args[1])));
            }
            Op::Atomic(atomic) if atomic.op != AtomicOp::Load => {
                written = scope.objects_behind(inst.args[0]);
                let is_reset = atomic.op == AtomicOp::Store && function.bits(inst.args[3]).is_some();
                written.iter().filter(|_| !is_reset).for_each(|&object| self.add_update(object, atomic.op));
            }
            Op::Sync(SyncOp::AsyncCopy { .. }) => {
                written = scope.objects(inst.args[6]);
                inputs.truncate(5);
                inputs.extend(contents(&scope.objects(inst.args[8])));
            }
            Op::Sync(_) => inputs.push(runs),
            // The first argument is an image's handle.
            Op::RuntimeCall(RuntimeCall::WriteImage(_)) => {
                written = scope.objects(inst.args[0]);
                inputs.remove(0);
            }
            Op::RuntimeCall(call) => {
                passes_addresses = false;
                if matches!(call, RuntimeCall::ReadImage(_)) {
                    inputs.extend(contents(&scope.objects(inst.args[0])));
                }
            }
            Op::Call(callee) => return self.add_call(scope, runs, inst, callee.index()),
            _ => {}
        }
        for object in written {
            self.connect(inputs.iter().copied().chain([runs]), Node::Memory(object));
            if let (Op::Store(_) | Op::Atomic(_), Some(&value)) = (&inst.op, inst.args.last()) {
                add_once(self.types.entry(object).or_default(), function.ty(value));
            }
        }
        for input in inputs {
            self.edges.entry(input).or_default().extend(results.iter().map(|&result| (result, passes_addresses)));
        }
    }

    fn add_update(&mut self, object: Object, op: AtomicOp) {
        let kind = commuting_kind(op);
        if Some(*self.updates.entry(object).or_insert(kind.unwrap_or(op))) != kind {
            self.seeds.push((Node::Memory(object), Unspecified::AtomicOrder));
        }
    }

    fn add_call(&mut self, scope: &Scope, runs: Node, call: &Inst, id: usize) {
        let callee = scope.functions[id];
        self.connect([runs], Node::Called(id));
        for (arg, &param) in scope.nodes(&call.args).into_iter().zip(callee.params()) {
            self.connect([arg], Node::Value(id, param));
        }
        for block in callee.block_ids() {
            let Terminator::Return(values) = &callee.block(block).end else { continue };
            for (&value, result) in values.iter().zip(scope.nodes(&call.results)) {
                self.connect([Node::Value(id, value), Node::Block(id, block)], result);
            }
        }
    }

    fn tainted(&self, functions: &[&Function], cause: Unspecified) -> FxHashSet<Node> {
        let mut controls = FxHashMap::default();
        let mut found = FxHashSet::default();
        let mut pending: Vec<Node> = self.seeds.iter().filter(|seed| seed.1 == cause).map(|seed| seed.0).collect();
        while let Some(node) = pending.pop() {
            if !found.insert(node) {
                continue;
            }
            let edges = self.edges.get(&node).into_iter().flatten();
            pending.extend(edges.filter(|edge| edge.1 || cause != Unspecified::Address).map(|edge| edge.0));
            if let Node::Branch(id, block) = node {
                let decided =
                    controls.entry(id).or_insert_with(|| ControlDependence::new(functions[id])).decided_by(block);
                pending.extend(decided.params.into_iter().map(|param| Node::Value(id, param)));
                pending.extend(decided.blocks.into_iter().map(|block| Node::Block(id, block)));
            }
        }
        found
    }
}
