//! Mouse events. Each is sent at once, so several share a round trip.

use crate::connection::Call;
use crate::error::{Result, delivered};
use crate::observe::geometry::Point;
use crate::tabs::Tabs;
use chromiumoxide::cdp::browser_protocol::input::{DispatchMouseEventParams, DispatchMouseEventType, MouseButton};
use serde::de::IgnoredAny;

/// Input that is on its way to the page.
pub type Sent = Call<IgnoredAny>;

pub async fn all_delivered(tabs: &Tabs, sent: impl IntoIterator<Item = Sent>) -> Result<()> {
    for call in sent {
        delivered(tabs.reply(call).await)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Button {
    #[default]
    Left,
    Right,
    Middle,
}

pub struct Mouse<'a> {
    tabs: &'a Tabs,
    session: String,
    pub button: Button,
    /// The keys that are held, as the browser counts them.
    pub modifiers: u8,
}

impl<'a> Mouse<'a> {
    pub fn new(tabs: &'a Tabs) -> Result<Self> {
        Ok(Self { tabs, session: tabs.session()?, button: Button::Left, modifiers: 0 })
    }

    /// The browser answers a move with its next frame.
    pub fn move_to(&self, (x, y): Point) -> Sent {
        self.send(DispatchMouseEventParams::new(DispatchMouseEventType::MouseMoved, x, y))
    }

    pub fn move_pressed(&self, point: Point) -> Sent {
        self.with_button(DispatchMouseEventType::MouseMoved, point, 0)
    }

    /// `count` is 2 for the second press of a double click.
    pub fn press(&self, point: Point, count: i64) -> Sent {
        self.with_button(DispatchMouseEventType::MousePressed, point, count)
    }

    pub fn release(&self, point: Point, count: i64) -> Sent {
        self.with_button(DispatchMouseEventType::MouseReleased, point, count)
    }

    pub fn wheel(&self, (x, y): Point, (dx, dy): (i32, i32)) -> Sent {
        const FARTHEST: i32 = 10_000;
        self.send(DispatchMouseEventParams {
            modifiers: Some(self.modifiers.into()),
            delta_x: Some(dx.clamp(-FARTHEST, FARTHEST).into()),
            delta_y: Some(dy.clamp(-FARTHEST, FARTHEST).into()),
            ..DispatchMouseEventParams::new(DispatchMouseEventType::MouseWheel, x, y)
        })
    }

    fn with_button(&self, kind: DispatchMouseEventType, (x, y): Point, count: i64) -> Sent {
        let (button, bit) = match self.button {
            Button::Left => (MouseButton::Left, 1),
            Button::Right => (MouseButton::Right, 2),
            Button::Middle => (MouseButton::Middle, 4),
        };
        let held = if kind == DispatchMouseEventType::MouseReleased { 0 } else { bit };
        self.send(DispatchMouseEventParams {
            button: Some(button),
            buttons: Some(held),
            modifiers: Some(self.modifiers.into()),
            click_count: Some(count),
            ..DispatchMouseEventParams::new(kind, x, y)
        })
    }

    fn send(&self, event: DispatchMouseEventParams) -> Sent {
        self.tabs.send(&self.session, event).into_receipt()
    }
}
