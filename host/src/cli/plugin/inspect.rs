//! What `bucle plugin inspect` and `list` say of a plugin.

use bucle_core::Limits;
use bucle_core::text::one_line;
use bucle_sandbox::{Plugin, PluginKind};
use serde_json::{Value, json};

pub fn facts(plugin: &Plugin) -> Value {
    let mut facts = json!(plugin.manifest);
    facts["kind"] = json!(plugin.kind());
    facts["digest"] = json!(plugin.digest);
    facts["size"] = json!(plugin.bytes.len());
    facts["imports"] = json!(plugin.imports);
    facts["abilities"] = json!(plugin.abilities);
    facts
}

fn setting_line(name: &str, schema: &Value, is_required: bool) -> String {
    let choices = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
    let kinds = choices.iter().filter_map(|choice| choice.get("enum").or(choice.get("type")));
    let kinds = Value::from_iter(kinds.cloned()).to_string();
    let mut form = kinds.replace(['"', '[', ']'], "").replace(",null", "").replace(',', " | ");
    if is_required {
        form += ", required";
    }
    if let Some(default) = schema.get("default").filter(|default| !default.is_null()) {
        form += &format!(", default {default}");
    }
    let description = schema["description"].as_str().map(|text| format!(": {text}"));
    one_line(&format!("{name} ({form}){}", description.unwrap_or_default()), 400)
}

fn property_lines(schema: &Value) -> impl Iterator<Item = String> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(name, property)| format!("  {}", setting_line(name, property, required.iter().any(|it| it == name))))
}

/// What the host lets it do besides reading the page and, for a goal, acting on it.
fn abilities(plugin: &Plugin) -> Vec<String> {
    let manifest = &plugin.manifest;
    let flags = [
        (manifest.asks_model, "ask the model"),
        (manifest.uploads, "upload files"),
        (manifest.downloads, "download files"),
        (manifest.job_memory, "keep a memory for a whole job"),
    ];
    let origins = manifest.origins.iter().map(|origin| match origin.as_str() {
        "*" => "go to any origin that you grant".into(),
        origin => format!("go to {origin}"),
    });
    let delegates = manifest.delegates.iter().map(|goal| format!("hand steps to {goal}"));
    let declared = flags.into_iter().filter(|(is_declared, _)| *is_declared).map(|(_, words)| words.into());
    declared.chain(origins).chain(delegates).collect()
}

pub fn description(plugin: &Plugin) -> String {
    let manifest = &plugin.manifest;
    let mut lines = vec![
        format!("{} {} ({})", manifest.name, manifest.version, plugin.kind()),
        manifest.description.clone(),
        format!("\ndigest  {}", plugin.digest),
        format!("size    {} bytes", plugin.bytes.len()),
    ];
    if plugin.kind() == PluginKind::Policy {
        let outflows = manifest.outflows.iter().map(|kind| format!("every {kind}"));
        let judged: Vec<_> = manifest.actions.iter().cloned().chain(outflows).collect();
        lines.push(format!("judges  {}", one_line(&judged.join(", "), 1000)));
    }
    let basics =
        if plugin.kind() == PluginKind::Goal { "read the start page's site, and act on it" } else { "read the page" };
    lines.push(format!("may     {basics}"));
    lines.extend(abilities(plugin).iter().map(|ability| format!("        {ability}")));
    if manifest.needs_model {
        lines.push(format!("needs   a {}model", if manifest.needs_computer_use { "computer-use " } else { "" }));
    }
    if !manifest.secrets.is_empty() {
        lines.push(format!("secrets {}", one_line(&manifest.secrets.join(", "), 1000)));
    }
    match manifest.max_steps {
        Some(asked) if u64::from(asked) > Limits::default().max_steps.0 => {
            lines.push(format!("steps   asks for {asked}, which takes --max-steps {asked}"));
        }
        Some(most) => lines.push(format!("steps   at most {most}")),
        None => {}
    }

    lines.push("\nSettings".into());
    lines.extend(property_lines(&manifest.settings));
    if let Some(output) = &manifest.output {
        lines.push("\nOutput".into());
        match output.get("properties") {
            Some(_) => lines.extend(property_lines(output)),
            None => lines.push(format!("  {}", one_line(&output.to_string(), 1000))),
        }
    }

    lines.join("\n")
}
