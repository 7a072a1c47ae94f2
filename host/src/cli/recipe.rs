//! `bucle recipe`

use super::Exit;
use super::support::output::say;
use bucle_runtime::{PluginSpec, Runtime};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tells a recipe in plain words: its parameters, screens, steps and writes, and what still needs a model
    Show {
        /// The recipe
        #[arg(value_name = "RECIPE.json")]
        file: PathBuf,
        /// The goal that it is for
        #[arg(long, value_name = "GOAL", default_value = "task")]
        goal: String,
    },
}

pub async fn run(Command::Show { file, goal }: Command) -> Exit {
    say(Runtime::new()?.explain_recipe(&PluginSpec::named(goal), &file).await?.text.trim_end())?;
    Ok(0)
}
