//! The device that a program is built for.

use std::fmt::Write;
use std::sync::Arc;

use clsan_ir::abi::SubGroups;
use clsan_profile::{Assembly, Profile};

use super::Extensions;
use crate::builtins::vendor;

/// What clang defines because clsan compiles for SPIR.
const SPIR_MACROS: [&str; 4] = ["__SPIR", "__SPIR__", "__SPIR64", "__SPIR64__"];

#[derive(Clone, Debug)]
pub struct Target {
    pub extensions: Extensions,
    /// The device whose compiler is imitated.
    profile: Option<Arc<Profile>>,
}

impl Target {
    /// clsan's own device.
    pub const OWN: Self = Self::with(Extensions::ALL);

    pub const fn with(extensions: Extensions) -> Self {
        Self { extensions, profile: None }
    }

    /// The imitated device, or else clsan's own.
    pub fn of(profile: Option<&Arc<Profile>>) -> Self {
        profile
            .map_or(Self::OWN, |profile| Self { extensions: Extensions::of(profile), profile: Some(profile.clone()) })
    }

    /// Those of a kernel that requires no size.
    pub fn sub_groups(&self) -> SubGroups {
        let size = self.profile.as_ref().and_then(|profile| profile.traits.sub_group_size);
        size.map_or_else(SubGroups::default, |size| SubGroups { shift: size.ilog2() as u8 })
    }

    pub(crate) fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    pub(crate) fn assembly(&self) -> Option<Assembly> {
        self.profile()?.traits.assembly
    }

    /// The value of `__OPENCL_VERSION__`.
    pub(crate) fn version(&self) -> u32 {
        let (major, minor) = self.profile().map_or((3, 0), Profile::version);
        100 * major + 10 * minor
    }

    pub(crate) fn has_only_uniform_groups(&self) -> bool {
        self.profile()
            .is_some_and(|profile| profile.device.number("CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT") == Some(0))
    }

    /// Whether clang's error is about a builtin that the device's compiler may well have.
    pub(crate) fn may_have_builtin(&self, message: &str) -> bool {
        let prefixes: &[&str] = match self.assembly() {
            Some(Assembly::Ptx) => &["'__nvvm_"],
            Some(Assembly::Amdgcn) => &["'__builtin_amdgcn_", "'__ockl_", "'__ocml_"],
            None => &[],
        };
        let is_missing =
            ["undeclared", "unknown builtin", "implicit declaration"].iter().any(|words| message.contains(words));
        is_missing && prefixes.iter().any(|prefix| message.contains(prefix))
    }

    /// Lines to put before a program: the macros and the functions that the device's compiler predefines.
    pub(crate) fn prelude(&self) -> String {
        let mut text = self.extensions.prelude();
        let Some(profile) = self.profile() else { return text };
        if let Some(macros) = &profile.traits.macros {
            text.extend(SPIR_MACROS.map(|name| format!("#undef {name}\n")));
            for (name, value) in macros {
                _ = writeln!(text, "#ifndef {name}\n#define {name} {value}\n#endif");
            }
        }
        if !profile.has_extension("cl_intel_required_subgroup_size") {
            // Other compilers ignore the attribute.
            text += "#define intel_reqd_sub_group_size(size)\n";
        }
        if self.assembly().is_some() {
            text += "#ifndef asm\n#define asm __asm__\n#endif\n";
        }
        text + &vendor::declarations(|name| self.extensions.has(name), self.assembly() == Some(Assembly::Amdgcn))
    }
}
