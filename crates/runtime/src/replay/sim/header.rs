//! The `<...>` before each argument, and the values that it describes.

use clsan_engine::{Parameter, ParameterKind};

use super::lexer::{Lexer, LineError};
use super::number::ElementType;

const MAX_WORDS: usize = 64;

#[derive(Debug, Default)]
pub struct Header<'a> {
    pub line: u32,
    /// Absent for a null buffer.
    pub size: Option<usize>,
    element: Option<ElementType>,
    contents: Option<Contents<'a>>,
    pub hex: bool,
    pub dump: bool,
    pub read_only: bool,
    pub write_only: bool,
    /// An image's format and sizes, as they are written.
    pub format: Option<&'a str>,
    pub pixels: Option<&'a str>,
    /// One of its keywords that is valid only for a buffer.
    pub buffer_keyword: Option<&'a str>,
}

#[derive(Debug)]
enum Contents<'a> {
    Fill(&'a str),
    Range(&'a str),
    Uninit,
    Null,
}

impl<'a> Header<'a> {
    pub fn read(lexer: &mut Lexer<'a>) -> Result<Self, LineError> {
        match lexer.expect("its header")? {
            "<" => {}
            other => return Err(lexer.error(format!("expected a header such as `<size=64 fill=0>`, not `{other}`"))),
        }
        let mut header = Self { line: lexer.line, ..Self::default() };
        let mut items = Vec::new();
        loop {
            match lexer.next().filter(|word| lexer.line == header.line && *word != "<") {
                Some(">") => break,
                Some(_) if items.len() > MAX_WORDS => return Err(header.error("the header has too many words")),
                Some(word) => items.extend(word.split('=').filter(|part| !part.is_empty())),
                None => return Err(header.error("the header does not end with `>` on its line")),
            }
        }
        let mut items = items.into_iter();
        while let Some(item) = items.next() {
            header.parse_item(item, &mut items)?;
        }
        header.contradiction().map(|reason| header.error(reason)).map_or(Ok(header), Err)
    }

    fn contradiction(&self) -> Option<&'static str> {
        let is_null = matches!(self.contents, Some(Contents::Null));
        if is_null && (self.size.is_some() || self.dump) {
            Some("`null` stands alone")
        } else if !is_null && self.size.is_none() {
            Some("the header needs `size=BYTES`")
        } else if self.read_only && self.write_only {
            Some("a buffer cannot be both `ro` and `wo`")
        } else {
            None
        }
    }

    fn parse_item(&mut self, item: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Result<(), LineError> {
        let mut value = || rest.next().ok_or_else(|| self.error(format!("`{item}` needs a value after `=`")));
        let mut contents = None;
        match item {
            "size" => {
                let size = value()?.parse().ok();
                self.size = Some(size.ok_or_else(|| self.error("`size` takes a number of bytes"))?);
            }
            "format" => self.format = Some(value()?),
            "pixels" => self.pixels = Some(value()?),
            "fill" => contents = Some(Contents::Fill(value()?)),
            "range" => contents = Some(Contents::Range(value()?)),
            "noinit" => contents = Some(Contents::Uninit),
            "null" => contents = Some(Contents::Null),
            "hex" => self.hex = true,
            "dump" => self.dump = true,
            "ro" => self.read_only = true,
            "wo" => self.write_only = true,
            _ => {
                let unknown = || self.error(format!("`{item}` is not a word of a header"));
                let element = ElementType::named(item).ok_or_else(unknown)?;
                if self.element.replace(element).is_some() {
                    return Err(self.error("only one element type may be given"));
                }
            }
        }
        if ["noinit", "null", "dump", "ro", "wo"].contains(&item) {
            self.buffer_keyword = Some(item);
        }
        match contents.and_then(|contents| self.contents.replace(contents)) {
            Some(_) => Err(self.error("only one of `fill`, `range`, `noinit` and `null` may be given")),
            None => Ok(()),
        }
    }

    pub fn error(&self, reason: impl ToString) -> LineError {
        LineError { line: self.line, reason: reason.to_string() }
    }

    pub fn element(&self, parameter: &Parameter) -> Result<ElementType, LineError> {
        let type_name = &parameter.type_name;
        let name = match type_name.trim_end_matches(|c: char| c == '*' || c.is_ascii_digit()) {
            _ if matches!(parameter.kind, ParameterKind::Image { .. }) => "float",
            "void" => "uchar",
            "sampler_t" => "uint",
            name => name,
        };
        let unknown = || self.error(format!("name an element type, such as `int`, for this `{type_name}`"));
        let element = self.element.or(ElementType::named(name)).ok_or_else(unknown)?;
        match self.size.unwrap_or(0) % element.size {
            0 => Ok(element),
            _ => Err(self.error(format!("the size is not a multiple of the {} bytes of an element", element.size))),
        }
    }

    /// The argument's bytes, or `None` if they stay uninitialised.
    pub fn values(&self, parameter: &Parameter, lexer: &mut Lexer) -> Result<Option<Vec<u8>>, LineError> {
        if matches!(self.contents, Some(Contents::Uninit | Contents::Null)) {
            return Ok(None);
        }
        self.bytes(self.element(parameter)?, lexer).map(Some)
    }

    fn bytes(&self, element: ElementType, lexer: &mut Lexer) -> Result<Vec<u8>, LineError> {
        let count = self.size.unwrap_or(0) / element.size;
        let parse = |word: &str, line| {
            let invalid = || LineError { line, reason: format!("`{word}` is not a value of its type") };
            element.parse(word, self.hex).ok_or_else(invalid)
        };
        match self.contents {
            Some(Contents::Fill(word)) => Ok(element.encode(parse(word, self.line)?).collect::<Vec<_>>().repeat(count)),
            Some(Contents::Range(text)) => {
                let numbers: Vec<_> = text.split(':').map(|word| parse(word, self.line)).collect::<Result<_, _>>()?;
                let [start, step, end] = numbers[..] else { return Err(self.error("a range is `START:STEP:END`")) };
                let misfit = || self.error(format!("the range does not have the {count} values that fill the size"));
                Ok(start
                    .range(step, end, count)
                    .ok_or_else(misfit)?
                    .flat_map(|number| element.encode(number))
                    .collect())
            }
            _ => {
                let mut bytes = Vec::new();
                for given in 0..count {
                    let too_few = || self.error(format!("the size takes {count} values, and only {given} follow"));
                    let word = lexer.next().filter(|word| *word != "<").ok_or_else(too_few)?;
                    bytes.extend(element.encode(parse(word, lexer.line)?));
                }
                Ok(bytes)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_header_gives_its_size_or_a_line(
            text in "<size=(0|8|16) (fill=|range=|hex |é|[=<>#\n]){0,2}(-?[0-9]{1,2}(e300)?:?){0,3}>( -?[0-9f.]{1,21}\n?){0,4}",
            name in "u?(char|int|long)|float|double",
        ) {
            let mut lexer = Lexer::new(&text);
            match Header::read(&mut lexer).and_then(|header| Ok((header.size, header.bytes(ElementType::named(&name).unwrap(), &mut lexer)?))) {
                Ok((size, bytes)) => prop_assert_eq!(size, Some(bytes.len())),
                Err(error) => prop_assert!(error.line as usize <= text.lines().count()),
            }
        }

        #[test]
        fn an_integer_reads_back_as_shown(bits: u64, name in "u?(char|short|int|long)", hex: bool) {
            let element = ElementType::named(&name).unwrap();
            let bytes = &bits.to_le_bytes()[..element.size];
            // Oclgrind prints a negative `char` as an `int`, and cannot read that back either.
            prop_assume!(!(hex && name == "char" && bytes[0] > 127));
            let read: Vec<_> = element.encode(element.parse(&element.show(bytes, hex), hex).unwrap()).collect();
            prop_assert_eq!(read, bytes);
        }
    }
}
