//! Goals and run files as tools. Each call is a run of its own, with its own browser and limits.

use super::calls::ClientChannel;
use super::output::ToolOutput;
use super::results::LongResults;
use super::traces::claim_trace_folder;
use anyhow::bail;
use bucle_core::files::blocking;
use bucle_core::text::{one_line, suggest};
use bucle_core::{Code, Ending, Entry, Event, Message, Wording, Wrote};
use bucle_runtime::session::{HeldRecords, Recorder};
use bucle_runtime::{Author, Hooks, PluginSource, RunSpec, Runtime, Setting};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

const MAX_NAME: usize = 64;

pub struct GoalTool {
    pub name: String,
    pub listing: Value,
    run: RunSpec,
    input: GoalInput,
}

enum GoalInput {
    /// With the name of the argument for the start page, unless the operator gave one.
    Settings {
        url_key: Option<&'static str>,
    },
    Parameters(Vec<String>),
}

impl GoalTool {
    /// `run` is pinned. With the name of a run file, the tool takes that file's parameters and no settings.
    pub fn new(file: Option<String>, run: RunSpec) -> anyhow::Result<Self> {
        let PluginSource::Pinned(_, plugin) = &run.goal.source else { bail!("a tool's goal is not loaded") };
        let manifest = &plugin.manifest;
        let (description, schema, input) = if file.is_some() {
            let names = Vec::from_iter(run.parameter_names());
            let properties: Map<_, _> = names.iter().map(|name| (name.clone(), json!({"type": "string"}))).collect();
            let instruction = run.goal.settings.iter().find_map(|(key, setting)| match setting {
                Setting::Text(given) if key == "instruction" => Some(one_line(&given.text, 1000)),
                _ => None,
            });
            let schema = json!({"type": "object", "properties": properties, "required": names});
            (instruction.unwrap_or(manifest.description.clone()), schema, GoalInput::Parameters(names))
        } else {
            let is_taken = manifest.settings["properties"].get("url").is_some();
            let url_key = run.url.text.is_empty().then_some(if is_taken { "start_url" } else { "url" });
            (
                manifest.description.clone(),
                settings_schema(&manifest.settings, url_key),
                GoalInput::Settings { url_key },
            )
        };
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
        let name: String = file.unwrap_or(manifest.name.clone()).chars().map(plain).take(MAX_NAME).collect();
        let annotations = json!({"destructiveHint": true});
        let listing =
            json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations});
        Ok(Self { name, listing, run, input })
    }

    fn run_for(&self, mut arguments: Map<String, Value>) -> Result<RunSpec, String> {
        let mut run = self.run.clone();
        let mut take = |key: &str| match arguments.remove(key) {
            Some(Value::String(text)) => Ok(text),
            Some(plain @ (Value::Number(_) | Value::Bool(_))) => Ok(plain.to_string()),
            _ => Err(format!("bad arguments: give `{key}` as a string")),
        };
        match &self.input {
            GoalInput::Settings { url_key } => {
                if let Some(key) = url_key {
                    run.url = Author::Parameter.gives(take(key)?);
                }
                let setting = |value| match value {
                    Value::String(text) => Setting::Text(Author::Parameter.gives(text)),
                    other => Setting::Json(other),
                };
                run.goal.settings.extend(arguments.into_iter().map(|(key, value)| (key, setting(value))));
            }
            GoalInput::Parameters(names) => {
                for name in names {
                    run.parameters.push((name.clone(), take(name)?));
                }
                if let Some(key) = arguments.keys().next() {
                    let hint = suggest(key, names.iter().map(String::as_str));
                    return Err(format!("bad arguments: there is no `{}`; {hint}", one_line(key, 100)));
                }
            }
        }
        Ok(run)
    }

    pub async fn call(
        &self,
        runtime: &Runtime,
        wording: Wording,
        results: &LongResults,
        arguments: Map<String, Value>,
        line: ClientChannel,
        cancelled: CancellationToken,
    ) -> ToolOutput {
        let mut run = match self.run_for(arguments) {
            Ok(run) => run,
            Err(why) => return ToolOutput::error(why),
        };
        let name = self.name.clone();
        let run = match blocking(move || claim_trace_folder(&mut run, &name).map(|()| run)).await {
            Ok(run) => run,
            Err(error) => return ToolOutput::error(Message::from(error).worded(wording)),
        };
        let records = HeldRecords::default();
        let mut hooks = Hooks::new(wording);
        hooks.recorders = vec![Box::new(records.clone()), Box::new(ProgressReports(line.clone()))];
        hooks.approver = Some(Box::new(line));
        let interruption = async {
            cancelled.cancelled().await;
            Code::Cancelled.because("the client cancelled the call")
        };
        let outcome = runtime.run_goal(run, hooks, interruption).await;
        let mut result = json!(outcome);
        let records = records.take();
        if !records.is_empty() {
            result["records"] = records.into();
        }
        ToolOutput {
            content: results.bounded(result),
            is_error: outcome.code != Code::Done,
            may_have_written: outcome.wrote != Wrote::No,
            ..ToolOutput::default()
        }
    }
}

fn settings_schema(settings: &Value, url_key: Option<&str>) -> Value {
    let mut schema = Value::Object(settings.as_object().cloned().unwrap_or_default());
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    if let Some(key) = url_key {
        properties.insert(key.into(), json!({"type": "string", "description": "The page to start on"}));
        required.push(key.into());
    }
    // Some clients refuse `true`, which stands for any value.
    for property in properties.values_mut().filter(|property| property.is_boolean()) {
        *property = json!({});
    }
    schema["type"] = "object".into();
    schema["properties"] = properties.into();
    schema["required"] = required.into();
    schema
}

struct ProgressReports(ClientChannel);

#[async_trait::async_trait]
impl Recorder for ProgressReports {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        if let Event::Proposal { summary, .. } = &entry.event
            && !entry.is_withheld
        {
            self.0.tell_progress(format!("step {}: {}", entry.step, one_line(summary, 300)));
        }
        Ok(())
    }
}
