//! `--imitate`. The file tests under `imitate/` cover what kernels may use.

use clsan_profile::{Answer, Profile, vendor_names};

use crate::support::Outcome;
use crate::{Workspace, with_rounds};

fn answer<'a>(clinfo: &'a Outcome, query: &str) -> &'a str {
    clinfo.stdout.lines().find_map(|line| Some(line.split_once(&format!("{query} "))?.1.trim())).unwrap()
}

/// A workspace whose `k.sim` runs a kernel with this body on one work-item, and prints `out[0]`.
fn with_kernel(head: &str, body: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("k.cl", format!("{head}\nkernel void k(global int *out) {{ {body} }}\n"));
    workspace.write("k.sim", "k.cl\nk\n1 1 1\n1 1 1\n<size=4 fill=0 dump>\n");
    workspace
}

#[test]
fn clinfo_reads_back_what_each_vendors_profile_says() {
    let workspace = Workspace::new();
    for vendor in vendor_names() {
        let stated = Profile::load(vendor).unwrap();
        let memory = stated.device.number("CL_DEVICE_GLOBAL_MEM_SIZE").unwrap().to_string();
        let outcome = workspace.run(&["--imitate", vendor, "--global-memory", &memory, "clinfo", "--json"]).exited(0);
        workspace.write("read.json", &outcome.stdout);
        let read = Profile::load(workspace.0.join("read.json").to_str().unwrap()).unwrap();
        assert_eq!(read.platform.get("CL_PLATFORM_NAME"), stated.platform.get("CL_PLATFORM_NAME"));
        let queries = serde_json::to_value(&stated.device).unwrap();
        let differs = |query: &&String| {
            let sorted = |profile: &Profile| match profile.device.get(query)?.clone() {
                Answer::Names(mut names) => Some(Answer::Names((names.sort(), names).1)),
                other => Some(other),
            };
            // clinfo leaves out some queries, by the device's version and extensions.
            sorted(&read).is_some_and(|answer| Some(answer) != sorted(&stated))
        };
        assert_eq!(queries.as_object().unwrap().keys().filter(differs).collect::<Vec<_>>(), [""; 0], "{vendor}");
        assert_eq!(read.extensions(), stated.extensions());
        assert_eq!(read.traits, stated.traits, "{vendor}");
    }
}

#[test]
fn an_option_overrides_the_profile_and_memory_does_not_grow() {
    let workspace = Workspace::new();
    let own = workspace.run(&["clinfo", "--raw"]);
    let imitated = workspace.run(&["--local-memory", "2K", "--imitate", "apple", "clinfo", "--raw"]).exited(0);
    assert_eq!(answer(&imitated, "CL_DEVICE_LOCAL_MEM_SIZE"), "2048");
    assert_eq!(answer(&imitated, "CL_DEVICE_MAX_WORK_GROUP_SIZE"), "256");
    assert_eq!(answer(&imitated, "CL_DEVICE_GLOBAL_MEM_SIZE"), answer(&own, "CL_DEVICE_GLOBAL_MEM_SIZE"));
    assert_eq!(answer(&own, "CL_DEVICE_VENDOR"), "clsan");
}

#[test]
fn a_users_file_is_imitated_and_what_clsan_lacks_is_named() {
    let workspace = Workspace::new();
    workspace.write("project/clsan.toml", "imitate = 'cards/mine.json'");
    let script =
        "mkdir project/cards project/build && POCL_DEVICES='basic pthread' clinfo --json > project/cards/mine.json
        cd project/build && clsan sh -c 'cd / && clinfo --raw'";
    let outcome = workspace.shell(script).exited(0);
    assert_eq!(answer(&outcome, "CL_PLATFORM_NAME"), "Portable Computing Language");
    assert_eq!(answer(&outcome, "CL_DEVICE_TYPE"), "CL_DEVICE_TYPE_CPU");
    assert!(!outcome.stdout.contains("cl_khr_command_buffer"));
    outcome.stderr_has("was imitated without cl_khr_command_buffer").stderr_has("`--imitate FILE#NAME` chooses");
}

#[test]
fn a_bad_profile_stops_the_run_with_its_cause() {
    let workspace = Workspace::new();
    workspace.write("plain.txt", "Number of platforms 1\n");
    for (arguments, cause) in [
        (&["--imitate", "nvida"][..], "did you mean `nvidia`?"),
        (&["--imitate", "plain.txt"], "write it with `clinfo --json`"),
        (&["--imitate", "absent.json"], "cannot read the file"),
        (&["--imitate", "amd", "--device", "Portable"], "cannot be combined with --device"),
    ] {
        workspace.run_bare(&[arguments, &["true"]].concat()).failed_with(cause);
    }
}

#[test]
fn each_vendors_compiler_has_its_own_macros_options_and_extensions() {
    let macros = "#if defined __NV_CL_C_VERSION\n#define MARK 1\n#elif defined __AMDGCN__\n#define MARK 2\n#else\n#define MARK 3\n#endif";
    let workspace = with_kernel(macros, "double mark = MARK; out[0] = mark * 1000 + __OPENCL_VERSION__;");
    let run =
        |vendor, options| workspace.run_bare(&["replay", "k.sim", "--imitate", vendor, "--build-options", options]);
    run("nvidia", "-cl-nv-arch sm_61 -cl-nv-maxrregcount=32").exited(0).stdout_has("1300");
    run("amd", "-O3 -fno-bin-llvmir").exited(0).stdout_has("2200");
    run("intel", "-cl-intel-no-prera-scheduling -Werror").exited(0).stdout_has("3300");
    run("amd", "-cl-nv-verbose").stderr_has("does not take the build option `-cl-nv-verbose`");
    run("nvidia", "-O3").stderr_has("does not take the build option `-O3`");
    run("apple", "-cl-std=CL2.0").stderr_has("does not take the build option `-cl-std=CL2.0`");
    run("apple", "-w").stderr_has("cl_khr_fp64");
}

#[test]
fn assembly_may_stand_in_an_included_file_and_is_its_vendors_only() {
    let workspace = with_kernel("#include \"sum.h\"", "out[0] = sum(40);");
    let header =
        r#"int sum(int a) { int r; __asm__("v_add3_u32 %0, %1, 1, 1" : "=v"(r) : "v"(a) : "vcc"); return r; }"#;
    workspace.write("sum.h", header);
    let run = |vendor| workspace.run_bare(&["replay", "k.sim", "--imitate", vendor]);
    run("amd").exited(0).stdout_has("42");
    run("nvidia").exited(1).stderr_has("the PTX instruction `v_add3_u32 %0, %1, 1, 1`").stderr_has("sum.h:1");
}

#[test]
fn an_unknown_builtin_is_unsupported_and_not_the_programs_mistake() {
    let workspace = with_rounds();
    workspace.write("rounds.cl", "kernel void add(global int *out) { out[0] = __builtin_amdgcn_ds_permute(0, 1); }");
    let outcome = workspace.run(&["--imitate", "amd", "./app", "add", "128", "128"]);
    outcome.found(&[("unsupported", 1)]).stderr_has("__builtin_amdgcn_ds_permute");
}

#[test]
fn a_capture_keeps_the_profile_of_a_file() {
    let workspace = with_kernel("", r#"int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); out[lane + 1] = 0;"#);
    workspace.write("card.json", Profile { vendor: None, ..Profile::load("nvidia").unwrap() }.to_setting());
    let host = "import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
cl.Program(context, open('k.cl').read()).build(cache_dir=False).k(queue, (1,), None, cl.Buffer(context, cl.mem_flags.READ_WRITE, 4))
queue.finish()";
    workspace.run(&["--imitate", "card.json", "--capture", "bug.capture", "/usr/bin/python3", "-c", host]).exited(1);
    std::fs::remove_file(workspace.0.join("card.json")).unwrap();
    let replay = workspace.run_bare(&["replay", "bug.capture", "--json", "report.json"]);
    replay.found(&[("out-of-bounds", 1)]).stderr_has("--imitate=NVIDIA GeForce");
}
