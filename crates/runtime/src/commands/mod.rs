//! The commands that a queue accepts, and the other operations on memory that run checks.

mod address_map;
mod launch;
mod launch_filter;
mod map;
mod memory;
mod recorded;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::host::{Access, AllocationKind, BlockFamily};
use clsan_diagnostic::problem::kernel::WriteEffect;
use clsan_engine::{Allocation, Write};
pub use launch::choose_group_size;
pub use map::NotMapped;
pub use memory::{Contents, create_memory, free_block};
pub use recorded::RecordedEnd;
pub use transfer::TransferEnd;

use crate::Call;
use crate::checks::{conflicts, other_context};
use crate::memory::{Footprint, Permissions, Span, Storage};
use crate::objects::{Memory, Queue, QueueOrder};
use crate::order::scheduler::{self, Submission};
use crate::order::{Status, Task};

/// The parameters that every enqueue call has.
pub struct Enqueue {
    pub call: Call,
    pub queue: Arc<Queue>,
    pub waits: smallvec::SmallVec<[Arc<Task>; 2]>,
    /// Whether the caller will wait for the command before it returns to the program.
    pub blocking: bool,
}

impl Enqueue {
    fn begin(&self) -> Submission {
        self.queue.begin(self.call, None, &self.waits, QueueOrder::default())
    }

    fn check_context(&self, submission: &Submission, end: &TransferEnd) {
        if let transfer::Endpoint::Device(storage) = &end.endpoint {
            other_context::check_transfer(submission.task(), self.queue.context.handle.id(), storage);
        }
    }

    /// Enqueues a marker or a barrier: a command with no work of its own.
    pub fn mark(&self, ordering: QueueOrder) -> Arc<Task> {
        self.queue.begin(self.call, None, &self.waits, ordering).task().clone()
    }

    pub fn copy(&self, mut from: TransferEnd, mut to: TransferEnd) -> Arc<Task> {
        let mut submission = self.begin();
        from.register_access(&mut submission, Access::Read, self.blocking);
        to.register_access(&mut submission, Access::Write, self.blocking);
        [&from, &to].into_iter().for_each(|end| self.check_context(&submission, end));
        submission.submit(move |task| {
            from.check(task, Access::Read);
            to.check(task, Access::Write);
            from.copy_to(&to);
            from.record_copy(&to);
            to.note_written_by(task.call);
        })
    }

    /// Copies between the host and `bytes` of a program's global variables, which have no memory object.
    pub fn copy_variable(
        &self,
        variables: Arc<Allocation>,
        bytes: Range<usize>,
        mut host: TransferEnd,
        writes: bool,
    ) -> Option<Arc<Task>> {
        let staging = Storage::new(self.call, AllocationKind::Buffer, bytes.len(), Permissions::ALL, None)?;
        let mut submission = self.begin();
        let access = if writes { Access::Read } else { Access::Write };
        host.register_access(&mut submission, access, self.blocking);
        let task = submission.submit(move |task| {
            host.check(task, access);
            let staged = TransferEnd::device(staging.clone(), Span::linear(0..bytes.len()));
            if writes {
                host.copy_to(&staged);
                variables.copy_from(bytes.start, staging.allocation(), 0, bytes.len());
            } else {
                staging.allocation().copy_from(0, &variables, bytes.start, bytes.len());
                staged.copy_to(&host);
            }
        });
        // DPC++ 2025.3 releases the wrong event when it finds only some of its variables' first writes complete.
        if writes {
            scheduler::run_ready();
        }
        Some(task)
    }

    pub fn fill(&self, to: TransferEnd, pattern: Vec<u8>) -> Arc<Task> {
        self.fill_with(to, || pattern)
    }

    /// Like [`Self::fill`], for a pattern that is known only when the command runs.
    pub fn fill_with(&self, mut to: TransferEnd, pattern: impl FnOnce() -> Vec<u8> + Send + 'static) -> Arc<Task> {
        let mut submission = self.begin();
        to.register_access(&mut submission, Access::Write, self.blocking);
        self.check_context(&submission, &to);
        submission.submit(move |task| {
            to.check(task, Access::Write);
            to.fill(&pattern());
            to.record_write(to.content.clone());
            to.note_written_by(task.call);
        })
    }

    /// Reads the parameters of a later command as the device would: in their turn, and without synchronising the host.
    /// Returns `None` when there is not enough memory.
    pub fn read_parameters(&self, mut from: TransferEnd) -> Option<(Arc<Task>, Vec<u8>)> {
        let size = from.span.bytes();
        let staging = Storage::new(self.call, AllocationKind::Buffer, size, Permissions::ALL, None)?;
        let to = TransferEnd::device(staging.clone(), Span::linear(0..size));
        let mut submission = self.begin();
        from.register_access(&mut submission, Access::Read, self.blocking);
        let task = submission.submit(move |task| {
            from.check(task, Access::Read);
            from.copy_to(&to);
        });
        scheduler::run_in_background(&task);
        Some((task, staging.allocation().bytes().to_vec()))
    }

    /// Makes the contents of memory objects uninitialised.
    pub fn discard(&self, objects: Vec<Arc<Memory>>) -> Arc<Task> {
        let mut submission = self.begin();
        for object in &objects {
            object.note_use(submission.task());
            submission.declare_access(object.view.storage.addresses(object.view.range()), Access::Write);
        }
        submission.submit(move |task| {
            for view in objects.iter().map(|object| &object.view) {
                let footprint = Footprint::of(Span::linear(view.range()), Access::Write);
                conflicts::check_device_access(&view.storage, task, &[footprint]);
                view.storage.note_discard(task.call, WriteEffect::Migration, Span::linear(view.range()));
                view.storage.allocation().mark_uninit(view.range());
                view.storage.allocation().record_write(Write { range: view.range(), content: None });
            }
        })
    }

    pub fn free_svm(&self, addresses: Vec<usize>) -> Arc<Task> {
        let context = self.queue.context.clone();
        self.begin().submit(move |task| {
            for address in addresses {
                free_block(task.call, &context, BlockFamily::Svm, address, Some(task));
            }
        })
    }

    /// Enqueues a callback into the program. Running it synchronises the host with the commands before it.
    pub fn call_back(&self, function: impl FnOnce() + Send + 'static) -> Arc<Task> {
        let returned = Task::user_event(self.call);
        let signal = returned.clone();
        self.mark(QueueOrder::default()).on(Status::Complete, move |status| {
            if status == Status::Complete {
                function();
            }
            scheduler::set_user_event(&signal, status);
        });
        let waits = self.waits.iter().cloned().chain([returned]).collect();
        self.queue.begin(self.call, None, &waits, QueueOrder::default()).task().clone()
    }
}
