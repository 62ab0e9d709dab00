//! What a device does that none of its queries tells.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::ProfileError;

const SUB_GROUP_SIZES: [u64; 5] = [4, 8, 16, 32, 64];

/// The language of `asm` statements, and the builtins that go with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Assembly {
    Ptx,
    Amdgcn,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traits {
    /// For a kernel that requires no size.
    pub sub_group_size: Option<u64>,
    /// Whether the work-items of a sub-group run in step.
    pub lockstep: Option<bool>,
    pub assembly: Option<Assembly>,
    /// Predefined macros with their values.
    pub macros: Option<BTreeMap<String, String>>,
    /// The build options beyond OpenCL's. A `*` at the end stands for any text, and ` VALUE` for the next word.
    pub options: Option<Vec<String>>,
    /// For each channel order, its channel types, both without `CL_`.
    pub image_formats: Option<BTreeMap<String, String>>,
}

pub fn is_sub_group_size(size: &u64) -> bool {
    SUB_GROUP_SIZES.contains(size)
}

impl Traits {
    pub(crate) fn from_json(value: Option<serde_json::Value>) -> Result<Self, ProfileError> {
        let Some(value) = value else { return Ok(Self::default()) };
        let traits: Self = serde_json::from_value(value).map_err(|error| ProfileError::Traits(error.to_string()))?;
        if let Some(size) = traits.sub_group_size.filter(|size| !is_sub_group_size(size)) {
            return Err(ProfileError::Traits(format!("`sub_group_size` is {size}, and not 4, 8, 16, 32 or 64")));
        }
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        };
        let is_one_line = |value: &str| !value.contains(char::is_control) && !value.ends_with('\\');
        match traits.macros.iter().flatten().find(|(name, value)| !is_name(name) || !is_one_line(value)) {
            Some((name, _)) => {
                Err(ProfileError::Traits(format!("the macro {name:?} needs a name and one line of text")))
            }
            None => Ok(traits),
        }
    }

    /// Fills in what is not given.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            sub_group_size: self.sub_group_size.or(other.sub_group_size),
            lockstep: self.lockstep.or(other.lockstep),
            assembly: self.assembly.or(other.assembly),
            macros: self.macros.or(other.macros),
            options: self.options.or(other.options),
            image_formats: self.image_formats.or(other.image_formats),
        }
    }
}
