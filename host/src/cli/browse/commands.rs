//! The table of tools as subcommands. What a tool requires is given by place, and the rest by flag.

use bucle_mcp::{Argument, PREFIX, ShellCall, TOOLS, Tool};
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Map, Value, json};

const SHORT_NAMES: [(&str, &str); 7] = [
    ("navigate_back", "back"),
    ("select_option", "select"),
    ("press_key", "press"),
    ("file_upload", "upload"),
    ("take_screenshot", "screenshot"),
    ("console_messages", "console"),
    ("network_requests", "requests"),
];

fn kebab(name: &str) -> String {
    let letter = |letter: char| match letter {
        '_' => "-".into(),
        'A'..='Z' => format!("-{}", letter.to_ascii_lowercase()),
        other => other.to_string(),
    };
    name.chars().map(letter).collect()
}

fn is_by_place(tool: &Tool, argument: &Argument) -> bool {
    argument.is_required || matches!((tool.name, argument.name.as_str()), ("find", "text") | ("snapshot", "target"))
}

fn as_arg(tool: &Tool, argument: &Argument) -> Arg {
    let Argument { name, schema, is_required, .. } = argument;
    let is_form = name == "fields";
    let mut arg = Arg::new(name.clone()).required(*is_required);
    if let Some(choices) = schema["enum"].as_array() {
        arg = arg.value_parser(Vec::from_iter(choices.iter().filter_map(Value::as_str).map(String::from)));
    }
    let value_name = if is_form { "TARGET=VALUE".into() } else { kebab(name).to_uppercase() };
    let valued = |arg: Arg| arg.value_name(value_name).allow_negative_numbers(true);
    match (is_by_place(tool, argument), schema["type"].as_str()) {
        (true, Some("array")) => valued(arg).num_args(1..),
        (true, _) => valued(arg),
        (false, Some("boolean")) => arg.long(kebab(name)).action(ArgAction::SetTrue),
        (false, Some("array")) => valued(arg).long(kebab(name)).action(ArgAction::Append),
        (false, _) => valued(arg).long(kebab(name)),
    }
}

pub fn all() -> impl Iterator<Item = Command> {
    TOOLS.iter().map(|tool| {
        let short = SHORT_NAMES.iter().filter(|(name, _)| *name == tool.name).map(|(_, short)| *short);
        Command::new(kebab(tool.name))
            .aliases(Some(tool.name).filter(|name| name.contains('_')))
            .visible_aliases(short)
            .about(if tool.name == "close" { "End the session" } else { tool.description })
            .args(tool.arguments.iter().map(|argument| as_arg(tool, argument)))
    })
}

/// The session gives each value its type.
pub fn call_of(name: &str, given: &ArgMatches) -> Option<ShellCall> {
    let tool = TOOLS.iter().find(|tool| kebab(tool.name) == name)?;
    let value_of = |argument: &Argument| {
        if let Ok(Some(flag)) = given.try_get_one::<bool>(&argument.name) {
            return flag.then_some(true.into());
        }
        let mut texts = given.get_many::<String>(&argument.name)?.map(String::as_str);
        let as_field = |text: &str| {
            text.split_once('=')
                .map_or(json!({"target": text}), |(target, value)| json!({"target": target, "value": value}))
        };
        Some(match argument.schema["type"].as_str() {
            Some("array") if argument.name == "fields" => texts.map(as_field).collect(),
            Some("array") => texts.collect(),
            _ => texts.next().into(),
        })
    };
    let arguments = Map::from_iter(tool.arguments.iter().filter_map(|it| Some((it.name.clone(), value_of(it)?))));
    Some(ShellCall { tool: format!("{PREFIX}{}", tool.name), arguments })
}
