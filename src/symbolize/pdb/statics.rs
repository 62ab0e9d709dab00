//! Static variables.

use clsan_diagnostic::Location;
use clsan_ipc::{Base, Variable};
use clsan_os::library::is_users_source;
use ms_codeview::syms::{Data, SymKind};
use ms_codeview::types::TypeIndex;

use super::compiland::Compiland;
use super::search::Reference;
use super::types::unqualified;
use super::{Pdb, Result, cached};

pub struct Static {
    address: u64,
    name: String,
    variable_type: TypeIndex,
    /// The address of the function that declares it.
    function: Option<u64>,
}

impl Static {
    pub fn new(data: &Data, function: Option<u64>, module: &Reference) -> Option<Self> {
        let address = module.address(data.header.offset_segment)?;
        Some(Self { address, name: unqualified(data.name), variable_type: data.header.type_.get(), function })
    }
}

impl Pdb {
    /// The variables outside functions that start at the last address not above the given one.
    fn globals_before(&self, address: u64) -> Result<&[Static]> {
        let statics = cached(&self.statics, || {
            let kinds = [SymKind::S_LDATA32, SymKind::S_GDATA32];
            let mut statics =
                self.globals(&kinds, |symbol| Ok(Static::new(&symbol.parse_as()?, None, &self.module)))?;
            statics.sort_by_key(|variable| variable.address);
            Ok(statics)
        })?;
        let before = &statics[..statics.partition_point(|variable| variable.address <= address)];
        Ok(before.chunk_by(|a, b| a.address == b.address).next_back().unwrap_or_default())
    }

    pub(super) fn try_static_variable(&self, address: u64) -> Result<Option<Variable>> {
        let compiland = self.compiland_at(address)?;
        let own = compiland.iter().flat_map(|compiland| &compiland.statics);
        let before = self.globals_before(address)?.iter().chain(own).filter(|v| v.address <= address);
        let Some(start) = before.clone().map(|variable| variable.address).max() else { return Ok(None) };
        // A linker may fold equal constants into one, and C lets two files give one variable different sizes.
        let mut largest = None;
        for variable in before.filter(|variable| variable.address == start) {
            let Some(size) = self.types()?.size_as_static(variable.variable_type)? else { return Ok(None) };
            largest = largest.filter(|(_, largest)| *largest > size).or(Some((variable, size)));
        }
        let Some((variable, size)) = largest.filter(|(_, size)| address - start < *size) else { return Ok(None) };
        let declared = compiland.map(|compiland| self.definition(variable, compiland)).transpose()?.flatten();
        let parts = self.typed_parts(variable.variable_type);
        Ok(Some(Variable {
            name: variable.name.clone(),
            base: Base::Module,
            offset: start as i64,
            size,
            declared,
            parts,
        }))
    }

    fn definition(&self, variable: &Static, compiland: &Compiland) -> Result<Option<Location>> {
        if let Some(function) = variable.function {
            let Some(start) = compiland.line_at(function)? else { return Ok(None) };
            return Ok(self.declarations.local_static(&variable.name, &self.location(compiland, start)?));
        }
        let files: Vec<_> = compiland.file_names().map(|name| self.file_name(name)).collect::<Result<_>>()?;
        let mut own = files.iter().filter(|file| is_users_source(file));
        Ok(own.find_map(|file| self.declarations.global(&variable.name, file)))
    }
}
