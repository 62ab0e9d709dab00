//! A checked process's count of one kernel's launches.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clsan_diagnostic::{KernelStatistics, Slowdown};

use crate::client::{launcher, send};
use crate::counters::{KERNEL_LAUNCHES, KERNEL_NANOSECONDS, KERNEL_SLOTS, KERNEL_WORK_ITEMS};
use crate::message::Message;

pub struct KernelCounter {
    name: String,
    /// `None` when the shared counters have run out. Each launch is then a message.
    slots: Option<&'static [AtomicU64]>,
}

impl KernelCounter {
    pub fn new(name: &str) -> Self {
        let claimed = launcher().and_then(|launcher| launcher.counters().claim(KERNEL_SLOTS));
        claimed.inspect(|&(slot, _)| send(&Message::CountedKernel { name: name.into(), slot }));
        Self { name: name.into(), slots: claimed.map(|(_, slots)| slots) }
    }

    pub fn add_launch(&self, work_items: u64) {
        let Some(slots) = self.slots else {
            return self.send(KernelStatistics { launches: 1, work_items, ..KernelStatistics::default() });
        };
        slots[KERNEL_LAUNCHES].fetch_add(1, Relaxed);
        slots[KERNEL_WORK_ITEMS].fetch_add(work_items, Relaxed);
    }

    pub fn add_time(&self, time: Duration, slowdown: Option<Slowdown>) {
        match self.slots.filter(|_| slowdown.is_none()) {
            Some(slots) => _ = slots[KERNEL_NANOSECONDS].fetch_add(time.as_nanos() as u64, Relaxed),
            None => {
                let slowdowns = slowdown.into_iter().collect();
                self.send(KernelStatistics { seconds: time.as_secs_f64(), slowdowns, ..KernelStatistics::default() });
            }
        }
    }

    fn send(&self, addition: KernelStatistics) {
        send(&Message::Kernel(KernelStatistics { name: self.name.clone(), ..addition }));
    }
}
