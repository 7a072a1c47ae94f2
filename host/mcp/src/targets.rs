//! From what a client calls a target to what is on the page.

use super::output::ToolResult;
use bucle_core::text::clip;
use bucle_core::{BLOCKED_BY_DIALOG, Element, Question, References};
use bucle_runtime::session::Session;
use std::sync::Arc;

const TIES_NAMED: usize = 8;

/// Takes `e12` and `[e12]`, also where the rest of its line in the outline follows.
fn reference_in(target: &str) -> Option<u32> {
    let target = target.trim();
    let bracketed = target.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let reference = bracketed.map_or(target, |(inside, _)| inside);
    reference.trim_start_matches("ref=").strip_prefix(References::PREFIX)?.parse().ok()
}

fn written(element: &Element) -> String {
    let reference = element.mark.map(|mark| format!("[{}{mark}] ", References::PREFIX));
    format!("{}{element} near {:?}", reference.unwrap_or_default(), clip(&element.context, 80))
}

/// `kind` is that of the action, which decides among the things that have a name.
pub async fn find(session: &Session, target: &str, kind: &str) -> ToolResult<Arc<Element>> {
    if session.overview().await?.dialog.is_some() {
        return Err(BLOCKED_BY_DIALOG.into());
    }
    if let Some(mark) = reference_in(target) {
        let found = session.answer(Question::ByMark { mark }).await?.into_elements().pop();
        return found.ok_or_else(|| format!("{}{mark} is not on the page as it is now", References::PREFIX).into());
    }
    let name = clip(target, 500);
    let mut found = session
        .answer(Question::Find { name: name.clone(), kind: kind.into() })
        .await?
        .into_elements();
    match found.len() {
        0 => Err(format!("nothing on the page is called {name:?}; give a reference or a name, not a selector").into()),
        1 => Ok(found.remove(0)),
        count => {
            let ties: Vec<_> = found.iter().take(TIES_NAMED).map(|tie| written(tie)).collect();
            Err(format!("{count} elements are called {name:?}: {}", ties.join("; ")).into())
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reference_is_told_from_a_name() {
        for (target, mark) in [("e12", Some(12)), (" [e3] button \"Save\"", Some(3)), ("12", None), ("email", None)] {
            assert_eq!(super::reference_in(target), mark, "{target}");
        }
    }
}
