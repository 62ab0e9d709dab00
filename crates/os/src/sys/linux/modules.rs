//! The executable and its libraries.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::Frame;

/// Calls `visit` for each module until it returns something.
pub(crate) fn search<T>(mut visit: impl FnMut(&libc::dl_phdr_info, &[libc::Elf64_Phdr]) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info, &[libc::Elf64_Phdr]) -> bool;
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: `visitor` is the one below, and the loader keeps `info` and its headers valid during the call.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (*visitor.cast::<Visitor>())(&*info, headers).into()
        }
    }
    let mut found = None;
    let mut visitor: Visitor = &mut |module, segments| {
        found = visit(module, segments);
        found.is_some()
    };
    // SAFETY: the visitor outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visitor).cast()) };
    found
}

pub(crate) fn extent(module: &libc::dl_phdr_info, segment: &libc::Elf64_Phdr) -> Range<usize> {
    let start = module.dlpi_addr.wrapping_add(segment.p_vaddr) as usize;
    start..start + segment.p_memsz as usize
}

pub(crate) fn segment_at<'a>(
    module: &libc::dl_phdr_info,
    segments: &'a [libc::Elf64_Phdr],
    kind: u32,
    address: usize,
) -> Option<&'a libc::Elf64_Phdr> {
    segments.iter().find(|segment| segment.p_type == kind && extent(module, segment).contains(&address))
}

fn path(module: &libc::dl_phdr_info) -> Arc<str> {
    // SAFETY: the loader gives every module a name, which is empty for the executable.
    let name = unsafe { CStr::from_ptr(module.dlpi_name) }.to_string_lossy();
    let full = match &*name {
        "" => std::fs::read_link("/proc/self/exe"),
        relative if !relative.starts_with('/') => std::fs::canonicalize(relative),
        _ => return name.into(),
    };
    full.map_or_else(|_| name.into(), |path| path.to_string_lossy().into())
}

/// The module that holds an address, and the address less the module's load bias.
pub fn frame_at(address: usize) -> Option<Frame> {
    search(|module, segments| {
        segment_at(module, segments, libc::PT_LOAD, address)?;
        Some(Frame { module: path(module), offset: address as u64 - module.dlpi_addr })
    })
}

/// Whether an address is in a library whose file name starts with `start`.
pub(crate) fn is_in_library_named(address: usize, start: &[u8]) -> bool {
    let found = search(|module, segments| {
        segment_at(module, segments, libc::PT_LOAD, address)?;
        // SAFETY: the loader gives every module a name.
        let path = unsafe { CStr::from_ptr(module.dlpi_name) }.to_bytes();
        Some(path.rsplit(|&byte| byte == b'/').next()?.starts_with(start))
    });
    found == Some(true)
}

/// The name of the exported function that holds an address.
pub(crate) fn export_at(address: usize) -> Option<String> {
    // SAFETY: the call takes any address, and on success gives null or a name that lives as long as the module.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_sname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_sname).to_string_lossy().into_owned())
    }
}

/// Code or data of a module.
pub struct Segment {
    pub range: Range<usize>,
    /// Whether the address that was asked about may be written.
    pub writable: bool,
    pub load_bias: usize,
}

pub fn segment(address: usize) -> Option<Segment> {
    search(|module, segments| {
        let segment = segment_at(module, segments, libc::PT_LOAD, address)?;
        let is_relro = segment_at(module, segments, libc::PT_GNU_RELRO, address).is_some();
        let writable = segment.p_flags & (libc::PF_W | libc::PF_X) == libc::PF_W && !is_relro;
        Some(Segment { range: extent(module, segment), writable, load_bias: module.dlpi_addr as usize })
    })
}

/// The calling thread's copy of a module's thread-local variables.
fn thread_locals(module: &libc::dl_phdr_info, segments: &[libc::Elf64_Phdr]) -> Option<Range<usize>> {
    let size = segments.iter().find(|segment| segment.p_type == libc::PT_TLS)?.p_memsz as usize;
    let start = Some(module.dlpi_tls_data as usize).filter(|&start| start != 0)?;
    Some(start..start + size)
}

/// The end of the calling thread's copy of a module's thread-local variables, if an address is among them.
pub fn end_of_thread_locals(address: usize) -> Option<usize> {
    search(|module, segments| Some(thread_locals(module, segments).filter(|locals| locals.contains(&address))?.end))
}

/// The static variables of the modules whose paths `is_wanted` accepts, and the calling thread's thread-local ones.
pub(crate) fn variables(is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    /// More than glibc's thread descriptor, which holds the values of `pthread_setspecific`, has on any processor.
    const DESCRIPTOR_BYTES: usize = 2400;
    let descriptor = super::thread::thread_id();
    let mut ranges = Vec::new();
    ranges.push(descriptor..descriptor + DESCRIPTOR_BYTES);
    search(|module, segments| -> Option<()> {
        if is_wanted(&path(module)) {
            let data = segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0);
            ranges.extend(data.map(|segment| extent(module, segment)).chain(thread_locals(module, segments)));
        }
        None
    });
    ranges
}

/// Whether a range is in one segment of the executable, which is never unloaded.
pub fn is_in_executable(range: &Range<usize>) -> bool {
    static SEGMENTS: LazyLock<Vec<Range<usize>>> = LazyLock::new(|| {
        let first = search(|module, segments| {
            let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
            Some(loaded.map(|segment| extent(module, segment)).collect())
        });
        first.unwrap_or_default()
    });
    SEGMENTS.iter().any(|segment| segment.start <= range.start && range.end <= segment.end)
}

pub fn paths() -> Vec<Arc<str>> {
    let mut paths = Vec::new();
    search(|module, _| -> Option<()> {
        paths.push(path(module));
        None
    });
    paths
}

/// Whether these bytes are among the constants of a module whose path `is_searched` accepts.
pub fn any_holds(wanted: &[u8], mut is_searched: impl FnMut(Arc<str>) -> bool) -> bool {
    let found = search(|module, segments| {
        let constant = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let mut constant = constant.filter(|segment| segment.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R);
        let holds = |segment| {
            let range = extent(module, segment);
            // SAFETY: the segment is mapped and readable, and the loader unloads nothing during the search.
            !unsafe { libc::memmem(range.start as _, range.len(), wanted.as_ptr().cast(), wanted.len()) }.is_null()
        };
        (is_searched(path(module)) && constant.any(holds)).then_some(true)
    });
    found == Some(true)
}

/// The address of a symbol as the program sees it.
pub(crate) fn symbol(name: &CStr) -> Option<usize> {
    // SAFETY: `name` is a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    if address.is_null() {
        // SAFETY: clears the error, which the program would otherwise mistake for its own.
        unsafe { libc::dlerror() };
    }
    (!address.is_null()).then_some(address as usize)
}

/// # Safety
/// `F` must be the function's pointer type.
pub(crate) unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: as the caller promises.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

/// The function that the driver's export of this name hides, or else the one in a library that `is_owner` accepts by its
/// path. That library may have been loaded for a plugin alone.
pub fn hidden_function(name: &CStr, is_owner: impl Fn(&str) -> bool) -> Option<usize> {
    // SAFETY: the names are C strings, and only a library that is loaded already is opened.
    let address = unsafe {
        let mut address = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        for path in paths().iter().filter(|path| is_owner(path)).filter_map(|path| CString::new(&**path).ok()) {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if address.is_null() && !library.is_null() {
                address = libc::dlsym(library, name.as_ptr());
            }
        }
        // Clears any error, which the program would otherwise mistake for its own.
        libc::dlerror();
        address
    };
    (!address.is_null()).then_some(address as usize)
}
