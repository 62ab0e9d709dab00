//! Finds what decides the accesses to each object: which work-item touches which bytes, between which barriers.
//!
//! Where that is only the launch's sizes and arguments, the kernel is *access invariant*, and one run without a race,
//! an invalid access or a read of uninitialised bytes shows that there is none for any data. This is test amplification (Leung and others, 2012). It covers the index
//! arithmetic that [`crate::prove`] cannot follow, such as that of sorting networks and FFTs.

use std::ops::{BitOr, BitOrAssign};

use clsan_ir::{BlockId, Constant, EntityRef, Function, Inst, Op, Query, RuntimeCall, SiteId, Space, SyncOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::control::ControlDependence;
use crate::bounds::{AccessCheck, known_object};
use crate::{ObjectKind, PreparedKernel};

/// A set of the things that a value depends on, besides the local ids and the launch's sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs(u64);

impl Inputs {
    /// The contents of memory, and all else that may differ between two launches with the same arguments.
    const DATA: Self = Self(1 << 63);
    const GROUP_ID: Self = Self(1 << 62);

    /// Parameters share bits if there are over 62.
    fn parameter(index: usize) -> Self {
        Self(1 << (index % 62))
    }

    pub fn has_data(self) -> bool {
        self.0 & Self::DATA.0 != 0
    }

    pub fn has_group_id(self) -> bool {
        self.0 & Self::GROUP_ID.0 != 0
    }

    pub fn has_parameter(self, index: usize) -> bool {
        self.0 & Self::parameter(index).0 != 0
    }
}

impl BitOr for Inputs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Inputs {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The accesses to one object.
#[derive(Clone, Default)]
pub struct Accesses {
    /// What they depend on.
    pub inputs: Inputs,
    /// Those that have a bounds check, unless it is proved needless.
    pub sites: Vec<SiteId>,
    /// Whether a copy moves its bytes, together with their shadow.
    pub is_copied: bool,
}

/// By object. `is_by_value` tells the parameters whose bytes are the argument itself.
pub fn accesses(kernel: &PreparedKernel, is_by_value: &dyn Fn(usize) -> bool) -> Vec<Accesses> {
    let body = &kernel.code.body;
    let flow = Flow::solve(body, is_by_value);
    let mut by_object = vec![Inputs::default(); kernel.objects.len()];
    let mut of_all = Inputs::default();
    let mut of_private = Inputs::default();
    let mut add = |object: Option<usize>, inputs: Inputs| match object {
        Some(object) => by_object[object] |= inputs,
        None => of_all |= inputs,
    };
    for function in kernel.code.functions() {
        let is_body = std::ptr::eq(function, body);
        for block in function.block_ids() {
            let inputs = |values: &[Value]| match is_body {
                true => flow.blocks[block.index()] | flow.of(values),
                false => Inputs::DATA,
            };
            for inst in &function.block(block).insts {
                match (AccessCheck::of(inst), &inst.op) {
                    (Some(check), _) => match known_object(function, check.object) {
                        Some(object) => add(Some(object as usize), inputs(&[check.pointer, check.bytes])),
                        None if kernel.code.sites.access(check.site).space == Space::Private => {
                            of_private = Inputs::DATA
                        }
                        None => add(None, Inputs::DATA),
                    },
                    (_, Op::LifetimeStart) => match function.constant(inst.args[0]) {
                        Some(Constant::Address(variable)) => {
                            add(Some(kernel.object_of(variable) as usize), inputs(&[]))
                        }
                        _ => of_private = Inputs::DATA,
                    },
                    (_, Op::RuntimeCall(RuntimeCall::ReadImage(_) | RuntimeCall::WriteImage(_))) => {
                        add(body.params().iter().position(|&param| is_body && param == inst.args[0]), Inputs::DATA)
                    }
                    (_, Op::Sync(SyncOp::Barrier(_))) => add(None, inputs(&inst.args)),
                    (_, Op::Sync(SyncOp::Collective(..))) => {}
                    (_, Op::Sync(_)) => add(None, Inputs::DATA),
                    _ => {}
                }
            }
        }
    }
    let mut all = vec![Accesses::default(); kernel.objects.len()];
    for ((accesses, inputs), kind) in all.iter_mut().zip(by_object).zip(&kernel.objects) {
        let is_private = matches!(kind, ObjectKind::Private { .. });
        accesses.inputs = inputs | of_all | if is_private { of_private } else { Inputs::default() };
    }
    kernel.code.functions().for_each(|function| list_sites(kernel, function, &mut all));
    all
}

fn list_sites(kernel: &PreparedKernel, function: &Function, all: &mut [Accesses]) {
    let copies = function.insts().filter(|inst| matches!(inst.op, Op::MemMove(_)));
    let copied: FxHashSet<Value> = copies.flat_map(|copy| copy.args[..2].iter().copied()).collect();
    for (pointer, check) in AccessCheck::by_result(function) {
        let Some(object) = known_object(function, check.object) else { continue };
        let accesses = &mut all[object as usize];
        accesses.sites.extend((!kernel.code.sites.access(check.site).is_statically_valid).then_some(check.site));
        accesses.is_copied |= copied.contains(&pointer);
    }
}

/// A forward data flow over data and control dependences.
struct Flow<'a> {
    body: &'a Function,
    /// The results of the checks of loads from arguments that are passed by value, with the parameter of each.
    argument_loads: FxHashMap<Value, usize>,
    values: Vec<Inputs>,
    /// What decides whether, and how often, each block runs.
    blocks: Vec<Inputs>,
    has_changed: bool,
}

impl<'a> Flow<'a> {
    fn solve(body: &'a Function, is_by_value: &dyn Fn(usize) -> bool) -> Self {
        let checks = AccessCheck::by_result(body).into_iter();
        let objects = checks.filter_map(|(result, check)| Some((result, known_object(body, check.object)? as usize)));
        let mut flow = Self {
            body,
            argument_loads: objects.filter(|&(_, object)| is_by_value(object)).collect(),
            values: vec![Inputs::default(); body.value_count()],
            blocks: vec![Inputs::default(); body.blocks.len()],
            has_changed: false,
        };
        for (index, &param) in body.params().iter().enumerate() {
            flow.add(param, Inputs::parameter(index));
        }
        let control = ControlDependence::new(body);
        let mut branches = vec![Inputs::default(); body.blocks.len()];
        loop {
            for block in body.block_ids() {
                flow.visit(block);
                let end = &body.block(block).end;
                let inputs = flow.of(end.operands());
                if end.edges().len() > 1 && std::mem::replace(&mut branches[block.index()], inputs) != inputs {
                    let decided = control.decided_by(block);
                    decided.blocks.iter().for_each(|block| flow.blocks[block.index()] |= inputs);
                    decided.params.iter().for_each(|&param| flow.add(param, inputs));
                    flow.has_changed = true;
                }
            }
            if !std::mem::take(&mut flow.has_changed) {
                return flow;
            }
        }
    }

    fn of(&self, values: &[Value]) -> Inputs {
        values.iter().fold(Inputs::default(), |all, value| all | self.values[value.index()])
    }

    fn add(&mut self, value: Value, inputs: Inputs) {
        let known = &mut self.values[value.index()];
        self.has_changed |= *known | inputs != *known;
        *known |= inputs;
    }

    fn visit(&mut self, id: BlockId) {
        let block = self.body.block(id);
        for inst in &block.insts {
            let inputs = self.of_results(id, inst);
            inst.results.iter().for_each(|&result| self.add(result, inputs));
        }
        for edge in block.end.edges() {
            for (&arg, &param) in edge.args.iter().zip(&self.body.block(edge.target).params) {
                self.add(param, self.of(&[arg]));
            }
        }
    }

    fn of_results(&self, block: BlockId, inst: &Inst) -> Inputs {
        let is_pointer = |&value: &Value| self.body.ty(value).is_pointer();
        let args = self.of(&inst.args);
        match inst.op {
            // Two compilations of a kernel may round differently.
            _ if inst.results.iter().any(|&result| self.body.ty(result).is_float()) => Inputs::DATA,
            // Addresses differ between launches.
            Op::Cast(_) | Op::Compare(_) if inst.args.iter().any(is_pointer) && !is_pointer(&inst.results[0]) => {
                Inputs::DATA
            }
            Op::Query(Query::GlobalId | Query::GroupId, _) => Inputs::GROUP_ID,
            Op::Query(..) | Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select => args,
            Op::PtrAdd | Op::SubObject(_) | Op::ContainerOf | Op::UndefinedIf(_) | Op::UncheckedLoad => args,
            Op::CheckAccess(_) => self.of(&inst.args[..1]),
            Op::Load(_) => match self.argument_loads.get(&inst.args[0]) {
                Some(&parameter) => args | Inputs::parameter(parameter),
                None => Inputs::DATA,
            },
            Op::Sync(SyncOp::Collective(..)) => args | self.blocks[block.index()],
            _ => Inputs::DATA,
        }
    }
}
