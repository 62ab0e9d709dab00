//! Kernels in which a few work-items synchronise, and OpenCL's memory model as a graph of all their operations.
//!
//! The model has the specification's edges and takes their transitive closure. It departs from the specification only
//! where clsan's documentation says so. The kernels have two groups of two sub-groups, which run in order.

use std::fmt::Write;

pub const GROUPS: usize = 2;
pub const ITEMS: usize = 8;
const SUB_GROUP_SIZE: usize = 4;

pub const LOCAL: u8 = 1;
pub const GLOBAL: u8 = 2;
pub const IMAGE: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomicKind {
    Load,
    Store,
    Update,
    /// A compare-exchange. The operation's order is that of its outcome, and the other outcome has this one.
    Exchange {
        succeeds: bool,
        other_order: Order,
    },
}

/// A memory is `LOCAL` or `GLOBAL`. Each has one word of data, and a few atomic flags that always hold 0.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Access {
        memory: u8,
        writes: bool,
    },
    Atomic {
        memory: u8,
        flag: usize,
        kind: AtomicKind,
        order: Order,
        scope: Scope,
    },
    Fence {
        flags: u8,
        order: Order,
        scope: Scope,
    },
    WritePixel,
    /// `is_alias` reads it through a `read_only` argument.
    ReadPixel {
        is_alias: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub waiting: Scope,
    pub flags: u8,
    pub scope: Scope,
}

/// Where an operation runs. The order of these is the one in which they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub group: usize,
    /// How many barriers come before it.
    pub phase: usize,
    pub item: usize,
}

impl Slot {
    pub fn scope_holding(self, other: Self) -> Scope {
        if self.group != other.group {
            Scope::Device
        } else if self.item / SUB_GROUP_SIZE != other.item / SUB_GROUP_SIZE {
            Scope::WorkGroup
        } else if self.item != other.item {
            Scope::SubGroup
        } else {
            Scope::WorkItem
        }
    }
}

pub struct Case {
    /// Sorted by slot.
    pub operations: Vec<(Slot, Operation)>,
    pub barriers: Vec<Barrier>,
}

/// Which of the kernel's objects have a race.
#[derive(Debug, Default, PartialEq)]
pub struct Races {
    pub data: bool,
    pub flags: bool,
    pub image: bool,
}

impl Order {
    fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }

    fn name(self) -> String {
        format!("memory_order_{}", ["relaxed", "acquire", "release", "acq_rel", "seq_cst"][self as usize])
    }
}

impl Scope {
    fn name(self) -> String {
        format!("memory_scope_{}", ["work_item", "sub_group", "work_group", "device"][self as usize])
    }
}

impl AtomicKind {
    fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Exchange { succeeds: false, .. })
    }
}

impl Operation {
    /// `value` differs from that of every other write.
    fn source(self, value: usize) -> String {
        let prefix = |memory| if memory == LOCAL { "local" } else { "global" };
        match self {
            Self::Access { memory, writes: true } => format!("{}_data[0] = {value}", prefix(memory)),
            Self::Access { memory, writes: false } => format!("sum += {}_data[0]", prefix(memory)),
            Self::Fence { flags, order, scope } => {
                format!("atomic_work_item_fence({flags}, {}, {})", order.name(), scope.name())
            }
            Self::WritePixel => format!("write_imagei(image, 0, (int4)({value}))"),
            Self::ReadPixel { is_alias } => {
                format!("sum += read_imagei(image{}, 0).x", ["", "_alias"][usize::from(is_alias)])
            }
            Self::Atomic { memory, flag, kind, order, scope } => {
                let object = format!("&{}_flags[{flag}]", prefix(memory));
                let model = format!("{}, {}", order.name(), scope.name());
                match kind {
                    AtomicKind::Load => format!("sum += atomic_load_explicit({object}, {model})"),
                    AtomicKind::Store => format!("atomic_store_explicit({object}, 0, {model})"),
                    AtomicKind::Update => format!("sum += atomic_fetch_or_explicit({object}, 0, {model})"),
                    AtomicKind::Exchange { succeeds, other_order } => {
                        let [success, failure] = if succeeds { [order, other_order] } else { [other_order, order] };
                        let model = [success.name(), failure.name(), scope.name()].join(", ");
                        let guess = u8::from(!succeeds);
                        format!(
                            "guess = {guess}, atomic_compare_exchange_strong_explicit({object}, &guess, 0, {model})"
                        )
                    }
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Event {
    Operation(Operation),
    /// A work-item comes to a barrier, or leaves it.
    Arrive(Barrier),
    Leave,
}

impl Case {
    pub fn source(&self) -> String {
        let mut text = format!(
            "(global int *global_data, global atomic_int *global_flags, read_write image1d_t image,
                read_only image1d_t image_alias, global int *sums) __attribute__((intel_reqd_sub_group_size({SUB_GROUP_SIZE}))) {{
            local int local_data[1];
            local atomic_int local_flags[4];
            int sum = 0, guess;
            if (get_local_id(0) < 4) atomic_init(&local_flags[get_local_id(0)], 0);
            if (get_local_id(0) == 0) local_data[0] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);\n"
        );
        for phase in 0..=self.barriers.len() {
            for (number, (slot, operation)) in self.operations.iter().enumerate().filter(|(_, it)| it.0.phase == phase)
            {
                let id = slot.group * ITEMS + slot.item;
                writeln!(text, "if (get_global_id(0) == {id}) {};", operation.source(number + 1)).unwrap();
            }
            if let Some(Barrier { waiting, flags, scope }) = self.barriers.get(phase) {
                let family = if *waiting == Scope::SubGroup { "sub" } else { "work" };
                writeln!(text, "{family}_group_barrier({flags}, {});", scope.name()).unwrap();
            }
        }
        text + "sums[get_global_id(0)] = sum;\n}"
    }

    /// All that happens, in order. A barrier is an acquire fence before the work-items meet, and a release fence after.
    fn events(&self) -> Vec<(Slot, Event)> {
        let mut events = Vec::new();
        for group in 0..GROUPS {
            // The flags of the fences like `mem_fence` since the group's last barrier, which the next ones get too.
            let mut added_flags = 0;
            for phase in 0..=self.barriers.len() {
                for &(slot, operation) in self.operations.iter().filter(|it| (it.0.group, it.0.phase) == (group, phase))
                {
                    if let Operation::Fence { flags, order: Order::Release | Order::AcqRel, scope: Scope::WorkGroup } =
                        operation
                    {
                        added_flags |= flags;
                    }
                    events.push((slot, Event::Operation(operation)));
                }
                let Some(&barrier) = self.barriers.get(phase) else { continue };
                let barrier @ Barrier { flags, scope, .. } = Barrier { flags: barrier.flags | added_flags, ..barrier };
                let fence = |order| Event::Operation(Operation::Fence { flags: flags & !IMAGE, order, scope });
                for event in [fence(Order::Acquire), Event::Arrive(barrier), Event::Leave, fence(Order::Release)] {
                    events.extend((0..ITEMS).map(|item| (Slot { group, phase, item }, event)));
                }
                if barrier.waiting == Scope::WorkGroup {
                    added_flags = 0;
                }
            }
        }
        events
    }

    pub fn races(&self) -> Races {
        let events = self.events();
        let [local, global] = [LOCAL, GLOBAL].map(|memory| happens_before(&events, memory));
        let mut races = Races::default();
        for (second, &(b_slot, b)) in events.iter().enumerate() {
            for (first, &(a_slot, a)) in events[..second].iter().enumerate() {
                let (Event::Operation(a), Event::Operation(b)) = (a, b) else { continue };
                let distance = a_slot.scope_holding(b_slot);
                // An acquire does not order its own access, which in another schedule comes before the release.
                let previous = events[..second].iter().rposition(|it| it.0.scope_holding(b_slot) == Scope::WorkItem);
                let is_before = |before: &[Vec<bool>]| previous.is_some_and(|at| at == first || before[at][first]);
                let is_unordered = |memory| match memory {
                    LOCAL => distance < Scope::Device && !is_before(&local),
                    _ => !is_before(&global),
                };
                match (a, b) {
                    (
                        Operation::Access { memory, writes },
                        Operation::Access { memory: other, writes: also_writes },
                    ) => races.data |= memory == other && (writes || also_writes) && is_unordered(memory),
                    (
                        Operation::Atomic { memory, flag, kind, scope, .. },
                        Operation::Atomic { memory: b_memory, flag: b_flag, kind: b_kind, scope: b_scope, .. },
                    ) => {
                        let conflict = (memory, flag) == (b_memory, b_flag) && (kind.writes() || b_kind.writes());
                        races.flags |= conflict && (scope < distance || b_scope < distance) && is_unordered(memory);
                    }
                    (Operation::WritePixel, Operation::ReadPixel { is_alias }) => {
                        let between = &events[first..second];
                        let is_stale = distance < Scope::Device && (is_alias || !has_image_fence(between, a_slot));
                        races.image |= is_stale || is_unordered(GLOBAL) && !has_image_barrier(between, distance);
                    }
                    _ => {}
                }
            }
        }
        races
    }
}

fn has_image_fence(events: &[(Slot, Event)], writer: Slot) -> bool {
    let mut own = events.iter().filter(|(slot, _)| slot.scope_holding(writer) == Scope::WorkItem);
    own.any(|(_, event)| match *event {
        Event::Operation(Operation::Fence { flags, order, .. }) => flags & IMAGE != 0 && order != Order::Relaxed,
        Event::Arrive(barrier) => barrier.flags & IMAGE != 0,
        _ => false,
    })
}

fn has_image_barrier(events: &[(Slot, Event)], distance: Scope) -> bool {
    events.iter().any(|(_, event)| {
        matches!(event, Event::Arrive(it) if it.flags & IMAGE != 0 && it.waiting >= distance && it.scope >= distance)
    })
}

/// By event: whether each earlier one happens before it, in the relation of one memory.
fn happens_before(events: &[(Slot, Event)], memory: u8) -> Vec<Vec<bool>> {
    let mut edges = synchronizes_with(events, memory);
    for (second, &(b_slot, b)) in events.iter().enumerate() {
        for (first, &(a_slot, a)) in events[..second].iter().enumerate() {
            let distance = a_slot.scope_holding(b_slot);
            let meet = matches!((a, b), (Event::Arrive(barrier), Event::Leave) if a_slot.phase == b_slot.phase
                && barrier.flags & memory != 0
                && barrier.waiting >= distance
                && (barrier.scope >= distance || memory == LOCAL));
            if distance == Scope::WorkItem || meet {
                edges.push((first, second));
            }
        }
    }
    edges.sort_by_key(|&(_, second)| second);
    let mut before = vec![vec![false; events.len()]; events.len()];
    for (first, second) in edges {
        let inherited = before[first].clone();
        before[second].iter_mut().zip(inherited).for_each(|(own, inherited)| *own |= inherited);
        before[second][first] = true;
    }
    before
}

/// The pairs of a release and an acquire, each an atomic or a fence.
fn synchronizes_with(events: &[(Slot, Event)], memory: u8) -> Vec<(usize, usize)> {
    let atomic = |at: usize| match events[at].1 {
        Event::Operation(Operation::Atomic { memory, flag, kind, scope, .. }) => {
            let owner = (memory == LOCAL).then_some(events[at].0.group);
            Some(((memory, flag, owner), kind, scope))
        }
        _ => None,
    };
    let distance = |a: usize, b: usize| events[a].0.scope_holding(events[b].0);
    let mut pairs = Vec::new();
    for read in 0..events.len() {
        let Some((object, _, read_scope)) = atomic(read).filter(|it| it.1 != AtomicKind::Store) else { continue };
        for write in 0..read {
            let Some((.., write_scope)) = atomic(write).filter(|it| it.0 == object && it.1.writes()) else { continue };
            let ends_sequence = |at: usize| {
                distance(at, write) != Scope::WorkItem
                    && atomic(at).is_some_and(|it| (it.0, it.1) == (object, AtomicKind::Store))
            };
            let needed = distance(write, read);
            if (write..read).any(ends_sequence) || write_scope < needed || read_scope < needed {
                continue;
            }
            // Whether the operation at `at` is the side of `own` that has this order.
            let serves = |at: usize, own: usize, has_order: fn(Order) -> bool| match events[at].1 {
                Event::Operation(Operation::Atomic { order, .. }) => {
                    at == own && has_order(order) && (object.0 == memory || order == Order::SeqCst)
                }
                Event::Operation(Operation::Fence { flags, order, scope }) => {
                    let wanted = memory | object.0;
                    distance(at, own) == Scope::WorkItem
                        && has_order(order)
                        && scope >= needed
                        && flags & wanted == wanted
                }
                _ => false,
            };
            for release in (0..=write).filter(|&at| serves(at, write, Order::releases)) {
                let acquires = (read..events.len()).filter(|&at| serves(at, read, Order::acquires));
                pairs.extend(acquires.map(|acquire| (release, acquire)));
            }
        }
    }
    pairs
}
