//! Reads the output of `clinfo --json`, and picks one device from it.

use serde_json::{Map, Value};

use crate::answers::Answers;
use crate::error::ProfileError;

pub const GPU: u64 = 1 << 2;

const TEXTS: [&str; 4] = ["CL_DEVICE_NAME", "CL_DEVICE_VENDOR", "CL_DEVICE_VERSION", "CL_DEVICE_EXTENSIONS"];
/// The limits on which a launch or an allocation depends, so that a wrong one must not pass unnoticed.
const LIMITS: [&str; 7] = [
    "CL_DEVICE_MAX_COMPUTE_UNITS",
    "CL_DEVICE_MAX_WORK_GROUP_SIZE",
    "CL_DEVICE_GLOBAL_MEM_SIZE",
    "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    "CL_DEVICE_LOCAL_MEM_SIZE",
    "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE",
    "CL_DEVICE_MEM_BASE_ADDR_ALIGN",
];

type Fields = Map<String, Value>;

pub struct Listed {
    pub platform: Answers,
    pub device: Answers,
    /// The names of the file's other devices.
    pub others: Vec<String>,
    /// What stands under the key `clsan`.
    pub traits: Option<Value>,
}

/// Picks the first device whose own or platform's name holds `wanted`, and a GPU before any other.
pub fn read(text: &str, wanted: &str) -> Result<Listed, ProfileError> {
    let mut root = parse(text)?;
    let traits = root.remove("clsan");
    let list = |key| root.get(key).and_then(Value::as_array).ok_or(ProfileError::NoList(key));
    let platforms = list("platforms")?;
    let mut all = Vec::new();
    for (index, devices) in list("devices")?.iter().enumerate() {
        let platform = platforms.get(index).and_then(Value::as_object).map(Answers::from_json).unwrap_or_default();
        let online = devices.get("online").and_then(Value::as_array).into_iter().flatten();
        all.extend(online.filter_map(Value::as_object).map(|fields| (platform.clone(), fields)));
    }
    let name = |fields: &Fields| fields.get("CL_DEVICE_NAME").and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut names: Vec<String> = all.iter().map(|(_, fields)| format!("`{}`", name(fields))).collect();
    let matches = |&index: &usize| {
        let (platform, fields) = &all[index];
        let both = format!("{} {}", platform.text("CL_PLATFORM_NAME").unwrap_or_default(), name(fields));
        both.to_lowercase().contains(&wanted.to_lowercase())
    };
    let is_no_gpu =
        |&index: &usize| Answers::from_json(all[index].1).number("CL_DEVICE_TYPE").unwrap_or(GPU) & GPU == 0;
    let Some(chosen) = (0..all.len()).filter(matches).min_by_key(is_no_gpu) else {
        let is_empty = all.is_empty();
        return Err(if is_empty {
            ProfileError::NoDevice
        } else {
            ProfileError::NoSuchDevice { wanted: wanted.into(), known: names }
        });
    };
    names.remove(chosen);
    let (platform, fields) = all.swap_remove(chosen);
    let device = Answers::from_json(fields);
    check(fields, &device)?;
    Ok(Listed { platform, device, others: if wanted.is_empty() { names } else { Vec::new() }, traits })
}

fn parse(text: &str) -> Result<Fields, ProfileError> {
    if text.trim().is_empty() {
        return Err(ProfileError::Empty);
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(ProfileError::NoList("platforms")),
        Err(_) if !text.trim_start().starts_with(['{', '[']) => Err(ProfileError::NotJson),
        Err(error) if error.is_eof() => Err(ProfileError::CutShort(error.line())),
        Err(error) => Err(ProfileError::Syntax(error)),
    }
}

fn check(fields: &Fields, device: &Answers) -> Result<(), ProfileError> {
    let expect = |query: &str, expected, holds: bool| {
        // clinfo prints the error of a query that failed in place of its answer.
        let has_failed = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.starts_with('<'));
        match fields.get(query).filter(|value| !holds && !has_failed(value)) {
            Some(value) => {
                let found = value.to_string().chars().take(40).collect();
                Err(ProfileError::WrongType { query: query.into(), found, expected })
            }
            None => Ok(()),
        }
    };
    for query in TEXTS {
        expect(query, "a text", device.text(query).is_some())?;
    }
    for query in LIMITS {
        expect(query, "a whole number above 0", device.number(query).is_some_and(|limit| limit > 0))?;
    }
    expect("CL_DEVICE_VENDOR_ID", "a whole number", device.number("CL_DEVICE_VENDOR_ID").is_some())?;
    let sizes = device.numbers("CL_DEVICE_MAX_WORK_ITEM_SIZES");
    expect("CL_DEVICE_MAX_WORK_ITEM_SIZES", "a list of numbers above 0", sizes.is_some_and(|all| !all.contains(&0)))?;
    device.text("CL_DEVICE_NAME").map(drop).ok_or(ProfileError::Missing("CL_DEVICE_NAME"))
}
