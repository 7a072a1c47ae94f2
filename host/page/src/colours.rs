//! What colours tell: text that cannot be told from its background, and text that warns.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use bucle_core::Rect;

/// Channels that differ by no more than this look the same.
const LIKENESS: f64 = 10.0;
/// On a page with more painted boxes, looking behind each text would take too long.
const MAX_PAINTED: usize = 5000;

#[derive(Clone, Copy)]
struct Colour {
    channels: [f64; 3],
    alpha: f64,
}

const WHITE: Colour = Colour { channels: [255.0; 3], alpha: 1.0 };

impl Colour {
    /// None for a colour space other than sRGB.
    fn parse(computed: &str) -> Option<Self> {
        let listed = computed.strip_prefix("rgb")?.trim_start_matches(['a', '(']).trim_end_matches(')');
        let mut numbers = listed.split(", ").map(|number| number.parse().ok());
        let channels = [numbers.next()??, numbers.next()??, numbers.next()??];
        Some(Self { channels, alpha: numbers.next().flatten().unwrap_or(1.0) })
    }

    fn vanishes_on(self, ground: Self) -> bool {
        let mut pairs = self.channels.into_iter().zip(ground.channels);
        pairs.all(|(own, behind)| (own - behind).abs() * self.alpha <= LIKENESS)
    }
}

fn colour_of(node: &Node) -> Option<Colour> {
    Colour::parse(node.looks.colour.as_ref()?)
}

fn is_painted(node: &Node) -> bool {
    let has_background = node.looks.background.is_some() || node.looks.has_background_image;
    node.is_visible() && (has_background || node.is_any(&["img", "video", "canvas", "svg"]))
}

impl View {
    /// Whether a person could read this text node. In doubt, they could.
    pub(super) fn is_legible(&self, id: NodeId) -> bool {
        const SMALLEST: f64 = 3.0;
        let text = &self.tree[id];
        text.is_drawn && !text.looks.is_unseen && text.bounds.height >= SMALLEST && !self.blends_in(id)
    }

    /// Many pages fade their content in as it is scrolled to.
    pub fn may_fade_in_below(&self, viewport: Rect) -> bool {
        const FEW: usize = 2;
        let is_waiting = |id: &NodeId| {
            let node = &self.tree[*id];
            let is_text = node.kind == NodeKind::Text && node.looks.is_transparent && node.is_visible();
            // Tooltips and closed menus are transparent too, and float.
            let floats = |outer: NodeId| self.tree[outer].looks.is_absolute || self.tree[outer].is_fixed;
            is_text && node.bounds.y > viewport.bottom() && !self.tree.self_and_ancestors(*id).take(8).any(floats)
        };
        (0..self.tree.len()).filter(is_waiting).nth(FEW).is_some()
    }

    fn blends_in(&self, id: NodeId) -> bool {
        let text = &self.tree[id];
        let is_alike = colour_of(text)
            .zip(self.ground_colour(text))
            .is_some_and(|(own, ground)| own.vanishes_on(ground));
        if !is_alike {
            return false;
        }
        // A picture or another box may lie between the text and that background.
        let painted = self
            .painted
            .get_or_init(|| (0..self.tree.len()).filter(|node| is_painted(&self.tree[*node])).collect());
        let lies_behind = |other: &NodeId| {
            let is_around = self.tree.contains(*other, id) && !self.tree[*other].is("svg");
            !is_around && self.bounds(*other).intersection(&text.bounds).is_some()
        };
        painted.len() <= MAX_PAINTED && !painted.iter().any(lies_behind)
    }

    fn ground_colour(&self, text: &Node) -> Option<Colour> {
        let Some(ground) = text.looks.ground.map(|ground| &self.tree[ground]) else {
            // With a dark colour scheme the root's text is light, and a frame shows what is behind it.
            let root = self.tree.children(0).find(|child| self.is_element(*child))?;
            let is_light_page = colour_of(&self.tree[root])?.channels[1] < 128.0;
            return (is_light_page && text.document == 0).then_some(WHITE);
        };
        let (x, y) = text.bounds.centre();
        let colour = Colour::parse(ground.looks.background.as_ref()?)?;
        (colour.alpha == 1.0 && !ground.looks.has_background_image && ground.bounds.contains(x, y)).then_some(colour)
    }

    pub(super) fn is_red(&self, id: NodeId) -> bool {
        colour_of(&self.tree[id])
            .is_some_and(|Colour { channels: [red, green, blue], .. }| red >= 120.0 && green.max(blue) < 0.45 * red)
    }
}
