//! SVG diagrams of which work-items failed, and of where their accesses fell. Each draws a "whole" (the NDRange, a buffer
//! or an image) and the bounding box of the failures.

use clsan_diagnostic::{Extent, Finding};

/// The size of a diagram, in SVG units.
const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 150.0;
const BAR_HEIGHT: f64 = 26.0;
/// One element among millions must still show, and so must a buffer beside a wild access.
const MIN_LENGTH: f64 = 4.0;
/// A box further than this many times the whole's size is drawn nearer.
const MAX_DISTANCE: f64 = 1.0;

pub fn diagrams(finding: &Finding) -> String {
    let work_items = finding.work_items.as_ref().and_then(|extent| work_items(finding, extent));
    let all: String = work_items.into_iter().chain(finding.accesses.as_ref().and_then(accesses)).collect();
    if all.is_empty() { all } else { format!(r#"<div class="pictures">{all}</div>"#) }
}

/// A box that is not full of failures, as at the edges of a stencil, is pale, with the known failures drawn on it.
fn work_items(finding: &Finding, extent: &Extent) -> Option<String> {
    let failed = finding.work_items_failed.unwrap_or(finding.count);
    let lengths = extent.low.iter().zip(&extent.high).map(|(low, high)| high.abs_diff(*low).saturating_add(1));
    let place = format!("{}, in a range of {}", bounds(extent), size(extent));
    let frame = Canvas::new(extent)?;
    if failed >= lengths.fold(1, u64::saturating_mul) {
        let shapes = frame.whole() + &frame.rectangle("bad", &extent.low, &extent.high)?;
        return Some(frame.figure(&shapes, &format!("Work-items {place}")));
    }
    let example = finding.work_item.iter().map(|id| id.iter().map(|&at| at as i64).collect());
    let ends = (extent.size.len() == 1).then(|| [extent.low.clone(), extent.high.clone()]);
    let known = example.chain(ends.into_iter().flatten());
    let points: String = known.filter_map(|point: Vec<i64>| frame.rectangle("bad", &point, &point)).collect();
    let shapes = frame.whole() + &frame.rectangle("partly", &extent.low, &extent.high)? + &points;
    Some(frame.figure(&shapes, &format!("{failed} of the work-items {place}")))
}

/// The bad accesses are all outside the object, so the object covers the middle of a box that reaches around it.
fn accesses(extent: &Extent) -> Option<String> {
    let caption = match extent.size.len() {
        1 => format!("Bytes {}, against an object of {} bytes", bounds(extent), size(extent)),
        _ => format!("Pixels {}, against an image of {}", bounds(extent), size(extent)),
    };
    let frame = Canvas::new(extent)?;
    let bad = frame.rectangle("bad", &extent.low, &extent.high)?;
    let whole = frame.whole();
    let shapes = if frame.exceeds_object() { bad + &whole } else { whole + &bad };
    Some(frame.figure(&shapes, &caption))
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

/// A start and a length, in the picture's units.
type Span = (f64, f64);

/// How one dimension maps to the picture.
struct Axis {
    size: f64,
    /// The positions that the picture shows: the whole, and the box unless it is too far off.
    first: f64,
    end: f64,
    scale: f64,
    is_to_scale: bool,
}

impl Axis {
    fn new(extent: &Extent, dimension: usize, room: f64) -> Option<Self> {
        let size = (*extent.size.get(dimension)?).max(1) as f64;
        let wanted = [*extent.low.get(dimension)? as f64, *extent.high.get(dimension)? as f64 + 1.0];
        let near = wanted.map(|at| at.clamp(-MAX_DISTANCE * size, (1.0 + MAX_DISTANCE) * size));
        let first = near[0].min(0.0);
        let end = near[1].max(size);
        Some(Self { size, first, end, scale: (room - 2.0 * MIN_LENGTH) / (end - first), is_to_scale: wanted == near })
    }

    fn at(&self, position: f64) -> f64 {
        MIN_LENGTH + (position.clamp(self.first, self.end) - self.first) * self.scale
    }

    fn whole(&self) -> Span {
        (self.at(0.0), self.size * self.scale)
    }

    fn span(&self, low: i64, high: i64) -> Span {
        let low = low as f64;
        let end = high as f64 + 1.0;
        let mut from = self.at(low);
        let mut to = self.at(end);
        // What sticks out of the whole must show on its side, however little it is.
        if low < 0.0 {
            from = from.min(self.at(0.0) - MIN_LENGTH);
        }
        if end > self.size {
            to = to.max(self.at(self.size) + MIN_LENGTH);
        }
        // A thin box grows away from the edge that it touches, so that it stays on its own side.
        let length = (to - from).max(MIN_LENGTH);
        let grows_back = end <= 0.0 || end <= self.size && from + length > self.at(self.size);
        (if grows_back { to - length } else { from }, length)
    }
}

/// A picture of the first two dimensions. A single one is drawn as a bar.
struct Canvas {
    across: Axis,
    down: Option<Axis>,
}

impl Canvas {
    fn new(extent: &Extent) -> Option<Self> {
        Some(Self { across: Axis::new(extent, 0, WIDTH)?, down: Axis::new(extent, 1, HEIGHT) })
    }

    fn axes(&self) -> impl Iterator<Item = &Axis> {
        [&self.across].into_iter().chain(&self.down)
    }

    /// Whether the box leaves the whole in a dimension that is drawn.
    fn exceeds_object(&self) -> bool {
        self.axes().any(|axis| axis.first < 0.0 || axis.end > axis.size)
    }

    fn whole(&self) -> String {
        rectangle("whole", self.across.whole(), self.down.as_ref().map_or((MIN_LENGTH, BAR_HEIGHT), Axis::whole))
    }

    fn rectangle(&self, class: &str, low: &[i64], high: &[i64]) -> Option<String> {
        let down = match &self.down {
            Some(down) => down.span(*low.get(1)?, *high.get(1)?),
            None => (MIN_LENGTH, BAR_HEIGHT),
        };
        Some(rectangle(class, self.across.span(*low.first()?, *high.first()?), down))
    }

    /// The caption holds only numbers and clsan's own words.
    fn figure(&self, shapes: &str, caption: &str) -> String {
        let height = if self.down.is_some() { HEIGHT } else { BAR_HEIGHT + 2.0 * MIN_LENGTH };
        let scale = if self.axes().all(|axis| axis.is_to_scale) { "" } else { " (further off than drawn)" };
        let svg = format!(r#"<svg role="img" viewBox="0 0 {WIDTH} {height}"><title>{caption}</title>{shapes}</svg>"#);
        format!("<figure>{svg}<figcaption>{caption}{scale}</figcaption></figure>")
    }
}

fn rectangle(class: &str, (x, width): Span, (y, height): Span) -> String {
    format!(r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(size: u64, low: i64, high: i64) -> Extent {
        Extent { size: vec![size], low: vec![low], high: vec![high] }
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
            let axis = Axis::new(&line(1_000_000, low, high), 0, WIDTH).unwrap();
            let whole = axis.whole();
            let bad = axis.span(low, high);
            let overlap = (whole.0 + whole.1).min(bad.0 + bad.1) - whole.0.max(bad.0);
            assert_eq!(overlap > 0.01, is_inside, "{low}");
            assert!(bad.1 >= MIN_LENGTH && whole.1 > WIDTH / 4.0, "{low}");
            assert!(bad.0 > -0.01 && bad.0 + bad.1 < WIDTH + 0.01, "{low}");
        }
    }

    #[test]
    fn failures_at_both_edges_do_not_colour_the_middle() {
        let mut finding = crate::samples::finding("", 1, 1);
        finding.count = 2000;
        finding.work_items_failed = Some(2);
        finding.work_items = Some(line(1000, 0, 999));
        finding.accesses = Some(line(4000, -4, 4003));
        let html = diagrams(&finding);
        let classes: Vec<_> =
            html.split(r#"<rect class=""#).skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(classes, ["whole", "partly", "bad", "bad", "bad", "whole"]);
        assert!(html.contains("2 of the work-items within 0 to 999"), "{html}");
        assert!(html.contains(r#"x="0.4" y="4.0" width="359.3""#), "{html}");
    }
}
