//! Finds and reads `clsan.toml`.
use std::path::{Path, PathBuf};

use clsan_os::path::is_absolute;
use toml::de::DeValue;

use super::table::{self, ValueKind};
use super::values::Values;
use crate::error::Error;
use crate::input::TextFile;
use crate::output::escape_pattern;

/// The file in the working directory, or else the nearest above it.
pub fn find() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    // The file can name files to overwrite, so one that another user left in a world-writable directory is ignored.
    let mut candidates = here.ancestors().map(|directory| (directory, directory.join("clsan.toml")));
    let (_, path) = candidates.find(|(directory, file)| clsan_os::fs::is_trusted(directory, file))?;
    Some(path.strip_prefix(&here).unwrap_or(&path).into())
}

pub fn read(path: &Path, values: &mut Values) -> Result<(), Error> {
    let file = TextFile::read_toml(path)?;
    let directory = path.parent().unwrap_or(Path::new(""));
    for (key, value) in &file.toml()? {
        let written = key.get_ref();
        let at = key.span().start;
        let name = written.trim().to_lowercase().replace('_', "-");
        let Some(option) = table::all().find(|option| option.name == name) else {
            return Err(file.error_at(at, format!("`{written}` is not an option; {}", hint(&name, value.get_ref()))));
        };
        let items = match (option.kind, value.get_ref().as_array()) {
            (ValueKind::List | ValueKind::Files, Some(items)) => items,
            _ => std::slice::from_ref(value),
        };
        let Some(texts) = items.iter().map(|item| text(item.get_ref())).collect::<Option<Vec<_>>>() else {
            return Err(file.error_at(at, format!("`{written}` cannot take this {}", value.get_ref().type_str())));
        };
        items.iter().try_for_each(|item| file.check_path(item))?;
        let origin = format!("`{written}` at {}:{}", path.display(), file.line_of(at));
        if matches!(option.kind, ValueKind::File | ValueKind::Files | ValueKind::Directory) {
            // An output's name is a pattern, so the percent signs in the directory's name are escaped.
            let directory = if option.kind == ValueKind::File { escape_pattern(directory) } else { directory.into() };
            for text in texts {
                // A project's file serves on every system.
                let text = if is_absolute(&text) { text } else { text.replace('\\', "/") };
                let path = if ["", "-"].contains(&text.as_str()) { text.into() } else { directory.join(text) };
                values.set(option.name, path.into(), origin.clone());
            }
        } else if option.name == table::IMITATE && !clsan_profile::is_vendor(&texts[0]) && !texts[0].is_empty() {
            let path = if is_absolute(&texts[0]) { texts[0].clone() } else { texts[0].replace('\\', "/") };
            values.set(option.name, directory.join(path).into(), origin);
        } else {
            values.set(option.name, texts.join(",").into(), origin);
        }
    }
    Ok(())
}

fn hint(unknown: &str, value: &DeValue) -> String {
    match table::misspelt(unknown) {
        _ if unknown == "suppress" => "put entries in a file named by `suppressions`".into(),
        _ if value.is_table() => format!("the file has no sections, so remove the line `[{unknown}]`"),
        Some(option) => format!("did you mean `{option}`?"),
        None => "`clsan --help` lists them".into(),
    }
}

fn text(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.trim().into()),
        DeValue::Integer(number) => Some(i128::from_str_radix(number.as_str(), number.radix()).ok()?.to_string()),
        DeValue::Float(number) => Some(number.as_str().into()),
        DeValue::Boolean(switch) => Some(switch.to_string()),
        DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}
