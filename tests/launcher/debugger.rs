//! Kernels under gdb.

use crate::devices::with_rounds;

#[test]
fn gdb_stops_at_the_faulty_line_with_its_callers_and_can_go_on() {
    let commands = ["run", "backtrace", "continue", "continue", "continue", "continue", "continue", "continue"];
    let mut words = vec!["gdb", "-nx", "-batch"];
    words.extend(commands.into_iter().flat_map(|command| ["-ex", command]));
    words.extend(["--args", "./app", "add", "128", "100"]);
    let outcome = with_rounds().run(&words).ended(1).said("stopped for out-of-bounds in work-item [100]");
    let frame = |number: &str| outcome.stdout.lines().find(|line| line.starts_with(number)).unwrap_or_default();
    assert!(frame("#0").contains("bump") && frame("#0").ends_with(".cl:2"), "{}", outcome.stdout);
    assert!(frame("#1").contains("add") && frame("#1").ends_with(".cl:6"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("*value += 1;") && outcome.stdout.contains("3 102"), "{}", outcome.stdout);
    outcome.said("error[out-of-bounds]");
}
