//! Remembers between processes which kernels were worth optimising. Their machine code is then in the cache, so the next
//! process need not wait for them to become hot.

use clsan_passes::PreparedKernel;
use clsan_toolchain::cache::{Cache, Key};

#[derive(Default)]
pub struct Hotness {
    /// The kernel's entry in the cache, and whether that existed at its first launch.
    entry: Option<(Key, bool)>,
    is_noted: bool,
}

impl Hotness {
    /// A wrong answer only changes the choice of tier, so the key holds no more than the kernel's outline.
    pub fn was_hot_before(&mut self, kernel: &PreparedKernel) -> bool {
        let look_up = || {
            let body = &kernel.code.body;
            let operations: Vec<_> =
                body.insts().map(|inst| (&inst.op, inst.args.last().and_then(|&arg| body.bits(arg)))).collect();
            let key = Key::of(("hot", &body.name, operations));
            (key, Cache::of_user().is_some_and(|cache| cache.get(key).is_some()))
        };
        self.entry.get_or_insert_with(look_up).1
    }

    pub fn note_hot(&mut self) {
        if let (Some((key, false)), Some(cache)) = (self.entry, Cache::of_user())
            && !std::mem::replace(&mut self.is_noted, true)
        {
            cache.put(key, &[]);
        }
    }
}
