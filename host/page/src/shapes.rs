//! The box around what a computed `clip` or `clip-path` lets through. None where that cannot be told.

use bucle_core::Rect;

type Point = (f64, f64);

/// The area of `rect(top, right, bottom, left)`, in which every edge is measured from the box's top left.
pub fn clip_area(clip: &str, own: Rect) -> Option<Rect> {
    let edges: Vec<_> = clip.strip_prefix("rect(")?.strip_suffix(')')?.split(", ").collect();
    let [top, right, bottom, left] = edges[..] else { return None };
    let edge = |text: &str, auto: f64| if text == "auto" { Some(auto) } else { length(text, 0.0) };
    let area = between((edge(left, 0.0)?, edge(top, 0.0)?), (edge(right, own.width)?, edge(bottom, own.height)?));
    Some(area.shifted(own.x, own.y))
}

/// The browser computes `rect()` and `xywh()` to an `inset()`.
pub fn clip_path_area(clip_path: &str, own: Rect) -> Option<Rect> {
    let Some((shape, rest)) = clip_path.split_once('(') else {
        return Some(own).filter(|_| clip_path != "margin-box");
    };
    let (arguments, _) = rest.rsplit_once(')')?;
    let area = match shape {
        "inset" => inset(arguments, own),
        "circle" | "ellipse" => ellipse(arguments, own),
        "polygon" => polygon(arguments, own),
        "path" => path(arguments),
        "shape" => drawn_shape(arguments, own),
        _ => None,
    };
    Some(area?.shifted(own.x, own.y))
}

fn between((x, y): Point, (right, bottom): Point) -> Rect {
    Rect { x, y, width: (right - x).max(0.0), height: (bottom - y).max(0.0) }
}

fn around(points: &[Point]) -> Option<Rect> {
    points.iter().map(|point| between(*point, *point)).reduce(|all, next| all.around(&next))
}

/// Splits at spaces, but not inside `calc()`.
fn terms(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let divides = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ' ' && depth == 0
    };
    text.split(divides).filter(|term| !term.is_empty()).collect()
}

/// Pixels, a percentage of `whole`, or a sum of the two.
fn length(text: &str, whole: f64) -> Option<f64> {
    let simple = |text: &str| match text.strip_suffix('%') {
        Some(percent) => Some(percent.parse::<f64>().ok()? * whole / 100.0),
        None => text.trim_end_matches("px").parse().ok(),
    };
    let Some(sum) = text.strip_prefix("calc(") else { return simple(text) };
    match terms(sum.strip_suffix(')')?)[..] {
        [first, "+", second] => Some(simple(first)? + simple(second)?),
        [first, "-", second] => Some(simple(first)? - simple(second)?),
        _ => None,
    }
}

fn point(text: &str, own: Rect) -> Option<Point> {
    let [x, y] = terms(text)[..] else { return None };
    Some((length(x, own.width)?, length(y, own.height)?))
}

fn inset(arguments: &str, own: Rect) -> Option<Rect> {
    let sides = terms(arguments.split(" round ").next()?);
    let top = *sides.first()?;
    let right = sides.get(1).copied().unwrap_or(top);
    let bottom = sides.get(2).copied().unwrap_or(top);
    let left = sides.get(3).copied().unwrap_or(right);
    let start = (length(left, own.width)?, length(top, own.height)?);
    Some(between(start, (own.width - length(right, own.width)?, own.height - length(bottom, own.height)?)))
}

fn ellipse(arguments: &str, own: Rect) -> Option<Rect> {
    let (radii, centre) = arguments.split_once("at ").unwrap_or((arguments, "50% 50%"));
    let (x, y) = point(centre, own)?;
    let nearest = |at: f64, whole: f64| at.abs().min((whole - at).abs());
    let (across, down) = match terms(radii)[..] {
        [] => (nearest(x, own.width), nearest(y, own.height)),
        [radius] => length(radius, own.width.hypot(own.height) / std::f64::consts::SQRT_2).map(|it| (it, it))?,
        _ => point(radii, own)?,
    };
    Some(between((x - across, y - down), (x + across, y + down)))
}

fn polygon(arguments: &str, own: Rect) -> Option<Rect> {
    let corners = arguments.split(", ").filter(|part| !matches!(*part, "evenodd" | "nonzero"));
    enclosed_by(&corners.map(|corner| point(corner, own)).collect::<Option<Vec<_>>>()?)
}

/// Corners on one line enclose nothing, however far apart they are.
fn enclosed_by(corners: &[Point]) -> Option<Rect> {
    let &(x, y) = corners.first()?;
    let spans_area =
        |pair: &[Point]| ((pair[0].0 - x) * (pair[1].1 - y) - (pair[1].0 - x) * (pair[0].1 - y)).abs() > 1.0;
    if corners.windows(2).any(spans_area) { around(corners) } else { Some(Rect::default()) }
}

/// A computed path has absolute commands. A curve stays within its control points, and an arc does not.
fn path(arguments: &str) -> Option<Rect> {
    let mut words = arguments.split('"').nth(1)?.split_whitespace();
    let mut corners: Vec<Point> = Vec::new();
    while let Some(word) = words.next() {
        let (x, y) = corners.last().copied().unwrap_or_default();
        let mut number = || words.next()?.parse::<f64>().ok();
        match word {
            "M" | "L" | "C" | "Q" | "Z" => {}
            "H" => corners.push((number()?, y)),
            "V" => corners.push((x, number()?)),
            _ => corners.push((word.parse().ok()?, number()?)),
        }
    }
    enclosed_by(&corners)
}

/// A `shape()` of straight lines.
fn drawn_shape(arguments: &str, own: Rect) -> Option<Rect> {
    let corner = |command: &str| {
        let (_, place) = command.split_once("from ").or_else(|| ("", command.strip_prefix("line to ")?).into())?;
        point(place, own)
    };
    let commands = arguments.split(", ").filter(|command| *command != "close");
    enclosed_by(&commands.map(corner).collect::<Option<Vec<_>>>()?)
}
