//! The functions, objects and classes of the C and C++ libraries that work only on the host.

use clang_sys::*;

use crate::clang::Cursor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostFacility {
    Random,
    Heap,
    InputOutput,
    Clock,
    Process,
    Threads,
    Exceptions,
}

/// Functions and objects of the C and C++ libraries.
const NAMES: [(HostFacility, &str); 6] = [
    (HostFacility::Random, "rand srand random srandom drand48 lrand48 mrand48 srand48 arc4random getrandom"),
    (HostFacility::Heap, "malloc calloc realloc free aligned_alloc posix_memalign strdup mmap munmap"),
    (
        HostFacility::InputOutput,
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
    (HostFacility::Threads, "pthread_create pthread_join pthread_self pthread_mutex_lock pthread_mutex_unlock async"),
];

/// Classes of the C++ library, with all their functions.
const CLASSES: [(HostFacility, &str); 4] = [
    (HostFacility::Random, "random_device"),
    (
        HostFacility::InputOutput,
        "basic_ofstream basic_ifstream basic_fstream basic_stringstream basic_ostringstream basic_istringstream",
    ),
    (HostFacility::Clock, "system_clock steady_clock"),
    (
        HostFacility::Threads,
        "thread jthread mutex recursive_mutex shared_mutex lock_guard unique_lock condition_variable",
    ),
];

impl HostFacility {
    /// What a declaration of a library needs from the host, if anything.
    pub fn of(declaration: Cursor) -> Option<Self> {
        let find = |table: &[(Self, &str)], name: String| {
            table.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(facility, _)| *facility)
        };
        let outermost = declaration.namespaces().last();
        let is_class =
            |scope: &Cursor| matches!(scope.kind(), CXCursor_ClassDecl | CXCursor_StructDecl | CXCursor_ClassTemplate);
        match (outermost.as_deref(), declaration.scopes().next().filter(is_class)) {
            (Some("std"), Some(class)) if class.name() == "allocator" || class.name() == "allocator_traits" => {
                declaration.name().ends_with("allocate").then_some(Self::Heap)
            }
            // These are compiled into the library, so their calls cannot be followed.
            (Some("std"), Some(class))
                if class.name() == "basic_string" && declaration.kind() == CXCursor_Constructor =>
            {
                Some(Self::Heap)
            }
            (Some("std"), Some(class)) => find(&CLASSES, class.name()),
            (Some("std") | None, None) if !declaration.is_automatic_variable() => {
                find(&NAMES, declaration.name().trim_start_matches("__builtin_").into())
            }
            _ => None,
        }
    }

    pub fn need(self) -> &'static str {
        match self {
            Self::Random => "keeps its state on the host",
            Self::Heap => "needs the host's heap",
            Self::InputOutput => "needs the host's input and output",
            Self::Clock => "needs the host's clock",
            Self::Process => "acts on the host's process",
            Self::Threads => "needs the host's threads",
            Self::Exceptions => "needs the host's exceptions",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Random => {
                "give each work-item a generator of its own, seeded from its id, or draw the numbers on the host"
            }
            Self::Heap => {
                "use an array of fixed size, or allocate on the host with `sycl::malloc_device` and pass the pointer in"
            }
            Self::InputOutput => "print with a `sycl::stream`, or write to a buffer that the host reads",
            Self::Clock => "take the time on the host, or from the event's profiling information",
            Self::Process => "do this on the host; to stop early, set a flag in a buffer and return",
            Self::Threads => "use `sycl::atomic_ref` and barriers",
            Self::Exceptions => "set a flag in a buffer, and throw on the host",
        }
    }
}
