//! A struct of the host program, from its debug information or from its source.

use std::borrow::Cow;

use clsan_diagnostic::layout::fields;
use clsan_diagnostic::{Layout, Shape};

use crate::symbolize::Module;

pub struct HostType<'a> {
    /// Its tag and typedef names.
    pub names: &'a [String],
    pub fields: Cow<'a, [String]>,
    pub file: &'a str,
    /// Computed on demand, since a program has thousands of types and few are candidates.
    pub layout: Box<dyn Fn() -> Option<Layout> + 'a>,
}

impl<'a> HostType<'a> {
    pub fn all_in(module: &'a Module) -> impl Iterator<Item = Self> {
        module.records().iter().map(move |record| Self {
            names: &record.names,
            fields: Cow::Borrowed(&record.fields),
            file: &record.declared.file,
            layout: Box::new(move || module.layout(record)),
        })
    }

    pub fn from_layout(layout: &'a Layout) -> Option<Self> {
        let Shape::Record { names, location: Some(location), .. } = &layout.shape else { return None };
        let fields = fields::of(layout).into_iter().map(|field| field.name).collect();
        Some(Self { names, fields, file: &location.file, layout: Box::new(|| Some(layout.clone())) })
    }
}
