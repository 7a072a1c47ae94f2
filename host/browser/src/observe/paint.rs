//! Draws marks and blanks on a screenshot. Doing it here leaves the page untouched, and out of the page's reach.

use anyhow::{Context, ensure};
use bucle_core::Rect;
use std::ops::Range;

type Colour = [u8; 3];

const MARK_COLOURS: [Colour; 4] = [[200, 20, 60], [20, 90, 200], [0, 120, 70], [130, 50, 180]];
/// Each digit as seven rows of five dots.
const DIGITS: [[u8; 7]; 10] = [
    [14, 17, 17, 17, 17, 17, 14],
    [4, 12, 4, 4, 4, 4, 14],
    [14, 17, 1, 2, 4, 8, 31],
    [30, 1, 1, 14, 1, 1, 30],
    [2, 6, 10, 18, 31, 2, 2],
    [31, 16, 30, 1, 1, 17, 14],
    [6, 8, 16, 30, 17, 17, 14],
    [31, 1, 2, 4, 8, 8, 8],
    [14, 17, 17, 14, 17, 17, 14],
    [14, 17, 17, 15, 1, 2, 12],
];
/// The sizes of a digit's dots. The smaller is for where the larger finds no room.
const DOTS: [f64; 2] = [2.0, 1.0];
/// A control with a smaller box may be all icon, and an icon may be of one colour.
const SMALL_CONTROL: f64 = 48.0 * 48.0;

/// A mark's number, and where it is drawn.
struct Tag {
    number: u32,
    area: Rect,
    dot: f64,
}

/// The places next to a control and just inside it, the clearest first.
fn places_around(control: Rect, width: f64, height: f64) -> [Rect; 10] {
    let before = control.x - width - 1.0;
    let after = control.right() + 1.0;
    let above = control.y - height - 1.0;
    let below = control.bottom() + 1.0;
    let level = (control.centre().1 - height / 2.0).round();
    let at_end = control.right() - width;
    let middle = (control.centre().0 - width / 2.0).round();
    [
        (at_end - 3.0, control.y + 3.0),
        (before, level),
        (after, level),
        (control.x, above),
        (at_end, above),
        (control.x, below),
        (at_end, below),
        (middle, above),
        (middle, below),
        (at_end, control.y),
    ]
    .map(|(x, y)| Rect { x, y, width, height })
}

struct Canvas {
    pixels: Vec<u8>,
    channels: usize,
    width: usize,
    height: usize,
    /// Pixels per CSS pixel: 1, unless the picture is magnified or a provider overrides the scale.
    scale: f64,
}

impl Canvas {
    /// The bytes of each row of an area.
    fn rows(&self, Rect { x, y, width, height }: Rect) -> impl Iterator<Item = Range<usize>> + use<> {
        let span = |start: f64, length: f64, most: usize| {
            let first = ((start * self.scale) as usize).min(most);
            first..(((start + length) * self.scale).ceil() as usize).clamp(first, most)
        };
        let columns = span(x, width, self.width);
        let stride = self.width * self.channels;
        let channels = self.channels;
        span(y, height, self.height)
            .map(move |row| row * stride + columns.start * channels..row * stride + columns.end * channels)
    }

    fn fill(&mut self, area: Rect, colour: Colour) {
        for row in self.rows(area) {
            for pixel in self.pixels[row].chunks_exact_mut(self.channels) {
                pixel[..3].copy_from_slice(&colour);
            }
        }
    }

    /// Whether an area shows nothing but backgrounds and horizontal rules.
    fn is_blank(&self, area: Rect) -> bool {
        const SHADING: u8 = 40;
        self.rows(area).all(|row| {
            let row = &self.pixels[row];
            let is_like_first =
                |pixel: &[u8]| pixel.iter().zip(row).take(3).all(|(one, first)| one.abs_diff(*first) <= SHADING);
            row.chunks_exact(self.channels).all(is_like_first)
        })
    }

    /// Finds each mark a place where it hides nothing. One that has none is not drawn: the outline still has it.
    fn place_tags(&self, marks: &[(u32, Rect)], picture: Rect) -> Vec<Tag> {
        let mut taken: Vec<_> =
            marks.iter().map(|(_, area)| *area).filter(|area| area.area() < SMALL_CONTROL).collect();
        let mut tags = Vec::new();
        for &(number, control) in marks {
            let is_free = |area: &Rect| {
                let is_inside = control.intersection(area) == Some(*area);
                let is_at_control = is_inside || control.intersection(area).is_none();
                let is_on_another = || {
                    !is_inside
                        && marks.iter().any(|(_, other)| {
                            other.intersection(area).is_some() && other.intersection(&control) != Some(control)
                        })
                };
                is_at_control
                    && picture.intersection(area) == Some(*area)
                    && self.is_blank(*area)
                    && taken.iter().all(|other| other.intersection(area).is_none())
                    && !is_on_another()
            };
            let placed = DOTS.into_iter().find_map(|dot| {
                let width = (number.to_string().len() * 6 + 1) as f64 * dot;
                let area = places_around(control, width, 7.0 * dot + 2.0).into_iter().find(is_free)?;
                Some(Tag { number, area, dot })
            });
            if let Some(tag) = placed {
                taken.push(tag.area);
                tags.push(tag);
            }
        }
        tags
    }

    fn outline(&mut self, area: Rect, colour: Colour) {
        let across = Rect { height: 1.0, ..area };
        let down = Rect { width: 1.0, ..area };
        for edge in [across, across.shifted(0.0, area.height - 1.0), down, down.shifted(area.width - 1.0, 0.0)] {
            self.fill(edge, colour);
        }
    }

    fn draw_tag(&mut self, &Tag { number, area, dot }: &Tag, colour: Colour) {
        self.fill(area, colour);
        for (place, digit) in number.to_string().bytes().enumerate() {
            for (row, dots) in DIGITS[usize::from(digit - b'0')].into_iter().enumerate() {
                for column in (0..5).filter(|column| dots & (16 >> column) != 0) {
                    let x = area.x + (place * 6 + column + 1) as f64 * dot;
                    let y = area.y + 1.0 + row as f64 * dot;
                    self.fill(Rect { x, y, width: dot, height: dot }, [255; 3]);
                }
            }
        }
    }
}

/// `blanks` and `marks` are relative to the picture, which shows `area`.
pub fn paint(png: &[u8], area: Rect, blanks: &[Rect], marks: &[(u32, Rect)]) -> anyhow::Result<Vec<u8>> {
    const MAX_MARKS: usize = 2000;
    const MAX_BYTES: usize = 512 << 20;
    let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut pixels = vec![0; reader.output_buffer_size().filter(|size| *size <= MAX_BYTES).context("it is too large")?];
    let frame = reader.next_frame(&mut pixels)?;
    let channels = frame.color_type.samples();
    let width = frame.width as usize;
    let height = frame.height as usize;
    ensure!(channels >= 3, "it is not in colour");
    let mut canvas = Canvas { pixels, channels, width, height, scale: width as f64 / area.width };

    blanks.iter().for_each(|blank| canvas.fill(*blank, [40; 3]));
    let whole = |area: &Rect| Rect {
        x: area.x.round(),
        y: area.y.round(),
        width: area.width.round(),
        height: area.height.round(),
    };
    let colour = |number: u32| MARK_COLOURS[number as usize % MARK_COLOURS.len()];
    let marks: Vec<_> = marks.iter().take(MAX_MARKS).map(|(number, area)| (*number, whole(area))).collect();
    let tags = canvas.place_tags(&marks, Rect { x: 0.0, y: 0.0, ..area });
    for (number, area) in &marks {
        canvas.outline(area.grown(1.0), colour(*number));
    }
    for tag in &tags {
        canvas.draw_tag(tag, colour(tag.number));
    }

    let mut painted = Vec::with_capacity(png.len());
    let mut encoder = png::Encoder::new(&mut painted, frame.width, frame.height);
    encoder.set_color(frame.color_type);
    // Unfiltered, letters repeat exactly. That is under half the size of the fastest setting, for 2 ms more.
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::NoFilter);
    encoder.write_header()?.write_image_data(&canvas.pixels)?;
    Ok(painted)
}
