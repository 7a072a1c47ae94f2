//! Makes gestures of what the script and the browser report.

use super::secrets::SecretKind;
use super::{Gesture, Lesson, MAX_QUEUE, Node};
use crate::connection::RawEvent;
use crate::observe::Surroundings;
use crate::tabs::{BLANK, State, Tabs};
use bucle_core::Verb;
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;
use tokio::time::Instant;

/// A navigation this long after its last possible cause came from the address bar.
const TYPING_AN_ADDRESS: Duration = Duration::from_secs(1);
/// A tab that goes after this much quiet was closed by the person.
const REACHING_FOR_CLOSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    /// The pointer or the focus has come to an element.
    Pointed,
    Aimed,
    /// A press, and what becomes of it. One in a text field is not released, since typing may take its place.
    Pressed,
    Released,
    Cancelled,
    Doubled,
    Dragged,
    /// An option was picked by key.
    Clicked,
    /// A field's whole text so far, and the end of that typing.
    Typed,
    Left,
    Keyed,
    /// A native list, with its options.
    Opened,
    /// In a native list for one option, and for several.
    Chose,
    Listed,
    Uploaded,
    Selected,
    WentBack,
    WentTo,
    /// The page itself moves in the history.
    PageWent,
}

/// From `scripts/teacher.js`.
#[derive(Deserialize)]
struct Message {
    kind: Kind,
    node: Option<u64>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    names: Vec<String>,
    secret: Option<SecretKind>,
}

/// The fields that are of use here, of several events.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    payload: String,
    execution_context_id: i64,
    frame_id: String,
    frame: FrameDetails,
    session_id: String,
    url: String,
    navigation_type: String,
    result: bool,
    user_input: String,
}

#[derive(Default, Deserialize)]
struct FrameDetails {
    id: String,
}

impl Lesson {
    /// To be called before the state has taken the event in. Returns none for one that says nothing of the person.
    pub fn listen(&mut self, tabs: &Tabs, state: &mut State, event: &RawEvent) -> Option<()> {
        if self.has_ended {
            return None;
        }
        if self.queue.len() >= MAX_QUEUE {
            state.lost = Some("the lesson came faster than it could be followed".into());
            return Some(());
        }
        match event.method {
            "Runtime.bindingCalled" => {
                let Details { payload, execution_context_id, .. } = event.parse()?;
                let message: Message = serde_json::from_str(payload.strip_prefix("person:")?).ok()?;
                let node = message
                    .node
                    .map(|it| self.look_up(tabs, (event.session.into(), execution_context_id, it)));
                if node.is_some() && message.kind != Kind::Aimed {
                    let tab = state.tab_of(event.session)?.id;
                    self.turn_to_tab(tabs, state, tab);
                }
                self.on_message(tabs, state, message, node);
            }
            "Page.frameRequestedNavigation" | "Page.windowOpen" => self.last_cause = Some(Instant::now()),
            "Page.frameStartedNavigating" => {
                let Details { frame_id, url, navigation_type, .. } = event.parse()?;
                let tab = state.tab_with_top_frame(&frame_id).filter(|tab| tab.url != BLANK)?.id;
                let origin_of = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
                let stays = origin_of(&url) == origin_of(&state.tab_with_top_frame(&frame_id)?.url);
                self.traversal.0 = (stays && navigation_type == "historyDifferentDocument").then(|| url.clone());
                let is_uncaused = self.last_cause.is_none_or(|at| at.elapsed() > TYPING_AN_ADDRESS);
                if is_uncaused && navigation_type == "differentDocument" && url.starts_with("http") {
                    self.turn_to_tab(tabs, state, tab);
                    self.add(tabs, state, Verb::Navigate { url, in_new_tab: false }, None);
                }
            }
            "Page.navigatedWithinDocument" => self.traversal.1 = false,
            "Page.frameNavigated" => {
                let Details { frame, .. } = event.parse()?;
                let left = state.tab_with_top_frame(&frame.id)?.url.clone();
                let earlier = std::mem::replace(&mut self.earlier_url, left);
                // A page that has only just loaded may be left before its script hears of that.
                if let (Some(url), false) = std::mem::take(&mut self.traversal) {
                    let verb = if url == earlier {
                        Verb::Back { forward: false }
                    } else {
                        Verb::Navigate { url, in_new_tab: false }
                    };
                    self.add(tabs, state, verb, None);
                }
            }
            "Page.javascriptDialogOpening" => self.close_gesture(tabs),
            "Page.javascriptDialogClosed" => {
                let Details { result: accept, user_input, .. } = event.parse()?;
                let is_prompt = state.tab_of(event.session)?.dialog.as_ref()?.kind == "prompt";
                let text = Some(user_input).filter(|_| accept && is_prompt);
                self.add(tabs, state, Verb::Dialog { accept, text }, None);
            }
            "Target.detachedFromTarget" => {
                let Details { session_id, .. } = event.parse()?;
                let tab = state.tab().filter(|tab| tab.session == session_id && state.tabs.len() > 1)?.id;
                let last_stir = self.last_cause.max(Some(state.last_activity));
                if last_stir.is_some_and(|at| at.elapsed() > REACHING_FOR_CLOSE) {
                    self.add(tabs, state, Verb::CloseTab { tab }, None);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn on_message(&mut self, tabs: &Tabs, state: &mut State, message: Message, node: Option<Node>) {
        let Message { kind, text, names, secret, .. } = message;
        self.stirs += 1;
        self.traversal.1 |= matches!(kind, Kind::WentBack | Kind::WentTo | Kind::PageWent);
        let is_click = |gesture: &Gesture| matches!(gesture.verb, Verb::Click { .. });
        let press = self.open.as_mut().filter(|gesture| is_click(gesture));
        match (kind, press) {
            (Kind::Pressed, _) => {
                let keys = Some(text).filter(|keys| !keys.is_empty());
                self.open_gesture(
                    tabs,
                    state,
                    Verb::Click { x: None, y: None, keys, checked: None, middle: false },
                    node,
                );
            }
            (Kind::Cancelled, Some(_)) => self.open = None,
            (Kind::Doubled, Some(press)) => press.verb = Verb::double_click(None),
            (Kind::Dragged, Some(press)) => press.verb = Verb::drag(None, None),
            (Kind::Released | Kind::Left, _) => {
                let is_typing = self.open.as_ref().is_none_or(|it| matches!(it.verb, Verb::Type { .. }));
                if is_typing == (kind == Kind::Left) {
                    self.close_gesture(tabs);
                }
            }
            (Kind::Clicked, _) => self.add(tabs, state, Verb::click(None), node),
            (Kind::Typed, _) => {
                let Some(field) = node else { return };
                let verb = Verb::Type { text: Some(text.clone()), secret: None, insert: false };
                self.amend_or_open(tabs, state, verb, field.clone());
                self.typed.retain(|(earlier, ..)| *earlier != field);
                match secret {
                    Some(kind) => self.secrets.add_field(field, kind),
                    None => self.typed.push((field, text, Instant::now())),
                }
            }
            (Kind::Keyed, _) => self.add(tabs, state, Verb::press(text), node),
            (Kind::Opened, _) => self.open_list = names,
            (Kind::Chose, _) => self.add(tabs, state, Verb::Select { option: names.concat(), only: false }, node),
            (Kind::Listed, _) => {
                let Some(list) = node else { return };
                self.amend_or_open(tabs, state, Verb::Select { option: json!(names).to_string(), only: true }, list);
            }
            (Kind::Uploaded, _) if !names.is_empty() => {
                self.add(tabs, state, Verb::Upload { file: as_the_run_calls_them(tabs, &names), drop: false }, node);
            }
            (Kind::Selected, _) => self.answer = text,
            (Kind::WentBack, _) => self.add(tabs, state, Verb::Back { forward: false }, None),
            (Kind::WentTo, _) => self.add(tabs, state, Verb::Navigate { url: text, in_new_tab: false }, None),
            _ => {}
        }
    }

    /// A pointer that only passes over another window leaves no step.
    fn turn_to_tab(&mut self, tabs: &Tabs, state: &mut State, tab: u32) {
        if state.current == tab {
            return;
        }
        match self.open.as_mut().filter(|open| matches!(open.verb, Verb::SwitchTab { .. })) {
            Some(open) if open.surroundings.current == tab => self.open = None,
            Some(open) => open.verb = Verb::SwitchTab { tab },
            None => self.open_gesture(tabs, state, Verb::SwitchTab { tab }, None),
        }
        state.current = tab;
    }

    /// All that happens in one field is one gesture, from the press that gave it the focus.
    fn amend_or_open(&mut self, tabs: &Tabs, state: &mut State, verb: Verb, field: Node) {
        if self.open.is_none() {
            self.open = self.interrupted.take().filter(|earlier| earlier.node.as_ref() == Some(&field));
        }
        match self.open.as_mut().filter(|open| open.node.as_ref() == Some(&field)) {
            Some(open) => open.verb = verb,
            None => self.open_gesture(tabs, state, verb, Some(field)),
        }
    }

    fn open_gesture(&mut self, tabs: &Tabs, state: &mut State, verb: Verb, node: Option<Node>) {
        self.close_gesture(tabs);
        self.answer.clear();
        self.last_cause = Some(Instant::now());
        self.open = Some(Gesture {
            verb,
            node,
            before: self.latest.clone(),
            after: None,
            typed: self.typed.iter().map(|(field, text, _)| (field.clone(), text.clone())).collect(),
            surroundings: Surroundings::of(state),
            announcements: std::mem::take(&mut state.announcements),
        });
        state.begin_action(false);
    }

    pub(super) fn add(&mut self, tabs: &Tabs, state: &mut State, verb: Verb, node: Option<Node>) {
        self.open_gesture(tabs, state, verb, node);
        self.close_gesture(tabs);
    }
}

/// A page is told a file's name without its folder.
fn as_the_run_calls_them(tabs: &Tabs, names: &[String]) -> String {
    let in_run = |name: &String| {
        let known = tabs.options.uploads.keys().find(|known| known.rsplit('/').next() == Some(name));
        known.unwrap_or(name).clone()
    };
    match names {
        [only] => in_run(only),
        _ => json!(Vec::from_iter(names.iter().map(in_run))).to_string(),
    }
}
