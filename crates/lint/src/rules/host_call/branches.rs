//! Finds the preprocessor branches that only the host compiles.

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
        let for_host = negated == Some(true);
        let for_device = negated == Some(false);
        if line.starts_with("if") {
            open.push((for_host, for_device));
        } else if let Some((now, later)) = open.last_mut().filter(|_| line.starts_with("el")) {
            *now = *later || for_host;
            *later |= for_device;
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
