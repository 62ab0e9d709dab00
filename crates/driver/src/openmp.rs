//! The entry points of OpenMP's offload runtime, `libomptarget`, that compiled constructs call. The library is
//! preloaded, so it gets them first, and passes each on after describing it to `clsan_runtime::openmp`.
//!
//! The arguments come from the compiler, not from the user, and are trusted as the runtime trusts them.

use std::ffi::{CStr, c_char, c_int, c_void};

use clsan_diagnostic::problem::openmp::UncheckedRegion;
use clsan_engine::SharedBytes;
use clsan_os::{library, modules};
use clsan_runtime::openmp::{self, Clause, Construct, Directive};
use clsan_runtime::{Call, StackId, findings};

const DEFAULT_DEVICE: i64 = -1;

/// The libraries that define the real functions.
fn is_owner(path: &str) -> bool {
    library::is_openmp_runtime(path) || library::name_starts_with(path, "libiomp5. libomp. libgomp")
}

/// A construct's clauses, as parallel arrays. `names` and `mappers` may be null.
#[repr(C)]
#[derive(Clone, Copy)]
struct Entries {
    bases: *const usize,
    starts: *const usize,
    sizes: *const i64,
    flags: *const u64,
    names: *const *const c_char,
    mappers: *const *const c_void,
}

/// The start of `KernelArgsTy`.
#[repr(C)]
struct KernelArguments {
    version: u32,
    count: u32,
    entries: Entries,
    trip_count: u64,
    /// The lowest bit is `nowait`.
    flags: u64,
}

/// # Safety
/// `name` must be null or a C string.
unsafe fn clause(base: usize, start: usize, size: i64, flags: u64, name: *const c_char) -> Clause {
    // SAFETY: as the caller promises.
    let description = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned());
    Clause { base, addresses: start..start.saturating_add(size.max(0) as usize), flags, description }
}

impl Entries {
    /// Leaves out the entries that have a mapper, which passes its own to `__tgt_push_mapper_component`.
    ///
    /// # Safety
    /// Each array must have `count` elements.
    unsafe fn clauses(self, count: usize) -> Vec<Clause> {
        // SAFETY: as the caller promises.
        let read = |at| unsafe {
            let name = if self.names.is_null() { std::ptr::null() } else { *self.names.add(at) };
            let has_mapper = !self.mappers.is_null() && !self.mappers.add(at).read().is_null();
            let [base, start] = [self.bases, self.starts].map(|addresses| *addresses.add(at));
            (!has_mapper).then(|| clause(base, start, *self.sizes.add(at), *self.flags.add(at), name))
        };
        (0..count).filter_map(read).collect()
    }
}

fn device_number(device: i64) -> c_int {
    // SAFETY: the function has no preconditions.
    let default = || real!(omp_get_default_device: fn() -> c_int).map_or(0, |get| unsafe { get() });
    // Intel's compiler puts a choice of sub-devices in the upper bits.
    if device == DEFAULT_DEVICE { default() } else { device as c_int }
}

fn construct(name: &'static str, directive: Directive, device: i64, clauses: Vec<Clause>, nowait: bool) -> Construct {
    let device_address = Box::new(move |address| {
        let look_up = real!(omp_get_mapped_ptr: fn(usize, c_int) -> usize)?;
        // SAFETY: the function takes any address, and does not read it.
        Some(unsafe { look_up(address, device_number(device)) }).filter(|&address| address != 0)
    });
    // SAFETY: the function has no preconditions.
    let is_deferred = nowait || real!(omp_in_explicit_task: fn() -> c_int).is_some_and(|ask| unsafe { ask() } != 0);
    Construct { directive, call: Call { name, stack: StackId::capture() }, clauses, is_deferred, device_address }
}

/// # Safety
/// `arguments` must be a valid `KernelArgsTy`.
unsafe fn run_region(
    device: i64,
    arguments: *const KernelArguments,
    nowait: bool,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: as the caller promises.
    let arguments = unsafe { &*arguments };
    // SAFETY: the compiler passes arrays of this length.
    let clauses = unsafe { arguments.entries.clauses(arguments.count as usize) };
    let nowait = nowait || arguments.flags & 1 != 0;
    let construct = construct("target", Directive::Target, device, clauses, nowait);
    let stack = construct.call.stack;
    let (status, has_launched) = construct.run(real);
    // The host's number follows those of the devices.
    // SAFETY: the function has no preconditions.
    let devices = || real!(omp_get_initial_device: fn() -> c_int).map_or(0, |get| unsafe { get() });
    match status {
        _ if has_launched => {}
        // The runtime may have put the region in a task, to run later.
        0 if nowait && openmp::has_device() => {}
        0 => openmp::report_unchecked(stack, UncheckedRegion::OnOtherDevice),
        _ if devices() > 0 && !(0..devices()).contains(&device_number(device)) => {
            findings::notice("the program sent some target regions to the host, where they were not checked");
        }
        _ => openmp::report_unchecked(stack, UncheckedRegion::OnHost),
    }
    status
}

/// Defines the hooks of a data directive: without `nowait`, and with it.
macro_rules! data_hooks {
    ($($text:literal, $directive:ident: $plain:ident, $deferred:ident;)*) => {$(
        data_hooks!(@one $text, $directive, $plain, false);
        data_hooks!(@one $text, $directive, $deferred, true, count_a: i32, list_a: usize, count_b: i32, list_b: usize);
    )*};
    (@one $text:literal, $directive:ident, $name:ident, $nowait:literal $(, $dependence:ident: $type:ty)*) => {
        hooks! {
            fn $name(
                real, location: usize, device: i64, count: i32, bases: *const usize, starts: *const usize,
                sizes: *const i64, flags: *const u64, names: *const *const c_char, mappers: *const *const c_void
                $(, $dependence: $type)*
            ) {
                // SAFETY: the compiler passes arrays of this length.
                let clauses = unsafe { Entries { bases, starts, sizes, flags, names, mappers }.clauses(count.max(0) as usize) };
                construct($text, Directive::$directive, device, clauses, $nowait).run(real);
            }
        }
    };
}

data_hooks! {
    "target enter data", EnterData: __tgt_target_data_begin_mapper, __tgt_target_data_begin_nowait_mapper;
    "target exit data", ExitData: __tgt_target_data_end_mapper, __tgt_target_data_end_nowait_mapper;
    "target update", Update: __tgt_target_data_update_mapper, __tgt_target_data_update_nowait_mapper;
}

/// `__tgt_bin_desc`, which describes a module's device code.
#[repr(C)]
struct Library {
    image_count: i32,
    images: usize,
    entries: *const usize,
    entries_end: *const usize,
}

impl Library {
    /// The host addresses of its `declare target` variables.
    ///
    /// # Safety
    /// It must be as the compiler made it.
    unsafe fn variables(&self) -> Vec<std::ops::Range<usize>> {
        if self.entries.is_null() {
            return Vec::new();
        }
        // SAFETY: the two pointers enclose the module's table.
        let words =
            unsafe { std::slice::from_raw_parts(self.entries, self.entries_end.offset_from_unsigned(self.entries)) };
        // Since LLVM 20 an entry has seven words, of which the first is zero. Intel's compiler writes the older four.
        let (length, address, size) = if words.first() == Some(&0) { (7, 2, 4) } else { (4, 0, 2) };
        let variables =
            words.chunks_exact(length).map(|entry| entry[address]..entry[address].saturating_add(entry[size]));
        // The table also lists functions, with a size of 0 or that of a pointer.
        let is_data = |variable: &std::ops::Range<usize>| {
            modules::segment(variable.start)
                .is_some_and(|segment| segment.writable && variable.end <= segment.range.end)
        };
        variables.filter(|variable| !variable.is_empty() && is_data(variable)).collect()
    }
}

hooks! {
    fn __tgt_target_kernel(
        real, location: usize, device: i64, teams: i32, threads: i32, region: usize, arguments: *const KernelArguments,
    ) -> c_int {
        // SAFETY: the compiler made the arguments.
        unsafe { run_region(device, arguments, false, real) }
    }

    fn __tgt_target_kernel_nowait(
        real, location: usize, device: i64, teams: i32, threads: i32, region: usize, arguments: *const KernelArguments,
        count_a: i32, list_a: usize, count_b: i32, list_b: usize,
    ) -> c_int {
        // SAFETY: the compiler made the arguments.
        unsafe { run_region(device, arguments, true, real) }
    }

    fn __tgt_push_mapper_component(
        real, mapper: usize, base: usize, start: usize, size: i64, flags: u64, name: *const c_char,
    ) {
        // SAFETY: the compiler made the name.
        openmp::add_clause(unsafe { clause(base, start, size, flags, name) });
        real();
    }

    fn __tgt_register_lib(real, library: *const Library) {
        // SAFETY: the compiler made the description.
        for variable in unsafe { (*library).variables() } {
            // SAFETY: the variable is data of the module that is being loaded.
            openmp::declare_variable(unsafe { SharedBytes::from_raw(variable.start as *mut u8, variable.len()) });
        }
        real();
    }

    fn __tgt_unregister_lib(real, library: *const Library) {
        // SAFETY: the compiler made the description.
        unsafe { (*library).variables() }.into_iter().for_each(openmp::forget_variable);
        real();
    }

    // GCC's runtime.
    fn GOMP_target_ext(
        real, device: c_int, region: usize, count: usize, addresses: usize, sizes: usize, kinds: usize, flags: u32,
        dependences: usize, arguments: usize,
    ) {
        openmp::report_unchecked(StackId::capture(), UncheckedRegion::OfGcc);
        real();
    }
}
