//! The questions that each format of executable answers.

use clsan_diagnostic::{Layout, Location};
use clsan_ipc::Variable;

use super::dwarf::EntryId;
use super::records::Record;

/// An address is relative to the module's load bias, which on Windows is its base.
pub trait Format {
    /// The function that holds an address, without regard to inlining.
    fn function(&self, address: u64) -> Option<String>;

    /// The source lines of an address: the innermost inlined function first, then its callers.
    fn lines(&self, address: u64) -> Vec<Location>;

    fn static_variable(&self, address: u64) -> Option<Variable>;

    /// The variables in the frame of the function that is running at an address.
    fn frame_variables(&self, address: u64) -> Vec<Variable>;

    /// Every struct, class and union that the module defines, perhaps more than once.
    fn records(&self) -> Vec<Record<RecordId>>;

    fn layout(&self, record: RecordId) -> Option<Layout>;

    /// Each class with which AdaptiveCpp wraps a kernel, by its demangled name, and where that kernel is defined.
    fn kernel_wrappers(&self) -> Vec<(String, Location)> {
        Vec::new()
    }

    /// A sentence for the summary, if debug information was needed and not found.
    fn notice(&self) -> Option<String>;
}

#[derive(Clone, Copy)]
pub enum RecordId {
    Dwarf(EntryId),
    Pdb(ms_codeview::types::TypeIndex),
}
