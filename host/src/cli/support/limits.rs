//! A flag for each limit.

use super::wording::flag_of;
use bucle_core::{Limit, LimitOverrides};
use clap::{Arg, ArgMatches, Command};

pub const HEADING: &str = "Limits";

#[derive(Default)]
pub struct LimitFlags(pub LimitOverrides);

fn argument(limit: Limit) -> Arg {
    let info = limit.info();
    let help = match info.default {
        Some(default) => format!("{} [default: {default}]", info.help),
        None => info.help.into(),
    };
    let parse = move |text: &str| {
        let mut only_this = LimitOverrides::default();
        only_this.set(limit, text).map(|()| only_this)
    };
    Arg::new(info.name)
        .long(flag_of(limit))
        .value_name(info.placeholder)
        .value_parser(parse)
        .help(help)
        .help_heading(HEADING)
}

impl clap::Args for LimitFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Limit::ALL.iter().copied().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LimitFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for given in Limit::ALL.iter().filter_map(|limit| matches.get_one::<LimitOverrides>(limit.name())) {
            self.0 = given.or(&self.0);
        }
        Ok(())
    }
}
