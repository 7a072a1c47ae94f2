//! Carries out an instruction given in plain language.

mod actions;
mod journal;
mod likeness;
mod lists;
mod lookups;
mod plan;
mod prompt;
mod recipe;
mod reply;
mod settings;
mod targets;
mod teacher;

use bucle_schema::Schema;
use bucle_sdk::Explanation;
use bucle_sdk::prelude::*;
use journal::Journal;
use lists::Picking;
use lookups::Lookups;
use plan::Plan;
use recipe::{Halt, NextMove, RecipeRun};
use reply::{Move, Reply, Verb};
use settings::Settings;
use targets::{Aim, Target};

const LONGEST_WAIT: f64 = 60.0;
const PLANNED: &str = "planned with the last reply";

#[derive(Default)]
struct Task {
    settings: Settings,
    result_schema: Option<Schema>,
    plan: Plan,
    picking: Option<Picking>,
    journal: Journal,
    lookups: Lookups,
    /// The result of a `done` that is still to be checked.
    claim: Option<Value>,
    /// The same, while the lesson's last write is waited for.
    held_result: Option<Value>,
    has_objected: bool,
    /// Set if the run has a recipe file.
    recipe_run: Option<RecipeRun>,
    has_asked_model: bool,
    /// A move of the model's has begun, and has not been held against the recipe yet.
    has_unweighed_move: bool,
    /// A person has been asked to show the job.
    has_asked_teacher: bool,
    /// The answer that they ended with.
    teachers_result: Option<Value>,
}

/// The model's second look.
#[derive(Deserialize, JsonSchema)]
struct Check {
    evidence: String,
    complete: bool,
}

impl Goal for Task {
    type Settings = Settings;
    const UPLOADS: bool = true;
    const DOWNLOADS: bool = true;
    const ORIGINS: &[&str] = &["*"];
    const NEEDS_MODEL: bool = true;

    fn configure(&mut self, mut settings: Settings) -> Result<()> {
        if settings.instruction.trim().is_empty() {
            return Err(Error::new("`instruction` is empty: say what to do"));
        }
        self.result_schema = settings.result_schema.take().map(Schema::new).transpose()?;
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        let action = self.choose(page)?;
        Ok(match &mut self.recipe_run {
            Some(recipe_run) => recipe_run.annotate(action),
            None => action,
        })
    }

    fn explain(recipe: &str) -> Result<Explanation> {
        recipe::explain(recipe)
    }
}

fn from_recipe(action: Action) -> Action {
    action.because("from the recipe").remembered()
}

fn give_up(Halt { code, why, .. }: Halt) -> Action {
    if code.is_empty() { Action::give_up(why) } else { Action::give_up_as(code, why) }
}

impl Task {
    fn choose(&mut self, page: &Page) -> Result<Action> {
        if self.recipe_run.is_none() {
            self.recipe_run = RecipeRun::of_run()?;
        }
        if let Some(recipe_run) = &mut self.recipe_run {
            recipe_run.listen(page);
        }
        let new_alert = self.journal.begin_step(journal::alerts_of(page));
        if let Some(claim) = self.claim.take() {
            return self.check(page, &claim);
        }
        if let Some(result) = self.held_result.take() {
            return Ok(self.conclude(result, page));
        }
        if let Some(action) = self.go_on_picking(page) {
            let is_from_recipe = self.recipe_run.as_mut().is_some_and(|recipe_run| {
                recipe_run.go_on_acting();
                recipe_run.is_following()
            });
            return Ok(if is_from_recipe { from_recipe(action) } else { action.because(PLANNED) });
        }
        if let Some(recipe_run) = self.recipe_run.as_mut().filter(|_| std::mem::take(&mut self.has_unweighed_move)) {
            recipe_run.weigh_models_move(page);
        }
        if self.has_asked_teacher {
            return self.watch_teacher(page);
        }
        if let Some(action) = self.go_on_with_plan(page, new_alert) {
            return Ok(action.because(PLANNED));
        }
        match self.follow_recipe(page)? {
            Some(action) => Ok(action),
            None => self.ask(page),
        }
    }

    /// None where it takes the model.
    fn follow_recipe(&mut self, page: &Page) -> Result<Option<Action>> {
        let Some(recipe_run) = &mut self.recipe_run else { return Ok(None) };
        Ok(Some(match recipe_run.advance(page) {
            Ok(NextMove::Make(chosen, control, _)) => {
                from_recipe(self.begin_in_browser(&chosen, &control.map_or(Target::Nothing, Target::Element), page)?)
            }
            Ok(NextMove::Aside(action)) => action,
            Ok(NextMove::Finish(answer)) => match actions::result(&answer, self.result_schema.as_ref()) {
                Ok(result) => from_recipe(self.end(result, page)),
                Err(fault) => Action::give_up(format!("all the recipe's steps were performed, but {fault}")),
            },
            Err(halt) if !run::has_model() && run::has_teacher() && halt.is_for_want_of_steps() => {
                recipe_run.hand_to_person();
                self.has_asked_teacher = true;
                Action::ask_teacher(halt.why)
            }
            Err(halt) if !run::has_model() => give_up(halt),
            Err(Halt { why, is_news, .. }) => {
                if is_news {
                    run::log(&why);
                    self.journal.remark_on_last(Some(why));
                }
                return Ok(None);
            }
        }))
    }

    /// The person leads to the end, since the recipe would pull the page from under their hands.
    fn watch_teacher(&mut self, page: &Page) -> Result<Action> {
        // The host sends a `done` back once if a write has failed, and then stops the run itself.
        if let Some(result) = &self.teachers_result {
            return Ok(Action::done(result));
        }
        let (Some(shown), Some(recipe_run)) = (page.shown(), &mut self.recipe_run) else {
            return Ok(Action::give_up("the person could not be asked to show the job"));
        };
        if let Some(chosen) = teacher::move_of(&shown) {
            let (action, is_step) = recipe_run.lead(&chosen, shown.target().as_ref(), page, || Ok(shown))?;
            self.has_unweighed_move = is_step;
            return Ok(action);
        }
        if shown.kind() != "done" {
            return Ok(shown);
        }
        if let Some(halt) = recipe_run.objection() {
            return Ok(give_up(halt));
        }
        let result = self.teachers_result.insert(shown.arguments()["output"].take());
        Ok(match recipe_run.save(result, page) {
            Ok(()) => Action::done(result),
            Err(why) => Action::give_up_as("unconfirmed", format!("no recipe can be made of what was shown: {why}")),
        })
    }

    fn end(&mut self, result: Value, page: &Page) -> Action {
        if self.has_asked_model
            && run::steps_left() > 0
            && self.recipe_run.as_ref().is_some_and(RecipeRun::may_still_write)
        {
            self.held_result = Some(result);
            self.journal.tell_as("said done".into());
            return Action::wait_until_written(LONGEST_WAIT);
        }
        self.conclude(result, page)
    }

    fn conclude(&mut self, result: Value, page: &Page) -> Action {
        if let Some(halt) = self.recipe_run.as_ref().and_then(RecipeRun::objection) {
            let is_told_already = std::mem::replace(&mut self.has_objected, true);
            return if is_told_already {
                give_up(halt)
            } else {
                Action::skip(format!("the job is not done: {}", halt.why))
            };
        }
        if self.settings.verify && run::steps_left() > 0 && run::has_model() {
            self.claim = Some(result);
            self.journal.tell_as("said done".into());
            return Action::wait(0.0);
        }
        self.save_recipe(&result, page);
        Action::done(&result)
    }

    fn save_recipe(&mut self, result: &Value, page: &Page) {
        let recipe_run = self.recipe_run.as_mut().filter(|_| self.has_asked_model);
        if let Some(Err(why)) = recipe_run.map(|recipe_run| recipe_run.save(result, page)) {
            run::log(format!("warning: no recipe is written from this run: {why}"));
        }
    }

    fn go_on_picking(&mut self, page: &Page) -> Option<Action> {
        let mut picking = self
            .picking
            .take()
            .filter(|_| run::last_attempt().is_some_and(|last| last.failure.is_none()))?;
        let action = picking.advance(page);
        match action {
            Some(_) => self.picking = Some(picking),
            None => self.journal.remark_on_last(picking.remark(page)),
        }
        action
    }

    /// The plan holds only while each action works and the page stays the one that it was made for.
    fn go_on_with_plan(&mut self, page: &Page, new_alert: bool) -> Option<Action> {
        let (next, aim) = self.plan.next()?;
        let begun = self.plan.check_next(page, &next, new_alert).and_then(|()| {
            let target = aim.find(page, &next, self.settings.points())?;
            self.begin(&next, &target, page)
        });
        begun
            .inspect_err(|why| self.journal.remark_on_last(Some(self.plan.abandon(&next, why))))
            .ok()
    }

    fn ask(&mut self, page: &Page) -> Result<Action> {
        self.has_asked_model = true;
        let situation = prompt::situation(&self.settings, &self.journal, &self.lookups.take_findings(), page);
        let chat = Chat::new(&prompt::instructions(&self.settings, self.result_schema.as_ref()));
        let chat = chat.max_reply_tokens(self.settings.max_reply_tokens).text(&situation);
        let chat = self.settings.vision.show(chat, page.screen().with_marks());
        let schema = reply::schema(run::can_hand_over(), self.settings.vision.is_on(), page.tabs().len() > 1);
        let answer = chat.ask_with_schema(&schema, |reply: Reply| {
            let mut moves = reply.moves();
            let first = moves.remove(0);
            // An unknown or ambiguous name goes into the history, so that the model gets a fresh look.
            let target = Aim::of(&first, page).find(page, &first, self.settings.points());
            self.plan = Plan::new(moves, page);
            let action = match target {
                Ok(target) => self.begin(&first, &target, page)?,
                Err(error) => Action::skip(error),
            };
            Ok((action, reply))
        });
        let (action, reply) = match answer {
            Err(error) if error.is_unusable_replies() => {
                self.plan = Plan::default();
                return Ok(Action::skip(error));
            }
            answer => answer?,
        };
        let observation = reply.observation.unwrap_or_default();
        run::log(journal::clip(&observation, 2000));
        self.journal.observe(observation);
        Ok(action.because(reply.reason.unwrap_or_default()))
    }

    /// The first action of a move of the model's.
    fn begin(&mut self, chosen: &Move, target: &Target, page: &Page) -> Result<Action> {
        if matches!(chosen.action, Verb::Done | Verb::GiveUp) {
            return self.first_action(chosen, target, page);
        }
        let Some(mut recipe_run) = self.recipe_run.take() else { return self.first_action(chosen, target, page) };
        let led = recipe_run.lead(chosen, target.element(), page, || self.first_action(chosen, target, page));
        self.recipe_run = Some(recipe_run);
        let (action, is_step) = led?;
        self.has_unweighed_move |= is_step;
        Ok(action)
    }

    /// What takes no action in the browser passes its step with a wait.
    fn first_action(&mut self, chosen: &Move, target: &Target, page: &Page) -> Result<Action> {
        let budget = self.settings.page_budget;
        let told = match chosen.action {
            Verb::Find => self.lookups.find(page, &chosen.words()?, budget),
            Verb::Read => self.lookups.read(&chosen.words()?, budget),
            Verb::Emit => lookups::emit(&chosen.value)?,
            Verb::Done => return Ok(self.end(actions::result(&chosen.value, self.result_schema.as_ref())?, page)),
            _ => return self.begin_in_browser(chosen, target, page),
        };
        Ok(match told {
            Ok(line) => {
                self.journal.tell_as(line);
                Action::wait(0.0)
            }
            Err(error) => Action::skip(error),
        })
    }

    fn begin_in_browser(&mut self, chosen: &Move, target: &Target, page: &Page) -> Result<Action> {
        let element = target.element();
        if let Some(list) = element.filter(|_| chosen.action == Verb::Select)
            && let Some(mut picking) = Picking::start(page, list, chosen, !self.plan.selects_more_from(chosen))?
        {
            let action = picking.advance(page).unwrap_or_else(|| Action::wait(0.0));
            self.picking = Some(picking);
            return Ok(action);
        }
        let action = actions::action_for(chosen, target, page, self.settings.points())?;
        if matches!(chosen.action, Verb::Check | Verb::Uncheck) {
            self.journal.allow_no_change();
        }
        self.plan.follow(chosen, element, page);
        Ok(action)
    }

    fn check(&mut self, page: &Page, claim: &Value) -> Result<Action> {
        let situation =
            prompt::situation(&self.settings, &self.journal, &format!("The agent's answer: {claim}\n"), page);
        let chat = Chat::new(include_str!("checking.txt")).max_reply_tokens(self.settings.max_reply_tokens);
        let check = self.settings.vision.show(chat.text(&situation), page.screen()).ask();
        Ok(match check {
            Ok(Check { evidence, complete: true }) => {
                self.save_recipe(claim, page);
                Action::done_verified(claim).because(evidence)
            }
            Ok(Check { evidence, .. }) => Action::skip(format!("a second look found the task incomplete: {evidence}")),
            Err(error) if error.is_unusable_replies() => Action::skip(error),
            Err(error) => return Err(error),
        })
    }
}

export_goal!(Task);
