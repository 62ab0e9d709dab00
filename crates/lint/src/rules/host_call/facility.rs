//! The functions, objects and classes of the C and C++ libraries that work only on the host.

use clang_sys::*;
use clsan_diagnostic::problem::lint::HostFacility::{self, *};

use crate::clang::Cursor;

/// Functions and objects of the C and C++ libraries.
const NAMES: [(HostFacility, &str); 6] = [
    (Random, "rand srand random srandom drand48 lrand48 mrand48 srand48 arc4random getrandom"),
    (Heap, "malloc calloc realloc free aligned_alloc posix_memalign strdup mmap munmap"),
    (
        InputOutput,
        "printf fprintf sprintf snprintf vprintf vfprintf vsnprintf puts fputs putchar putc fputc perror scanf fscanf \
         sscanf getchar getc fgetc fgets fopen fclose fread fwrite fflush fseek open close read write print println \
         cout cerr clog cin wcout wcerr stdin stdout stderr",
    ),
    (
        HostFacility::Clock,
        "time clock clock_gettime gettimeofday localtime sleep usleep nanosleep sleep_for sleep_until",
    ),
    (
        HostFacility::Process,
        "exit _exit _Exit quick_exit abort terminate getenv setenv system getpid fork signal raise",
    ),
    (Threads, "pthread_create pthread_join pthread_self pthread_mutex_lock pthread_mutex_unlock async"),
];

/// Classes of the C++ library, with all their functions.
const CLASSES: [(HostFacility, &str); 4] = [
    (Random, "random_device"),
    (
        InputOutput,
        "basic_ofstream basic_ifstream basic_fstream basic_stringstream basic_ostringstream basic_istringstream",
    ),
    (Clock, "system_clock steady_clock"),
    (
        HostFacility::Threads,
        "thread jthread mutex recursive_mutex shared_mutex lock_guard unique_lock condition_variable",
    ),
];

/// What a library's function or object needs from the host, if anything.
pub fn required_facility(declaration: Cursor) -> Option<HostFacility> {
    let find = |table: &[(HostFacility, &str)], name: &str| {
        table.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(facility, _)| *facility)
    };
    let is_class =
        |scope: &Cursor| matches!(scope.kind(), CXCursor_ClassDecl | CXCursor_StructDecl | CXCursor_ClassTemplate);
    let class = declaration.scopes().next().filter(is_class).map(Cursor::name);
    match (declaration.namespaces().last().as_deref(), class.as_deref()) {
        (Some("std"), Some("allocator" | "allocator_traits")) => {
            declaration.name().ends_with("allocate").then_some(Heap)
        }
        // These are compiled into the library, so their calls cannot be followed.
        (Some("std"), Some("basic_string")) if declaration.kind() == CXCursor_Constructor => Some(Heap),
        (Some("std"), Some(class)) => find(&CLASSES, class),
        (Some("std") | None, None) if !declaration.is_automatic_variable() => {
            find(&NAMES, declaration.name().trim_start_matches("__builtin_"))
        }
        _ => None,
    }
}

/// `rand`, `std::cout`, `std::vector`, `std::vector::push_back`.
pub fn display_name(declaration: Cursor) -> String {
    let is_class =
        |scope: &Cursor| !matches!(scope.kind(), CXCursor_Namespace | CXCursor_LinkageSpec | CXCursor_UnexposedDecl);
    let class = declaration.scopes().next().filter(is_class);
    let class = class.map(|class| class.name().trim_start_matches("basic_").to_owned());
    let own = (!matches!(declaration.kind(), CXCursor_Constructor | CXCursor_Destructor)).then(|| declaration.name());
    declaration.namespaces().last().into_iter().chain(class).chain(own).collect::<Vec<_>>().join("::")
}
