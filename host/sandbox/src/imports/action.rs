use super::{finite, getters};
use crate::bindings::{browser, verdicts};
use crate::{PluginError, guest::Guest};
use bucle_core::text::one_line;
use bucle_core::{Action, Code, Element, LONGEST_WAIT, RequiredValues, Verb, Verdict, json_depth};
use serde_json::Value;
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

type Target = Resource<browser::Element>;
type Proposal = Resource<browser::Action>;
type Ruling = Resource<verdicts::Verdict>;

const MAX_REASON: usize = 1000;
const MAX_REQUIRED_CALLS: usize = 100;
const MAX_REQUIRED_VALUES: usize = 500;

fn point(x: f64, y: f64) -> Option<(f64, f64)> {
    Some((finite(x), finite(y)))
}

fn waiting_time(seconds: f64) -> f64 {
    finite(seconds).clamp(0.0, LONGEST_WAIT)
}

impl Guest {
    fn propose(&mut self, verb: Verb, target: Option<Target>) -> Result<Proposal> {
        self.hold(serde_json::to_string(&verb)?.len())?;
        let target = target.map(|target| self.get::<Arc<Element>>(&target).cloned()).transpose()?;
        self.lend(Action { target, ..verb.into() })
    }

    /// Parsed JSON takes many times the room of its text.
    pub(super) fn parse_json(&mut self, json: &str) -> Result<serde_json::Result<Value>> {
        const MAX_DEPTH: usize = 64;
        self.hold(json.len() + json.matches([',', '[', '{']).count() * size_of::<Value>())?;
        // A trace wraps the value in more levels, and must still be readable.
        Ok(serde_json::from_str(json).and_then(|value| match json_depth(&value) > MAX_DEPTH {
            true => Err(serde::de::Error::custom(format!("it is nested more than {MAX_DEPTH} deep"))),
            false => Ok(value),
        }))
    }

    fn parse_output(&mut self, json: &str) -> Result<Value> {
        Ok(self
            .parse_json(json)?
            .map_err(|error| PluginError::Failed(format!("its result is not usable JSON: {error}")))?)
    }

    fn say(&mut self, verdict: impl FnOnce(String) -> Verdict, why: &str) -> Result<Ruling> {
        self.hold(why.len())?;
        self.lend(verdict(one_line(why, MAX_REASON)))
    }
}

impl browser::HostAction for Guest {
    async fn click(&mut self, target: Target) -> Result<Proposal> {
        self.propose(Verb::click(None), Some(target))
    }

    async fn click_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        self.propose(Verb::click(point(x, y)), None)
    }

    async fn double_click(&mut self, target: Target) -> Result<Proposal> {
        self.propose(Verb::double_click(None), Some(target))
    }

    async fn right_click(&mut self, target: Target) -> Result<Proposal> {
        self.propose(Verb::right_click(None), Some(target))
    }

    async fn hover(&mut self, target: Target) -> Result<Proposal> {
        self.propose(Verb::Hover { x: None, y: None }, Some(target))
    }

    async fn double_click_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        self.propose(Verb::double_click(point(x, y)), None)
    }

    async fn triple_click_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        let (x, y) = point(x, y).unzip();
        self.propose(Verb::DoubleClick { x, y, keys: None, triple: true }, None)
    }

    async fn middle_click_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        let (x, y) = point(x, y).unzip();
        self.propose(Verb::Click { x, y, keys: None, checked: None, middle: true }, None)
    }

    async fn right_click_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        self.propose(Verb::right_click(point(x, y)), None)
    }

    async fn hover_at(&mut self, x: f64, y: f64) -> Result<Proposal> {
        self.propose(Verb::Hover { x: Some(finite(x)), y: Some(finite(y)) }, None)
    }

    async fn set_checked(&mut self, target: Target, checked: bool) -> Result<Proposal> {
        self.propose(Verb::set_checked(checked), Some(target))
    }

    async fn drag_along(&mut self, path: Vec<(f64, f64)>) -> Result<Proposal> {
        let path = path.into_iter().map(|(x, y)| (finite(x), finite(y))).collect();
        self.propose(Verb::drag(None, Some(path)), None)
    }

    async fn drag(&mut self, target: Target, onto: Target) -> Result<Proposal> {
        let onto = self.get::<Arc<Element>>(&onto)?.clone();
        let proposal = self.propose(Verb::drag(None, None), Some(target))?;
        self.get::<Action>(&proposal)?.destination = Some(onto);
        Ok(proposal)
    }

    async fn drag_by(&mut self, target: Target, dx: i32, dy: i32) -> Result<Proposal> {
        self.propose(Verb::drag(Some((dx, dy)), None), Some(target))
    }

    async fn fill(&mut self, target: Target, text: String) -> Result<Proposal> {
        self.propose(Verb::Type { text: Some(text), secret: None, insert: false }, Some(target))
    }

    async fn fill_secret(&mut self, target: Target, name: String) -> Result<Proposal> {
        self.propose(Verb::Type { text: None, secret: Some(name), insert: false }, Some(target))
    }

    async fn insert(&mut self, target: Option<Target>, text: String) -> Result<Proposal> {
        self.propose(Verb::Type { text: Some(text), secret: None, insert: true }, target)
    }

    async fn press(&mut self, target: Option<Target>, key: String) -> Result<Proposal> {
        self.propose(Verb::press(key), target)
    }

    async fn press_for(&mut self, key: String, seconds: f64) -> Result<Proposal> {
        self.propose(Verb::Press { key, seconds: Some(waiting_time(seconds)), leave: false }, None)
    }

    async fn leave_field(&mut self, target: Target) -> Result<Proposal> {
        self.propose(Verb::Press { key: "Tab".into(), seconds: None, leave: true }, Some(target))
    }

    async fn select(&mut self, target: Target, option: String) -> Result<Proposal> {
        self.propose(Verb::Select { option, only: false }, Some(target))
    }

    async fn select_only(&mut self, target: Target, option: String) -> Result<Proposal> {
        self.propose(Verb::Select { option, only: true }, Some(target))
    }

    async fn upload(&mut self, target: Target, file: String) -> Result<Proposal> {
        self.propose(Verb::Upload { file, drop: false }, Some(target))
    }

    async fn scroll(&mut self, dx: i32, dy: i32) -> Result<Proposal> {
        self.propose(Verb::scroll(None, (dx, dy), None), None)
    }

    async fn scroll_at(&mut self, x: f64, y: f64, dx: i32, dy: i32) -> Result<Proposal> {
        self.propose(Verb::scroll(point(x, y), (dx, dy), None), None)
    }

    async fn scroll_within(&mut self, target: Target, dx: i32, dy: i32) -> Result<Proposal> {
        self.propose(Verb::scroll(None, (dx, dy), None), Some(target))
    }

    async fn scroll_screens(&mut self, target: Option<Target>, across: f64, down: f64) -> Result<Proposal> {
        let screen = self.overview().await?.viewport;
        let screens = (finite(across), finite(down));
        let dx = (screens.0 * screen.width) as i32;
        let dy = (screens.1 * screen.height) as i32;
        self.propose(Verb::scroll(None, (dx, dy), Some(screens)), target)
    }

    async fn navigate(&mut self, url: String) -> Result<Proposal> {
        self.propose(Verb::Navigate { url, in_new_tab: false }, None)
    }

    async fn back(&mut self) -> Result<Proposal> {
        self.propose(Verb::Back { forward: false }, None)
    }

    async fn forward(&mut self) -> Result<Proposal> {
        self.propose(Verb::Back { forward: true }, None)
    }

    async fn wait(&mut self, seconds: f64) -> Result<Proposal> {
        self.propose(Verb::wait(waiting_time(seconds)), None)
    }

    async fn wait_until_loaded(&mut self, seconds: f64) -> Result<Proposal> {
        self.propose(Verb::Wait { seconds: waiting_time(seconds), until_loaded: true, until_written: false }, None)
    }

    async fn wait_until_written(&mut self, seconds: f64) -> Result<Proposal> {
        self.propose(Verb::Wait { seconds: waiting_time(seconds), until_loaded: false, until_written: true }, None)
    }

    async fn answer_dialog(&mut self, accept: bool, text: Option<String>) -> Result<Proposal> {
        self.propose(Verb::Dialog { accept, text }, None)
    }

    async fn switch_tab(&mut self, tab: u32) -> Result<Proposal> {
        self.propose(Verb::SwitchTab { tab }, None)
    }

    async fn close_tab(&mut self, tab: u32) -> Result<Proposal> {
        self.propose(Verb::CloseTab { tab }, None)
    }

    async fn hand_over(&mut self, why: String) -> Result<Proposal> {
        self.propose(Verb::HandOver { why: one_line(&why, MAX_REASON), teach: false }, None)
    }

    async fn ask_teacher(&mut self, why: String) -> Result<Proposal> {
        self.propose(Verb::HandOver { why: one_line(&why, MAX_REASON), teach: true }, None)
    }

    async fn skip(&mut self, why: String) -> Result<Proposal> {
        self.propose(Verb::Skip { why: one_line(&why, 2 * MAX_REASON) }, None)
    }

    async fn done(&mut self, output: String) -> Result<Proposal> {
        let output = self.parse_output(&output)?;
        self.propose(Verb::Done { output, verified: false }, None)
    }

    async fn done_verified(&mut self, output: String) -> Result<Proposal> {
        let output = self.parse_output(&output)?;
        self.propose(Verb::Done { output, verified: true }, None)
    }

    async fn give_up(&mut self, why: String) -> Result<Proposal> {
        self.propose(Verb::GiveUp { why: one_line(&why, 2 * MAX_REASON), code: None }, None)
    }

    async fn give_up_as(&mut self, code: String, why: String) -> Result<Proposal> {
        let known = Code::OF_GOALS.into_iter().find(|known| known.to_string() == code);
        let unknown = || PluginError::Failed(format!("a goal cannot give up as {:?}", one_line(&code, 100)));
        self.propose(Verb::GiveUp { why: one_line(&why, 2 * MAX_REASON), code: Some(known.ok_or_else(unknown)?) }, None)
    }

    async fn save_as(&mut self, action: Proposal, name: String) -> Result<()> {
        self.get::<Action>(&action)?.claims.download_name = Some(one_line(&name, MAX_REASON));
        Ok(())
    }

    async fn mark_write(&mut self, action: Proposal) -> Result<()> {
        self.get::<Action>(&action)?.claims.is_write = true;
        Ok(())
    }

    async fn mark_rejected(&mut self, action: Proposal, write: u32, is_certain: bool) -> Result<()> {
        self.hold(size_of::<Value>())?;
        self.get::<Action>(&action)?.claims.rejected.push((write, is_certain));
        Ok(())
    }

    async fn forbid_repeats(&mut self, action: Proposal) -> Result<()> {
        self.get::<Action>(&action)?.claims.forbids_repeats = true;
        Ok(())
    }

    async fn require_values(
        &mut self,
        action: Proposal,
        method: String,
        path: String,
        operation: String,
        values: Vec<String>,
    ) -> Result<()> {
        self.hold([&method, &path, &operation].into_iter().chain(&values).map(String::len).sum())?;
        let required = &mut self.get::<Action>(&action)?.claims.required;
        if required.len() >= MAX_REQUIRED_CALLS || values.len() > MAX_REQUIRED_VALUES {
            let limit = format!("{MAX_REQUIRED_VALUES} values each of {MAX_REQUIRED_CALLS} calls");
            return Err(PluginError::Failed(format!("an action can require at most {limit}")).into());
        }
        required.push(RequiredValues { method, path, operation, values });
        Ok(())
    }

    async fn explain(&mut self, action: Proposal, note: String) -> Result<()> {
        self.hold(note.len())?;
        self.get::<Action>(&action)?.reason = one_line(&note, MAX_REASON);
        Ok(())
    }

    async fn mark_remembered(&mut self, action: Proposal) -> Result<()> {
        self.get::<Action>(&action)?.is_remembered = true;
        Ok(())
    }

    async fn defer_quiet(&mut self, action: Proposal) -> Result<()> {
        let action = self.get::<Action>(&action)?;
        action.defers_quiet = matches!(action.verb, Verb::Type { .. });
        Ok(())
    }

    async fn hold(&mut self, action: Proposal, modifiers: String) -> Result<()> {
        let Some(keys) = self.get::<Action>(&action)?.verb.keys_mut() else {
            return Err(PluginError::Failed("keys can be held only in a click, a drag or a scroll".into()).into());
        };
        *keys = Some(one_line(&modifiers, 100));
        Ok(())
    }

    async fn target(&mut self, action: Proposal) -> Result<Option<Target>> {
        let subject = self.get::<Action>(&action)?.subject().cloned();
        Ok(self.lend_all(subject)?.pop())
    }

    async fn destination(&mut self, action: Proposal) -> Result<Option<Target>> {
        let destination = self.get::<Action>(&action)?.destination.clone();
        Ok(self.lend_all(destination)?.pop())
    }

    getters!(browser::Action, Action, |action| {
        kind -> String = action.verb.kind();
        arguments -> String = Value::from(action.verb.kind_and_arguments().1).to_string();
    });
}

impl verdicts::Host for Guest {}

impl verdicts::HostVerdict for Guest {
    async fn allow(&mut self) -> Result<Ruling> {
        self.lend(Verdict::Allow)
    }

    async fn escalate(&mut self, why: String) -> Result<Ruling> {
        self.say(|why| Verdict::Escalate { why }, &why)
    }

    async fn deny(&mut self, why: String) -> Result<Ruling> {
        self.say(|why| Verdict::Deny { why }, &why)
    }

    async fn finish(&mut self, output: String) -> Result<Ruling> {
        let output = self.parse_output(&output)?;
        self.lend(Verdict::Finish { output })
    }

    async fn halt(&mut self, why: String) -> Result<Ruling> {
        self.say(|why| Verdict::Halt { why }, &why)
    }

    async fn drop(&mut self, verdict: Ruling) -> Result<()> {
        self.release(verdict)
    }
}
