//! ELF files: their symbols, and where their debug information is kept.

use std::path::{Path, PathBuf};

use clsan_os::fs::os_string;
use clsan_os::installation::DEBUG_DIRECTORY;
use object::{Object, ObjectSymbol, SymbolKind};

/// Files stay mapped until the launcher exits, which lets everything parsed from them borrow freely.
pub type Elf = object::File<'static>;

pub fn open(path: &Path) -> Option<Elf> {
    object::File::parse(&**Box::leak(Box::new(map(path)?))).ok()
}

fn map(path: &Path) -> Option<memmap2::Mmap> {
    // Opening a pipe would block.
    if !path.is_file() {
        return None;
    }
    let file = std::fs::File::open(path).ok()?;
    // SAFETY: the mapping is only read, and linkers replace a program instead of rewriting it in place.
    unsafe { memmap2::Mmap::map(&file) }.ok()
}

/// Which of these functions a library exports. The file is not kept mapped.
pub fn exported_functions<const N: usize>(path: &Path, names: [&str; N]) -> [bool; N] {
    let mut found = [false; N];
    let Some(bytes) = map(path) else { return found };
    let Ok(elf) = object::File::parse(&*bytes) else { return found };
    for symbol in elf.dynamic_symbols().filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text) {
        if let Some(index) = names.iter().position(|name| symbol.name_bytes() == Ok(name.as_bytes())) {
            found[index] = true;
        }
    }
    found
}

/// The separate file that holds the debug information stripped from `elf`.
pub fn open_companion(path: &Path, elf: &Elf) -> Option<Elf> {
    let build_id = elf.build_id().ok().flatten();
    let mut candidates: Vec<PathBuf> = Vec::new();
    if let Some([first, rest @ ..]) = build_id {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        candidates.push(format!("{DEBUG_DIRECTORY}/.build-id/{first:02x}/{rest}.debug").into());
    }
    if let (Ok(Some((name, _))), Some(directory)) = (elf.gnu_debuglink(), path.parent()) {
        let installed = Path::new(DEBUG_DIRECTORY).join(directory.strip_prefix("/").unwrap_or(directory));
        candidates.extend([directory, &directory.join(".debug"), &installed].map(|f| f.join(os_string(name))));
    }
    candidates.iter().filter_map(|path| open(path)).find(|other| other.build_id().ok().flatten() == build_id)
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub start: u64,
    pub size: u64,
    pub is_data: bool,
    mangled: &'static str,
}

impl Symbol {
    pub fn name(&self) -> String {
        // Compilers add `.0` to local statics and `.constprop.0` to clones; linkers add `@VERSION`.
        let name = self.mangled.split(['.', '@']).next().filter(|name| !name.is_empty()).unwrap_or(self.mangled);
        addr2line::demangle_auto(name.into(), None).into_owned()
    }
}

/// Functions and variables, by address and then by size.
pub struct Symbols(Vec<Symbol>);

impl Symbols {
    pub fn read<'a>(files: impl Iterator<Item = &'a Elf>) -> Self {
        let all = files.flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols()));
        let mut symbols: Vec<_> = all
            .filter(|s| s.is_definition() && s.size() > 0 && matches!(s.kind(), SymbolKind::Text | SymbolKind::Data))
            .filter_map(|s| {
                let is_data = s.kind() == SymbolKind::Data;
                Some(Symbol { start: s.address(), size: s.size(), is_data, mangled: s.name().ok()? })
            })
            .collect();
        // Of aliases such as `abort` and `__GI_abort`, the plainest comes last and is the one found.
        symbols.sort_by_key(|symbol| (symbol.start, symbol.size, std::cmp::Reverse(symbol.mangled.len())));
        Self(symbols)
    }

    pub fn holding(&self, address: u64) -> Option<Symbol> {
        let before = &self.0[..self.0.partition_point(|symbol| symbol.start <= address)];
        before.last().filter(|symbol| address - symbol.start < symbol.size).copied()
    }
}
