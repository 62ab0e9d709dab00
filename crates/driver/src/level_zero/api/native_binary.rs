//! Finds code that clsan can run in a native binary.

use clsan_engine::spirv::Spirv;
use clsan_engine::{BinaryError, decode_binary};
use clsan_runtime::findings;
use object::read::archive::ArchiveFile;
use object::{File, Object, ObjectSection};

use super::module::Code;
use crate::level_zero::error::{Result, unsupported};

/// Intel's compiler keeps its input beside its output: in a section of an ELF file, or, where it compiles for several
/// devices, in a member of an archive.
fn embedded_spirv(binary: &[u8]) -> Option<Spirv> {
    let in_file = |bytes: &[u8]| {
        let Ok(file) = File::parse(bytes) else { return Spirv::new(bytes).ok() };
        file.sections().find_map(|section| Spirv::new(section.data().ok()?).ok())
    };
    match ArchiveFile::parse(binary) {
        Ok(archive) => archive.members().map_while(|member| member.ok()?.data(binary).ok()).find_map(in_file),
        Err(_) => in_file(binary),
    }
}

pub fn read(binary: &[u8]) -> Result<Code> {
    match decode_binary(binary) {
        Ok((_, units)) => Ok(Code::Units(units)),
        Err(BinaryError::Foreign) => embedded_spirv(binary).map(Code::Spirv).ok_or_else(|| {
            let error = unsupported("way to run machine code for a GPU, and this binary holds no SPIR-V");
            error
                .recode(code!(INVALID_NATIVE_BINARY))
                .help("load the module as SPIR-V; with DPC++, use -fsycl-targets=spir64")
        }),
        Err(reason) => {
            // A program with a cache of binaries expects this, and goes back to its SPIR-V.
            findings::notice(&format!("a native binary was refused: {reason}"));
            Err(error!(INVALID_NATIVE_BINARY, "{reason}").quiet())
        }
    }
}
