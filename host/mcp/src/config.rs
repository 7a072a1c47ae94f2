//! The server's configuration. It is fixed at the start, and no client can change it.

use super::goals::GoalTool;
use anyhow::ensure;
use bucle_core::{Span, Wording};
use bucle_guard::{GuessGuard, OriginRule, parse_start_url};
use bucle_runtime::session::LocalJobMemory;
use bucle_runtime::{Author, Briefing, RunSpec, Runtime};
use std::sync::{Arc, atomic::AtomicBool};

pub struct McpSpec {
    /// Each conversation's session, which has no goal.
    pub session: RunSpec,
    /// Each with the name of its run file, if it has one.
    pub goals: Vec<(Option<String>, RunSpec)>,
    pub idle_timeout: Span,
    pub page_budget: u32,
    pub lists_mouse_tools: bool,
    /// The first page of a shell's session. It is granted, and closes the rest of the web only if it is private.
    pub first_page: Option<String>,
    pub wording: Wording,
}

pub struct ServerConfig {
    pub briefing: Briefing,
    pub(super) runtime: Runtime,
    pub(super) session: RunSpec,
    pub(super) goals: Vec<GoalTool>,
    pub(super) idle_timeout: Span,
    pub(super) page_budget: u32,
    pub(super) lists_mouse_tools: bool,
    pub(super) wording: Wording,
    pub(super) guesses: GuessGuard,
    /// Set once a client has spelt out a secret. If it could start anew, it could halve its list of guesses each time.
    pub(super) is_guessed_at: AtomicBool,
}

/// Whether the operator has named no origin, and has nothing at stake that a hijacked client could carry off.
fn may_go_anywhere(spec: &RunSpec) -> bool {
    let names_origins = !spec.allow.is_empty() || !spec.url.text.is_empty() || spec.strict_network;
    let has_files = spec.files.login.is_some() || !spec.files.uploads.is_empty();
    let has_access = !spec.secrets.is_empty()
        || spec.browser.proxy.is_some()
        || !spec.allow_private.is_empty()
        || spec.browser.use_default_context;
    !names_origins && !has_files && !has_access
}

impl ServerConfig {
    pub async fn prepare(runtime: Runtime, spec: McpSpec) -> anyhow::Result<Self> {
        let McpSpec { mut session, idle_timeout, page_budget, lists_mouse_tools, wording, .. } = spec;
        if let Some(page) = spec.first_page {
            let url = parse_start_url(&page).map_err(anyhow::Error::msg)?;
            if !may_go_anywhere(&session) || OriginRule::around(&url).iter().any(OriginRule::is_literal) {
                session.url = Author::Operator.gives(page);
            }
        }
        let is_open = may_go_anywhere(&session);
        if is_open {
            session.allow.push(Author::Operator.gives("*"));
        }
        session.job_memory = Some(Arc::new(LocalJobMemory::default()));
        runtime.pin(&mut session).await?;
        let briefing = runtime.plan(&session, wording).await?.dry_run(session.model.is_some()).await?;
        let mut goals = Vec::<GoalTool>::new();
        for (file, mut run) in spec.goals {
            run.grants_chosen_start = is_open;
            run.job_memory = session.job_memory.clone();
            runtime.pin(&mut run).await?;
            let goal = GoalTool::new(file, run)?;
            let is_own = !goal.name.starts_with(super::tools::PREFIX)
                && goal.name != super::results::READ_RESULT
                && goals.iter().all(|other| other.name != goal.name);
            ensure!(is_own, "a tool cannot be called {}, since that name is taken; rename its file", goal.name);
            goals.push(goal);
        }
        let guesses = Runtime::guess_guard(&session)?;
        Ok(Self {
            guesses,
            is_guessed_at: false.into(),
            briefing,
            runtime,
            session,
            goals,
            idle_timeout,
            page_budget,
            lists_mouse_tools,
            wording,
        })
    }
}
