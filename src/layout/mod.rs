//! `layout-mismatch`: compares each struct that a kernel takes with the host's own definition.
//!
//! Nothing ties a buffer to a host type, so the host's definition is inferred: `counterpart` picks it by names and by
//! the size of what was passed, `compare` finds where the two part ways, and `explain` words the finding. Where the
//! evidence allows a host type that agrees with the kernel's, there is no finding.

mod compare;
mod counterpart;
mod explain;
mod fields;
mod hint;
mod host_type;
mod repair;
mod table;

use std::collections::HashMap;

use clsan_diagnostic::{Diagnostic, Kind, Layout, Shape, Site};
use clsan_ipc::{KernelLayouts, ParameterLayout, Passed};
use counterpart::Counterpart;
pub use host_type::HostType;

#[derive(Default)]
pub struct LayoutCheck {
    /// What is known about a kernel's parameter, by kernel name and index.
    parameters: HashMap<(String, u32), Suspicion>,
    /// Each pair of kernel and host types is one cause, however many kernels take it.
    reported: Vec<Reported>,
}

struct Reported {
    kernel: Layout,
    host: Layout,
    site: Site,
}

enum Suspicion {
    /// A mismatch was reported for this type.
    Mismatch(String),
    /// The host's type is unknown, but the sizes hint at a mismatch.
    Hint(String),
}

impl LayoutCheck {
    /// Returns the findings, and the names of the structs that no host type matches.
    pub fn check(&mut self, kernel: &KernelLayouts, types: &[HostType]) -> (Vec<Diagnostic>, Vec<String>) {
        let mut diagnostics = Vec::new();
        let mut unmatched = Vec::new();
        for parameter in kernel.parameters.iter().filter(|p| matches!(p.layout.shape, Shape::Record { .. })) {
            let name = &parameter.layout.name;
            let suspicion = match counterpart::find(parameter, kernel.work_items, types) {
                Counterpart::Agrees => None,
                Counterpart::Differs(host, difference) => {
                    diagnostics.push(self.merged(
                        explain::diagnostic(kernel, parameter, &host, &difference),
                        parameter,
                        host,
                    ));
                    Some(Suspicion::Mismatch(name.clone()))
                }
                // Local memory never holds the host's data.
                Counterpart::Unknown if matches!(parameter.passed, Passed::Local(_)) => None,
                Counterpart::Unknown => {
                    unmatched.push(name.clone());
                    hint::from_sizes(parameter, kernel.work_items).map(Suspicion::Hint)
                }
            };
            let key = (kernel.kernel.clone(), parameter.index);
            match suspicion {
                Some(suspicion) => self.parameters.insert(key, suspicion),
                None => self.parameters.remove(&key),
            };
        }
        (diagnostics, unmatched)
    }

    /// Gives a draft the site of the first with its pair of types, so that the two merge.
    fn merged(&mut self, mut diagnostic: Diagnostic, parameter: &ParameterLayout, host: Layout) -> Diagnostic {
        let same = |a: &Layout, b: &Layout| a.name == b.name && a.size == b.size && compare::first(a, b).is_none();
        let kernel = &*parameter.layout;
        match self.reported.iter().find(|known| same(&known.kernel, kernel) && known.host == host) {
            Some(known) => diagnostic.site = known.site.clone(),
            None => self.reported.push(Reported { kernel: kernel.clone(), host, site: diagnostic.site.clone() }),
        }
        diagnostic
    }

    /// Says so when a finding follows from a mismatch.
    pub fn explain_symptom(&self, diagnostic: &mut Diagnostic) {
        let symptoms = [Kind::OutOfBounds, Kind::ArgumentMismatch, Kind::Misaligned, Kind::Uninitialized];
        let key = diagnostic.kernel.clone().zip(diagnostic.argument).filter(|_| symptoms.contains(&diagnostic.kind));
        let note = match key.and_then(|key| self.parameters.get(&key)) {
            Some(Suspicion::Mismatch(name)) => {
                diagnostic.help = Some(format!("repair the layout of `{name}` first"));
                format!("this follows from the layout mismatch of `{name}`, reported above")
            }
            Some(Suspicion::Hint(hint)) if diagnostic.kind != Kind::Uninitialized => hint.clone(),
            _ => return,
        };
        *diagnostic = diagnostic.clone().note(note);
    }
}
