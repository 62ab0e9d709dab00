//! Notices a group that goes round its barriers for ever.
//!
//! Between two meetings, all that a group knows is in its own memory and in what it can write of the device's. When
//! both are as they were at an earlier meeting, nothing on this thread will ever make them differ.

use std::hash::{DefaultHasher, Hasher};

use super::Machine;

/// A search begins at this meeting of a group, and again whenever their number has doubled.
const FIRST_SEARCH: u64 = 1 << 12;
/// The most meetings in one round that a search allows for.
const MAX_ROUND: u64 = 64;

#[derive(Default)]
pub struct Rut {
    meetings: u64,
    search: Option<Search>,
}

struct Search {
    /// The hash of the group's own memory at the start, and the meeting by which it should have come round.
    own: u64,
    deadline: u64,
    /// Device memory may be large, so it is hashed only once the group's own has come round.
    device: Option<u64>,
}

impl Rut {
    /// Call at each meeting of the whole group.
    #[inline]
    pub fn is_stuck(&mut self, machine: &mut Machine) -> bool {
        self.meetings += 1;
        self.meetings >= FIRST_SEARCH && self.search(machine)
    }

    fn search(&mut self, machine: &mut Machine) -> bool {
        let deadline = self.meetings + MAX_ROUND;
        let Some(search) = self.search.take().filter(|search| self.meetings <= search.deadline) else {
            if self.meetings.is_power_of_two() {
                self.search = Some(Search { own: machine.hash_of_own_memory(), deadline, device: None });
            }
            return false;
        };
        if machine.hash_of_own_memory() != search.own {
            self.search = Some(search);
            return false;
        }
        let device = hash_of_device_memory(machine);
        if search.device.is_none() {
            self.search = Some(Search { deadline, device: Some(device), ..search });
        }
        search.device == Some(device)
    }
}

fn hash_of_device_memory(machine: &mut Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    for object in 0..machine.objects.bound.len() {
        let target = machine.target(object);
        let base = machine.objects.get(object).base;
        if target.region().is_some() && target.usage.writes && target.accessible_bytes() != (0, 0) {
            machine.data(object, base, target.size as usize).hash_into(&mut hasher);
        }
    }
    hasher.finish()
}
