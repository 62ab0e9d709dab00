//! An executable or library, parsed as far as the questions about it need.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use clsan_diagnostic::{Layout, Location};
use clsan_ipc::Variable;
use object::FileKind;

use super::elf::{self, ElfModule};
use super::file::FileVersion;
use super::format::{Format, RecordId};
use super::pe::{self, PeModule};
use super::records::{self, Record};

/// The modules opened so far.
#[derive(Default)]
pub struct Modules(HashMap<FileVersion, Option<Rc<Module>>>);

impl Modules {
    pub fn open(&mut self, path: &str) -> Option<Rc<Module>> {
        let file = FileVersion::current(path.as_ref())?;
        self.0.entry(file).or_insert_with_key(|file| Module::open(file).map(Rc::new)).clone()
    }

    /// Sentences for the summary, about debug information that was needed and not found.
    pub fn notices(&self) -> Vec<String> {
        let notices: BTreeSet<_> = self.0.values().flatten().filter_map(|module| module.format.notice()).collect();
        notices.into_iter().collect()
    }
}

/// Its questions are described in [`Format`].
pub struct Module {
    format: Box<dyn Format>,
    records: OnceCell<Vec<Record<RecordId>>>,
    kernel_wrappers: OnceCell<Vec<(String, Location)>>,
}

impl Module {
    fn open(file: &FileVersion) -> Option<Self> {
        let kind = FileKind::parse(&*file.map()?).ok()?;
        let format: Box<dyn Format> = match kind {
            FileKind::Pe64 => Box::new(PeModule::open(file)?),
            _ => Box::new(ElfModule::open(&file.path)?),
        };
        Some(Self { format, records: OnceCell::new(), kernel_wrappers: OnceCell::new() })
    }

    pub fn function(&self, address: u64) -> Option<String> {
        self.format.function(address)
    }

    pub fn lines(&self, address: u64) -> Vec<Location> {
        let named = |at: Location| Location { function: at.function.or_else(|| self.function(address)), ..at };
        self.format.lines(address).into_iter().map(named).collect()
    }

    pub fn static_variable(&self, address: u64) -> Option<Variable> {
        self.format.static_variable(address)
    }

    pub fn frame_variables(&self, address: u64) -> Vec<Variable> {
        self.format.frame_variables(address)
    }

    pub fn records(&self) -> &[Record<RecordId>] {
        self.records.get_or_init(|| records::distinct(self.format.records()))
    }

    /// The layout of one of [`Self::records`].
    pub fn layout(&self, record: &Record<RecordId>) -> Option<Layout> {
        let layout = self.format.layout(record.id).filter(records::is_plausible)?;
        // Later names may be a library's, such as `value_type`. A tag like `_Ray` exists only for its typedef.
        let name = record.names.iter().find(|name| !name.starts_with('_')).or(record.names.first());
        Some(Layout { name: name.cloned().unwrap_or(layout.name), ..layout })
    }

    /// Where the AdaptiveCpp kernel with this symbol is defined. The symbol has its wrapper as a template argument.
    pub fn kernel_source(&self, symbol: &str) -> Option<Location> {
        let name = addr2line::demangle_auto(symbol.into(), None);
        let mut wrappers = self.kernel_wrappers.get_or_init(|| self.format.kernel_wrappers()).iter();
        wrappers.find(|(wrapper, _)| name.contains(&format!("_sscp_kernel<{wrapper}"))).map(|(_, place)| place.clone())
    }

    /// Whether the summary will say why debug information is missing.
    pub fn has_notice(&self) -> bool {
        self.format.notice().is_some()
    }
}

/// Which of these functions a library exports. The file is not kept mapped.
pub fn exported_functions<const N: usize>(path: &Path, names: [&str; N]) -> [bool; N] {
    let Some(bytes) = FileVersion::current(path).and_then(|file| file.map()) else { return [false; N] };
    let exports = match object::File::parse(&*bytes) {
        Ok(object::File::Pe64(image)) => pe::exported_functions(&image),
        Ok(other) => elf::exported_functions(&other),
        Err(_) => Vec::new(),
    };
    names.map(|name| exports.contains(&name.as_bytes()))
}
