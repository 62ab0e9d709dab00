//! Names with wildcards, as suppressions and `--kernels` take them.

use std::str::FromStr;

/// Whether all of `text` fits a pattern in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// Patterns joined by commas. Those that start with `!` leave names out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

impl Filter {
    pub fn selects(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut filter = Self::default();
        for item in list.split(',').map(str::trim) {
            let (patterns, pattern) = match item.strip_prefix('!') {
                Some(rest) => (&mut filter.unwanted, rest.trim_start()),
                None => (&mut filter.wanted, item),
            };
            if pattern.is_empty() {
                return Err("expected kernel names joined by commas, such as `blur*,!blur_old`".into());
            }
            patterns.push(pattern.into());
        }
        Ok(filter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_filter_takes_what_is_wanted_and_not_unwanted() {
        let selected =
            |list: &str| ["blur", "blur_old", "scan"].map(|name| list.parse::<Filter>().unwrap().selects(name));
        assert_eq!(selected("blur"), [true, false, false]);
        assert_eq!(selected("blur* , ! *old"), [true, false, false]);
        assert_eq!(selected("!blur"), [false, true, true]);
        assert!("a,,b".parse::<Filter>().is_err());
    }

    fn by_search(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|skipped| by_search(rest, &text[skipped..])),
            [first, rest @ ..] => text.first() == Some(first) && by_search(rest, &text[1..]),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn matching_agrees_with_a_full_search(pattern in "[ab*]{0,6}", text in "[ab]{0,6}") {
            prop_assert_eq!(matches(&pattern, &text), by_search(pattern.as_bytes(), text.as_bytes()));
        }
    }
}
