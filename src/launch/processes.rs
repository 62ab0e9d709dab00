//! Watches the program's processes through `/proc`, for those that the report would otherwise leave out in silence:
//! ones that load another OpenCL driver, and ones that outlive the program.
//!
//! It works from outside, because a process with a cleared environment has nothing of clsan's in it. It samples, so
//! it can miss a process that has its driver loaded for less than [`SCAN_INTERVAL`].

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const SCAN_INTERVAL: Duration = Duration::from_millis(20);
/// The pause after a scan is at least this many times its processor time, which bounds the cost on a busy machine.
const PAUSE_FACTOR: u32 = 50;

pub struct Processes {
    ours: BTreeMap<u32, Process>,
    others: HashSet<u32>,
    libraries: HashMap<PathBuf, Library>,
    /// With `--device`, clsan's own driver loads a vendor's.
    uses_device: bool,
    /// The name of each program that loaded another driver, with that driver's.
    escaped: BTreeSet<(String, String)>,
    next_scan: Instant,
}

#[derive(Default)]
struct Process {
    name: String,
    /// The size of its libraries' code, which changes when one is loaded.
    library_size: String,
    has_opencl: bool,
    /// In clock ticks, with that of the children that it has reaped.
    time: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Loader,
    Driver,
    Other,
}

impl Processes {
    /// Call it before the program starts. The launcher may have children already, as in `clsan ./app 2> >(tee log)`.
    pub fn new(uses_device: bool) -> Self {
        // Where this is refused, orphans are only seen if they were known before their parents ended.
        let _ = nix::sys::prctl::set_child_subreaper(true);
        Self {
            ours: BTreeMap::new(),
            others: all_ids(),
            libraries: HashMap::new(),
            uses_device,
            escaped: BTreeSet::new(),
            next_scan: Instant::now() + SCAN_INTERVAL,
        }
    }

    pub fn until_next_scan(&self) -> Duration {
        self.next_scan.saturating_duration_since(Instant::now())
    }

    pub fn scan(&mut self) {
        let started = processor_time();
        let known_libraries = self.libraries.len();
        let ids = all_ids();
        self.others.retain(|id| ids.contains(id));
        self.ours.retain(|id, _| ids.contains(id));
        for &id in &ids {
            self.classify(id);
        }
        for (id, process) in std::mem::take(&mut self.ours) {
            if let Some(process) = self.examine(id, process) {
                self.ours.insert(id, process);
            }
        }
        // Reading a library's symbols is paid for only once.
        let cost = if self.libraries.len() == known_libraries { processor_time() - started } else { Duration::ZERO };
        self.next_scan = Instant::now() + SCAN_INTERVAL.max(cost * PAUSE_FACTOR);
    }

    /// Whether a process descends from the launcher. `None` when it or its parent has just ended.
    fn classify(&mut self, id: u32) -> Option<bool> {
        if self.ours.contains_key(&id) || self.others.contains(&id) {
            return Some(self.ours.contains_key(&id));
        }
        let parent: u32 = field(&read(id, "status")?, "PPid:")?.parse().ok()?;
        let is_ours = parent == std::process::id() || parent != 0 && self.classify(parent)?;
        if is_ours {
            self.ours.insert(id, Process::default());
        } else {
            self.others.insert(id);
        }
        Some(is_ours)
    }

    /// `None` once the process has ended.
    fn examine(&mut self, id: u32, mut process: Process) -> Option<Process> {
        let status = read(id, "status")?;
        if field(&status, "State:")?.starts_with('Z') && field(&status, "Threads:")? == "1" {
            return None;
        }
        process.name = field(&status, "Name:")?.into();
        let library_size = field(&status, "VmLib:").unwrap_or_default();
        if process.library_size != library_size {
            process.library_size = library_size.into();
            self.examine_libraries(id, &mut process);
        }
        if process.has_opencl {
            // After the name come the state and ten more fields, and then the four times.
            let stat = read(id, "stat")?;
            let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
            process.time = times.filter_map(|time| time.parse::<u64>().ok()).sum();
        }
        Some(process)
    }

    fn examine_libraries(&mut self, id: u32, process: &mut Process) {
        let maps = fs::read(format!("/proc/{id}/maps")).unwrap_or_default();
        let code =
            maps.split(|byte| *byte == b'\n').filter(|line| line.split(|byte| *byte == b' ').nth(1) == Some(b"r-xp"));
        let paths = code.filter_map(|line| Some(&line[line.iter().position(|byte| *byte == b'/')?..]));
        for path in paths.map(|path| Path::new(OsStr::from_bytes(path))) {
            let library = *self.libraries.entry(path.into()).or_insert_with(|| Library::of(path));
            process.has_opencl |= library != Library::Other;
            if library == Library::Driver && !(self.uses_device && sees_only_clsan(id)) {
                let driver = path.file_name().unwrap_or_default().to_string_lossy();
                self.escaped.insert((process.name.clone(), driver.into()));
            }
        }
    }

    pub fn are_all_gone(&self) -> bool {
        self.ours.is_empty()
    }

    pub fn forget_all(&mut self) {
        self.ours.clear();
    }

    /// Changes while any process that has OpenCL loaded is at work.
    pub fn opencl_time(&self) -> u64 {
        self.ours.values().map(|process| process.time).sum()
    }

    /// Sentences for the summary.
    pub fn notices(&self) -> Vec<String> {
        let escaped = self.escaped.iter().map(|(program, driver)| {
            format!(
                "`{program}` loaded another OpenCL driver ({driver}), and what ran there was not checked; \
                 leave OCL_ICD_VENDORS and LD_PRELOAD as clsan sets them"
            )
        });
        let survivors = self.ours.values().map(|Process { name, .. }| {
            format!("`{name}` was still running at the end, and what it does later is not checked in this report")
        });
        escaped.chain(survivors).collect()
    }
}

impl Library {
    /// A driver offers the entry points of `cl_khr_icd`. A loader has one of those too, but also the API itself.
    fn of(path: &Path) -> Self {
        let names = ["clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress", "clGetPlatformIDs", "clsanReplay"];
        match crate::symbolize::exported_functions(path, names) {
            // CLSAN_DRIVER may give clsan's driver any name.
            [.., true] => Self::Other,
            [true, ..] | [_, true, false, _] => Self::Driver,
            [_, _, true, _] => Self::Loader,
            _ => Self::Other,
        }
    }
}

/// Whether a process was started with clsan's list of drivers.
fn sees_only_clsan(id: u32) -> bool {
    let environment = read(id, "environ").unwrap_or_default();
    let vendors = environment.split('\0').find_map(|entry| entry.strip_prefix("OCL_ICD_VENDORS="));
    environment.is_empty() || vendors.is_some_and(|directory| Path::new(directory).join("clsan.icd").exists())
}

fn all_ids() -> HashSet<u32> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

fn read(id: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned())
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

fn processor_time() -> Duration {
    nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}
