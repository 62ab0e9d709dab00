//! Finds AdaptiveCpp's kernels in the host's DWARF. Its compiler strips the device code of debug information, but
//! compiles the same classes for both sides.

use addr2line::gimli;
use clsan_diagnostic::Location;

use super::types::RECORD_TAGS;
use super::{Dwarf, Entry};

/// The namespace of the wrappers, such as `basic_parallel_for<UserKernel, Dimensions>`.
const DISPATCH: &str = "__sscp_dispatch";

impl Dwarf {
    pub fn kernel_wrappers(&self) -> Vec<(String, Location)> {
        let mut wrappers = Vec::new();
        self.each_entry(&[gimli::DW_TAG_namespace], |namespace| {
            if namespace.name().as_deref() == Some(DISPATCH) {
                let classes = namespace.children().into_iter().filter(|child| RECORD_TAGS.contains(&child.tag()));
                wrappers.extend(classes.filter_map(|class| describe(&class)));
            }
        });
        wrappers
    }
}

fn describe(wrapper: &Entry) -> Option<(String, Location)> {
    let members = wrapper.children();
    // Only a symbol spells a lambda's type as the kernel's symbol does.
    let call = members.iter().find(|member| member.name().as_deref() == Some("operator()"))?;
    let symbol = call.text(call.raw.attr_value(gimli::DW_AT_linkage_name)?)?;
    let name = addr2line::demangle_auto(symbol.into(), None).strip_suffix("::operator()() const")?.to_owned();
    let kernel = members.iter().find(|member| member.tag() == gimli::DW_TAG_template_type_parameter)?.target()?;
    Some((name, kernel.declared()?))
}
