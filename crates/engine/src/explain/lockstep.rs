//! The facts of two accesses that only lockstep orders.

use clsan_diagnostic::Detail;
use clsan_diagnostic::problem::kernel::{KernelProblem, RelianceDetails};

use super::{DiagnosticContext, Reliance};

impl DiagnosticContext<'_> {
    pub(super) fn reliance(&self, Reliance { accesses, object, offset, memory }: Reliance) -> KernelProblem {
        let locs = accesses.map(|access| self.run.code.loc(access.site));
        let details = RelianceDetails {
            object: self.object(object).0,
            part: self.part(object, offset),
            fenced_memory: memory as usize,
            earlier_item: self.work_item_id(accesses[0].item),
            earlier_place: self.place(locs[0]),
            same_line: self.run.line(locs[0]) == self.run.line(locs[1]),
        };
        KernelProblem::ReliesOnLockstep {
            name: self.name(object),
            operations: accesses.map(|access| self.racing_operation(access)),
            details: Detail(details.into()),
        }
    }
}
