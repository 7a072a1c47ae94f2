//! Lists and file fields.

use super::pointer::Button;
use super::recheck::target_of;
use super::{Acted, delivered};
use crate::browser::page::ListOption;
use crate::browser::{Context, Trouble};
use crate::domain::Action;
use crate::text::{clip, read_capped, squeeze};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

/// A remote browser gets the file inside one message.
const MAX_REMOTE_UPLOAD: u64 = 32 << 20;

/// By label before value, and exactly before loosely. A partial match has to be the only one.
fn choose(options: &[ListOption], wanted: &str) -> Result<usize, Trouble> {
    let (wanted, lower) = (squeeze(wanted), squeeze(wanted).to_lowercase());
    let is_among_words =
        |label: &str| format!(" {} ", label.replace(['(', ')', ','], " ")).contains(&format!(" {lower} "));
    let tests: [&dyn Fn(&ListOption) -> bool; 5] = [
        &|option| option.label == wanted,
        &|option| option.label.to_lowercase() == lower,
        &|option| option.value == wanted,
        &|option| option.value.to_lowercase() == lower,
        &|option| is_among_words(&option.label.to_lowercase()),
    ];
    let matching =
        |test: &&dyn Fn(&ListOption) -> bool| (0..options.len()).filter(|at| test(&options[*at])).collect::<Vec<_>>();
    let found = tests.iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
    let list = |listed: &mut dyn Iterator<Item = &ListOption>| {
        listed.take(40).map(|it| clip(&it.label, 60)).collect::<Vec<_>>().join(" | ")
    };
    let wanted = clip(&wanted, 100);
    match found.first().map(|first| &options[*first]) {
        None => Err(Trouble::failed(
            "no-option",
            format!("there is no option {wanted:?}; there are: {}", list(&mut options.iter())),
        )),
        Some(first) if found.iter().any(|at| options[*at].value != first.value) => {
            let ties = list(&mut found.iter().map(|at| &options[*at]));
            Err(Trouble::failed("ambiguous", format!("several options match {wanted:?}: {ties}")))
        }
        Some(first) if first.is_disabled => {
            Err(Trouble::failed("disabled", format!("the option {wanted:?} is disabled")))
        }
        Some(_) => Ok(found[0]),
    }
}

impl Context {
    pub(super) async fn select(&mut self, action: &Action, wanted: &str) -> Acted {
        let seen = action.subject().map_or(target_of(action)?, |subject| subject);
        if seen.tag != "select" {
            return Err(Trouble::failed(
                "wrong-kind",
                format!("{seen} is no native list; click it, then click the option"),
            ));
        }
        let (view, node) = self.usable(action).await?;
        let options: Vec<_> = view.options(node).collect();
        let index = choose(&options, wanted)?;
        let object = self.resolve(&view, node).await?;
        match self.run(&object, "chooseOption", json!([index, options[index].label])).await {
            Ok(chosen) if chosen != true => {
                Err(Trouble::failed("page-changed", format!("the options of {seen} have changed")))
            }
            other => delivered(other),
        }
    }

    pub(super) async fn upload(&mut self, action: &Action, name: &str) -> Acted {
        let Some(path) = self.options.uploads.get(name).cloned() else {
            return Err(Trouble::failed(
                "not-granted",
                format!("{:?} is not one of this run's files; --upload names one", clip(name, 100)),
            ));
        };
        let mut view = self.snapshot().await?;
        let mut node = view.receiver(self.confirm_action(&view, action)?);
        let seen = view.describe(node);
        if seen.is("disabled") {
            return Err(Trouble::failed("disabled", format!("{seen} is disabled")));
        }
        // Styled uploaders keep their field hidden, so it need not be visible. Anything else has to ask for a file.
        let mut backend_id = view.backend_id(node);
        if !(seen.tag == "input" && seen.attributes.get("type").is_some_and(|kind| kind.eq_ignore_ascii_case("file"))) {
            if seen.is("submits") || seen.link.as_ref().is_some_and(|url| !url.contains('#') && url.starts_with("http"))
            {
                return Err(Trouble::failed("wrong-kind", format!("{seen} would leave the page; name the file field")));
            }
            self.click(action, None, Button::Left, 1).await?;
            let chooser = self.watcher.until(|state| state.file_chooser.take());
            let chooser = tokio::time::timeout(self.limits.target_timeout.0, chooser).await.ok();
            let chooser = chooser.filter(|(session, _)| *session == view.document_of(node).session);
            backend_id = chooser
                .ok_or_else(|| Trouble::failed("wrong-kind", format!("{seen} was clicked, and asked for no file")))?
                .1;
            view = self.snapshot().await?;
            node = view.by_id(seen.id).ok_or(Trouble::Refused("the button is gone".into()))?;
        }
        let object = self.resolve_in(&view, node, backend_id).await?;
        let unreadable = |error| Trouble::failed("invalid", format!("the file {name:?} cannot be sent: {error}"));
        if self.watcher.has_proxy {
            let path = std::fs::canonicalize(path).map_err(unreadable)?;
            let files = json!({"files": [path.to_string_lossy()], "objectId": object.id});
            return self.call(&object.session, "DOM.setFileInputFiles", files).await.map(drop);
        }
        let content = STANDARD.encode(read_capped(&path, MAX_REMOTE_UPLOAD).map_err(unreadable)?);
        delivered(self.run(&object, "attachFile", json!([name, content])).await)
    }
}
