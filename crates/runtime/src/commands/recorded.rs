//! One end of a transfer that is recorded once, and may be submitted later and many times.

use std::sync::Arc;

use clsan_diagnostic::problem::types::Content;

use super::transfer::{Endpoint, TransferEnd};
use crate::Call;
use crate::memory::Span;
use crate::memory::borrowed::BorrowedHostMemory;
use crate::objects::block::{self, Block};
use crate::objects::{ImageLayout, Memory};

pub struct RecordedEnd {
    span: Span,
    target: Target,
}

enum Target {
    Object(Arc<Memory>),
    /// Only the recording thread can find a stack variable, and only while its frame is live.
    Stack(Arc<BorrowedHostMemory>, Option<Content>),
    /// Other memory is looked up at each submission, since it may have been freed.
    Pointer {
        address: usize,
        image: Option<ImageLayout>,
        /// Keeps a later allocation from taking the address of a freed block.
        _block: Option<Arc<Block>>,
    },
}

impl RecordedEnd {
    /// Bytes of a memory object, counted from its start.
    pub fn object(memory: Arc<Memory>, span: Span) -> Self {
        Self { span, target: Target::Object(memory) }
    }

    /// The parameters are those of [`TransferEnd::host_from`].
    pub fn pointer(call: Call, address: usize, span: Span, image: Option<ImageLayout>) -> Self {
        if clsan_os::stack::is_on_this_stack(address)
            && let TransferEnd { endpoint: Endpoint::Host(borrowed), content, .. } =
                TransferEnd::host_from(call, address, span, image.as_ref())
        {
            borrowed.watch_for_free();
            return Self { span, target: Target::Stack(borrowed, content) };
        }
        Self { span, target: Target::Pointer { address, image, _block: block::find(address) } }
    }

    pub fn memory_object(&self) -> Option<&Arc<Memory>> {
        if let Target::Object(memory) = &self.target { Some(memory) } else { None }
    }

    /// The end for one submission of the command that `call` recorded.
    pub fn resolve(&self, call: Call) -> TransferEnd {
        match &self.target {
            Target::Object(memory) => TransferEnd::object(memory.clone(), self.span),
            Target::Stack(first, _) if !first.check_alive() => TransferEnd::invalid(self.span),
            Target::Stack(first, content) => {
                let mut end = TransferEnd::borrow(call, first.range.clone(), first.object.clone(), self.span);
                end.content = content.clone();
                end
            }
            Target::Pointer { address, image, .. } => TransferEnd::host_from(call, *address, self.span, image.as_ref()),
        }
    }
}
