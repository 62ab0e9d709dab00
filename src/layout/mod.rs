//! `layout-mismatch`: compares each struct that a kernel takes with the host's own definition.
//!
//! Nothing ties a buffer to a host type, so the host's definition is inferred: `counterpart` picks it by names and by
//! the size of what was passed, and `compare` finds their first difference. If the evidence allows a host type that
//! agrees with the kernel's, there is no finding, so a mismatch is missed when the host also has a faithful copy.

mod compare;
mod counterpart;
mod host_type;

use std::collections::HashMap;

use clsan_diagnostic::problem::layout::{Difference, LayoutCause, LayoutMismatch};
use clsan_diagnostic::{Diagnostic, Kind, Layout, Location, Problem, Shape, Site};
use clsan_ipc::{KernelLayouts, ParameterLayout, Passed};
use counterpart::Counterpart;
pub use host_type::HostType;

#[derive(Default)]
pub struct LayoutCheck {
    /// By kernel name and parameter index.
    causes: HashMap<(String, u32), LayoutCause>,
    /// Each pair of kernel and host types is one finding, however many kernels take it.
    reported: Vec<Reported>,
}

struct Reported {
    kernel: Layout,
    host: Layout,
    place: Location,
}

impl LayoutCheck {
    /// Returns the mismatches, and the names of the structs that no host type matches.
    pub fn check(&mut self, kernel: &KernelLayouts, types: &[HostType]) -> (Vec<Diagnostic>, Vec<String>) {
        let mut diagnostics = Vec::new();
        let mut unmatched = Vec::new();
        for parameter in kernel.parameters.iter().filter(|p| matches!(p.layout.shape, Shape::Record { .. })) {
            let name = &parameter.layout.name;
            let cause = match counterpart::find(parameter, kernel.work_items, types) {
                Counterpart::Agrees => None,
                Counterpart::Differs(host, difference) => {
                    diagnostics.push(self.mismatch(kernel, parameter, host, *difference));
                    Some(LayoutCause::Mismatch(name.clone()))
                }
                // Local memory never holds the host's data.
                Counterpart::Unknown if matches!(parameter.passed, Passed::Local(_)) => None,
                Counterpart::Unknown => {
                    unmatched.push(name.clone());
                    cause_from_sizes(parameter, kernel.work_items)
                }
            };
            let key = (kernel.kernel.clone(), parameter.index);
            match cause {
                Some(cause) => self.causes.insert(key, cause),
                None => self.causes.remove(&key),
            };
        }
        (diagnostics, unmatched)
    }

    fn mismatch(
        &mut self,
        kernel: &KernelLayouts,
        parameter: &ParameterLayout,
        host: Layout,
        difference: Difference,
    ) -> Diagnostic {
        let place = if parameter.location.line == 0 { &kernel.location } else { &parameter.location };
        let site = Site::Source(self.first_place(&parameter.layout, &host, place));
        let mismatch = LayoutMismatch {
            kernel: kernel.kernel.clone(),
            kernel_place: (kernel.location.line != place.line).then(|| kernel.location.clone()),
            argument: parameter.index,
            kernel_type: parameter.layout.clone(),
            host_type: host,
            difference,
        };
        Diagnostic {
            kernel: Some(kernel.kernel.clone()),
            launch: Some(kernel.launch.clone()).filter(|_| kernel.work_items > 0),
            ..Diagnostic::at(site, Problem::Layout(mismatch.into()))
        }
    }

    /// The place of the first mismatch of this pair of types. Later ones are reported there, so that they are grouped.
    fn first_place(&mut self, kernel: &Layout, host: &Layout, place: &Location) -> Location {
        let same = |a: &Layout, b: &Layout| a.name == b.name && a.size == b.size && compare::first(a, b).is_none();
        if let Some(known) = self.reported.iter().find(|known| same(&known.kernel, kernel) && known.host == *host) {
            return known.place.clone();
        }
        self.reported.push(Reported { kernel: kernel.clone(), host: host.clone(), place: place.clone() });
        place.clone()
    }

    /// How the layout of the argument that a diagnostic is about may explain it.
    pub fn cause_of(&self, diagnostic: &Diagnostic) -> Option<LayoutCause> {
        let cause = self.causes.get(&(diagnostic.kernel.clone()?, diagnostic.argument?))?;
        match diagnostic.kind {
            Kind::OutOfBounds | Kind::ArgumentMismatch | Kind::Misaligned => Some(cause.clone()),
            Kind::Uninitialized if matches!(cause, LayoutCause::Mismatch(_)) => Some(cause.clone()),
            _ => None,
        }
    }
}

/// What the sizes alone show, when the host's type is unknown. `None` if what was passed suits the kernel's struct.
fn cause_from_sizes(parameter: &ParameterLayout, work_items: u64) -> Option<LayoutCause> {
    let size = parameter.layout.size;
    let unpadded = parameter.layout.unpadded_size();
    let (passed, stride) = match parameter.passed {
        Passed::Value(bytes) if bytes != size => (bytes, Some(bytes)),
        Passed::Memory(bytes) => {
            let per_item = bytes.checked_div(work_items).filter(|each| each * work_items == bytes);
            // Far smaller elements mean a range that is too large, not another layout.
            let per_item = per_item.filter(|each| *each < size && (*each >= unpadded || !bytes.is_multiple_of(size)));
            if per_item.is_none() && bytes.is_multiple_of(size) {
                return None;
            }
            (bytes, per_item.or(Some(unpadded).filter(|unpadded| bytes.is_multiple_of(*unpadded))))
        }
        _ => return None,
    };
    Some(LayoutCause::Sizes { layout: parameter.layout.clone(), passed, stride })
}
