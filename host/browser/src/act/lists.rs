//! Native lists.

use super::aim::usable;
use super::target::{Target, page_changed};
use crate::error::{BrowserError, Result, delivered};
use bucle_core::text::{clip, squeeze};
use bucle_core::{Element, FailureCode};
use bucle_guard::Entered;
use bucle_page::ListOption;
use serde_json::json;

const MAX_ALTERNATIVES: usize = 1000;

#[derive(serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Chosen {
    CachedView,
    /// The page set the list back.
    Undone,
    /// The list is not the one that was seen, and was left alone.
    Changed,
}

/// By label before value, and exactly before loosely. A partial match has to be the only one.
fn choose(options: &[ListOption], wanted: &str) -> Result<usize> {
    let wanted = squeeze(wanted);
    let lower = wanted.to_lowercase();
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
        None => Err(BrowserError::failed(
            FailureCode::NoOption,
            format!("there is no option {wanted:?}; there are: {}", list(&mut options.iter())),
        )),
        Some(first) if found.iter().any(|at| options[*at].value != first.value) => {
            let ties = list(&mut found.iter().map(|at| &options[*at]));
            Err(BrowserError::failed(FailureCode::Ambiguous, format!("several options match {wanted:?}: {ties}")))
        }
        Some(first) if first.is_disabled => {
            Err(BrowserError::failed(FailureCode::Disabled, format!("the option {wanted:?} is disabled")))
        }
        Some(_) => Ok(found[0]),
    }
}

fn entered(list: &Element, options: &[ListOption], index: usize, only: bool) -> Entered {
    let mut entered = Entered::option(&options[index].label, &options[index].value, list);
    entered.replaces = only || !list.attributes.contains_key("multiple");
    entered.alternatives = options.iter().take(MAX_ALTERNATIVES).map(|option| clip(&option.label, 200)).collect();
    entered
}

/// For a person's choice. With `only`, it is a JSON list of all that is selected.
pub fn note_chosen(target: &Target<'_>, chosen: &str, only: bool) {
    let Ok(list) = target.subject() else { return };
    let options = Vec::from_iter(target.seen.by_id(list.id).into_iter().flat_map(|node| target.seen.options(node)));
    let labels = if only { serde_json::from_str(chosen).unwrap_or_default() } else { vec![chosen.to_owned()] };
    for (place, index) in labels.iter().flat_map(|label| choose(&options, label)).enumerate() {
        target.tabs.ledger().enter(entered(list, &options, index, place == 0));
    }
}

pub async fn select(target: &Target<'_>, wanted: &str, only: bool) -> Result<()> {
    let list = target.subject()?;
    if list.tag != "select" {
        let why = format!("{list} is no native list; click it, then click the option");
        return Err(BrowserError::failed(FailureCode::WrongKind, why));
    }
    let (view, node) = usable(target).await?;
    let options: Vec<_> = view.options(node).collect();
    let clears = only && wanted.is_empty() && list.attributes.contains_key("multiple");
    let index = if clears { None } else { Some(choose(&options, wanted)?) };
    if let Some(index) = index {
        target.tabs.ledger().enter(entered(list, &options, index, only));
    }
    let label = index.map(|index| &options[index].label);
    match target.handle(&view, node).await?.run("chooseOption", json!([index, label, only])).await {
        Ok(Chosen::Changed) => Err(page_changed(format!("the options of {list} have changed"))),
        Ok(Chosen::Undone) => {
            Err(BrowserError::failed(FailureCode::ValueMismatch, format!("{list} did not keep that option")))
        }
        other => delivered(other),
    }
}
