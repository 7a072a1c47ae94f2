//! Follows "Next" until the first quote on the page is not by a given author.

use bucle_sdk::prelude::*;

// Small models report whichever name they were told, and copy a description that stands where its value should.
const PROMPT: &str = "You see a screenshot of a page of quotes, and reply with one JSON object. \
    First give the author's name under the topmost quote, exactly as it is written, as first_quote_author. \
    Then give the action that leads to the following page (click, type or scroll; done if nothing does), \
    its target by the text that it shows, a value if you type or scroll, and a short reason.";

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The run ends on the first page whose first quote is by someone else.
    author: String,
    /// What the link to the following page is called.
    next: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { author: "Albert Einstein".into(), next: "Next".into() }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Click,
    Type,
    Scroll,
    Done,
}

#[derive(Deserialize, JsonSchema)]
struct Sighting {
    first_quote_author: String,
    action: Verb,
    target: Option<String>,
    value: Option<String>,
    reason: Option<String>,
}

#[derive(Default)]
struct FirstAuthor {
    settings: Settings,
}

impl Goal for FirstAuthor {
    type Settings = Settings;
    const ASKS_MODEL: bool = true;
    const ORIGINS: &[&str] = &["*"];
    const MAX_STEPS: Option<u32> = Some(4);

    fn configure(&mut self, settings: Settings) -> Result<()> {
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        let in_markup = author_in_markup(page)?;
        if !run::has_model() {
            return Ok(self.without_model(page, in_markup));
        }
        Chat::new(PROMPT)
            .text(&format!(
                "The link to the following page is called {:?}. Who wrote the topmost quote?",
                self.settings.next
            ))
            .screenshot(page.full_page())
            .ask_with_schema(&self.reply_schema(page), |seen: Sighting| {
                let author = confirm(&seen.first_quote_author, in_markup.as_deref(), page)?;
                let action = self.finish_on(&author).map_or_else(|| self.go_on(page, &seen), Ok)?;
                run::log(format!("first quote by {author}"));
                Ok(action)
            })
    }
}

impl FirstAuthor {
    /// Left to itself, a small model invents a URL as its target. It gets a free hand only where the link is of no use.
    fn reply_schema(&self, page: &Page) -> Value {
        let mut schema = bucle_sdk::reply::schema_for::<Sighting>();
        let has_failed = run::last_attempt().is_some_and(|last| last.failure.is_some());
        let next = self.settings.next.to_lowercase();
        if !has_failed && page.controls().iter().any(|control| control.name().to_lowercase().contains(&next)) {
            let link = json!({"type": "string", "enum": [self.settings.next]});
            schema["properties"]["target"] = json!({"anyOf": [link, {"type": "null"}]});
        }
        schema
    }

    fn finish_on(&self, author: &str) -> Option<Action> {
        (letters(author) != letters(&self.settings.author)).then(|| {
            Action::done(&json!({"first_quote_author": author}))
                .because(format!("that is not {}", self.settings.author))
        })
    }

    fn go_on(&self, page: &Page, seen: &Sighting) -> Result<Action> {
        let next = &self.settings.next;
        let target = seen.target.as_deref().filter(|target| !target.trim().is_empty()).unwrap_or(next);
        let value = seen.value.as_deref().unwrap_or_default();
        let distance = (page.viewport().height * 0.9) as i32;
        let action = match seen.action {
            Verb::Click => Action::click(&page.clickable(target)?),
            Verb::Type => Action::fill(&page.field(target)?, value),
            Verb::Scroll if value.eq_ignore_ascii_case("up") => Action::scroll(0, -distance),
            Verb::Scroll => Action::scroll(0, distance),
            Verb::Done if page.find(next, "click").iter().all(|found| found.mark().is_none()) => {
                Action::give_up(format!("the first quote is by {}, and there is no {next:?}", self.settings.author))
            }
            Verb::Done => return Err(Error::new(format!("the search is not done, and {next:?} leads on"))),
        };
        Ok(action.because(seen.reason.as_deref().unwrap_or_default()))
    }

    fn without_model(&self, page: &Page, author: Option<String>) -> Action {
        let Some(author) = author else {
            return Action::wait(1.0).because("no model is set up, and the page's markup names no author yet");
        };
        run::log(format!("first quote by {author} (read from the page: no model is set up)"));
        self.finish_on(&author).unwrap_or_else(|| match page.clickable(&self.settings.next) {
            Ok(next) => Action::click(&next).because(format!("that is still {author}")),
            Err(error) => Action::give_up(error),
        })
    }
}

fn author_in_markup(page: &Page) -> Result<Option<String>> {
    for selector in [".quote .author", ".author, [itemprop=author], blockquote cite"] {
        let shown = page.query(selector)?.into_iter().filter(|author| !author.is("hidden"));
        if let Some(author) = shown.map(|author| author.text()).find(|author| !author.is_empty()) {
            return Ok(Some(author));
        }
    }
    Ok(None)
}

/// Holds the model's fact against the page, and returns the page's spelling where it has one.
fn confirm(reported: &str, in_markup: Option<&str>, page: &Page) -> Result<String> {
    let name = letters(reported);
    match in_markup {
        Some(author) if letters(author) == name => Ok(author.to_owned()),
        None if !name.is_empty() && letters(&page.text()).contains(&name) => Ok(reported.trim().to_owned()),
        _ => Err(Error::new(format!("the topmost quote is not by {reported:?}; read the name under it"))),
    }
}

/// A name without the differences that do not make it another name.
fn letters(name: &str) -> String {
    let name = name.trim().to_lowercase();
    name.strip_prefix("by ")
        .unwrap_or(&name)
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect()
}

export_goal!(FirstAuthor);
