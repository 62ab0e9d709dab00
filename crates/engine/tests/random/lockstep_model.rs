//! A slow model of a GPU that runs each warp in lockstep: it interprets structured code under a mask, and keeps a
//! vector clock for each work-item.

pub const WARP: usize = 32;

#[derive(Clone, Copy)]
pub enum Index {
    /// Within the work-item's own warp.
    Xor(usize),
    Rotate(usize),
    /// By the counter of the innermost loop.
    RotateByRound,
    Lane(usize),
    /// Within the whole group.
    Shift(usize),
}

#[derive(Clone, Copy)]
pub enum Condition {
    LaneBelow(usize),
    ItemBit(usize),
    /// A bit of the work-item's running value.
    ValueBit(usize),
    LaneIsRound,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub is_global: bool,
    pub index: Index,
}

pub enum Statement {
    Load(Place),
    Store(Place),
    /// Adds the second to the first.
    Add(Place, Place),
    /// Adds the sum of the active work-items' values.
    Reduce,
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Runs `rounds + item % spread` times.
    Loop {
        rounds: usize,
        spread: usize,
        body: Vec<Statement>,
    },
    BreakIf(Condition),
    ContinueIf(Condition),
    ReturnIf(Condition),
}

/// Barriers stand between the phases. Memory has an element for each work-item of whole warps.
pub struct Case {
    pub items: usize,
    pub phases: Vec<Vec<Statement>>,
}

#[derive(Default)]
pub struct Verdict {
    pub global: Vec<u32>,
    pub values: Vec<u32>,
    pub has_race: bool,
    pub relies_on_lockstep: bool,
    /// Two racing writes had one value, which clsan tolerates.
    pub is_doubtful: bool,
}

struct Access {
    item: usize,
    time: usize,
    written: Option<u32>,
}

/// The work-items that have left a loop's body early.
#[derive(Default)]
struct Exits {
    broke: Vec<usize>,
    continued: Vec<usize>,
}

struct Gpu {
    /// Local memory, then global memory.
    memory: [Vec<u32>; 2],
    /// The same, with the accesses since the last barrier.
    accesses: [Vec<Vec<Access>>; 2],
    /// By work-item: up to which time it follows each other one.
    clocks: Vec<Vec<usize>>,
    time: usize,
    verdict: Verdict,
}

impl Case {
    pub fn elements(&self) -> usize {
        self.items.next_multiple_of(WARP)
    }

    pub fn run(&self) -> Verdict {
        let initial: Vec<u32> = (0..self.elements() as u32).collect();
        let mut gpu = Gpu {
            memory: [initial.clone(), initial.clone()],
            accesses: Default::default(),
            clocks: vec![vec![0; self.items]; self.items],
            time: 0,
            verdict: Verdict { values: initial[..self.items].into(), ..Verdict::default() },
        };
        let items: Vec<usize> = (0..self.items).collect();
        for phase in &self.phases {
            gpu.accesses = [(); 2].map(|()| initial.iter().map(|_| Vec::new()).collect());
            for warp in items.chunks(WARP) {
                gpu.block(phase, warp.into(), 0, &mut Exits::default());
            }
        }
        Verdict { global: std::mem::take(&mut gpu.memory[1]), ..gpu.verdict }
    }
}

impl Gpu {
    /// Returns the work-items that reach its end.
    fn block(&mut self, block: &[Statement], mut active: Vec<usize>, round: usize, exits: &mut Exits) -> Vec<usize> {
        for statement in block {
            self.converge(&active);
            active = self.statement(statement, active, round, exits);
            active.sort_unstable();
        }
        self.converge(&active);
        active
    }

    fn statement(&mut self, statement: &Statement, active: Vec<usize>, round: usize, exits: &mut Exits) -> Vec<usize> {
        let values = self.verdict.values.clone();
        let split =
            |condition| active.iter().partition::<Vec<usize>, _>(|&&item| holds(condition, item, values[item], round));
        match *statement {
            Statement::Load(place) => {
                for (&item, loaded) in active.iter().zip(self.load(place, &active, round)) {
                    self.verdict.values[item] = values[item].wrapping_mul(3).wrapping_add(loaded);
                }
            }
            Statement::Store(place) => {
                let stored = active.iter().map(|&item| values[item] << 8 | item as u32).collect();
                self.store(place, &active, round, stored);
            }
            Statement::Add(target, source) => {
                let added = self.load(source, &active, round);
                let old = self.load(target, &active, round);
                self.store(
                    target,
                    &active,
                    round,
                    old.iter().zip(added).map(|(old, it)| old.wrapping_add(it)).collect(),
                );
            }
            Statement::Reduce => {
                let sum = active.iter().fold(0u32, |sum, &item| sum.wrapping_add(values[item]));
                active.iter().for_each(|&item| self.verdict.values[item] = values[item].wrapping_add(sum));
            }
            Statement::If(condition, ref then, ref otherwise) => {
                let (taken, rest) = split(condition);
                return [self.block(then, taken, round, exits), self.block(otherwise, rest, round, exits)].concat();
            }
            Statement::Loop { rounds, spread, ref body } => {
                let mut running = active;
                let mut left = Vec::new();
                for round in 0..=rounds + spread {
                    self.converge(&running);
                    left.extend(running.extract_if(.., |item| round >= rounds + *item % spread));
                    let mut exits = Exits::default();
                    running = [self.block(body, running, round, &mut exits), exits.continued].concat();
                    running.sort_unstable();
                    left.append(&mut exits.broke);
                }
                return left;
            }
            Statement::BreakIf(condition) | Statement::ContinueIf(condition) | Statement::ReturnIf(condition) => {
                let (leaving, rest) = split(condition);
                match statement {
                    Statement::BreakIf(_) => exits.broke.extend(leaving),
                    Statement::ContinueIf(_) => exits.continued.extend(leaving),
                    _ => {}
                }
                return rest;
            }
        }
        active
    }

    /// These run one instruction together, so each follows all that any of them has done or follows.
    fn converge(&mut self, active: &[usize]) {
        self.time += 1;
        let known = |other: usize| active.iter().map(|&item| self.clocks[item][other]).max().unwrap_or(0);
        let mut clock: Vec<usize> = (0..self.clocks.len()).map(known).collect();
        active.iter().for_each(|&item| clock[item] = self.time);
        active.iter().for_each(|&item| self.clocks[item] = clock.clone());
    }

    fn load(&mut self, place: Place, active: &[usize], round: usize) -> Vec<u32> {
        let loaded = active.iter().map(|&item| *self.access(place, item, round, None)).collect();
        self.converge(active);
        loaded
    }

    fn store(&mut self, place: Place, active: &[usize], round: usize, values: Vec<u32>) {
        active.iter().zip(values).for_each(|(&item, value)| *self.access(place, item, round, Some(value)) = value);
        self.converge(active);
    }

    fn access(
        &mut self,
        Place { is_global, index }: Place,
        item: usize,
        round: usize,
        written: Option<u32>,
    ) -> &mut u32 {
        let space = usize::from(is_global);
        let warp = item - item % WARP;
        let element = match index {
            Index::Xor(bits) => item ^ bits,
            Index::Rotate(by) => warp + (item + by) % WARP,
            Index::RotateByRound => warp + (item + round) % WARP,
            Index::Lane(lane) => warp + lane,
            Index::Shift(by) => (item + by) % self.memory[space].len(),
        };
        let accesses = &mut self.accesses[space][element];
        for earlier in accesses.iter().filter(|earlier| earlier.item != item && earlier.written.or(written).is_some()) {
            let is_ordered = earlier.time < self.clocks[item][earlier.item];
            self.verdict.relies_on_lockstep |= is_ordered;
            self.verdict.has_race |= !is_ordered;
            self.verdict.is_doubtful |= !is_ordered && earlier.written == written;
        }
        accesses.push(Access { item, time: self.time, written });
        &mut self.memory[space][element]
    }
}

fn holds(condition: Condition, item: usize, value: u32, round: usize) -> bool {
    match condition {
        Condition::LaneBelow(lane) => item % WARP < lane,
        Condition::ItemBit(bit) => item >> bit & 1 != 0,
        Condition::ValueBit(bit) => value >> bit & 1 != 0,
        Condition::LaneIsRound => item % WARP == round,
    }
}
