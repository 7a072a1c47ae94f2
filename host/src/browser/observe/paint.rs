//! Draws marks and blanks on a screenshot. Doing it here leaves the page untouched, and out of the page's reach.

use crate::domain::Rect;
use anyhow::{Context, ensure};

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
const DOT: f64 = 2.0;
const WIDE: f64 = 140.0;
const TAG_HEIGHT: f64 = 8.0 * DOT;

struct Canvas {
    pixels: Vec<u8>,
    channels: usize,
    width: usize,
    height: usize,
    /// Pixels per CSS pixel: 1, unless a provider overrides the scale.
    scale: f64,
}

impl Canvas {
    fn fill(&mut self, Rect { x, y, width, height }: Rect, colour: Colour) {
        let span = |start: f64, length: f64, most: usize| {
            (((start * self.scale) as usize).min(most), (((start + length) * self.scale).ceil() as usize).min(most))
        };
        let ((left, right), (top, bottom)) = (span(x, width, self.width), span(y, height, self.height));
        for row in top..bottom {
            let line = (row * self.width + left) * self.channels..(row * self.width + right.max(left)) * self.channels;
            self.pixels[line]
                .chunks_exact_mut(self.channels)
                .for_each(|pixel| pixel[..3].copy_from_slice(&colour));
        }
    }

    fn outline(&mut self, area: Rect, colour: Colour) {
        let across = Rect { height: 1.0, ..area };
        let down = Rect { width: 1.0, ..area };
        for edge in [across, across.shifted(0.0, area.height - 1.0), down, down.shifted(area.width - 1.0, 0.0)] {
            self.fill(edge, colour);
        }
    }

    /// The tag sits above a small control, and at the far end of a wide one, whose label is likely above it.
    fn tag(&mut self, number: u32, area: Rect, colour: Colour) {
        let digits = number.to_string();
        let width = (digits.len() * 6 + 1) as f64 * DOT;
        let (x, y) = if area.width >= WIDE {
            (area.right() - width, area.y)
        } else {
            (area.x, (area.y - TAG_HEIGHT + 2.0).max(0.0))
        };
        self.fill(Rect { x, y, width, height: TAG_HEIGHT }, colour);
        for (place, digit) in digits.bytes().enumerate() {
            for (row, dots) in DIGITS[usize::from(digit - b'0')].into_iter().enumerate() {
                for column in (0..5).filter(|column| dots & (16 >> column) != 0) {
                    let x = x + (place * 6 + column + 1) as f64 * DOT;
                    let y = y + 1.0 + row as f64 * DOT;
                    self.fill(Rect { x, y, width: DOT, height: DOT }, [255; 3]);
                }
            }
        }
    }
}

/// `blanks` and `marks` are relative to the picture, which shows `area`.
pub fn paint(png: &[u8], area: Rect, blanks: &[Rect], marks: &[(u32, Rect)]) -> anyhow::Result<Vec<u8>> {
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
    marks.iter().for_each(|(number, area)| canvas.outline(whole(area), colour(*number)));
    marks.iter().for_each(|(number, area)| canvas.tag(*number, whole(area), colour(*number)));

    let mut painted = Vec::with_capacity(png.len());
    let mut encoder = png::Encoder::new(&mut painted, frame.width, frame.height);
    encoder.set_color(frame.color_type);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header()?.write_image_data(&canvas.pixels)?;
    Ok(painted)
}
