//! What exists only on the host, and which lines only the host compiles.

use clang_sys::*;

use crate::clang::Cursor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Random,
    Heap,
    InputOutput,
    Clock,
    Process,
    Threads,
    Exceptions,
}

/// Functions and objects of the C and C++ libraries.
const NAMES: [(Service, &str); 6] = [
    (Service::Random, "rand srand random srandom drand48 lrand48 mrand48 srand48 arc4random getrandom"),
    (Service::Heap, "malloc calloc realloc free aligned_alloc posix_memalign strdup mmap munmap"),
    (
        Service::InputOutput,
        "printf fprintf sprintf snprintf vprintf vfprintf vsnprintf puts fputs putchar putc fputc perror scanf fscanf \
         sscanf getchar getc fgetc fgets fopen fclose fread fwrite fflush fseek open close read write print println \
         cout cerr clog cin wcout wcerr stdin stdout stderr",
    ),
    (Service::Clock, "time clock clock_gettime gettimeofday localtime sleep usleep nanosleep sleep_for sleep_until"),
    (Service::Process, "exit _exit _Exit quick_exit abort terminate getenv setenv system getpid fork signal raise"),
    (Service::Threads, "pthread_create pthread_join pthread_self pthread_mutex_lock pthread_mutex_unlock async"),
];

/// Classes of the C++ library, with all their functions.
const CLASSES: [(Service, &str); 4] = [
    (Service::Random, "random_device"),
    (
        Service::InputOutput,
        "basic_ofstream basic_ifstream basic_fstream basic_stringstream basic_ostringstream basic_istringstream",
    ),
    (Service::Clock, "system_clock steady_clock"),
    (Service::Threads, "thread jthread mutex recursive_mutex shared_mutex lock_guard unique_lock condition_variable"),
];

impl Service {
    /// What a declaration of a library needs from the host, if anything.
    pub fn of(declaration: Cursor) -> Option<Self> {
        let find = |table: &[(Self, &str)], name: String| {
            table.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(service, _)| *service)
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

/// Whether the end of `text` lies in a branch of `#if` that a SYCL compiler leaves out of device code.
pub fn is_in_host_branch(text: &str) -> bool {
    const DEVICE_MACROS: [&str; 3] = ["__SYCL_DEVICE_ONLY__", "SYCL_DEVICE_ONLY", "__NVPTX__"];
    // For each open `#if`: whether this branch is the host's, and whether the later ones are.
    let mut open: Vec<(bool, bool)> = Vec::new();
    for line in text.lines().filter_map(|line| line.trim_start().strip_prefix('#')).map(str::trim_start) {
        let tested = DEVICE_MACROS.iter().find_map(|name| line.split_once(name)).map(|(before, _)| before);
        let negated = tested.map(|before| {
            let before = before.trim_end_matches([' ', '\t', '(']).trim_end_matches("defined").trim_end();
            before.ends_with('!') || before.ends_with("ndef")
        });
        let (for_host, for_device) = (negated == Some(true), negated == Some(false));
        if line.starts_with("if") {
            open.push((for_host, for_device));
        } else if let Some((now, later)) = open.last_mut().filter(|_| line.starts_with("el")) {
            (*now, *later) = (*later || for_host, *later || for_device);
        } else if line.starts_with("endif") {
            open.pop();
        }
    }
    open.iter().any(|(now, _)| *now)
}

#[test]
fn tells_the_hosts_branches() {
    for (text, is_hosts) in [
        ("#ifdef __SYCL_DEVICE_ONLY__\n", false),
        ("#ifdef __SYCL_DEVICE_ONLY__\r\n#if A\r\n#endif\r\n # else\r\n", true),
        ("#ifndef __SYCL_DEVICE_ONLY__\n#ifdef LOUD\n", true),
        ("#if A && !defined(__SYCL_DEVICE_ONLY__)\n", true),
        ("#if !defined(__SYCL_DEVICE_ONLY__)\n#else\n", false),
        ("#if A\n#elif defined __SYCL_DEVICE_ONLY__\n#else\n", true),
        ("#ifndef __SYCL_DEVICE_ONLY__\n#endif\n#else\n#endif\n", false),
    ] {
        assert_eq!(is_in_host_branch(text), is_hosts, "{text}");
    }
}
