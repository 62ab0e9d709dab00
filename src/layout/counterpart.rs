//! Which host type, if any, a kernel's struct stands for.

use clsan_diagnostic::layout::fields;
use clsan_diagnostic::problem::layout::Difference;
use clsan_diagnostic::{Layout, Shape};
use clsan_ipc::{ParameterLayout, Passed};
use clsan_os::library::is_users_source;

use super::{HostType, compare};

pub enum Counterpart {
    Agrees,
    Differs(Layout, Box<Difference>),
    Unknown,
}

/// Why a host type may be the counterpart, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Similarity {
    /// Only the type's name and the number of its fields.
    Name,
    /// Only the names of its fields, and those are ones that many types have.
    CommonFields,
    Fields,
    NameAndMostFields,
    NameAndFields,
}

/// What the size of the argument says about a type of some size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// A whole number of elements.
    Whole,
    /// Exactly one element, or one for each work-item.
    Exact,
}

fn fit(size: u64, passed: Passed, work_items: u64) -> Fit {
    match passed {
        Passed::Value(bytes) | Passed::Memory(bytes) if bytes == size => Fit::Exact,
        Passed::Memory(bytes) if size.checked_mul(work_items) == Some(bytes) => Fit::Exact,
        Passed::Memory(bytes) | Passed::Local(bytes) if bytes.is_multiple_of(size) => Fit::Whole,
        Passed::Unknown => Fit::Whole,
        _ => Fit::No,
    }
}

/// A host type that may be the counterpart.
struct Candidate {
    fit: Fit,
    similarity: Similarity,
    layout: Layout,
    difference: Option<Difference>,
}

pub fn find(parameter: &ParameterLayout, work_items: u64, types: &[HostType]) -> Counterpart {
    let candidates = candidates(parameter, work_items, types);
    let best_fit = candidates.iter().map(|candidate| candidate.fit).max();
    let best_similarity = candidates.iter().map(|candidate| candidate.similarity).max();
    // A host may well have a type for its own use and a faithful copy for the device.
    let is_faithful_copy = |candidate: &Candidate| {
        candidate.difference.is_none()
            && Some(candidate.fit) == best_fit
            && (candidate.similarity >= Similarity::CommonFields || Some(candidate.similarity) == best_similarity)
    };
    if candidates.iter().any(is_faithful_copy) {
        return Counterpart::Agrees;
    }
    match candidates.into_iter().rev().max_by_key(|candidate| (candidate.fit, candidate.similarity)) {
        Some(suspect) if has_matching_alternative(&suspect, parameter, work_items, types) => Counterpart::Agrees,
        Some(Candidate { layout, difference: Some(difference), .. }) => Counterpart::Differs(layout, difference.into()),
        Some(_) => Counterpart::Agrees,
        None => Counterpart::Unknown,
    }
}

/// Whether the size of the argument suits a faithful copy under other names just as well. Types of equal size are told
/// apart by their names alone, since small structs often agree by chance.
fn has_matching_alternative(
    suspect: &Candidate,
    parameter: &ParameterLayout,
    work_items: u64,
    types: &[HostType],
) -> bool {
    let kernel = &*parameter.layout;
    let is_copy = |record: &HostType| {
        record.fields.len() == fields::of(kernel).len()
            && is_users_source(record.file)
            && (record.layout)().is_some_and(|layout| compare::first(kernel, &layout).is_none())
    };
    suspect.layout.size != kernel.size
        && fit(kernel.size, parameter.passed, work_items) >= suspect.fit
        && types.iter().any(is_copy)
}

fn candidates(parameter: &ParameterLayout, work_items: u64, types: &[HostType]) -> Vec<Candidate> {
    let kernel = &*parameter.layout;
    let fit = |layout: &Layout| fit(layout.size, parameter.passed, work_items);
    let names = type_names(kernel);
    let keys = fields::keys(fields::of(kernel).iter().map(|field| &field.name));
    let candidate = |record: &HostType| {
        let similarity = similarity(&names, &keys, record)?;
        let layout = (record.layout)()?;
        let difference = compare::first(kernel, &layout);
        let counts = difference.is_none() || is_convincing(similarity, parameter, &layout, fit(kernel), fit(&layout));
        counts.then(|| Candidate { fit: fit(&layout), similarity, layout, difference })
    };
    types.iter().filter_map(candidate).collect()
}

fn type_names(kernel: &Layout) -> Vec<String> {
    let known = if let Shape::Record { names, .. } = &kernel.shape { names.as_slice() } else { &[] };
    known.iter().chain([&kernel.name]).map(|name| type_key(name)).collect()
}

/// `struct ray_t`, `Ray` and `Ray<float>` give the same.
fn type_key(name: &str) -> String {
    let name = name.split('<').next().unwrap_or(name).rsplit([' ', ':']).next().unwrap_or(name);
    fields::key(name.strip_suffix("_t").unwrap_or(name))
}

fn similarity(names: &[String], keys: &[String], record: &HostType) -> Option<Similarity> {
    let theirs = fields::keys(record.fields.iter());
    let shared = keys.iter().filter(|key| theirs.contains(key)).count();
    let all = keys.len().max(theirs.len());
    if record.names.iter().any(|name| names.contains(&type_key(name))) {
        match shared {
            _ if shared == all => Some(Similarity::NameAndFields),
            _ if 2 * shared > all => Some(Similarity::NameAndMostFields),
            _ => (keys.len() == theirs.len() || shared == keys.len().min(theirs.len())).then_some(Similarity::Name),
        }
    } else if shared == all && shared >= 2 && is_users_source(record.file) {
        let is_common = |key: &String| key.len() <= 2 || COMMON_NAMES.split(' ').any(|common| common == key);
        Some(if keys.iter().all(is_common) { Similarity::CommonFields } else { Similarity::Fields })
    } else {
        None
    }
}

const COMMON_NAMES: &str = "width height depth rows cols min max first second key value start begin end real imag \
    left right top bottom red green blue alpha size count data index offset length";

/// Whether the evidence is enough to blame a host type that differs. The less alike the names, the more the sizes
/// must say.
fn is_convincing(
    similarity: Similarity,
    parameter: &ParameterLayout,
    host: &Layout,
    kernel_fit: Fit,
    host_fit: Fit,
) -> bool {
    let kernel = &*parameter.layout;
    let sizes_point_at_host = host_fit > kernel_fit;
    match (parameter.passed, similarity) {
        // Only the size of local memory comes from the host.
        (Passed::Local(_), _) => similarity >= Similarity::Fields && sizes_point_at_host && host.size < kernel.size,
        (Passed::Value(bytes), _) if bytes != host.size => false,
        (_, Similarity::NameAndFields) => host_fit >= kernel_fit,
        (_, Similarity::NameAndMostFields | Similarity::Fields) => host_fit >= kernel_fit && host_fit > Fit::No,
        (_, Similarity::CommonFields) => sizes_point_at_host,
        (_, Similarity::Name) => sizes_point_at_host && has_similar_members(kernel, host),
    }
}

/// Whether two records have their floats, integers and pointers in the same order.
fn has_similar_members(kernel: &Layout, host: &Layout) -> bool {
    fn leading_scalar(layout: &Layout) -> Option<std::mem::Discriminant<Shape>> {
        match &layout.shape {
            Shape::Vector { element, .. } | Shape::Array { element, .. } => leading_scalar(element),
            Shape::Record { fields, .. } => leading_scalar(&fields.first()?.layout),
            Shape::Bool => Some(std::mem::discriminant(&Shape::Integer { signed: false })),
            shape => Some(std::mem::discriminant(shape)),
        }
    }
    let kinds = |layout| fields::of(layout).into_iter().filter(|field| !fields::is_padding(&field.name));
    kinds(kernel).zip(kinds(host)).all(|(ours, theirs)| leading_scalar(&ours.layout) == leading_scalar(&theirs.layout))
}
