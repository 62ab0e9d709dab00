//! A profile, and the three ways to name one.

use std::path::Path;

use clsan_os::files::input;
use serde_json::json;

use crate::answers::Answers;
use crate::clinfo::{self, GPU};
use crate::error::ProfileError;
use crate::traits::Traits;
use crate::vendors::{self, vendor_names};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// A profile travels in an environment variable, which holds 32767 characters on Windows.
const MAX_SETTING_BYTES: usize = 32_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// Its name, if it comes with clsan.
    pub vendor: Option<&'static str>,
    pub platform: Answers,
    pub device: Answers,
    pub traits: Traits,
    /// The names of the other devices in its file, if the user chose none.
    pub passed_over: Vec<String>,
}

impl Profile {
    /// Takes a vendor's name, the JSON itself, or a file's name, which `#TEXT` may follow to choose among its devices.
    pub fn load(setting: &str) -> Result<Self, ProfileError> {
        if let Some((name, text)) = vendors::find(setting) {
            return Ok(Self { vendor: Some(name), ..Self::parse(text, "")? });
        }
        if setting.starts_with("{\"") {
            return Self::parse(setting, "");
        }
        let exists = |path: &str| Path::new(path).exists();
        let (path, wanted) = setting.rsplit_once('#').filter(|_| !exists(setting)).unwrap_or((setting, ""));
        if !exists(path) && !path.contains(['/', '\\', '.']) {
            let meant = vendor_names().find(|name| strsim::damerau_levenshtein(name, &path.to_lowercase()) <= 2);
            let hint = meant.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            return Err(ProfileError::Unknown { choices: vendor_names().collect::<Vec<_>>().join(", "), hint });
        }
        Self::parse(&input::text(&input::read(path.as_ref(), MAX_FILE_BYTES)?), wanted)
    }

    pub(crate) fn parse(text: &str, wanted: &str) -> Result<Self, ProfileError> {
        let clinfo::Listed { platform, device, others, traits } = clinfo::read(text, wanted)?;
        let mut traits = Traits::from_json(traits)?.or(vendors::traits_of(&platform, &device));
        vendors::add_processor_macros(&mut traits, &device);
        let profile = Self { vendor: None, platform, device, traits, passed_over: others };
        if profile.to_setting().len() > MAX_SETTING_BYTES {
            return Err(ProfileError::TooLong(MAX_SETTING_BYTES));
        }
        Ok(profile)
    }

    /// A text from which [`Self::load`] makes the same device without any file, for child processes and captures.
    pub fn to_setting(&self) -> String {
        let whole =
            || json!({"platforms": [self.platform], "devices": [{"online": [self.device]}], "clsan": self.traits});
        self.vendor.map_or_else(|| whole().to_string(), str::to_owned)
    }

    pub fn name(&self) -> &str {
        self.device.text("CL_DEVICE_NAME").unwrap_or_default()
    }

    pub fn is_cpu(&self) -> bool {
        const CPU: u64 = 1 << 1;
        self.device.number("CL_DEVICE_TYPE").is_some_and(|bits| bits & (CPU | GPU) == CPU)
    }

    /// The device's major and minor version of OpenCL.
    pub fn version(&self) -> (u32, u32) {
        self.device.text("CL_DEVICE_VERSION").and_then(Self::version_in).unwrap_or((3, 0))
    }

    /// Reads a text such as `OpenCL 1.2 CUDA`.
    pub fn version_in(text: &str) -> Option<(u32, u32)> {
        let (major, minor) = text.strip_prefix("OpenCL ")?.split_whitespace().next()?.split_once('.')?;
        Some((major.parse::<u8>().ok()?.into(), minor.parse::<u8>().ok()?.into()))
    }

    pub fn extensions(&self) -> Vec<&str> {
        self.device.names("CL_DEVICE_EXTENSIONS").unwrap_or_default()
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions().contains(&name)
    }

    /// Takes a name such as `__opencl_c_images`. Before OpenCL 3.0 none was optional.
    pub fn has_feature(&self, name: &str) -> bool {
        self.device.names("CL_DEVICE_OPENCL_C_FEATURES").is_none_or(|listed| listed.contains(&name))
    }

    /// Takes the names of OpenCL's constants.
    pub fn has_image_format(&self, order: &str, channel_type: &str) -> bool {
        let [order, channel_type] = [order, channel_type].map(|name| name.trim_start_matches("CL_"));
        let lists = |types: &String| types.split_whitespace().any(|listed| listed == channel_type);
        self.device.number("CL_DEVICE_IMAGE_SUPPORT") != Some(0)
            && self.traits.image_formats.as_ref().is_none_or(|formats| formats.get(order).is_some_and(lists))
    }

    /// Whether the work-items of a sub-group run in step.
    pub fn runs_in_lockstep(&self) -> bool {
        self.traits.lockstep == Some(true)
    }
}
