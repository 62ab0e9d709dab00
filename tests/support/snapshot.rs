//! Snapshots: the expected output of a test, in a file beside it.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use libtest_mimic::Failed;

use crate::support;

const REFRESH: &str = "UPDATE_SNAPSHOTS";

/// A test that prints nothing has no file. Of the tests that share a file, only one `may_rewrite` it.
pub fn compare(path: &Path, printed: &str, may_rewrite: bool) -> Result<(), Failed> {
    let expected = fs::read_to_string(path).unwrap_or_default();
    let printed = masked(printed);
    compare_quotations(path, &printed)?;
    if expected == printed {
        Ok(())
    } else if may_rewrite && std::env::var_os(REFRESH).is_some() {
        Ok(if printed.is_empty() { fs::remove_file(path) } else { fs::write(path, printed) }?)
    } else {
        let equal_lines = expected.lines().zip(printed.lines()).take_while(|(old, new)| old == new).count();
        let old = expected.lines().nth(equal_lines).unwrap_or("(the end)");
        let at = format!("{}:{}", path.display(), equal_lines + 1);
        Err(format!("{at} reads\n{old}\nbut the test printed this ({REFRESH}=1 accepts it):\n\n{printed}").into())
    }
}

/// A README quotes a test in the block after a line such as `<!-- examples/overrun -->`.
fn compare_quotations(snapshot: &Path, printed: &str) -> Result<(), Failed> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _lock = ONE_AT_A_TIME.lock();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let opening = format!("<!-- {} -->\n```\n", snapshot.parent().unwrap().strip_prefix(root)?.display());
    for page in ["README.md", "examples/README.md"] {
        let text = fs::read_to_string(root.join(page))?;
        let Some((before, rest)) = text.split_once(&opening) else { continue };
        match rest.split_once("```\n").ok_or("a block does not end")? {
            (quoted, _) if quoted == printed => {}
            (_, after) if std::env::var_os(REFRESH).is_some() => {
                fs::write(root.join(page), [before, &opening, printed, "```\n", after].concat())?
            }
            _ => Err(format!("{page} does not quote what the test printed ({REFRESH}=1 rewrites it):\n\n{printed}"))?,
        }
    }
    Ok(())
}

/// Hides what differs between runs and checkouts: addresses, and the path of the repository.
fn masked(text: &str) -> String {
    let text = text.replace(&format!("{}/", support::tests_directory().display()), "");
    let text = text.replace(concat!(env!("CARGO_MANIFEST_DIR"), "/"), "");
    let mut parts = text.split("0x");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |masked, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        let is_address = masked.ends_with('+') || part.len() - rest.len() > 8;
        if is_address { masked + "0x…" + rest } else { masked + "0x" + part }
    })
}
