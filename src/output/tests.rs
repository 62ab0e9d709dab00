//! Property tests with arbitrary text in every field of a finding.

use annotate_snippets::Renderer;
use clsan_diagnostic::Kind;
use proptest::test_runner::{Config, RngSeed};

use super::{html, suppressions, terminal};
use crate::policy::suppress::Suppressions;
use crate::samples::{self, TEXT};

proptest::proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn no_text_becomes_a_control_code(text in TEXT, line: u32, column in 0..220_u32) {
        let shown = terminal::finding::render(&samples::finding(&text, line, column), &Renderer::plain());
        assert!(shown.starts_with("warning[leak]"));
        assert!(!shown.contains(|c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\r' || c == '\u{202e}'));
    }

    #[test]
    fn no_text_becomes_a_tag(text in "(<x>|</x>|[`\n> &a\"]){0,20}", line in 0..3_u32, column in 0..30_u32) {
        let mut report = samples::report(samples::finding(&text, line, column));
        report.findings.push(report.findings[0].clone());
        let page = html::page(&report);
        assert!(!page.contains("<x") && !page.contains("</x"));
    }

    #[test]
    fn a_generated_entry_hides_its_finding_and_no_other_kind(text in TEXT, line in 0..3_u32) {
        let mut finding = samples::finding(&text, line, 1);
        let at = finding.location.as_mut().unwrap();
        at.file = format!("a{text}.c");
        at.function = Some(format!("f{text}g"));
        finding.libraries.extend(at.file.rsplit_once("+0x").map(|(library, _)| library.into()));
        finding.kernel = Some(format!("k{text}l"));
        let suppressions = Suppressions::parse(&suppressions::generate(&samples::report(finding.clone()))).unwrap();
        assert!(suppressions.suppresses(&finding));
        finding.kind = Kind::Hang;
        assert!(!suppressions.suppresses(&finding));
    }
}
