//! The executable and its libraries. A module's load bias is its base, so offsets are relative virtual addresses.

mod image;

use std::ffi::CStr;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::Frame;
pub(crate) use image::{Image, MAX_PATH, handles_in};
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DIRECTORY_ENTRY_TLS, IMAGE_SCN_MEM_EXECUTE, IMAGE_SCN_MEM_READ, IMAGE_SCN_MEM_WRITE,
};
use windows_sys::Win32::System::SystemServices::IMAGE_TLS_DIRECTORY64;

use super::teb;

fn path(image: Image) -> Arc<str> {
    image.path().to_string_lossy().into()
}

/// The module that holds an address, and the address less the module's base.
pub fn frame_at(address: usize) -> Option<Frame> {
    Image::holding(address).map(|image| Frame { module: path(image), offset: (address - image.base()) as u64 })
}

/// Code or data of a module.
pub struct Segment {
    pub range: Range<usize>,
    /// Whether the address that was asked about may be written.
    pub writable: bool,
    pub load_bias: usize,
}

pub fn segment(address: usize) -> Option<Segment> {
    let image = Image::holding(address)?;
    let (range, flags) = image.sections().find(|(range, _)| range.contains(&address))?;
    let writable = flags & (IMAGE_SCN_MEM_WRITE | IMAGE_SCN_MEM_EXECUTE) == IMAGE_SCN_MEM_WRITE;
    Some(Segment { range, writable, load_bias: image.base() })
}

/// The calling thread's copy of a module's thread-local variables.
fn thread_locals(image: Image) -> Option<Range<usize>> {
    let table = image.directory(IMAGE_DIRECTORY_ENTRY_TLS)?.start as *const IMAGE_TLS_DIRECTORY64;
    // SAFETY: the directory is this structure, the loader has stored an index where it says, and the thread has a block
    // for that index.
    let (table, start) = unsafe {
        let table = table.read_unaligned();
        (table, *teb::thread_local_blocks().add(*(table.AddressOfIndex as *const u32) as usize))
    };
    let size = table.EndAddressOfRawData - table.StartAddressOfRawData + u64::from(table.SizeOfZeroFill);
    Some(start..start + size as usize)
}

/// The end of the calling thread's copy of the executable's thread-local variables, if an address is among them.
pub fn end_of_thread_locals(address: usize) -> Option<usize> {
    Some(thread_locals(Image::of_executable()?).filter(|locals| locals.contains(&address))?.end)
}

/// The static variables of the modules whose paths `is_wanted` accepts, and the calling thread's thread-local ones.
pub(crate) fn variables(is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let of_image = |image: Image| {
        let data = image.sections().filter(|(_, flags)| flags & IMAGE_SCN_MEM_WRITE != 0);
        data.map(|(range, _)| range).chain(thread_locals(image))
    };
    Image::all().into_iter().filter(|&image| is_wanted(&path(image))).flat_map(of_image).collect()
}

/// Whether a range is in one section of the executable, which is never unloaded.
pub fn is_in_executable(range: &Range<usize>) -> bool {
    static SECTIONS: LazyLock<Vec<Range<usize>>> = LazyLock::new(|| {
        let sections = Image::of_executable().into_iter().flat_map(Image::sections);
        sections.filter(|(_, flags)| flags & IMAGE_SCN_MEM_READ != 0).map(|(range, _)| range).collect()
    });
    SECTIONS.iter().any(|section| section.start <= range.start && range.end <= section.end)
}

pub fn paths() -> Vec<Arc<str>> {
    Image::all().into_iter().map(path).collect()
}

/// Whether these bytes are among the constants of a module whose path `is_searched` accepts.
pub fn any_holds(wanted: &[u8], mut is_searched: impl FnMut(Arc<str>) -> bool) -> bool {
    Image::all().into_iter().any(|image| is_searched(path(image)) && image.holds(wanted))
}

/// The address of a symbol in the first module that exports it.
pub(crate) fn symbol(name: &CStr) -> Option<usize> {
    Image::all().into_iter().find_map(|image| image.export(name))
}

/// # Safety
/// `F` must be the function's pointer type.
pub(crate) unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: as the caller promises.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

/// The function of this name in a library that `is_owner` accepts by its path.
pub fn hidden_function(name: &CStr, is_owner: impl Fn(&str) -> bool) -> Option<usize> {
    Image::all().into_iter().filter(|&image| is_owner(&path(image))).find_map(|image| image.export(name))
}

/// The name of the export that is nearest below an address. Exports have no sizes here.
pub(crate) fn export_at(address: usize) -> Option<String> {
    let below = Image::holding(address)?.exports().filter(|(_, start)| *start <= address);
    below.max_by_key(|(_, start)| *start).map(|(name, _)| name.to_string_lossy().into_owned())
}
