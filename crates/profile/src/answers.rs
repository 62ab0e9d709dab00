//! What a platform or a device answers to its queries.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Answer {
    /// Also a flag, a bit field or a packed version.
    Number(u64),
    Numbers(Vec<u64>),
    Text(String),
    Names(Vec<String>),
}

impl Answer {
    /// `None` for what no query answers.
    fn from_json(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(flag) => Self::Number((*flag).into()),
            Value::Number(number) => Self::Number(number.as_u64()?),
            Value::String(text) if text.starts_with('<') && text.contains("error") => return None,
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => match items.iter().map(Value::as_u64).collect() {
                Some(numbers) => Self::Numbers(numbers),
                None => Self::Names(items.iter().map(|item| Some(item.as_str()?.into())).collect::<Option<_>>()?),
            },
            // clinfo prints a bit field or a version as its raw number and its meaning, and some keys with spaces.
            Value::Object(fields) => match fields.iter().find(|(key, _)| key.trim() == "raw") {
                Some((_, raw)) => Self::Number(raw.as_u64()?),
                None => Self::Names(fields.keys().cloned().collect()),
            },
        })
    }
}

/// Answers by the name of their query, such as `CL_DEVICE_NAME`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Answers(BTreeMap<String, Answer>);

impl Answers {
    /// Leaves out the queries that failed, and the lists with versions, which repeat other answers.
    pub(crate) fn from_json(fields: &Map<String, Value>) -> Self {
        let wanted = fields.iter().filter(|(query, _)| query.starts_with("CL_") && !query.ends_with("_WITH_VERSION"));
        Self(wanted.filter_map(|(query, value)| Some((query.clone(), Answer::from_json(value)?))).collect())
    }

    pub fn get(&self, query: &str) -> Option<&Answer> {
        self.0.get(query)
    }

    pub fn number(&self, query: &str) -> Option<u64> {
        if let Answer::Number(number) = self.get(query)? { Some(*number) } else { None }
    }

    /// A single number counts as a list of one.
    pub fn numbers(&self, query: &str) -> Option<&[u64]> {
        match self.get(query)? {
            Answer::Number(number) => Some(std::slice::from_ref(number)),
            Answer::Numbers(numbers) => Some(numbers),
            _ => None,
        }
    }

    pub fn text(&self, query: &str) -> Option<&str> {
        if let Answer::Text(text) = self.get(query)? { Some(text) } else { None }
    }

    /// The items of a list of names, or the words of a text.
    pub fn names(&self, query: &str) -> Option<Vec<&str>> {
        match self.get(query)? {
            Answer::Text(text) => Some(text.split_whitespace().collect()),
            Answer::Names(names) => Some(names.iter().map(String::as_str).collect()),
            Answer::Numbers(numbers) => numbers.is_empty().then(Vec::new),
            Answer::Number(_) => None,
        }
    }
}
