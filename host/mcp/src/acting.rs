//! Which action each tool takes.

use super::action_tools::ActionTools;
use super::arguments::{BrowserTool, TabAction};
use super::output::ToolResult;
use bucle_core::Verb;
use std::time::Duration;

pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub fn seconds(time: f64) -> ToolResult<Duration> {
    let time = Duration::try_from_secs_f64(time).ok().filter(|time| *time <= LONGEST_WAIT);
    time.ok_or_else(|| format!("`time` is in seconds, up to {}", LONGEST_WAIT.as_secs()).into())
}

pub async fn act(tools: &mut ActionTools<'_>, tool: BrowserTool) -> ToolResult {
    match tool {
        BrowserTool::Navigate { url } => tools.perform(Verb::Navigate { url, in_new_tab: false }).await,
        BrowserTool::NavigateBack {} => tools.perform(Verb::Back { forward: false }).await,
        BrowserTool::Click { target, double_click, button, modifiers } => {
            let count = 1 + u8::from(double_click == Some(true));
            tools
                .click(&target, button.unwrap_or_default(), count, &modifiers.unwrap_or_default())
                .await
        }
        BrowserTool::MouseClickXy { x, y, button, click_count } => {
            tools.click_at((x, y), button.unwrap_or_default(), click_count.unwrap_or(1)).await
        }
        BrowserTool::MouseMoveXy { x, y } => tools.move_to((x, y)).await,
        BrowserTool::MouseDragXy { start_x, start_y, end_x, end_y } => {
            tools.drag_between((start_x, start_y), (end_x, end_y)).await
        }
        BrowserTool::MouseWheel { delta_x, delta_y } => {
            tools.perform(Verb::scroll(None, (delta_x as i32, delta_y as i32), None)).await
        }
        BrowserTool::Type { target, text, submit, slowly } => {
            tools.type_text(&target, &text, submit == Some(true), slowly == Some(true)).await
        }
        BrowserTool::FillForm { fields } => tools.fill_form(&fields).await,
        BrowserTool::SelectOption { target, values } => tools.select(&target, values).await,
        BrowserTool::PressKey { key, target } => tools.press(key, target.as_deref()).await,
        BrowserTool::Hover { target } => tools.hover(&target).await,
        BrowserTool::Drag { start_target, end_target } => tools.drag(&start_target, &end_target).await,
        BrowserTool::Scroll { direction, target } => tools.scroll(direction, target.as_deref()).await,
        BrowserTool::FileUpload { paths, target } => tools.upload(&paths, target.as_deref(), false).await,
        BrowserTool::Drop { target, paths } => tools.upload(&paths, Some(&target), true).await,
        BrowserTool::HandleDialog { accept, prompt_text } => {
            tools.perform(Verb::Dialog { accept, text: prompt_text }).await
        }
        BrowserTool::Tabs { action: TabAction::New, url, .. } => {
            tools
                .perform(Verb::Navigate { url: url.ok_or("a new tab needs a `url`")?, in_new_tab: true })
                .await
        }
        BrowserTool::Tabs { action: TabAction::Close, index, .. } => {
            let tab = tools.tab_at(index).await?;
            tools.perform(Verb::CloseTab { tab }).await
        }
        BrowserTool::Tabs { index, .. } => {
            let tab = tools.tab_at(Some(index.ok_or("give the tab's `index`")?)).await?;
            tools.perform(Verb::SwitchTab { tab }).await
        }
        BrowserTool::WaitFor { time: Some(time), .. } => tools.perform(Verb::wait(seconds(time)?.as_secs_f64())).await,
        _ => Err("give `time`, `text` or `textGone`".into()),
    }
}
