//! Symbol resolution among the units of a program.

use std::fmt::Display;
use std::hash::Hash;

use clsan_ir::{FunctionId, VariableId};
use rustc_hash::FxHashMap;

use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
}

/// The symbols that other units can see, and whether each is weak.
#[derive(Default)]
pub struct Exports<Name>(pub FxHashMap<Name, (Symbol, bool)>);

impl<Name: Hash + Eq> Exports<Name> {
    /// A strong definition replaces a weak one, and of two weak ones the first stays. An error shows `shown`.
    pub fn add(&mut self, name: Name, shown: impl Display, symbol: Symbol, weak: bool) -> Result<()> {
        match self.0.get(&name) {
            Some((_, false)) if !weak => return Err(invalid!("`{shown}` is defined in more than one program")),
            Some(_) if weak => {}
            _ => drop(self.0.insert(name, (symbol, weak))),
        }
        Ok(())
    }
}
