//! `clsan.toml`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toml::de::DeValue;

use super::table;
use super::values::Values;
use crate::error::Error;
use crate::input::TextFile;

/// The file in the working folder, or else the nearest above it.
pub fn find() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    // The file can name files to overwrite, so one that a stranger left in a folder such as /tmp is not obeyed.
    let is_trusted = |folder: &Path, file: &Path| {
        let (Ok(folder), Ok(file)) = (folder.metadata(), file.symlink_metadata()) else { return false };
        file.uid() == crate::driver::user() || file.uid() == folder.uid() || folder.mode() & 0o002 == 0
    };
    let mut candidates = here.ancestors().map(|folder| (folder, folder.join("clsan.toml")));
    let (_, path) = candidates.find(|(folder, file)| is_trusted(folder, file))?;
    Some(path.strip_prefix(&here).unwrap_or(&path).into())
}

pub fn read(file: &TextFile, values: &mut Values) -> Result<(), Error> {
    for (key, value) in &file.toml()? {
        let (written, at) = (key.get_ref(), key.span().start);
        let name = written.trim().to_lowercase().replace('_', "-");
        let Some((option, takes, _)) = table::all().find(|(known, ..)| *known == name) else {
            let hint = if name == "suppress" {
                "put entries in a file named by `suppressions`"
            } else {
                "`clsan --help` lists them"
            };
            return Err(file.error_at(at, format!("`{written}` is not an option; {hint}")));
        };
        let is_list = takes == Some("LIST") || option == "suppressions";
        let items = value.get_ref().as_array().filter(|_| is_list).map_or(std::slice::from_ref(value), |items| items);
        let wrong_type = || file.error_at(at, format!("`{written}` cannot take this {}", value.get_ref().type_str()));
        let texts: Vec<_> =
            items.iter().map(|item| text(item.get_ref())).collect::<Option<_>>().ok_or_else(wrong_type)?;
        let origin = format!("`{written}` at {}:{}", file.path.display(), file.line_of(at));
        if takes == table::FILE {
            let folder = file.path.parent().unwrap_or(Path::new(""));
            texts.iter().for_each(|path| values.set(option, folder.join(path).into(), origin.clone()));
        } else {
            values.set(option, texts.join(",").into(), origin);
        }
    }
    Ok(())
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
