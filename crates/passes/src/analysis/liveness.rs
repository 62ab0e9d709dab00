//! Predicated liveness: under which branch conditions a value may go on to be used.
//!
//! A value is used when it, or one that is computed from it, reaches a store, an address, a branch, a call or a sync
//! point. The analysis runs backwards from those, and collects the conditions of the branches and selects on the way.
//! It keeps only conditions that can already be evaluated where the value is defined. Dropping one can only make a value
//! seem used, so a value whose predicate is false is never used, whichever path the work-item takes.

use clsan_ir::graph::Cfg;
use clsan_ir::{Binary, BlockId, Cast, EntityRef, Function, Inst, Op, Terminator, Value};
use smallvec::SmallVec;

/// Limits on the size of a predicate, and so on the code that evaluates it.
const MAX_TERMS: usize = 4;
const MAX_LITERALS: usize = 8;
const MAX_RECOMPUTED: u32 = 24;

/// A condition, and the value that it must have.
pub type Literal = (Value, bool);
type Term = SmallVec<[Literal; 2]>;

/// In disjunctive normal form: it holds if all the literals of some term do.
#[derive(Clone, Default)]
pub struct Predicate(SmallVec<[Term; 1]>);

impl Predicate {
    fn always() -> Self {
        Self([Term::new()].into())
    }

    pub fn is_never(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_always(&self) -> bool {
        self.0.iter().any(Term::is_empty)
    }

    pub fn terms(&self) -> impl Iterator<Item = &[Literal]> {
        self.0.iter().map(|term| &term[..])
    }

    /// Takes the conditions that are not kept to hold.
    pub fn retain(&mut self, keep: impl Fn(Value) -> bool) {
        self.0.iter_mut().for_each(|term| term.retain(|literal| keep(literal.0)));
    }

    pub fn or(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|term| _ = self.add(term.clone()));
        self
    }

    /// Returns whether the predicate now holds in more cases.
    fn add(&mut self, mut term: Term) -> bool {
        let implies = |one: &Term, other: &Term| other.iter().all(|literal| one.contains(literal));
        if self.0.iter().any(|known| implies(&term, known)) {
            return false;
        }
        self.0.retain(|known| !implies(known, &term));
        if self.0.len() == MAX_TERMS {
            term.retain(|literal| self.0.iter().all(|known| known.contains(literal)));
            self.0.clear();
        }
        self.0.push(term);
        true
    }
}

/// A block's rank in reverse postorder, and 0 for its parameters or one more than the index of an instruction.
type Position = (usize, usize);

#[derive(Clone, Copy, Default)]
struct Definition<'a> {
    position: Position,
    /// The instruction, if it can be run again anywhere after `inputs_ready`.
    recipe: Option<&'a Inst>,
    /// How many instructions that takes.
    cost: u32,
    /// The last definition among the values that it is computed from and that have no recipe.
    inputs_ready: Position,
}

pub struct Liveness<'a> {
    function: &'a Function,
    cfg: Cfg,
    /// By value.
    definitions: Vec<Definition<'a>>,
    predicates: Vec<Predicate>,
    /// By block: the innermost branch conditions that hold there.
    guards: Vec<Term>,
}

impl<'a> Liveness<'a> {
    pub fn new(function: &'a Function) -> Self {
        let cfg = Cfg::new(function);
        let mut liveness = Self {
            function,
            definitions: definitions(function, &cfg),
            predicates: vec![Predicate::default(); function.value_count()],
            guards: guards(function, &cfg),
            cfg,
        };
        let order = liveness.cfg.order.clone();
        while order.iter().rev().fold(false, |changed, &block| liveness.visit(block) | changed) {}
        liveness
    }

    /// What must hold just before the value's definition, if it is to be used.
    pub fn of(&self, value: Value) -> &Predicate {
        &self.predicates[value.index()]
    }

    /// Whether a condition depends only on ids, sizes and the function's parameters.
    pub fn is_fixed(&self, condition: Value) -> bool {
        self.definitions[condition.index()].inputs_ready == Position::default()
    }

    /// The instruction to run again for a value that a predicate needs. Without one, the value is already there.
    pub fn recipe(&self, value: Value) -> Option<&'a Inst> {
        self.definitions[value.index()].recipe
    }

    /// Returns whether any predicate has changed.
    fn visit(&mut self, id: BlockId) -> bool {
        let block = self.function.block(id);
        let always = Predicate::always();
        let mut changed = false;
        for &operand in block.end.operands() {
            changed |= self.note_use(operand, id, None, &always);
        }
        for (index, edge) in block.end.edges().iter().enumerate() {
            for (&arg, &param) in edge.args.iter().zip(&self.function.block(edge.target).params) {
                changed |= self.note_use(arg, id, literal_of_edge(&block.end, index), &self.of(param).clone());
            }
        }
        for inst in block.insts.iter().rev().filter(|inst| !matches!(inst.op, Op::Mirror(..))) {
            let of_result = match inst.results[..] {
                [result] if only_computes(self.function, inst) => self.of(result).clone(),
                _ => always.clone(),
            };
            for (index, &arg) in inst.args.iter().enumerate() {
                let chosen = (inst.op == Op::Select && index > 0).then(|| (inst.args[0], index == 1));
                changed |= self.note_use(arg, id, chosen, &of_result);
            }
        }
        changed
    }

    /// `block` uses the value if `literal` and `later` hold.
    fn note_use(&mut self, value: Value, block: BlockId, literal: Option<Literal>, later: &Predicate) -> bool {
        if self.of(value).is_always() || self.function.constant(value).is_some() {
            return false;
        }
        let position = self.definitions[value.index()].position;
        let known = &self.guards[self.cfg.order[position.0].index()];
        let mut changed = false;
        for literals in later.terms() {
            let mut term = Term::new();
            for &literal in self.guards[block.index()].iter().chain(&literal).chain(literals) {
                let is_new = term.len() < MAX_LITERALS && !known.contains(&literal) && !term.contains(&literal);
                if is_new && self.precedes(self.definitions[literal.0.index()].inputs_ready, position) {
                    term.push(literal);
                }
            }
            changed |= self.predicates[value.index()].add(term);
        }
        changed
    }

    /// Strict dominance. What is defined at `one` cannot change between `other` and a use of the value defined there,
    /// so a condition on it means the same in both places, even in a loop.
    fn precedes(&self, one: Position, other: Position) -> bool {
        one < other && (one.0 == 0 || self.cfg.dominates(self.cfg.order[one.0], self.cfg.order[other.0]))
    }
}

fn literal_of_edge(end: &Terminator, index: usize) -> Option<Literal> {
    if let Terminator::Branch(condition, _) = *end { Some((condition, index == 0)) } else { None }
}

fn guards(function: &Function, cfg: &Cfg) -> Vec<Term> {
    let mut guards = vec![Term::new(); function.blocks.len()];
    for &block in &cfg.order[1..] {
        let mut own = Term::new();
        if let [from] = cfg.predecessors[block.index()][..] {
            let end = &function.block(from).end;
            own.extend(literal_of_edge(end, usize::from(end.edges()[0].target != block)));
        }
        own.extend(guards[cfg.dominator(block).index()].iter().copied().take(MAX_LITERALS - 1));
        guards[block.index()] = own;
    }
    guards
}

fn definitions<'a>(function: &'a Function, cfg: &Cfg) -> Vec<Definition<'a>> {
    let mut all = vec![Definition::default(); function.value_count()];
    for (rank, block) in cfg.order.iter().map(|&id| function.block(id)).enumerate() {
        let input = |index| Definition { position: (rank, index), recipe: None, cost: 0, inputs_ready: (rank, index) };
        block.params.iter().for_each(|param| all[param.index()] = input(0));
        for (index, inst) in (1..).zip(&block.insts) {
            let args = || inst.args.iter().map(|arg| all[arg.index()]);
            let cost = 1 + args().map(|arg| arg.cost).sum::<u32>();
            let mut definition = input(index);
            if cost <= MAX_RECOMPUTED && can_run_early(function, inst) {
                let inputs_ready = args().map(|arg| arg.inputs_ready).max().unwrap_or_default();
                definition = Definition { recipe: Some(inst), cost, inputs_ready, ..definition };
            }
            inst.results.iter().for_each(|result| all[result.index()] = definition);
        }
    }
    all
}

/// Whether the instruction does nothing but give a result, whatever its arguments are.
fn only_computes(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Binary(op) if op.is_division() => {
            let divisor = inst.args[1];
            function.bits(divisor).is_some_and(|bits| function.ty(divisor).signed(bits) > 0)
        }
        Op::Binary(_) => true,
        ref op => op.is_pure(),
    }
}

/// Float arithmetic is left out, since a second copy of it may round differently.
fn can_run_early(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Binary(Binary::SMul24 | Binary::UMul24) => false,
        Op::Binary(_) => function.ty(inst.results[0]).is_int() && only_computes(function, inst),
        Op::Cast(cast) => matches!(cast, Cast::Trunc | Cast::ZExt | Cast::SExt),
        Op::Select => function.ty(inst.results[0]).is_int(),
        Op::Compare(_) | Op::Query(..) => true,
        _ => false,
    }
}
