//! The options of a command. The command line overrides environment variables, which override `clsan.toml`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgMatches;
use clsan_ipc::Settings;
use clsan_ipc::settings::{parse_switch, variable};

use super::table::{self, OptionSpec, ValueKind};
use super::values::Values;
use super::{all, config, oclgrind};
use crate::error::Error;
use crate::output::{COLOURS, FORMATS, FileKind, OutputName, OutputOptions};
use crate::policy::suppress::Suppressions;

pub struct Options {
    pub settings: Settings,
    /// The settings, as the variables that carry them to the driver.
    pub variables: Vec<(String, String)>,
    pub output: OutputOptions,
    pub capture: Option<OutputName>,
    pub coverage: Option<OutputName>,
    pub suppressions: Suppressions,
    pub max_findings: usize,
    pub prints_statistics: bool,
    /// Notices about the options, such as variables that have no effect.
    pub notices: Vec<String>,
}

const REPORTS: [FileKind; 4] = [FileKind::Json, FileKind::Sarif, FileKind::Html, FileKind::Suppressions];

impl Options {
    pub fn read(matches: &ArgMatches) -> Result<Self, Error> {
        let mut values = Values::default();
        let named = all::<OsString>(matches, "config").pop().or_else(|| variable_for("config"));
        if let Some(path) = named.map(PathBuf::from) {
            config::read(&path, &mut values)?;
        } else if let Some(path) = config::find() {
            config::read(&path, &mut values)?;
            values.set_found_in(&path);
        }
        let mut notices = oclgrind::read_variables(&mut values);
        notices.extend(misspelt_variables());
        read_variables(&mut values);
        oclgrind::read_flags(matches, &mut values)?;
        for OptionSpec { name, .. } in table::all() {
            for value in all(matches, name) {
                values.set(name, value, format!("--{name}"));
            }
        }
        Self::from_values(&values, notices)
    }

    fn from_values(values: &Values, mut notices: Vec<String>) -> Result<Self, Error> {
        for OptionSpec { name, .. } in table::all().filter(|option| option.name != "build-options") {
            if values.text(name).is_some_and(|text| text.trim().is_empty()) {
                return Err(values.invalid(name, "it is empty".into()));
            }
        }
        let colour = |text: &str| COLOURS.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
        let format = |text: &str| FORMATS.iter().find(|(name, _)| *name == text).map(|(_, format)| *format);
        let max_findings = values.parse("max-findings", "a whole number", |text| text.parse().ok())?;
        let prints_statistics = values.parse("stats", "1 or 0", parse_switch)?;
        let error_status = values.parse("error-exitcode", "a number from 0 to 255", |text| text.parse().ok())?;
        let settings =
            Settings::read(|name| values.text(name)).map_err(|bad| values.invalid(bad.option, bad.reason))?;
        if settings.profile.is_some() && settings.device.is_some() {
            return Err(values.invalid(table::IMITATE, "it cannot be combined with --device".into()));
        }
        if settings.compare.is_some() && settings.device.is_some() {
            return Err(values.invalid("compare", "it cannot be combined with --device".into()));
        }
        if let Some(profile) = settings.profile.as_ref().filter(|profile| !profile.passed_over.is_empty()) {
            let name = profile.name();
            let others = profile.passed_over.join(", ");
            notices.push(format!("`{name}` was imitated, and not {others}; `--imitate FILE#NAME` chooses"));
        }
        // A profile's file may be a pipe, and the program may change its working directory.
        let text = |name| match name {
            table::IMITATE => settings.profile.as_ref().map(|profile| profile.to_setting()),
            _ => values.text(name),
        };
        let variables =
            table::settings().filter_map(|option| Some((variable(option.name), text(option.name)?))).collect();
        Ok(Self {
            settings,
            variables,
            output: OutputOptions {
                reports: REPORTS.into_iter().filter_map(|kind| Some((kind, values.output(kind.option())?))).collect(),
                log: values.output(FileKind::Log.option()),
                colour: values.parse("color", "auto, always or never", colour)?.unwrap_or_default(),
                format: values.parse("format", "auto, text or msbuild", format)?.unwrap_or_default(),
                error_status: error_status.unwrap_or(1),
                suppression_files: values.paths("suppressions"),
            },
            capture: values.output(FileKind::Capture.option()),
            coverage: values.output(FileKind::Coverage.option()),
            suppressions: Suppressions::read(&values.paths("suppressions"))?,
            max_findings: max_findings.unwrap_or(usize::MAX),
            prints_statistics: prints_statistics.unwrap_or(false),
            notices,
        })
    }
}

fn variable_for(option: &str) -> Option<OsString> {
    std::env::var_os(variable(option)).filter(|value| !value.is_empty())
}

fn read_variables(values: &mut Values) {
    for OptionSpec { name, kind, .. } in table::all() {
        let Some(value) = variable_for(name) else { continue };
        if kind == ValueKind::Files {
            for path in std::env::split_paths(&value).filter(|path| !path.as_os_str().is_empty()) {
                values.set(name, path.into(), variable(name));
            }
        } else {
            values.set(name, value, variable(name));
        }
    }
}

fn misspelt_variables() -> impl Iterator<Item = String> {
    std::env::vars_os().filter_map(|(name, _)| {
        let name = name.into_string().ok()?;
        let option = name.strip_prefix("CLSAN_")?.to_lowercase().replace('_', "-");
        Some(format!("{name} has no effect; did you mean {}?", variable(table::misspelt(&option)?)))
    })
}
