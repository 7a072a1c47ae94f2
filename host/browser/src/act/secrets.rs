//! Types secrets and one-time codes.

use super::field::{Field, Prepared, mismatch};
use super::target::Target;
use super::typing::fill_boxes;
use crate::error::{BrowserError, Result};
use bucle_core::FailureCode;
use bucle_guard::{CodeMaker, SecretUse};
use serde_json::json;
use std::time::UNIX_EPOCH;

async fn fresh_code(target: &Target<'_>, codes: &CodeMaker) -> String {
    let (pause, code) = codes.code_after(UNIX_EPOCH.elapsed().unwrap_or_default());
    tokio::time::sleep(pause).await;
    target.tabs.options.secrets.masker.add_code(&code);
    code
}

pub async fn type_secret(target: &Target<'_>, name: &str) -> Result<()> {
    let field = Field::of(target).await?;
    let element = &field.element;
    let refused = |why: String| BrowserError::failed(FailureCode::SecretRefused, why);
    let secret = target.tabs.options.secrets.for_field(name, element)?;
    let text = match &secret.codes {
        Some(codes) => fresh_code(target, codes).await,
        None => secret.expose().into(),
    };
    let given = &target.tabs.options.secrets.given;
    if secret.codes.is_some() {
        given.add_code(&text)
    } else {
        given.add(&text)
    }
    if field.handle.run::<bool>("isInBoxes", json!([])).await? {
        if secret.codes.is_some() {
            return fill_boxes(&field, &text, true).await;
        }
        // The page would spread it over boxes that can be read.
        return Err(refused(format!("{element} is one of a row of boxes, which take no secret")));
    }
    // The script that prepares a field needs no more than a stand-in for the text.
    if field.prepare("", false).await? == Prepared::Set {
        return Err(refused(format!("{element} has a picker, and takes no secret")));
    }
    target.reader.taint(element.id);
    if !field
        .handle
        .run::<bool>("typeSecret", json!([text, secret.origin, secret.purpose != SecretUse::PasswordField]))
        .await?
    {
        return Err(refused(format!("{element} changed or lost the focus; nothing was typed")));
    }
    match field.read_back("readBack").await? {
        Some(held) if held != text.trim_end_matches(['\r', '\n']) && held != text => {
            // What is left would be part of the secret, which masking does not recognise.
            let has_rest = field.prepare("", true).await? == Prepared::Selected;
            field.enter("", 0, has_rest).await?;
            Err(mismatch(format!("{element} did not take the secret as it is, and was emptied")))
        }
        _ => Ok(()),
    }
}
