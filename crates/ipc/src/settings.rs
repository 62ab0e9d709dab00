//! The options of a run. They reach every checked process through its environment.

use std::sync::Arc;
#[cfg(driver)]
use std::sync::OnceLock;
use std::time::Duration;

use clsan_diagnostic::Checks;
use clsan_profile::{Profile, ProfileError};
use fundu::{CustomDurationParser, CustomTimeUnit, TimeUnit};

use crate::pattern::{EmptyPattern, Filter};

/// Names the driver that has the chosen device. The loader's own variables lead only to clsan.
pub const DEVICE_LIBRARY_VARIABLE: &str = "CLSAN_DEVICE_LIBRARY";

const MAX_WORK_GROUP_SIZE: u64 = 4096;
const MAX_LOCAL_MEMORY: u64 = 16 << 20;
const MAX_CONSTANT_MEMORY: u64 = 1 << 40;
const MAX_COMPUTE_UNITS: u64 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub checks: Checks,
    pub strict: bool,
    /// Threads that run kernels; at least 1.
    pub threads: usize,
    pub kernel_timeout: Option<Duration>,
    /// Whether to warn when a program exceeds the lowest limits of mainstream GPUs.
    pub portability: bool,
    /// The kernels to check.
    pub kernels: Filter,
    pub halt_on_error: bool,
    /// Whether each process waits, at its first OpenCL call, until a debugger is attached.
    pub wait_for_debugger: bool,
    /// Added to the options of every build.
    pub build_options: String,
    /// The launcher's directories for programs' texts: to write them to, and to take edited ones from.
    pub save_sources: Option<std::path::PathBuf>,
    pub use_sources: Option<std::path::PathBuf>,
    /// Whether to record which lines of kernels run.
    pub coverage: bool,
    /// Where to save the first launch that draws an error.
    pub capture: Option<std::path::PathBuf>,
    /// Part of the name of the vendor's device that should run the kernels.
    pub device: Option<String>,
    /// Likewise for the device whose results are compared with clsan's.
    pub compare: Option<String>,
    /// How far floats may then differ: absolutely below 1, and relatively above.
    pub compare_tolerance: Option<f64>,
    /// The device to imitate. Its limits are in `limits`, unless an option overrides them.
    pub profile: Option<Arc<Profile>>,
    pub limits: Limits,
}

/// What the device reports and enforces. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub max_work_group_size: u64,
    pub local_memory: u64,
    pub constant_memory: u64,
    pub global_memory: u64,
    pub max_allocation: u64,
    pub compute_units: u64,
    pub sub_buffer_alignment: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_work_group_size: 1024,
            local_memory: 64 << 10,
            constant_memory: 64 << 10,
            global_memory: 8 << 30,
            max_allocation: 2 << 30,
            compute_units: 8,
            sub_buffer_alignment: 128,
        }
    }
}

impl Limits {
    /// For each limit that a profile states: its option, the profile's value, and its field in `limits`.
    pub fn stated_by<'a>(profile: &Profile, limits: &'a mut Self) -> Vec<(&'static str, u64, &'a mut u64)> {
        let stated = |query| profile.device.number(query);
        let alignment = stated("CL_DEVICE_MEM_BASE_ADDR_ALIGN").map(|bits| bits / 8);
        let all = [
            ("max-work-group-size", stated("CL_DEVICE_MAX_WORK_GROUP_SIZE"), &mut limits.max_work_group_size),
            ("local-memory", stated("CL_DEVICE_LOCAL_MEM_SIZE"), &mut limits.local_memory),
            ("constant-memory", stated("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE"), &mut limits.constant_memory),
            ("global-memory", stated("CL_DEVICE_GLOBAL_MEM_SIZE"), &mut limits.global_memory),
            ("max-allocation", stated("CL_DEVICE_MAX_MEM_ALLOC_SIZE"), &mut limits.max_allocation),
            ("compute-units", stated("CL_DEVICE_MAX_COMPUTE_UNITS"), &mut limits.compute_units),
            ("sub-buffer-alignment", alignment, &mut limits.sub_buffer_alignment),
        ];
        all.into_iter().filter_map(|(option, value, field)| Some((option, value?, field))).collect()
    }

    /// Takes a profile's limits, as far as the options could. The memory does not grow, since a program that fills it
    /// would take the machine down.
    fn imitate(&mut self, profile: &Profile) {
        let own_memory = self.global_memory;
        for (_, stated, field) in Self::stated_by(profile, self) {
            *field = stated;
        }
        self.max_work_group_size = self.max_work_group_size.min(MAX_WORK_GROUP_SIZE);
        self.local_memory = self.local_memory.min(MAX_LOCAL_MEMORY);
        self.constant_memory = self.constant_memory.min(MAX_CONSTANT_MEMORY);
        self.global_memory = self.global_memory.min(own_memory);
        self.compute_units = self.compute_units.min(MAX_COMPUTE_UNITS);
        self.sub_buffer_alignment = self.sub_buffer_alignment.clamp(128, 4096).next_power_of_two();
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            checks: Checks::ALL,
            strict: false,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            kernel_timeout: None,
            portability: false,
            kernels: Filter::default(),
            halt_on_error: false,
            wait_for_debugger: false,
            build_options: String::new(),
            save_sources: None,
            use_sources: None,
            coverage: false,
            capture: None,
            device: None,
            compare: None,
            compare_tolerance: None,
            profile: None,
            limits: Limits::default(),
        }
    }
}

/// A value that its option does not take.
#[derive(Debug, PartialEq, Eq)]
pub struct BadSetting {
    /// The option's long name, without dashes in front.
    pub option: &'static str,
    pub value: String,
    pub reason: String,
}

#[derive(Debug, thiserror::Error)]
enum ValueError {
    #[error("{0}")]
    Checks(<Checks as std::str::FromStr>::Err),
    #[error(transparent)]
    Filter(#[from] EmptyPattern),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error("expected 1 or 0")]
    Switch,
    #[error("expected a whole number from 1 to {0}")]
    Count(u64),
    #[error("expected a whole number of bytes, or a size such as 48K, 512M or 2G")]
    Size,
    #[error("expected 1 to {0} bytes")]
    SizeRange(u64),
    #[error("expected a power of two from 128 to 4096 bytes")]
    Alignment,
    #[error("expected seconds, or a time such as 500ms, 2.5s or 10m")]
    Duration,
    #[error("expected a number that is not negative, such as 1e-4")]
    Tolerance,
}

/// Lists each option's long name, its field, and the expression that parses its text.
macro_rules! options {
    ($text:ident: $($name:literal => $($field:ident).+ = $value:expr,)*) => {
        type Setter = fn(&mut Settings, &str) -> Result<(), ValueError>;
        const OPTIONS: &[(&str, Setter)] = &[$(($name, |settings, $text| {
            settings.$($field).+ = $value;
            Ok(())
        })),*];
    };
}

options! { text:
    "checks" => checks = text.parse().map_err(ValueError::Checks)?,
    "strict" => strict = switch(text)?,
    "threads" => threads = count(text, 1024)? as usize,
    "kernel-timeout" => kernel_timeout = duration(text)?,
    "portability" => portability = switch(text)?,
    "kernels" => kernels = text.parse()?,
    "halt-on-error" => halt_on_error = switch(text)?,
    "wait-for-debugger" => wait_for_debugger = switch(text)?,
    "build-options" => build_options = text.into(),
    "save-sources" => save_sources = Some(text.into()),
    "use-sources" => use_sources = Some(text.into()),
    "coverage" => coverage = !text.is_empty(),
    "capture" => capture = Some(text.into()),
    "device" => device = Some(text.into()),
    "compare" => compare = Some(text.into()),
    "compare-tolerance" => compare_tolerance = Some(tolerance(text)?),
    // Before the limits, which override the profile's.
    "imitate" => profile = Some(Arc::new(Profile::load(text)?)),
    "max-work-group-size" => limits.max_work_group_size = count(text, MAX_WORK_GROUP_SIZE)?,
    "local-memory" => limits.local_memory = size(text, MAX_LOCAL_MEMORY)?,
    "constant-memory" => limits.constant_memory = size(text, MAX_CONSTANT_MEMORY)?,
    "global-memory" => limits.global_memory = size(text, 1 << 44)?,
    "max-allocation" => limits.max_allocation = size(text, 1 << 44)?,
    "compute-units" => limits.compute_units = count(text, MAX_COMPUTE_UNITS)?,
    "sub-buffer-alignment" => limits.sub_buffer_alignment = alignment(text)?,
}

/// The environment variable that stands for an option: `CLSAN_LOCAL_MEMORY` for `local-memory`.
pub fn variable(option: &str) -> String {
    format!("CLSAN_{}", option.to_uppercase().replace('-', "_"))
}

impl Settings {
    /// Reads each option's text from `value_of`. One that is absent or empty keeps its default.
    pub fn read(value_of: impl Fn(&str) -> Option<String>) -> Result<Self, BadSetting> {
        let mut settings = Self::default();
        for &(option, set) in OPTIONS {
            if let Some(value) = value_of(option).filter(|value| !value.trim().is_empty()) {
                set(&mut settings, value.trim()).map_err(|error| BadSetting {
                    option,
                    value,
                    reason: error.to_string(),
                })?;
            }
            if let Some(profile) = settings.profile.as_ref().filter(|_| option == "imitate") {
                settings.limits.imitate(profile);
            }
        }
        let limits = &mut settings.limits;
        limits.max_allocation = limits.max_allocation.min(limits.global_memory);
        Ok(settings)
    }

    /// Whether the work-items of a sub-group run in step.
    pub fn runs_in_lockstep(&self) -> bool {
        self.profile.as_ref().is_some_and(|profile| profile.runs_in_lockstep())
    }

    /// The settings of this process, read once. The launcher refuses bad values; without it they draw a warning.
    #[cfg(driver)]
    pub fn from_env() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            Self::read(|option| std::env::var(variable(option)).ok()).unwrap_or_else(|bad| {
                let notice = format!("{}={}: {}; using the defaults", variable(bad.option), bad.value, bad.reason);
                crate::send(&crate::Message::Notice(notice));
                Self::default()
            })
        })
    }
}

pub fn parse_switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn switch(text: &str) -> Result<bool, ValueError> {
    parse_switch(text).ok_or(ValueError::Switch)
}

fn count(text: &str, max: u64) -> Result<u64, ValueError> {
    text.parse().ok().filter(|n| (1..=max).contains(n)).ok_or(ValueError::Count(max))
}

fn size(text: &str, max: u64) -> Result<u64, ValueError> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).map_err(|_| ValueError::Size)?;
    Some(bytes).filter(|n| (1..=max).contains(n)).ok_or(ValueError::SizeRange(max))
}

fn alignment(text: &str) -> Result<u64, ValueError> {
    // OpenCL's minimum is the size of `long16`.
    size(text, 4096).ok().filter(|n| n.is_power_of_two() && *n >= 128).ok_or(ValueError::Alignment)
}

fn tolerance(text: &str) -> Result<f64, ValueError> {
    text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or(ValueError::Tolerance)
}

/// Zero means no limit.
fn duration(text: &str) -> Result<Option<Duration>, ValueError> {
    let mut parser = CustomDurationParser::with_time_units(&[
        CustomTimeUnit::with_default(TimeUnit::MilliSecond, &["ms"]),
        CustomTimeUnit::with_default(TimeUnit::Second, &["s"]),
        CustomTimeUnit::with_default(TimeUnit::Minute, &["m", "min"]),
        CustomTimeUnit::with_default(TimeUnit::Hour, &["h"]),
    ]);
    let limit = parser
        .allow_time_unit_delimiter(true)
        .parse(&text.to_lowercase())
        .ok()
        .and_then(|limit| Duration::try_from(limit).ok());
    let limit = limit.filter(|limit| *limit < Duration::from_secs(1_000_000_000)).ok_or(ValueError::Duration)?;
    Ok(Some(limit).filter(|limit| !limit.is_zero()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn with(option: &str, value: &str) -> Result<Settings, BadSetting> {
        Settings::read(|name| (name == option).then(|| value.to_owned()))
    }

    #[test]
    fn times_have_units_and_zero_is_no_limit() {
        for (text, millis) in [
            ("2", Some(2000)),
            ("2.5 s", Some(2500)),
            ("40ms", Some(40)),
            ("1m", Some(60_000)),
            ("2 Min", Some(120_000)),
            ("0", None),
        ] {
            assert_eq!(with("kernel-timeout", text).unwrap().kernel_timeout, millis.map(Duration::from_millis));
        }
    }

    #[test]
    fn no_allocation_exceeds_global_memory() {
        assert_eq!(with("global-memory", "1M").unwrap().limits.max_allocation, 1 << 20);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_size_reads_the_same_in_any_spelling(number in 1..16_384_u64, unit in " ?[kK](i?[bB])?[ \r]?") {
            prop_assert_eq!(with("local-memory", &format!("{number}{unit}")).unwrap().limits.local_memory, number << 10);
        }

        #[test]
        fn checks_read_back_as_printed(list in "(memory|Races|uninit|arithmetic|host|none)( ?, ?(memory|host|all)){0,3}") {
            let checks = with("checks", &list).unwrap().checks;
            prop_assert_eq!(checks.to_string().parse(), Ok(checks));
        }

        #[test]
        fn any_text_is_taken_or_blamed(index in 0..OPTIONS.len(), text in "[-+.]?[0-9.]{0,24}[ eEkmgsé]{0,3}") {
            let (option, _) = OPTIONS[index];
            match with(option, &text) {
                Ok(settings) => prop_assert!(settings.threads > 0 && settings.limits.max_work_group_size <= 4096),
                Err(bad) => prop_assert_eq!((bad.option, bad.value), (option, text)),
            }
        }
    }
}
