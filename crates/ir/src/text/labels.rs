//! The unique names that the text form gives to a module's functions, variables and sub-objects.

use rustc_hash::FxHashMap;

use crate::Module;

/// Stands for the struct's name in a sub-object that is not a field.
pub const NO_STRUCT: &str = "[]";

/// Each list is indexed by id.
#[derive(Default)]
pub struct Labels {
    pub functions: Vec<String>,
    pub variables: Vec<String>,
    pub sub_objects: Vec<String>,
}

impl Labels {
    pub fn of(module: &Module) -> Self {
        Self {
            functions: distinct("", module.functions.iter().map(|function| &*function.name)),
            variables: distinct("$", module.variables.iter().map(|variable| &*variable.name)),
            sub_objects: distinct("", module.sub_objects.iter().map(|sub_object| &*sub_object.name)),
        }
    }
}

fn distinct<'a>(sigil: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut first_with = FxHashMap::default();
    let label = |(index, name): (usize, &'a str)| {
        let is_plain = *first_with.entry(name).or_insert(index) == index && !name.is_empty() && !name.contains('#');
        if is_plain { format!("{sigil}{name}") } else { format!("{sigil}{name}#{index}") }
    };
    names.enumerate().map(label).collect()
}

/// The index may be out of range, since a function can be printed apart from the module that it will join.
pub fn label_at(labels: &[String], index: usize) -> String {
    labels.get(index).cloned().unwrap_or_else(|| format!("#{index}"))
}

/// A label without its `#index`.
pub fn name_in(label: &str) -> &str {
    label.rsplit_once('#').map_or(label, |(name, _)| name)
}
