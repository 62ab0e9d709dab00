//! The alignment that a kernel's accesses need from the memory of its arguments.

use clsan_ir::SourceLocId;

use crate::PreparedKernel;
use crate::bounds::{AccessCheck, known_object};

impl PreparedKernel {
    /// The greatest alignment among the accesses that name a parameter directly, and the first place that needs it.
    pub fn strictest_access(&self, parameter: usize) -> Option<(u64, SourceLocId)> {
        let body = &self.code.body;
        let is_of_parameter = |check: &AccessCheck| {
            body.params().get(parameter) == Some(&check.object)
                || known_object(body, check.object) == Some(parameter as u32)
        };
        let sites = body.insts().filter_map(AccessCheck::of).filter(is_of_parameter).map(|check| check.site);
        let needs = sites.map(|site| (u64::from(self.code.sites.access(site).align), self.code.sites.get(site).loc));
        needs.min_by_key(|&(alignment, _)| std::cmp::Reverse(alignment))
    }
}
