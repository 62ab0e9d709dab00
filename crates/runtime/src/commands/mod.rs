//! The commands that a queue takes.

mod addresses;
mod launch;
mod map;
mod oversight;

use std::ops::Range;
use std::sync::Arc;

use clsan_engine::Allocation;
pub use launch::choose_group_size;
pub use map::NotMapped;

use crate::Call;
use crate::memory::{Access, Purpose, Rights, Span, Storage, TransferEnd, svm};
use crate::objects::{Memory, Ordering, Queue};
use crate::order::Task;
use crate::order::scheduler::Submission;

/// What every command is enqueued with.
pub struct Enqueue {
    pub call: Call,
    pub queue: Arc<Queue>,
    pub waits: smallvec::SmallVec<[Arc<Task>; 2]>,
    /// Whether the caller will wait for the command before it returns to the program.
    pub blocking: bool,
}

impl Enqueue {
    fn begin(&self) -> Submission {
        self.queue.begin(self.call, None, &self.waits, Ordering::default())
    }

    /// A command that does nothing but take its place in the order.
    pub fn mark(&self, ordering: Ordering) -> Arc<Task> {
        self.queue.begin(self.call, None, &self.waits, ordering).task().clone()
    }

    pub fn copy(&self, mut from: TransferEnd, mut to: TransferEnd) -> Arc<Task> {
        let mut submission = self.begin();
        from.enlist(&mut submission, Access::Read, self.blocking);
        to.enlist(&mut submission, Access::Write, self.blocking);
        submission.submit(move |task| {
            from.check(task, Access::Read);
            to.check(task, Access::Write);
            from.copy_to(&to);
        })
    }

    /// Copies between the host and these bytes of a program's variables, which are no memory object.
    pub fn copy_variable(
        &self,
        variables: Arc<Allocation>,
        bytes: Range<usize>,
        mut host: TransferEnd,
        writes: bool,
    ) -> Option<Arc<Task>> {
        let relay = Storage::new(self.call, Purpose::Buffer, bytes.len(), Rights::ALL, None)?;
        let mut submission = self.begin();
        let access = if writes { Access::Read } else { Access::Write };
        host.enlist(&mut submission, access, self.blocking);
        let task = submission.submit(move |task| {
            host.check(task, access);
            let relayed = TransferEnd::device(relay.clone(), Span::linear(0..bytes.len()));
            if writes {
                host.copy_to(&relayed);
                variables.copy_from(bytes.start, relay.allocation(), 0, bytes.len());
            } else {
                relay.allocation().copy_from(0, &variables, bytes.start, bytes.len());
                relayed.copy_to(&host);
            }
        });
        // DPC++ 2025.3 releases the wrong event when it finds only some of its variables' first writes complete.
        if writes {
            crate::order::scheduler::run_ready();
        }
        Some(task)
    }

    pub fn fill(&self, mut to: TransferEnd, pattern: Vec<u8>) -> Arc<Task> {
        let mut submission = self.begin();
        to.enlist(&mut submission, Access::Write, self.blocking);
        submission.submit(move |task| {
            to.check(task, Access::Write);
            to.fill(&pattern);
        })
    }

    /// Gives up the contents of memory objects.
    pub fn discard(&self, objects: Vec<Arc<Memory>>) -> Arc<Task> {
        let mut submission = self.begin();
        for object in &objects {
            object.note_use(submission.task());
            submission.claim(object.view.storage.addresses(object.view.range()), Access::Write);
        }
        submission.submit(move |task| {
            for view in objects.iter().map(|object| &object.view) {
                view.storage.check(task, Span::linear(view.range()), Access::Write);
                view.storage.allocation().mark_uninit(view.range());
            }
        })
    }

    pub fn free_shared(&self, addresses: Vec<usize>) -> Arc<Task> {
        let context = self.queue.context.clone();
        self.begin().submit(move |task| {
            for address in addresses.into_iter().filter(|&address| address != 0) {
                svm::free(task.call, &context, address, Some(task));
            }
        })
    }

    /// A command that is a call to the program. The call tells the host that all before it is over.
    pub fn call_back(&self, function: impl FnOnce() + Send + 'static) -> Arc<Task> {
        let returned = Task::user_event(self.call);
        let signal = returned.clone();
        self.mark(Ordering::default()).on(crate::order::Status::Complete, move |status| {
            if status == crate::order::Status::Complete {
                function();
            }
            crate::order::scheduler::set_user_event(&signal, status);
        });
        let waits = self.waits.iter().cloned().chain([returned]).collect();
        self.queue.begin(self.call, None, &waits, Ordering::default()).task().clone()
    }
}
