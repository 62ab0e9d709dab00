//! The notes that give the values of a work-item's variables.

use super::who;
use crate::VariableValue;
use crate::problem::kernel::{Execution, WorkItemId};
use crate::wording::Text;

pub(super) fn add_values(text: Text, execution: &Execution) -> Text {
    let Execution { range, first, values, other_values, .. } = execution;
    let whose = |item: &WorkItemId| format!(" of {}", who(range, item));
    let Some((other, other_values)) = other_values else { return text.with(note("", values), Text::note) };
    text.with(note(&whose(first), values), Text::note).with(note(&whose(other), other_values), Text::note)
}

/// Reads ``values in `pixel`: row = 24; in `smear`: y = 22``. A single function is not named.
fn note(whose: &str, values: &[VariableValue]) -> Option<String> {
    let shown: Vec<_> = values.iter().filter(|value| !value.minor).collect();
    let mut functions = Vec::new();
    for value in &shown {
        if !functions.contains(&&value.function) {
            functions.push(&value.function);
        }
    }
    let list = |function: &&Option<String>| {
        let own = shown.iter().filter(|value| value.function == **function);
        let equations: Vec<_> = own.map(ToString::to_string).collect();
        let place = function.as_ref().filter(|_| functions.len() > 1).map(|name| format!(" in `{name}`"));
        format!("{}: {}", place.unwrap_or_default(), equations.join(", "))
    };
    let lists: Vec<_> = functions.iter().map(list).collect();
    (!lists.is_empty()).then(|| format!("values{whose}{}", lists.join(";")))
}
