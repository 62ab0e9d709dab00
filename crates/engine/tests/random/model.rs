//! Kernels that only move numbers through shared memory, and an interpreter that compares every pair of accesses.

use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Local,
    Global,
}

/// `((by_item * item + by_group * group + by_round * round + offset) / divisor ^ flip) % modulus`
#[derive(Clone, Copy)]
pub struct Index {
    pub factors: [i32; 3],
    pub offset: i32,
    pub divisor: i32,
    pub flip: i32,
    pub modulus: Option<i32>,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    ItemBelow(i32),
    ItemIs(i32),
    EvenItem,
    GlobalBelow(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy)]
pub enum Statement {
    /// An access to elements of `size` bytes, in each of `rounds` rounds.
    Access { action: Action, space: Space, size: usize, index: Index, condition: Condition, rounds: i32 },
    /// A barrier that fences these memories, of the group or of each sub-group.
    Barrier { local: bool, global: bool, sub_group: bool },
}

pub struct Case {
    pub statements: Vec<Statement>,
    pub groups: i32,
    pub items: i32,
    pub local_bytes: usize,
    pub global_bytes: usize,
    pub written_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    OutOfBounds,
    Race,
    Uninitialized,
    /// What each work-item has added up.
    Clean(Vec<u32>),
}

#[derive(Clone, Copy)]
struct MemoryAccess {
    group: i32,
    item: i32,
    statement: usize,
    action: Action,
}

impl Case {
    pub fn source(&self) -> String {
        let mut text = "(global uchar *g, local uchar *l, global uint *sums) {\n".to_owned();
        text += "int item = get_local_id(0), group = get_group_id(0), id = get_global_id(0); uint sum = 0;\n";
        for (number, statement) in self.statements.iter().enumerate() {
            let (action, space, size, index, condition, rounds) = match *statement {
                Statement::Access { action, space, size, index, condition, rounds } => {
                    (action, space, size, index, condition, rounds)
                }
                Statement::Barrier { local, global, sub_group } => {
                    let name = if sub_group { "sub_group_barrier" } else { "barrier" };
                    writeln!(text, "{name}({});", u8::from(local) + 2 * u8::from(global)).unwrap();
                    continue;
                }
            };
            let Index { factors: [a, b, c], offset, divisor, flip, modulus } = index;
            let mut index = format!("({a} * item + {b} * group + {c} * round + {offset})");
            index += &if divisor > 1 { format!(" / {divisor}") } else { String::new() };
            index = if flip > 0 { format!("({index} ^ {flip})") } else { index };
            index += &modulus.map_or(String::new(), |modulus| format!(" % {modulus}"));
            let (qualifier, name) = if space == Space::Local { ("local", "l") } else { ("global", "g") };
            let element =
                format!("(({qualifier} {} *){name})[{index}]", ["uchar", "ushort", "uint"][size.ilog2() as usize]);
            let access = match action {
                Action::Read => format!("sum += {element}"),
                Action::Write => format!("{element} = 0x01010101u * ((id + {number} * 37) % 251 + 1)"),
                Action::Atomic => format!("atomic_inc(&{element})"),
            };
            let condition = match condition {
                Condition::Always => "true".into(),
                Condition::ItemBelow(limit) => format!("item < {limit}"),
                Condition::ItemIs(wanted) => format!("item == {wanted}"),
                Condition::EvenItem => "item % 2 == 0".into(),
                Condition::GlobalBelow(limit) => format!("id < {limit}"),
            };
            writeln!(text, "for (int round = 0; round < {rounds}; round++) if ({condition}) {access};").unwrap();
        }
        text + "sums[id] = sum;\n}"
    }

    fn is_ordered(&self, space: Space, earlier: MemoryAccess, later: MemoryAccess) -> bool {
        let orders = |statement: &Statement| match *statement {
            Statement::Barrier { local, global, sub_group } => {
                (if space == Space::Local { local } else { global })
                    && (!sub_group || earlier.item / 32 == later.item / 32)
            }
            _ => false,
        };
        earlier.group == later.group
            && (earlier.item == later.item || self.statements[earlier.statement..later.statement].iter().any(orders))
    }

    /// Racing writes of the same value are tolerated, so a case that has only such races gets `None`.
    pub fn verdict(&self) -> Option<Verdict> {
        let fresh = |bytes: usize, written: usize| {
            (0..bytes).map(|at| ((at < written).then_some(at as u8), Vec::new())).collect::<Vec<_>>()
        };
        let mut global = fresh(self.global_bytes, self.written_bytes);
        let mut sums = Vec::new();
        let mut races = false;
        let mut ties = false;
        let mut uninit = false;
        for group in 0..self.groups {
            let mut local = fresh(self.local_bytes, 0);
            let mut group_sums = vec![0u32; self.items as usize];
            for (statement, &what) in self.statements.iter().enumerate() {
                let Statement::Access { action, space, size, index, condition, rounds } = what else { continue };
                for (item, round) in (0..self.items).flat_map(|item| (0..rounds).map(move |round| (item, round))) {
                    let id = group * self.items + item;
                    if !condition.holds(item, id) {
                        continue;
                    }
                    let access = MemoryAccess { group, item, statement, action };
                    let memory = if space == Space::Local { &mut local } else { &mut global };
                    let start = usize::try_from(index.at([item, group, round])).ok().map(|index| index * size);
                    let Some(bytes) = start.and_then(|start| memory.get_mut(start..start + size)) else {
                        return Some(Verdict::OutOfBounds);
                    };
                    let stored = |access: MemoryAccess| {
                        ((access.group * self.items + access.item + access.statement as i32 * 37) % 251 + 1) as u8
                    };
                    for (_, accesses) in bytes.iter_mut() {
                        for &other in accesses
                            .iter()
                            .filter(|other: &&MemoryAccess| action == Action::Write || other.action != action)
                        {
                            if !self.is_ordered(space, other, access) {
                                let is_tie =
                                    [action, other.action] == [Action::Write; 2] && stored(other) == stored(access);
                                *if is_tie { &mut ties } else { &mut races } = true;
                            }
                        }
                        accesses.push(access);
                    }
                    let old =
                        bytes.iter().rev().try_fold(0u32, |value, (byte, _)| Some(value << 8 | u32::from((*byte)?)));
                    let new = match action {
                        Action::Write => Some(0x0101_0101 * u32::from(stored(access))),
                        Action::Atomic => old.map(|old| old.wrapping_add(1)),
                        Action::Read => {
                            uninit |= old.is_none();
                            group_sums[item as usize] = group_sums[item as usize].wrapping_add(old.unwrap_or(0));
                            continue;
                        }
                    };
                    // An update in place of a word that is only partly written has rules of its own.
                    ties |= new.is_none() && bytes.iter().any(|(byte, _)| byte.is_some());
                    uninit |= new.is_none() && space == Space::Global;
                    (0..).zip(bytes).for_each(|(at, (byte, _))| *byte = new.map(|new| (new >> (8 * at)) as u8));
                }
            }
            sums.extend(group_sums);
        }
        let verdict = if races {
            Verdict::Race
        } else if uninit {
            Verdict::Uninitialized
        } else {
            Verdict::Clean(sums)
        };
        (!ties).then_some(verdict)
    }
}

impl Index {
    fn at(&self, ids: [i32; 3]) -> i32 {
        let sum: i32 = self.factors.iter().zip(ids).map(|(factor, id)| factor * id).sum();
        let index = ((sum + self.offset) / self.divisor) ^ self.flip;
        self.modulus.map_or(index, |modulus| index % modulus)
    }
}

impl Condition {
    fn holds(self, item: i32, id: i32) -> bool {
        match self {
            Self::Always => true,
            Self::ItemBelow(limit) => item < limit,
            Self::ItemIs(wanted) => item == wanted,
            Self::EvenItem => item % 2 == 0,
            Self::GlobalBelow(limit) => id < limit,
        }
    }
}
