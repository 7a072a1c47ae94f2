//! Says whether a step has worked. The wire counts first, then the page's structure, and its wording only where those
//! cannot tell success from rejection.

use super::format::{Effect, ExpectedWrite, Step};
use super::sight::Tone;
use super::watch::{FEW_LINES, Watch, is_similar};
use super::wire::{SentValue, told};
use super::words::{Words, is_at, names_in};
use bucle_sdk::Write;

/// Why a recipe does not go on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stop {
    /// Empty for none but `gave-up`.
    pub code: &'static str,
    pub why: String,
    /// An answered write that the site did not take, and whether it is certain that nothing of it was saved.
    pub rejected: Option<(u32, bool)>,
}

impl Stop {
    pub fn new(code: &'static str, why: impl Into<String>) -> Self {
        Self { code, why: why.into(), rejected: None }
    }

    fn rejecting(self, write: &Write, is_certain: bool) -> Self {
        Self { rejected: Some((write.number, is_certain)), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// A write is under way.
    Writing,
    /// It may pass.
    NotYet(Stop),
    Final(Stop),
}

pub type Finding<T = ()> = Result<T, Obstacle>;

/// All that is known since a step was taken.
pub struct Evidence<'a> {
    pub watch: &'a Watch,
    /// The whole run's.
    pub writes: &'a [Write],
    pub values: &'a [SentValue],
    pub words: &'a Words,
}

impl Evidence<'_> {
    pub fn judge(&self, step: &Step) -> Finding {
        let effect = &step.effect;
        if let Some(why) = &self.watch.invalid {
            return Err(Obstacle::Final(Stop::new("rejected", why)));
        }
        for expected in &effect.writes {
            let write = self.find_write(expected)?;
            self.judge_answer(expected, write, effect)?;
        }
        if effect.downloads && !self.watch.has_downloaded && !self.watch.is_downloading {
            return Err(Obstacle::NotYet(self.stop("nothing was downloaded")));
        }
        if step.saves { self.judge_unlearnt_writes().and_then(|()| self.judge_page(effect)) } else { Ok(()) }
    }

    fn own_writes(&self) -> impl DoubleEndedIterator<Item = &Write> + Clone {
        self.writes.iter().filter(|write| write.step >= self.watch.first_step)
    }

    /// For something that did not happen.
    fn stop(&self, what: &str) -> Stop {
        let code = if self.watch.has_complaint() { "rejected" } else { "page-changed" };
        Stop::new(code, format!("{what}{}", self.watch.site_words()))
    }

    fn is_at_sign_in(&self, effect: &Effect) -> bool {
        self.watch.now.passwords() == 1 && !effect.has_password && self.watch.before.passwords() == 0
    }

    fn failure_of(&self, write: &Write) -> Obstacle {
        let (code, what) = match (write.outcome.as_str(), write.status) {
            _ if write.is_pending => return Obstacle::Writing,
            ("held", _) if self.watch.troubles.is_empty() => ("", "was held back, and not sent".into()),
            ("held", _) => ("", format!("was not sent: {}", self.watch.troubles.join("; "))),
            ("failed", Some(401)) => ("signed-out", "was refused for want of a sign-in".into()),
            ("failed", Some(status @ 400..)) => ("rejected", format!("failed with HTTP status {status}")),
            ("failed", _) => ("rejected", "was refused".into()),
            _ => ("unconfirmed", "got no whole answer".into()),
        };
        Obstacle::Final(Stop::new(code, format!("{} {what}{}", told(write), self.watch.site_words())))
    }

    /// The answered write that has the row's values where the lesson's had them.
    pub fn find_write(&self, expected: &ExpectedWrite) -> Finding<&Write> {
        let alike: Vec<_> = self.own_writes().filter(|write| expected.has_address_of(write, self.words)).collect();
        let Some(last) = alike.last().copied() else {
            let failed = self.own_writes().rfind(|write| !write.is_answered() && !write.carries.is_empty());
            let unsent = || {
                Obstacle::NotYet(self.stop(&format!("the page did not send its {} {}", expected.method, expected.path)))
            };
            return Err(failed.map_or_else(unsent, |write| self.failure_of(write)));
        };
        let is_held = last.outcome == "held" && !expected.is_repeated;
        if let Some(lost) = expected.lost_value(&[last], self.values).filter(|_| is_held) {
            let why = format!("{} was not sent: the page left out {:?}", told(last), lost.text);
            return Err(Obstacle::Final(Stop::new("bad-value", why)));
        }
        if !last.is_answered() {
            return Err(self.failure_of(last));
        }
        let answered: Vec<_> = alike.into_iter().filter(|write| write.is_answered()).collect();
        match expected.lost_value(&answered, self.values) {
            // A form that has come back says more than the value that it lacks.
            Some(lost) if last.answer_kind.as_ref() == Some(&expected.answer) => {
                let column = names_in(&lost.template).join(", ");
                let why =
                    format!("{} went out without the column {column} as it was entered, {:?}", told(last), lost.text);
                Err(Obstacle::NotYet(Stop::new("bad-value", why)))
            }
            _ => Ok(last),
        }
    }

    fn judge_answer(&self, expected: &ExpectedWrite, write: &Write, effect: &Effect) -> Finding {
        let watch = self.watch;
        let kind = write.answer_kind.as_deref().unwrap_or_default();
        let reject = |what: &str, is_certain| {
            Stop::new("rejected", format!("{what}{}", watch.site_words())).rejecting(write, is_certain)
        };
        let leads_as_learnt = expected.redirect.as_ref().zip(write.redirect.as_ref());
        let leads_as_learnt = leads_as_learnt.is_some_and(|(path, url)| is_at(path, url, self.words));
        if self.is_at_sign_in(effect) {
            let is_certain = kind == "redirect" && !leads_as_learnt || kind != expected.answer && write.is_form;
            let stop = Stop::new("signed-out", "the site asked for a sign-in, in place of saving");
            return Err(Obstacle::Final(stop.rejecting(write, is_certain)));
        }
        match (expected.answer.as_str(), kind) {
            ("redirect", "redirect") if leads_as_learnt => {}
            ("redirect", _)
                if write.is_form && watch.is_form_back() && (kind != "redirect" || watch.has_complaint()) =>
            {
                return Err(Obstacle::Final(reject("the form came back", kind != "redirect")));
            }
            ("redirect", "redirect")
                if watch.has_complaint() || watch.is_form_back() && !watch.has_heard(Tone::Good) =>
            {
                return Err(Obstacle::Final(reject(
                    "the form led to another page than it does when it is saved",
                    false,
                )));
            }
            (learnt, _) if learnt == kind => {}
            ("data" | "empty", "data" | "empty") => {}
            _ => return Err(Obstacle::Final(reject(&format!("{} was answered in another way", told(write)), false))),
        }
        if matches!(write.status, Some(201 | 202 | 204)) || self.has_sign(effect) || watch.has_heard(Tone::Good) {
            return Ok(());
        }
        let says_otherwise = watch.heard.iter().any(|it| !it.is_gone && !self.is_tolerated(&it.text, effect));
        let is_kept = effect.empties_form && watch.is_form_kept() && kind != "redirect";
        let is_refused = match kind {
            // Success and rejection are both a page with status 200.
            "page" => !effect.shows.is_empty() || is_kept || self.has_new_complaint(effect),
            // So are both a redirect, where that leads back to the form.
            "redirect" if watch.is_form_back() && effect.shows.iter().any(|it| self.words.has_parameter(it)) => true,
            "redirect" if watch.is_form_back() && !effect.shows.is_empty() && says_otherwise => true,
            "redirect" => !effect.shows.is_empty() && self.has_new_complaint(effect),
            _ => !effect.shows.is_empty() && says_otherwise || is_kept && (!watch.came().is_empty() || says_otherwise),
        };
        if is_refused { Err(Obstacle::NotYet(reject("the site did not confirm it", false))) } else { Ok(()) }
    }

    fn is_tolerated(&self, text: &str, effect: &Effect) -> bool {
        effect.tolerates.iter().any(|pattern| is_similar(pattern, text, self.words))
    }

    fn has_new_complaint(&self, effect: &Effect) -> bool {
        self.watch
            .heard
            .iter()
            .any(|it| it.tone == Tone::Bad && !self.is_tolerated(&it.text, effect))
    }

    /// One of the learnt messages has come. Unless the others are there too, no unknown one has.
    fn has_sign(&self, effect: &Effect) -> bool {
        let watch = self.watch;
        let news: Vec<_> = watch.heard.iter().map(|it| it.text.clone()).chain(watch.came()).collect();
        let is_among = |pattern: &String, lines: &[String]| lines.iter().any(|it| is_similar(pattern, it, self.words));
        let is_known =
            |text: &str| effect.shows.iter().chain(&effect.tolerates).any(|it| is_similar(it, text, self.words));
        let are_all_there = effect.shows.iter().all(|it| is_among(it, &news) || is_among(it, &watch.now.lines));
        effect.shows.iter().any(|pattern| is_among(pattern, &news))
            && (are_all_there || !watch.heard.is_empty() && watch.heard.iter().all(|it| is_known(&it.text)))
    }

    /// A recipe of the first format has not learnt its writes, and must not pass over one that fails.
    fn judge_unlearnt_writes(&self) -> Finding {
        let Some(last) = self.own_writes().rfind(|write| !write.carries.is_empty()) else { return Ok(()) };
        if last.is_answered() { Ok(()) } else { Err(self.failure_of(last)) }
    }

    /// For a step that no request speaks for.
    fn judge_page(&self, effect: &Effect) -> Finding {
        let watch = self.watch;
        if self.is_at_sign_in(effect) {
            return Err(Obstacle::Final(Stop::new("signed-out", "the site asked for a sign-in")));
        }
        let (came, went) = (watch.came(), watch.went());
        let is_among = |pattern: &str, lines: &[String]| lines.iter().any(|line| self.words.fits(pattern, line));
        let left = effect.removes.iter().find(|line| !is_among(line, &went));
        // A change that was learnt without a word for it was no short message.
        let is_a_remark = (1..=FEW_LINES).contains(&came.len()) && went.is_empty();
        let has_trouble = watch.troubles.iter().any(|trouble| !self.is_tolerated(trouble, effect));
        let lack = match (&effect.page, left) {
            _ if watch.now.dialog.is_some() && !self.has_sign(effect) => "the page asks a question".into(),
            (Some(path), _) if !is_at(path, &watch.now.url, self.words) || !watch.has_changed() => {
                format!("it did not lead to {path}")
            }
            (_, Some(line)) => format!("the page still shows {:?}", self.words.fill(line)),
            _ if effect.empties_form && watch.is_form_kept() => "the form still holds what was typed".into(),
            _ if self.has_sign(effect) => return Ok(()),
            _ if !effect.shows.is_empty() => format!("the page does not show {:?}", self.words.fill(&effect.shows[0])),
            _ if self.has_new_complaint(effect) => "the page objected".into(),
            _ if has_trouble => watch.troubles.join("; "),
            _ if effect.changes_page && came.is_empty() && went.is_empty() => "nothing on the page changed".into(),
            _ if (effect.is_quiet || effect.changes_page) && is_a_remark => "the page answered in another way".into(),
            _ => return Ok(()),
        };
        let has_answered = watch.now.dialog.is_none() && (!watch.heard.is_empty() || is_a_remark);
        let code = if has_answered { "rejected" } else { "unconfirmed" };
        Err(Obstacle::NotYet(Stop::new(code, lack + &watch.site_words())))
    }
}
