//! Tells a recipe in plain words.

use super::format::{Link, Reading, Screen, ScreenKind, Step};
use super::graph::Recipe;
use super::values::Conversion;
use super::words::names_in;
use bucle_sdk::Explanation;
use bucle_sdk::prelude::*;

pub fn cases_for_model(recipe: &Recipe) -> Vec<String> {
    let mut cases = Vec::new();
    for (number, step) in (1..).zip(recipe.steps()) {
        let told = format!("step {number}, {}", step.told(None));
        cases.extend(step.needs_model.iter().map(|why| format!("{told}, since {why}")));
        if let Some(Conversion::Table(options)) = &step.convert
            && !(options.contains_key("yes") && options.contains_key("no"))
        {
            cases.push(format!(
                "{told}, once for each value but {}",
                Vec::from_iter(options.keys().cloned()).join(", ")
            ));
        }
    }
    cases.extend(recipe.job.unlearnt.iter().map(|(name, usual)| match usual.as_str() {
        "" => format!("the first row that fills the column {name}"),
        _ => format!("the first row whose {name} is not {usual}"),
    }));
    if recipe.job.answer == Some(Reading::ByModel) {
        cases.push("the answer, which is tied to no place on the page".into());
    }
    cases
}

fn remarks_on(step: &Step) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(step.convert.iter().filter_map(|conversion| match conversion {
        Conversion::Date(_) => Some(format!("a date is written as in {}", conversion.apply("2031-12-24").ok()?)),
        Conversion::Number(_) => {
            Some(format!("a number is written as in {}", conversion.apply("1250.5").or(conversion.apply("1250")).ok()?))
        }
        Conversion::Table(options) | Conversion::Aliases(options) => {
            Some(Vec::from_iter(options.iter().map(|(cell, option)| format!("{cell} is {option:?}"))).join(", "))
        }
        Conversion::List => Some("the cell may list several".into()),
        Conversion::Day => None,
    }));
    let flags = [
        (step.optional, "only if it is there"),
        (step.instead, "only if the step before did not have its usual effect"),
        (step.lines.if_more, "for each further row of the group"),
        (step.needs_model.is_some(), "by the model"),
        (step.saves, "no request shows that this saves, so the page has to"),
        (step.effect.downloads, "a download follows"),
    ];
    remarks.extend(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark.to_owned()));
    for write in &step.effect.writes {
        let mut columns: Vec<_> = write.carries.keys().flat_map(|template| names_in(template)).collect();
        columns.dedup();
        let with = if columns.is_empty() { String::new() } else { format!(" with {}", columns.join(", ")) };
        remarks.push(format!("writes {}{with}", format!("{} {} {}", write.method, write.path, write.operation).trim()));
    }
    remarks
}

fn links(links: &[Link]) -> String {
    let told = |link: &Link| match link {
        Link::End => "the end".into(),
        Link::Screen(number) => format!("screen {number}"),
    };
    Vec::from_iter(links.iter().map(told)).join(" or ")
}

pub fn explain(json: &str) -> Result<Explanation> {
    let recipe = super::read_recipe(
        serde_json::from_str(json).map_err(|error| Error::new(format!("it is not JSON: {error}")))?,
    )?;
    let stored = recipe.stored();
    // Steps are numbered as the file has them.
    let recipe = Recipe::of_stored(stored.clone()).map_err(Error::new)?;
    let mut parameters = names_in(&recipe.job.instruction);
    parameters.dedup();
    let mut lines = vec![format!("Job: {}", recipe.job.instruction)];
    lines.extend((!parameters.is_empty()).then(|| format!("Parameters: {}", parameters.join(", "))));
    let unused = Vec::from_iter(recipe.job.unused.iter().chain(recipe.job.unlearnt.keys()).cloned());
    lines.extend((!unused.is_empty()).then(|| format!("No step uses: {}", unused.join(", "))));
    lines.push(format!("It begins with {}.", links(&stored.start)));
    let mut numbers = 1..;
    for (number, Screen { kind, page, steps, next }) in (1..).zip(&stored.screens) {
        let what = match kind {
            ScreenKind::Page => format!("at {page}"),
            ScreenKind::Dialog => format!("a dialog at {page}"),
            ScreenKind::Banner => "a banner, whenever it is there".into(),
            ScreenKind::SignIn => "the sign-in, whenever the site asks".into(),
        };
        lines.push(format!("\nScreen {number}, {what}"));
        for (step, number) in steps.iter().zip(&mut numbers) {
            lines.push(format!("  {number}. {}", step.told(None)));
            lines.extend(remarks_on(step).iter().map(|remark| format!("     {remark}")));
        }
        lines.extend((!next.is_empty()).then(|| format!("  then {}", links(next))));
    }
    let needs_model = cases_for_model(&recipe);
    lines.push(if needs_model.is_empty() { "\nIt runs with no model." } else { "\nIt needs a model for:" }.into());
    lines.extend(needs_model.iter().map(|case| format!("  {case}")));
    Ok(Explanation { text: lines.join("\n"), needs_model })
}
