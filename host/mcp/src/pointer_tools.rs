//! The tools of the mouse. Those that take a point get it as a screenshot shows it.

use super::action_tools::{ActionTools, aimed};
use super::arguments::MouseButton;
use super::output::ToolResult;
use bucle_core::Verb;

type Point = (f64, f64);

fn click_of(point: Option<Point>, button: MouseButton, count: u8, modifiers: &[String]) -> ToolResult<Verb> {
    let held = modifiers
        .join("+")
        .replace("ControlOrMeta", if bucle_os::System::THIS == bucle_os::System::MacOs { "Meta" } else { "Control" });
    let ((x, y), keys) = (point.unzip(), Some(held).filter(|held| !held.is_empty()));
    Ok(match (button, count) {
        (MouseButton::Right, 1) => Verb::RightClick { x, y, keys },
        (_, 1) => Verb::Click { x, y, keys, checked: None, middle: button == MouseButton::Middle },
        (MouseButton::Left, 2 | 3) => Verb::DoubleClick { x, y, keys, triple: count == 3 },
        _ => return Err("only the left button clicks more than once, and at most three times".into()),
    })
}

impl ActionTools<'_> {
    pub async fn click(&mut self, target: &str, button: MouseButton, count: u8, modifiers: &[String]) -> ToolResult {
        let verb = click_of(None, button, count, modifiers)?;
        let element = self.find(target, "click").await?;
        *self.last_clicked = Some(element.id);
        self.perform(aimed(verb, element)).await
    }

    async fn on_page(&self, (x, y): Point) -> ToolResult<Point> {
        let screen = self.session.overview().await?.viewport;
        let point = Some((screen.x + x, screen.y + y)).filter(|(x, y)| screen.contains(*x, *y));
        point.ok_or_else(|| format!("the screen has {} by {} pixels", screen.width, screen.height).into())
    }

    pub async fn click_at(&mut self, point: Point, button: MouseButton, count: u8) -> ToolResult {
        self.perform(click_of(Some(self.on_page(point).await?), button, count, &[])?).await
    }

    pub async fn move_to(&mut self, point: Point) -> ToolResult {
        let (x, y) = Some(self.on_page(point).await?).unzip();
        self.perform(Verb::Hover { x, y }).await
    }

    pub async fn drag_between(&mut self, start: Point, end: Point) -> ToolResult {
        self.perform(Verb::drag(None, Some(vec![self.on_page(start).await?, self.on_page(end).await?])))
            .await
    }
}
