//! Accesses that stay inside their object, but leave the part of it that their pointer is bound to.

use clsan_diagnostic::Diagnostic;
use clsan_ir::{SubObject, SubObjectId, SubObjectKind};

use super::BadAccess;
use super::access::distance;
use super::{DiagnosticContext, counted, join, tuple};
use crate::Argument;
use crate::exec::ObjectName;

impl DiagnosticContext<'_> {
    /// The member starts `start` bytes into the object.
    pub(super) fn left_member(
        &self,
        begin: impl Fn(String) -> Diagnostic,
        access: &BadAccess,
        id: SubObjectId,
        start: i64,
    ) -> Diagnostic {
        let sub_object = self.run.module.sub_object(id);
        let offset = access.offset.wrapping_sub(start);
        match &sub_object.kind {
            SubObjectKind::Field(record) => self.left_field(begin, access, sub_object, record, offset),
            SubObjectKind::Row => self.left_row(begin, access, sub_object, offset),
            SubObjectKind::Range(dimension) => self.left_range(begin, access, usize::from(*dimension)),
            SubObjectKind::Expired => begin(format!("in {}, whose function has returned", self.name(access.object)))
                .label("the pointer has outlived its variable")
                .help("let the caller declare the variable and pass its address, or return a struct by value"),
        }
    }

    fn left_row(
        &self,
        begin: impl Fn(String) -> Diagnostic,
        access: &BadAccess,
        row: &SubObject,
        offset: i64,
    ) -> Diagnostic {
        let name = self.name(access.object);
        let element = row.element_size.max(1);
        let index = offset.div_euclid(element as i64);
        let length = row.size / element;
        let diagnostic = begin(format!("{} a row of {name}", distance(offset, access.bytes, row.size)))
            .label(format!("element {index} of {length}"))
            .help(format!("keep the last index from 0 to {}, or make the rows longer", length.saturating_sub(1)));
        self.note_landing(diagnostic, access)
    }

    fn note_landing(&self, diagnostic: Diagnostic, access: &BadAccess) -> Diagnostic {
        let is_inside = (access.offset as u64) < self.targets[access.object].size;
        match self.path(access.object, access.offset as u64).filter(|_| is_inside) {
            Some(neighbour) => diagnostic.note(format!("on a device this lands in {neighbour}")),
            None => diagnostic,
        }
    }

    fn left_field(
        &self,
        begin: impl Fn(String) -> Diagnostic,
        access: &BadAccess,
        sub_object: &SubObject,
        record: &str,
        offset: i64,
    ) -> Diagnostic {
        let element = sub_object.element_size.max(1);
        let name = &sub_object.name;
        let length = sub_object.size / element;
        let mut diagnostic =
            begin(format!("{} `{name}`, an array inside `{record}`", distance(offset, access.bytes, sub_object.size)))
                .label(format!("element {} of {length}", offset.div_euclid(element as i64)))
                .help(format!(
                    "keep the index into `{name}` from 0 to {}, or make the array longer",
                    length.saturating_sub(1)
                ));
        let text = format!("`{name}` has {}", counted(sub_object.size, "byte"));
        diagnostic = match self.run.line(sub_object.loc) {
            (_, 0) => diagnostic.note(text),
            _ => diagnostic.note_at(text + " and is declared", self.site(sub_object.loc), ""),
        };
        self.note_landing(diagnostic, access)
    }

    /// An accessor's arguments are its memory, its range, the buffer's range and its offset.
    fn left_range(&self, begin: impl Fn(String) -> Diagnostic, access: &BadAccess, dimension: usize) -> Diagnostic {
        let name = self.name(access.object);
        let arguments = self.run.launch.arguments;
        let [range, whole, offset] = [1, 2, 3].map(|next| match (self.targets[access.object].name, arguments) {
            (ObjectName::Parameter(index), all) if let Some(Argument::Value(bytes)) = all.get(index + next) => {
                bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
            }
            _ => Vec::new(),
        });
        let mut diagnostic = begin(format!("outside the range of accessor {name}"));
        let Some(extent) = range.get(dimension) else { return diagnostic };
        let along = if range.len() > 1 { format!(" along dimension {dimension}") } else { String::new() };
        diagnostic = diagnostic.label(format!("the index{along} is not below {extent}"));
        diagnostic = diagnostic.note(format!(
            "{name} has the range {}{}",
            join(&range, " x "),
            match offset.iter().any(|&start| start > 0) && !self.targets[access.object].is_local() {
                true => format!(", and its indices count from the offset {}", tuple(&offset)),
                false => String::new(),
            }
        ));
        if let Some(element) = self.element(access.object).filter(|_| !whole.contains(&0)) {
            let strides =
                (1..=whole.len()).map(|next| whole[next..].iter().fold(element.size, |a, &b| a.saturating_mul(b)));
            let landing: Vec<u64> =
                strides.zip(&whole).map(|(stride, extent)| access.offset as u64 / stride % extent).collect();
            diagnostic =
                diagnostic.note(format!("on a device this lands in element {} of the memory", tuple(&landing)));
        }
        let order = if range.len() > 1 { "; the last index is the one that runs along a row" } else { "" };
        diagnostic.help(format!("keep the index{along} below {extent}{order}"))
    }
}
