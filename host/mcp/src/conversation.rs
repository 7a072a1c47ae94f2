//! One client's session. It outlives its browsers, so that closing one makes no policy forget anything.

use super::acting::{LONGEST_WAIT, act, seconds};
use super::action_tools::ActionTools;
use super::arguments::{BrowserTool, TabAction};
use super::calls::ClientChannel;
use super::config::ServerConfig;
use super::output::{ToolFault, ToolOutput, ToolResult};
use super::read_tools::{ReadTools, Shown};
use super::screen;
use super::traces::claim_trace_folder;
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Message};
use bucle_guard::without_userinfo;
use bucle_runtime::session::{CloseReason, Session};
use bucle_runtime::{Emulation, Hooks};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct Conversation {
    config: Arc<ServerConfig>,
    pub line: ClientChannel,
    phase: SessionPhase,
    /// Why no page is open, if none is.
    lack_of_page: Option<String>,
    shown: Shown,
    last_clicked: Option<u64>,
    emulation: Emulation,
}

enum SessionPhase {
    Unbegun,
    Open(Arc<Session>),
    Over(String),
}

impl Conversation {
    pub fn new(config: Arc<ServerConfig>) -> Self {
        let lack_of_page = Some("no page is open".into());
        let phase = SessionPhase::Unbegun;
        Self {
            config,
            line: ClientChannel::default(),
            phase,
            lack_of_page,
            shown: Shown::default(),
            last_clicked: None,
            emulation: Emulation::default(),
        }
    }

    pub fn has_page(&self) -> bool {
        self.lack_of_page.is_none()
    }

    pub async fn use_tool(&mut self, name: &str, tool: BrowserTool, cancelled: &CancellationToken) -> ToolOutput {
        let session = match self.session().await {
            Ok(session) => session,
            Err(why) => return ToolOutput::error(why),
        };
        let mut output = ToolOutput::default();
        let ending = match self.work(&session, name, tool, &mut output, cancelled).await {
            Ok(()) => None,
            Err(ToolFault::Failed(why)) => {
                output.fail(why);
                None
            }
            Err(ToolFault::Ended(ending)) => Some(ending),
        };
        let ending = match session.judge_tool_output(&output.texts().join("\n")).await {
            Ok(Ok(())) => ending,
            Ok(Err(refusal)) => {
                self.shown = Shown::default();
                let fate =
                    if output.is_error { "the tool failed, or did only part of its work" } else { "the tool has run" };
                let withheld = ToolOutput::error(format!("{fate}, and its answer is withheld: {}", refusal.message));
                output = ToolOutput { may_have_written: output.may_have_written, ..withheld };
                ending
            }
            Err(halt) => {
                output = ToolOutput::default();
                Some(halt)
            }
        };
        drop(session);
        if let Some(ending) = ending {
            output.fail(self.handle_ending(ending).await);
        }
        output
    }

    async fn session(&mut self) -> Result<Arc<Session>, String> {
        match &self.phase {
            SessionPhase::Open(session) => return Ok(session.clone()),
            SessionPhase::Over(why) => return Err(why.clone()),
            SessionPhase::Unbegun => {}
        }
        let wording = self.config.wording;
        let mut spec = self.config.session.clone();
        let opening = async {
            let spec = blocking(move || claim_trace_folder(&mut spec, "conversation").map(|()| spec)).await?;
            let hooks = Hooks { approver: Some(Box::new(self.line.clone())), ..Hooks::new(wording) };
            let runtime = &self.config.runtime;
            runtime.open(runtime.plan(&spec, wording).await?, hooks).await
        };
        let session = Arc::new(opening.await.map_err(|error| Message::from(error).worded(wording))?);
        session.start_blank().await.map_err(|ending| ending.message.worded(wording))?;
        self.phase = SessionPhase::Open(session.clone());
        Ok(session)
    }

    async fn work(
        &mut self,
        session: &Session,
        name: &str,
        tool: BrowserTool,
        output: &mut ToolOutput,
        cancelled: &CancellationToken,
    ) -> ToolResult {
        let tool = match (tool, &self.lack_of_page) {
            (BrowserTool::Close {}, _) => {
                self.close_browser(session, CloseReason::Asked, "the browser was closed".into()).await?;
                output.say("The browser is closed.");
                return Ok(());
            }
            (BrowserTool::Tabs { action: TabAction::New, url: Some(url), .. }, Some(_)) => {
                BrowserTool::Navigate { url }
            }
            (tool @ BrowserTool::Navigate { .. }, _) | (tool, None) => tool,
            (_, Some(lack)) => return Err(format!("{lack}; browser_navigate opens a page").into()),
        };
        if let BrowserTool::Navigate { url } | BrowserTool::Tabs { url: Some(url), .. } = &tool
            && without_userinfo(url) != *url
        {
            return Err("a URL may hold no user or password; the operator can give those for its origin".into());
        }
        self.lack_of_page = None;
        session.begin_step().await?;
        session.note(name.into()).await?;
        let mut read_tools = ReadTools { session, output, budget: self.config.page_budget };
        let outcome = match tool {
            BrowserTool::Snapshot { target, boxes } => {
                match target {
                    Some(target) => read_tools.show_part(&target).await?,
                    None => read_tools.show_page(&mut self.shown, true).await?,
                }
                return if boxes == Some(true) { read_tools.add_boxes().await } else { Ok(()) };
            }
            BrowserTool::Find { text, regex, max_results } => return read_tools.find(text, regex, max_results).await,
            BrowserTool::ConsoleMessages { level, all, offset } => {
                return read_tools.console(level.as_deref(), all == Some(true), offset.unwrap_or(0)).await;
            }
            BrowserTool::NetworkRequests { filter, r#static, all, offset } => {
                let (with_static, all) = (r#static == Some(true), all == Some(true));
                return read_tools.requests(filter.as_deref(), with_static, all, offset.unwrap_or(0)).await;
            }
            BrowserTool::Resize { width, height } => screen::resize(session, &mut self.emulation, width, height).await,
            BrowserTool::EmulateMedia(wanted) => screen::set_media(session, &mut self.emulation, wanted).await,
            BrowserTool::Tabs { action: TabAction::List, .. } => return read_tools.list_tabs().await,
            BrowserTool::ReadDownload { name, offset } => {
                read_tools.catch_up().await?;
                return read_tools.read_download(name, offset.unwrap_or(0)).await;
            }
            BrowserTool::TakeScreenshot { target, full_page } => {
                return read_tools.take_screenshot(target, full_page == Some(true)).await;
            }
            BrowserTool::WaitFor { time, text, text_gone } if text.is_some() || text_gone.is_some() => {
                let longest = time.map_or(Ok(LONGEST_WAIT), seconds)?;
                let waiting = async {
                    for (text, is_to_go) in [(text_gone, true), (text, false)] {
                        let Some(text) = text else { continue };
                        read_tools.wait_for_text(&text, is_to_go, longest, cancelled).await?;
                    }
                    read_tools.catch_up().await
                };
                waiting.await
            }
            tool => {
                let last_clicked = &mut self.last_clicked;
                let mut action_tools =
                    ActionTools { session, output: read_tools.output, cancelled, last_clicked, has_acted: false };
                let acted = act(&mut action_tools, tool).await;
                if action_tools.has_acted && !matches!(acted, Err(ToolFault::Ended(_))) {
                    session.look_again().await?;
                }
                acted
            }
        };
        match outcome {
            Err(ToolFault::Failed(why)) => read_tools.output.fail(why),
            other => other?,
        }
        read_tools.show_page(&mut self.shown, false).await
    }

    async fn close_browser(&mut self, session: &Session, why: CloseReason, lack_of_page: String) -> Result<(), Ending> {
        self.lack_of_page = Some(lack_of_page);
        self.shown = Shown::default();
        self.last_clicked = None;
        session.close_browser(why).await
    }

    pub async fn close_idle_browser(&mut self) {
        let SessionPhase::Open(session) = &self.phase else { return };
        let session = session.clone();
        let lack =
            format!("the browser was closed at {} after {} without a call", self.shown.url, self.config.idle_timeout);
        if let Err(fault) = self.close_browser(&session, CloseReason::Idle, lack.clone()).await {
            self.lack_of_page = Some(format!("{lack}, and its logins were lost ({})", fault.message));
        }
    }

    /// A browser can be replaced. Any other ending is the conversation's. Returns what to tell the client.
    async fn handle_ending(&mut self, ending: Ending) -> String {
        let SessionPhase::Open(session) = &self.phase else { return String::new() };
        let session = session.clone();
        let why = session
            .config()
            .masker
            .mask_distinctive(&ending.message.clone().worded(self.config.wording))
            .into_owned();
        if ending.code == Code::Browser {
            let lack = format!("the browser failed ({why})");
            let _ = self.close_browser(&session, CloseReason::Broken, lack.clone()).await;
            return format!(
                "{lack}. An action that was under way may or may not have happened; browser_navigate starts anew"
            );
        }
        drop(session);
        let over = format!("this conversation is over ({}): {why}", ending.code);
        self.finish(ending, over.clone()).await;
        over
    }

    pub async fn end(&mut self) {
        self.finish(Code::Done.because("the conversation ended"), "this conversation has ended".into())
            .await;
    }

    async fn finish(&mut self, ending: Ending, over: String) {
        self.lack_of_page = Some(over.clone());
        if let SessionPhase::Open(session) = std::mem::replace(&mut self.phase, SessionPhase::Over(over))
            && let Some(session) = Arc::into_inner(session)
        {
            let code = ending.code;
            let outcome = session.finish(ending).await;
            if outcome.code != code || !outcome.unsaved.is_empty() {
                tracing::warn!("a conversation ended badly: {}", outcome.message);
            }
        }
    }
}
