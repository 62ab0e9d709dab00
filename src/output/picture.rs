//! Pictures of which work-items failed, and of where their accesses fell.

use clsan_report::{Extent, Finding};

/// The room for a drawing, in the picture's own units.
const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 150.0;
const BAR: f64 = 26.0;
/// One element among millions must still show, and so must a buffer beside a wild access.
const LEAST: f64 = 4.0;
/// A box further than this many times the whole's size is drawn nearer.
const FARTHEST: f64 = 1.0;

pub fn pictures(finding: &Finding) -> String {
    let work_items = finding
        .work_items
        .as_ref()
        .and_then(|extent| figure(extent, &format!("Work-items {}, in a range of {}", bounds(extent), size(extent))));
    let accesses = finding.accesses.as_ref().and_then(|extent| match extent.size.len() {
        1 => figure(extent, &format!("Bytes {}, against an object of {} bytes", bounds(extent), size(extent))),
        _ => figure(extent, &format!("Pixels {}, against an image of {}", bounds(extent), size(extent))),
    });
    let all: String = work_items.into_iter().chain(accesses).collect();
    if all.is_empty() { all } else { format!(r#"<div class="pictures">{all}</div>"#) }
}

fn size(extent: &Extent) -> String {
    extent.size.iter().map(u64::to_string).collect::<Vec<_>>().join("×")
}

fn bounds(extent: &Extent) -> String {
    let point = |numbers: &[i64]| match numbers {
        [one] => one.to_string(),
        _ => format!("({})", numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
    };
    match extent.low == extent.high {
        true => format!("at {}", point(&extent.low)),
        false => format!("within {} to {}", point(&extent.low), point(&extent.high)),
    }
}

/// The start and the length of the whole and of the box along one dimension.
#[derive(Debug, PartialEq)]
struct Axis {
    whole: (f64, f64),
    bad: (f64, f64),
    is_to_scale: bool,
}

impl Axis {
    fn new(extent: &Extent, dimension: usize, room: f64) -> Option<Self> {
        let size = (*extent.size.get(dimension)?).max(1) as f64;
        let (low, end) = (*extent.low.get(dimension)? as f64, *extent.high.get(dimension)? as f64 + 1.0);
        let [near_low, near_end] = [low, end].map(|at| at.clamp(-FARTHEST * size, (1.0 + FARTHEST) * size));
        let first = near_low.min(0.0);
        let scale = (room - 2.0 * LEAST) / (near_end.max(size) - first);
        let at = |position: f64| LEAST + (position - first) * scale;
        let length = ((near_end - near_low) * scale).max(LEAST);
        // A thin box grows away from the edge that it touches, so that it stays on its own side.
        let grows_back = near_end <= 0.0 || near_end <= size && at(near_low) + length > at(size);
        let start = if grows_back { at(near_end) - length } else { at(near_low) };
        Some(Self {
            whole: (at(0.0), size * scale),
            bad: (start, length),
            is_to_scale: (low, end) == (near_low, near_end),
        })
    }
}

/// Draws the first two dimensions. The caption holds only numbers.
fn figure(extent: &Extent, caption: &str) -> Option<String> {
    let across = Axis::new(extent, 0, WIDTH)?;
    let down = Axis::new(extent, 1, HEIGHT);
    let height = if down.is_some() { HEIGHT } else { BAR + 2.0 * LEAST };
    let down = down.unwrap_or(Axis { whole: (LEAST, BAR), bad: (LEAST, BAR), is_to_scale: true });
    let rectangle = |class, (x, width): (f64, f64), (y, height): (f64, f64)| {
        format!(r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#)
    };
    let shapes = rectangle("whole", across.whole, down.whole) + &rectangle("bad", across.bad, down.bad);
    let scale = if across.is_to_scale && down.is_to_scale { "" } else { " (further off than drawn)" };
    Some(format!(
        r#"<figure><svg role="img" viewBox="0 0 {WIDTH} {height}"><title>{caption}</title>{shapes}</svg><figcaption>{caption}{scale}</figcaption></figure>"#
    ))
}

#[test]
fn a_box_stays_on_its_side_of_the_edge_and_in_the_picture() {
    for (low, high, is_inside) in [
        (1_000_000, 1_000_003, false),
        (-4, -1, false),
        (999_999, 999_999, true),
        (0, 0, true),
        (i64::MAX, i64::MAX, false),
        (i64::MIN, -1, false),
    ] {
        let Axis { whole, bad, .. } =
            Axis::new(&Extent { size: vec![1_000_000], low: vec![low], high: vec![high] }, 0, WIDTH).unwrap();
        let overlap = (whole.0 + whole.1).min(bad.0 + bad.1) - whole.0.max(bad.0);
        assert_eq!(overlap > 0.01, is_inside, "{low}");
        assert!(bad.1 >= LEAST && whole.1 > WIDTH / 4.0 && bad.0 > -0.01 && bad.0 + bad.1 < WIDTH + 0.01, "{low}");
    }
}
