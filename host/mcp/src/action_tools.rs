//! The tools that act. Each action is a step of the session, and so passes the policies and the guards.

use super::arguments::{FormField, ScrollDirection};
use super::output::{ToolFault, ToolOutput, ToolResult};
use super::targets;
use bucle_core::{Action, Element, Question, Verb, WriteOutcome};
use bucle_runtime::session::Session;
use serde_json::Value;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const MAX_ACTIONS: usize = 100;
/// Less than a whole screen, so that a line at the edge is seen whole once.
const SCREENFUL: f64 = 0.9;

pub struct ActionTools<'a> {
    pub session: &'a Session,
    pub output: &'a mut ToolOutput,
    pub cancelled: &'a CancellationToken,
    /// The id of the element that was clicked last, in this call or an earlier one.
    pub last_clicked: &'a mut Option<u64>,
    /// The step has had its action, so the next one needs another.
    pub has_acted: bool,
}

pub fn aimed(verb: Verb, target: Arc<Element>) -> Action {
    Action { target: Some(target), ..verb.into() }
}

fn check_count(count: usize) -> ToolResult {
    if (1..=MAX_ACTIONS).contains(&count) { Ok(()) } else { Err(format!("give 1 to {MAX_ACTIONS} entries").into()) }
}

impl ActionTools<'_> {
    async fn be_ready(&mut self) -> ToolResult {
        if self.cancelled.is_cancelled() {
            return Err("the call was cancelled".into());
        }
        if std::mem::take(&mut self.has_acted) {
            self.session.begin_step().await?;
        }
        Ok(())
    }

    pub async fn find(&mut self, target: &str, kind: &str) -> ToolResult<Arc<Element>> {
        self.be_ready().await?;
        targets::find(self.session, target, kind).await
    }

    async fn find_if_named(&mut self, target: Option<&str>, kind: &str) -> ToolResult<Option<Arc<Element>>> {
        let Some(target) = target else { return Ok(None) };
        self.find(target, kind).await.map(Some)
    }

    async fn find_again(&mut self, id: u64) -> ToolResult<Option<Arc<Element>>> {
        self.be_ready().await?;
        Ok(self.session.answer(Question::ById { id }).await?.into_elements().pop())
    }

    pub async fn perform(&mut self, action: impl Into<Action>) -> ToolResult {
        self.be_ready().await?;
        let action = action.into();
        let summary = action.to_string();
        self.has_acted = true;
        let effect = self.session.propose(action).await?;
        self.output.may_have_written |= effect.writes.iter().any(|write| write.outcome != WriteOutcome::Held);
        if effect.failure.is_none() {
            self.output.say(format!("{summary}: performed"));
        }
        self.output.lines.extend(effect.notes.iter().map(|note| format!("Note: {note}")));
        match effect.failure {
            Some(failure) => Err(format!("{summary}: FAILED ({}): {}", failure.code, failure.message).into()),
            None => Ok(()),
        }
    }

    pub async fn hover(&mut self, target: &str) -> ToolResult {
        let element = self.find(target, "hover").await?;
        self.perform(aimed(Verb::Hover { x: None, y: None }, element)).await
    }

    pub async fn drag(&mut self, source: &str, destination: &str) -> ToolResult {
        let source = self.find(source, "drag").await?;
        let destination = Some(self.find(destination, "drag").await?);
        self.perform(Action { destination, ..aimed(Verb::drag(None, None), source) }).await
    }

    pub async fn press(&mut self, key: String, target: Option<&str>) -> ToolResult {
        let target = self.find_if_named(target, "press").await?;
        self.perform(Action { target, ..Verb::press(key).into() }).await
    }

    pub async fn scroll(&mut self, direction: ScrollDirection, pane: Option<&str>) -> ToolResult {
        let (dy, screens) = match direction {
            ScrollDirection::Up => (0, Some((0.0, -SCREENFUL))),
            ScrollDirection::Down => (0, Some((0.0, SCREENFUL))),
            ScrollDirection::Left => (0, Some((-SCREENFUL, 0.0))),
            ScrollDirection::Right => (0, Some((SCREENFUL, 0.0))),
            ScrollDirection::Top => (-i32::MAX, None),
            ScrollDirection::Bottom => (i32::MAX, None),
        };
        let target = self.find_if_named(pane, "scroll").await?;
        self.perform(Action { target, ..Verb::scroll(None, (0, dy), screens).into() }).await
    }

    pub async fn type_text(&mut self, target: &str, text: &str, submits: bool, is_keyed: bool) -> ToolResult {
        let field = self.find(target, "type").await?;
        let id = field.id;
        self.fill(field, text, submits, is_keyed).await?;
        if !submits {
            return Ok(());
        }
        let field = self.find_again(id).await?.ok_or("the field is gone, so Enter was not pressed")?;
        self.perform(aimed(Verb::press("Enter".into()), field)).await
    }

    async fn fill(&mut self, field: Arc<Element>, text: &str, is_hurried: bool, is_keyed: bool) -> ToolResult {
        let secrets = &self.session.config().provided.secret_names;
        let named = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        // Typing a misspelt secret's name into a login form would count as a wrong password.
        let secret = named.filter(|_| !secrets.is_empty() || field.is("password")).map(str::to_owned);
        if secret.is_none() && secrets.iter().any(|name| text.contains(&format!("{{{{{name}}}}}"))) {
            return Err("a secret must be the whole text".into());
        }
        let text = secret.is_none().then(|| text.into());
        self.perform(Action { is_hurried, is_keyed, ..aimed(Verb::Type { text, secret, insert: false }, field) })
            .await
    }

    /// The values become the whole selection.
    pub async fn select(&mut self, target: &str, values: Vec<String>) -> ToolResult {
        check_count(values.len())?;
        let list = self.find(target, "select").await?;
        if values.len() > 1 && !list.attributes.contains_key("multiple") {
            return Err(format!("{list} takes one option at a time").into());
        }
        for (index, option) in values.into_iter().enumerate() {
            let list = self.find_again(list.id).await?.ok_or("the list is gone")?;
            self.perform(aimed(Verb::Select { option, only: index == 0 }, list)).await?;
        }
        Ok(())
    }

    pub async fn fill_form(&mut self, fields: &[FormField]) -> ToolResult {
        check_count(fields.len())?;
        for (index, field) in fields.iter().enumerate() {
            match self.set_field(field).await {
                Err(ToolFault::Failed(why)) if index + 1 < fields.len() => {
                    return Err(format!("{why}\nNOT DONE: the {} later fields", fields.len() - index - 1).into());
                }
                set => set?,
            }
        }
        Ok(())
    }

    async fn set_field(&mut self, field: &FormField) -> ToolResult {
        let value = match &field.value {
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => field.value.to_string(),
            _ => return Err("a field's value is a string".into()),
        };
        let checked = value.to_lowercase().parse::<bool>().ok();
        let kind = match field.kind.as_deref() {
            Some("checkbox" | "radio") => "check",
            Some("combobox") => "select",
            None if checked.is_some() => "check",
            _ => "type",
        };
        let element = match self.find(&field.target, kind).await {
            Err(ToolFault::Failed(why)) if field.kind.is_none() => {
                self.find(&field.target, "select").await.map_err(|_| ToolFault::Failed(why))?
            }
            found => found?,
        };
        if matches!(element.role.as_str(), "checkbox" | "radio" | "switch") {
            let checked = Some(checked.ok_or_else(|| format!("{element} takes true or false"))?);
            return self
                .perform(aimed(Verb::Click { x: None, y: None, keys: None, checked, middle: false }, element))
                .await;
        }
        if element.tag == "select" {
            return self.perform(aimed(Verb::Select { option: value, only: true }, element)).await;
        }
        self.fill(element, &value, false, false).await
    }

    /// Playwright's clients click first, and then give the file with no target.
    pub async fn upload(&mut self, names: &[String], target: Option<&str>, drop: bool) -> ToolResult {
        check_count(names.len())?;
        let file = if let [only] = names { only.clone() } else { Value::from(names).to_string() };
        let element = match (target, *self.last_clicked) {
            (Some(target), _) => Some(self.find(target, if drop { "drag" } else { "upload" }).await?),
            (None, Some(id)) => self.find_again(id).await?,
            (None, None) => None,
        };
        let element = element.ok_or("give the file field, or the button that asks for a file, as `target`")?;
        self.perform(aimed(Verb::Upload { file, drop }, element)).await
    }

    /// The id of the tab at this place in the list, or else of the current one.
    pub async fn tab_at(&self, index: Option<usize>) -> ToolResult<u32> {
        let page = self.session.overview().await?;
        let tab = index.map_or_else(|| page.tabs.iter().find(|tab| tab.current), |index| page.tabs.get(index));
        tab.map(|tab| tab.id)
            .ok_or_else(|| format!("{} tabs are open, counted from 0", page.tabs.len()).into())
    }
}
