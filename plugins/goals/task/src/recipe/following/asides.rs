//! Banners and sign-ins, which can come at any point of the job.

use super::Follower;
use crate::recipe::banners::may_be_in_banner;
use crate::recipe::entries::Entries;
use crate::recipe::evidence::Finding;
use crate::recipe::format::ScreenKind;
use crate::recipe::graph::Next;
use crate::recipe::progress::Progress;
use crate::recipe::words::is_at;
use crate::recipe::{NextMove, locating};
use bucle_sdk::prelude::*;

impl Follower {
    pub(super) fn banner(&mut self, page: &Page, progress: &Progress) -> Option<Element> {
        let mut banners = self
            .recipe
            .asides(ScreenKind::Banner)
            .into_iter()
            .filter(|it| !self.asides_taken.contains(it));
        let (node, control) = banners.find_map(|node| {
            let control = locating::find(page, self.step(node).target.as_ref()?, &progress.words).ok()?;
            may_be_in_banner(&control).then_some((node, control))
        })?;
        self.asides_taken.push(node);
        Some(control)
    }

    /// Begins a sign-in that the page asks for, or returns from one to the start page. A job that may have written does
    /// not start over.
    pub(super) fn sign_in(&mut self, page: &Page, progress: &mut Progress) -> Option<Finding<NextMove>> {
        let sign_ins = self.recipe.asides(ScreenKind::SignIn);
        let is_void =
            |write: &bucle_sdk::Write| write.wrote == "no" || self.rejected.is_some_and(|it| it.0 == write.number);
        if sign_ins.is_empty() || progress.records.iter().any(|it| it.step.saves) || !run::writes().iter().all(is_void)
        {
            return None;
        }
        for node in sign_ins
            .iter()
            .copied()
            .filter(|node| !self.asides_taken.contains(node))
            .collect::<Vec<_>>()
        {
            let is_asked = progress.sight(page).passwords() > 0
                || is_at(&self.recipe.nodes[node].page, &page.url(), &progress.words);
            if is_asked && let Ok(resolved) = self.resolve(node, page, progress) {
                self.asides_taken.push(node);
                self.due = vec![Some(node)];
                return Some(self.take(node, resolved, page, progress));
            }
        }
        let start_url = run::start_url();
        let has_password = progress.sight(page).passwords() > 0;
        let is_sign_in_page =
            |url: &str| sign_ins.iter().any(|node| is_at(&self.recipe.nodes[*node].page, url, &progress.words));
        let is_there =
            |next: &Next| next.is_some_and(|node| is_at(&self.recipe.nodes[node].page, &page.url(), &progress.words));
        let is_astray = !self.candidates(progress).iter().any(is_there) && !has_password;
        (is_astray && !is_sign_in_page(&start_url) && std::mem::take(&mut self.may_be_astray))
            .then(|| Ok(NextMove::Aside(Action::navigate(&start_url).because("back to the start, after signing in"))))
    }

    /// After a sign-in.
    pub(super) fn start_over(&mut self, progress: &mut Progress) {
        self.due.clone_from(&self.recipe.start);
        self.may_be_astray = true;
        self.owed.clear();
        progress.line = 0;
        progress.entries = Entries::default();
    }
}
