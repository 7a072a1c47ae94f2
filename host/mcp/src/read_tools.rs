//! The tools that only read, and the look at the page that follows an action.

use super::output::{ToolOutput, ToolResult};
use super::{changes, targets};
use bucle_core::text::{one_line, squeeze};
use bucle_core::{Answer, BLOCKED_BY_DIALOG, OutflowKind, Overview, Question, Rect, References, Shot, Verb};
use bucle_runtime::session::Session;
use std::{collections::HashSet, time::Duration};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const MAX_PICTURE_WIDTH: f64 = 4000.0;

/// What the client was last shown.
#[derive(Default)]
pub struct Shown {
    pub url: String,
    outline: Option<String>,
}

pub struct ReadTools<'a> {
    pub session: &'a Session,
    pub output: &'a mut ToolOutput,
    pub budget: u32,
}

pub async fn text_for(session: &Session, question: Question) -> ToolResult<String> {
    match session.answer(question).await? {
        Answer::Text(text) => Ok(text.to_string()),
        Answer::Refused(why) => Err(why.into()),
        _ => Ok(String::new()),
    }
}

fn tab_lines(page: &Overview) -> impl Iterator<Item = String> {
    page.tabs.iter().enumerate().map(|(index, tab)| {
        format!("Tab {index}{}: {}", if tab.current { " (current)" } else { "" }, one_line(&tab.url, 200))
    })
}

impl ReadTools<'_> {
    /// With `is_whole`, the outline even where little of it is new.
    pub async fn show_page(&mut self, shown: &mut Shown, is_whole: bool) -> ToolResult {
        let page = self.session.overview().await?;
        if page.tabs.len() > 1 {
            self.output.lines.extend(tab_lines(&page));
        }
        if let Some(dialog) = &page.dialog {
            self.output.say(format!("A dialog is open ({}): {:?}", dialog.kind, dialog.message));
            return Ok(());
        }
        if is_whole || page.url != shown.url {
            self.output
                .say(format!("Page: {} {:?}", one_line(&page.url, 1000), one_line(&page.title, 200)));
        }
        if let Some(status) = page.loading.failed_request {
            self.output.say(format!("A request of the page failed with HTTP status {status}."));
        }
        let outline = text_for(self.session, Question::Outline { budget: Some(self.budget) }).await?;
        let earlier = shown.outline.as_deref().filter(|_| !is_whole);
        self.output.content = match earlier.and_then(|earlier| changes::between(earlier, &outline)) {
            Some(changes) if changes.is_empty() => {
                self.output.say("The outline is unchanged.");
                changes
            }
            Some(changes) => {
                self.output.say("Changes to the outline:");
                changes
            }
            None if outline.is_empty() => "(the page is empty)".into(),
            None => outline.clone(),
        };
        *shown = Shown { url: page.url.clone(), outline: Some(outline) };
        self.tell_alerts().await
    }

    /// Those that the answer does not hold already.
    async fn tell_alerts(&mut self) -> ToolResult {
        let content = squeeze(&self.output.content);
        for alert in self.session.answer(Question::Alerts).await?.into_lines() {
            if !content.contains(&squeeze(&alert)) {
                self.output.say(format!("Alert: {:?}", one_line(&alert, 300)));
            }
        }
        Ok(())
    }

    /// Only an action collects what has happened since the last one, such as a download that came late.
    pub async fn catch_up(&mut self) -> ToolResult {
        let effect = self.session.propose(Verb::wait(0.0).into()).await?;
        self.output.lines.extend(effect.notes.iter().map(|note| format!("Note: {note}")));
        Ok(self.session.look_again().await?)
    }

    pub async fn list_tabs(&mut self) -> ToolResult {
        let page = self.session.overview().await?;
        self.output.lines.extend(tab_lines(&page));
        Ok(())
    }

    pub async fn show_part(&mut self, target: &str) -> ToolResult {
        let id = targets::find(self.session, target, "hover").await?.id;
        self.output.content = text_for(self.session, Question::Part { id, budget: self.budget }).await?;
        Ok(())
    }

    /// For the controls that the answer names, as points of the screen.
    pub async fn add_boxes(&mut self) -> ToolResult {
        let screen = self.session.overview().await?.viewport;
        let mut boxes = String::from("\nBoxes, as x, y, width, height:\n");
        let named = HashSet::<&str>::from_iter(self.output.content.split(['[', ']']));
        for control in self.session.answer(Question::Controls).await?.into_elements() {
            let reference = format!("{}{}", References::PREFIX, control.mark.unwrap_or_default());
            let Rect { x, y, width, height } = control.bounds.shifted(-screen.x, -screen.y);
            if named.contains(reference.as_str()) {
                boxes += &format!("[{reference}] {x:.0}, {y:.0}, {width:.0}, {height:.0}\n");
            }
        }
        self.output.content += &boxes;
        Ok(())
    }

    pub async fn read_download(&mut self, name: String, offset: usize) -> ToolResult {
        let text = text_for(self.session, Question::DownloadText { name }).await?;
        let length = text.chars().count();
        if offset > length {
            return Err(format!("its text has only {length} characters").into());
        }
        let end = length.min(offset + self.budget as usize);
        let rest = if end < length { format!("; offset {end} gives more") } else { String::new() };
        self.output.say(format!("Characters {offset} to {end} of {length}{rest}."));
        self.output.content = text.chars().skip(offset).take(end - offset).collect();
        Ok(())
    }

    pub async fn take_screenshot(&mut self, target: Option<String>, is_full_page: bool) -> ToolResult {
        let page = self.session.overview().await?;
        let wanted = match target {
            Some(target) => targets::find(self.session, &target, "hover").await?.bounds,
            None if is_full_page => page.extent,
            None => page.viewport,
        };
        let within = wanted
            .intersection(&page.extent.around(&page.viewport))
            .ok_or("that element takes up no room")?;
        let max_height = self.session.config().limits.max_screenshot_height.0 as f64;
        let area = Rect {
            x: within.x.floor(),
            y: within.y.floor(),
            width: within.width.ceil().min(MAX_PICTURE_WIDTH),
            height: within.height.ceil().min(max_height),
        };
        if area.height < within.height || area.width < within.width {
            self.output
                .say(format!("The picture is cut to {} by {} pixels.", area.width, area.height));
        }
        if self.session.config().judges(OutflowKind::Prompt) {
            let text = text_for(self.session, Question::Text).await?;
            self.session
                .judge_tool_output(&text)
                .await?
                .map_err(|refusal| format!("the picture is withheld: {}", refusal.message))?;
        }
        let picture = self.session.picture(Shot::of(area)).await?;
        self.output.picture = Some(picture.ok_or(BLOCKED_BY_DIALOG)?);
        Ok(())
    }

    /// Until the page shows `text`, or with `is_to_go`, no longer does.
    pub async fn wait_for_text(
        &mut self,
        text: &str,
        is_to_go: bool,
        longest: Duration,
        cancelled: &CancellationToken,
    ) -> ToolResult {
        let deadline = Instant::now() + longest;
        let wanted = squeeze(text).to_lowercase();
        let state = if is_to_go { "gone" } else { "there" };
        loop {
            if self.session.overview().await?.dialog.is_some() {
                return Err(BLOCKED_BY_DIALOG.into());
            }
            let is_there = squeeze(&text_for(self.session, Question::Text).await?).to_lowercase().contains(&wanted);
            if is_there != is_to_go {
                self.output.say(format!("The text is {state}."));
                return Ok(());
            }
            if Instant::now() >= deadline || cancelled.is_cancelled() {
                return Err(format!("the text is not {state} after {} seconds", longest.as_secs_f64()).into());
            }
            tokio::time::sleep(LOOK_EVERY).await;
            self.session.look_again().await?;
        }
    }
}
