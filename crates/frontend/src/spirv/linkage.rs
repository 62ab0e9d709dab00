//! The symbols through which a module is linked with others.

use spirv::LinkageType;

use super::Spirv;

/// Names as the module spells them.
#[derive(Default)]
pub struct Linkage {
    /// Without those that the device supplies.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Spirv {
    pub fn linkage(&self) -> Linkage {
        let mut linkage = Linkage::default();
        let Ok(module) = self.parse() else { return linkage };
        let ids = module.variables.iter().copied().chain(module.functions.iter().map(|function| function.id));
        for (name, kind) in ids.filter_map(|id| module.linkage(id)) {
            // C reserves two underscores for the implementation, whose functions have them even when mangled.
            let is_builtin = name.contains("__") || name.starts_with("llvm.") || name == "printf";
            match kind {
                LinkageType::Import if is_builtin => {}
                LinkageType::Import => linkage.imports.push(name),
                _ => linkage.exports.push(name),
            }
        }
        linkage
    }
}
