//! What an answer says of its write.

use bucle_core::{AnswerKind, WriteOutcome, Wrote};
use serde_json::Value;

const FAILING_WORDS: &[&str] = &["error", "fail", "failed", "failure", "invalid"];
const CREATED: u16 = 201;

#[derive(Default)]
pub struct WriteAnswer {
    pub status: u16,
    /// Where it redirects to.
    pub location: Option<String>,
    /// None if it was not read, as a page's is not.
    pub body: Option<String>,
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::Array(items) => items.iter().any(is_filled),
        Value::Object(fields) => fields.values().any(is_filled),
        Value::Bool(true) => true,
    }
}

/// If it says that it failed: what it may have written all the same.
fn failure_in(json: &Value) -> Option<Wrote> {
    if let Value::Array(batch) = json {
        return batch
            .iter()
            .take(1000)
            .filter(|one| one.is_object())
            .find_map(failure_in)
            .map(|_| Wrote::Maybe);
    }
    let flags = ["ok", "success", "successful"].map(|key| json[key].as_bool());
    let says_so = |key: &&str| json[*key].as_str().is_some_and(|word| FAILING_WORDS.contains(&&*word.to_lowercase()));
    let has_errors =
        is_filled(&json["error"]) || is_filled(&json["errors"]) || ["status", "result"].iter().any(says_so);
    // A saved record may have a field of such a name. A remote call's answer has an id too, and little else.
    let is_record =
        is_filled(&json["id"]) && json.as_object().is_some_and(|all| all.len() > 3 || !all.contains_key("error"));
    if flags.contains(&Some(true)) || !flags.contains(&Some(false)) && (!has_errors || is_record) {
        return None;
    }
    Some(if is_record || is_filled(&json["data"]) && is_filled(&json["errors"]) { Wrote::Maybe } else { Wrote::No })
}

impl WriteAnswer {
    pub(super) fn meaning(&self) -> (WriteOutcome, Wrote, AnswerKind) {
        let json = self.body.as_deref().and_then(|body| serde_json::from_str::<Value>(body).ok());
        let kind = match self.status {
            300..400 => AnswerKind::Redirect,
            _ if json.is_some() => AnswerKind::Data,
            204 | 205 => AnswerKind::Empty,
            _ if self.body.as_deref().is_some_and(|body| body.trim().is_empty()) => AnswerKind::Empty,
            _ => AnswerKind::Page,
        };
        let failure = match self.status {
            500.. => Some(Wrote::Maybe),
            400.. => Some(Wrote::No),
            CREATED => None,
            _ => json.as_ref().and_then(failure_in),
        };
        failure.map_or((WriteOutcome::Answered, Wrote::Yes, kind), |wrote| (WriteOutcome::Failed, wrote, kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_can_say_that_it_failed() {
        for (status, body, wrote) in [
            (200, r#"{"ok": true, "errors": []}"#, Wrote::Yes),
            (200, r#"{"id": 7, "status": "failed", "title": "Nightly"}"#, Wrote::Yes),
            (200, r#"{"error": null, "result": 3}"#, Wrote::Yes),
            (201, r#"{"success": false}"#, Wrote::Yes),
            (200, r#"{"ok": false}"#, Wrote::No),
            (200, r#"{"status": "Error"}"#, Wrote::No),
            (200, r#"{"jsonrpc": "2.0", "id": 4, "error": {"code": 1}}"#, Wrote::No),
            (200, r#"{"errors": [{"message": "no"}], "data": {"add": null}}"#, Wrote::No),
            (200, r#"{"errors": [{"message": "no"}], "data": {"add": {"id": 1}}}"#, Wrote::Maybe),
            (422, "", Wrote::No),
            (502, "", Wrote::Maybe),
        ] {
            let answer = WriteAnswer { status, body: Some(body.into()), location: None };
            assert_eq!(answer.meaning().1, wrote, "{status} {body}");
        }
    }
}
