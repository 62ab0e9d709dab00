//! The functions of one kernel, and the invariants that every pass keeps.

use clsan_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::Sites;

#[derive(Clone, Debug)]
pub struct Code {
    pub body: Function,
    /// The functions that were not inlined. [`Op::Call`] indexes these.
    pub helpers: Vec<Function>,
    pub sites: Sites,
}

impl Code {
    /// The helpers, then the body.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.helpers.iter().chain([&self.body])
    }

    /// Runs `pass` on each function, and tells it whether that is the body.
    #[track_caller]
    pub fn rewrite(&mut self, mut pass: impl FnMut(&mut Function, &mut Sites, bool)) {
        for helper in &mut self.helpers {
            pass(helper, &mut self.sites, false);
            debug_verify(helper);
        }
        self.rewrite_body(|body, sites| pass(body, sites, true));
    }

    #[track_caller]
    pub fn rewrite_body<T>(&mut self, pass: impl FnOnce(&mut Function, &mut Sites) -> T) -> T {
        let result = pass(&mut self.body, &mut self.sites);
        debug_verify(&self.body);
        result
    }
}

/// In a debug build, panics at the caller's line if the pass there has left malformed IR.
#[track_caller]
pub fn debug_verify(function: &Function) {
    if cfg!(debug_assertions) {
        if let Err(error) = clsan_ir::verify(function) {
            panic!("the pass at {} made malformed IR {error}", std::panic::Location::caller());
        }
        assert!(accesses_follow_their_checks(function), "the pass has parted an access from its check");
    }
}

/// Whether only other checks stand between each [`Op::CheckAccess`] and the access that uses its pointer. The shadow
/// passes rely on that: they hold checks back until they see the access, and must not move one across a side effect.
/// A check may stand alone, since an unused load is removed and its check is not.
fn accesses_follow_their_checks(function: &Function) -> bool {
    // Numbers the runs of consecutive checks. Any other instruction ends a run, and so does the end of a block.
    let mut run = 0;
    let mut run_of: FxHashMap<Value, usize> = FxHashMap::default();
    function.blocks.iter().all(|block| {
        run += 1;
        block.insts.iter().all(|inst| {
            let pointers = match inst.op {
                Op::CheckAccess(_) => return run_of.insert(inst.results[0], run).is_none(),
                Op::Load(_) | Op::Store(_) | Op::MemSet(_) | Op::Atomic(_) => 1,
                Op::MemMove(_) => 2,
                _ => 0,
            };
            run += 1;
            inst.args[..pointers].iter().filter_map(|pointer| run_of.get(pointer)).all(|&checked| checked + 1 == run)
        })
    })
}
