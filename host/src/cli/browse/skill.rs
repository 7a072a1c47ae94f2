//! `bucle skill`: the page that tells a coding agent how to use `bucle browse`.

use super::commands;
use crate::cli::{Exit, support::output::say};

pub fn run() -> Exit {
    let line = |command: clap::Command| {
        let word = |arg: &clap::Arg| {
            let choices = Vec::from_iter(arg.get_possible_values().iter().map(|choice| choice.get_name().to_owned()));
            let name = arg.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
            let value = Some(choices.join("|")).filter(|_| name.is_some() && !choices.is_empty()).or(name);
            let more = if arg.get_num_args().is_some_and(|count| count.max_values() > 1) { "..." } else { "" };
            let spelt =
                Vec::from_iter(arg.get_long().map(|long| format!("--{long}")).into_iter().chain(value)).join(" ");
            if arg.is_required_set() { format!(" {spelt}{more}") } else { format!(" [{spelt}]") }
        };
        let arguments = String::from_iter(command.get_arguments().map(word));
        format!("- `{}{arguments}`: {}\n", command.get_name(), command.get_about().unwrap_or_default())
    };
    say(include_str!("skill.md")
        .replace("COMMANDS\n", &String::from_iter(commands::all().map(line)))
        .trim_end())?;
    Ok(0)
}
