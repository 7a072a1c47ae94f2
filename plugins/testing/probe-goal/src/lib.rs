//! A goal that misbehaves on request, and reports what it can see.

use bucle_sdk::prelude::*;
use std::hint::black_box;

// `probe-bare` and `probe-caller` are this goal too, and declare less.
const DECLARES_ALL: bool = matches!(env!("CARGO_PKG_NAME").as_bytes(), b"probe-goal");
const IS_CALLER: bool = matches!(env!("CARGO_PKG_NAME").as_bytes(), b"probe-caller");

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Probe {
    /// One entry per step: a verb, then its arguments. What the steps saw is the run's result.
    script: Vec<Vec<Value>>,
    #[serde(skip)]
    step: usize,
    #[serde(skip)]
    seen: Vec<Value>,
    #[serde(skip)]
    kept: Vec<Element>,
}

fn dump(element: &Element) -> Value {
    json!({"role": element.role(), "name": element.name(), "text": element.text(), "value": element.value(),
        "states": element.states(), "origin": element.origin(), "context": element.context(), "mark": element.mark(),
        "value_attribute": element.attribute("value"), "x": element.bounds().x, "y": element.bounds().y})
}

fn dump_all(elements: &[Element]) -> Value {
    elements.iter().map(dump).collect()
}

impl Goal for Probe {
    type Settings = Self;
    const ASKS_MODEL: bool = DECLARES_ALL || IS_CALLER;
    const UPLOADS: bool = DECLARES_ALL;
    const DOWNLOADS: bool = DECLARES_ALL;
    const ORIGINS: &[&str] = if DECLARES_ALL { &["*"] } else { &[] };
    const DELEGATES: &[&str] = if IS_CALLER { &["task"] } else { &[] };

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        let Some(line) = self.script.get(self.step).cloned() else {
            let outcome = |attempt: run::Attempt| attempt.failure.map_or("ok".into(), |failure| failure.code);
            let outcomes: Vec<String> = run::history().into_iter().map(outcome).collect();
            return Ok(Action::done(&json!({"seen": self.seen, "outcomes": outcomes})));
        };
        self.step += 1;
        let text = |index: usize| line.get(index).and_then(Value::as_str).unwrap_or_default();
        let number = |index: usize| line.get(index).and_then(Value::as_u64).unwrap_or_default() as usize;
        let element = |index: usize| page.query(text(index))?.into_iter().next().ok_or(Error::new("no match"));
        match text(0) {
            "click" => return Ok(Action::click(&element(1)?)),
            "download" => return Ok(Action::click(&element(1)?).saving_as(text(2))),
            "upload" => return Ok(Action::upload(&element(1)?, text(2))),
            "begin" => delegate::begin(text(1), &line[2])?,
            "delegate" => match delegate::step()? {
                action if action.kind() == "done" => self.seen.push(action.arguments()["output"].clone()),
                action => return Ok(action),
            },
            "double-click" => return Ok(Action::double_click(&element(1)?)),
            "click-at" => return Ok(Action::click_at(number(1) as f64, number(2) as f64)),
            "drag" => return Ok(Action::drag(&element(1)?, &element(2)?)),
            "type" => return Ok(Action::fill(&element(1)?, text(2))),
            "secret" => return Ok(Action::fill_secret(&element(1)?, text(2))),
            "press" => return Ok(Action::press(None, text(1))),
            "navigate" => return Ok(Action::navigate(text(1))),
            "result" => return Ok(Action::done(&"x".repeat(number(1)))),
            "spin" => (0..number(1)).for_each(|turn| _ = black_box(turn)),
            "allocate" => _ = black_box(vec![1u8; number(1)]),
            "hoard" => (0..number(1)).for_each(|_| self.kept.extend(page.controls())),
            "use-kept" => self.seen.push(dump(&self.kept[0])),
            "drop-kept" => self.kept.clear(),
            "log" => (0..number(2)).for_each(|_| run::log(text(1))),
            "panic" => panic!("{}", text(1)),
            "emit" => (0..number(2)).try_for_each(|_| run::emit(&line[1]))?,
            "page" => self.seen.push(json!([page.url(), page.title(), page.text(), dump_all(&page.controls())])),
            "find" => self.seen.push(dump_all(&page.find(text(1), text(2)))),
            "query" => self
                .seen
                .push(page.query(text(1)).map_or_else(|e| json!(e.to_string()), |all| dump_all(&all))),
            "ask" => (0..number(1)).for_each(|_| _ = Chat::new(&"x".repeat(number(2))).text("?").ask_text()),
            "show" => {
                _ = (0..number(1))
                    .fold(Chat::new("?"), |chat, _| chat.screenshot(page.full_page()))
                    .ask_text()?
            }
            "show-region" => _ = Chat::new("?").screenshot(page.region(element(1)?.bounds())).ask_text()?,
            other => return Err(Error::new(format!("unknown verb {other}"))),
        }
        Ok(Action::wait(0.0))
    }
}

export_goal!(Probe);
