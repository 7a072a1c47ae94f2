//! The tools that change the screen which pages see.

use super::output::ToolResult;
use bucle_runtime::session::Session;
use bucle_runtime::{Emulation, check_viewport};
use std::collections::BTreeMap;

pub async fn resize(session: &Session, emulation: &mut Emulation, width: u32, height: u32) -> ToolResult {
    emulation.viewport = Some(check_viewport(Some((width, height))).map_err(|why| why.to_string())?);
    Ok(session.emulate(emulation.clone()).await?)
}

pub async fn set_media(session: &Session, emulation: &mut Emulation, wanted: BTreeMap<String, String>) -> ToolResult {
    for (name, value) in wanted {
        let feature = match name.as_str() {
            "colorScheme" => "prefers-color-scheme",
            "reducedMotion" => "prefers-reduced-motion",
            "contrast" => "prefers-contrast",
            "forcedColors" => "forced-colors",
            _ => {
                emulation.media = Some(value);
                continue;
            }
        };
        emulation.features.insert(feature.into(), value);
    }
    Ok(session.emulate(emulation.clone()).await?)
}
