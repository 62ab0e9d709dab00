//! The options that affect a launch's findings. A capture stores them, so that its replay has the same findings.

use std::collections::BTreeMap;

use clsan_ipc::settings::variable;
use clsan_ipc::{Message, Settings};

use crate::replay::ReplayError;

const SAVED_OPTIONS: [&str; 6] =
    ["checks", "strict", "kernel-timeout", "imitate", "max-work-group-size", "local-memory"];

/// The text of each option that was given, by its long name.
pub type SavedOptions = BTreeMap<String, String>;

fn given(option: &str) -> Option<String> {
    std::env::var(variable(option)).ok()
}

pub fn of_this_run() -> SavedOptions {
    SAVED_OPTIONS.into_iter().filter_map(|option| Some((option.into(), given(option)?))).collect()
}

/// The settings for a replay, in which the user's options override the saved ones.
pub fn apply(saved: &SavedOptions) -> Result<Settings, ReplayError> {
    let is_inherited = |option: &&str| given(option).is_none() && saved.contains_key(*option);
    let inherited: Vec<_> = SAVED_OPTIONS.into_iter().filter(is_inherited).collect();
    let value = |option: &str| if inherited.contains(&option) { saved.get(option).cloned() } else { given(option) };
    let settings = Settings::read(value).map_err(ReplayError::Setting)?;
    // A profile from a file is saved whole.
    let shown = |option: &str| match &settings.profile {
        Some(profile) if option == "imitate" => profile.vendor.unwrap_or(profile.name()),
        _ => saved[option].as_str(),
    };
    let flags: Vec<_> = inherited.iter().map(|option| format!("--{option}={}", shown(option))).collect();
    if !flags.is_empty() {
        clsan_ipc::send(&Message::Notice(format!("the launch ran as it was captured, with `{}`", flags.join(" "))));
    }
    Ok(settings)
}
