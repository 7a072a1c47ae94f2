//! Answers one client's requests, in the protocol's revisions with a handshake and in those without.

use super::arguments::BrowserTool;
use super::calls::{CallUpdate, ToolCall};
use super::dispatcher::{Dispatcher, ParkedCall};
use super::output::ToolOutput;
use super::results;
use super::tools::{TOOLS, Tool};
use bucle_core::text::{one_line, printable};
use bucle_core::{Escalation, random_hex};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RequestHandle};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// The argument that names a conversation where the protocol has no sessions.
const SESSION: &str = "session";
const APPROVAL: &str = "approval";
/// The one field of the approval's form.
const APPROVE: &str = "approve";

type Context = RequestContext<RoleServer>;

pub struct ClientHandler {
    dispatcher: Arc<Dispatcher>,
    is_over_http: bool,
    /// Names its conversation.
    key: String,
}

impl Drop for ClientHandler {
    fn drop(&mut self) {
        self.dispatcher.release(&self.key);
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

fn complete(output: &ToolOutput) -> Result<CallToolResponse, ErrorData> {
    typed(output.to_result()).map(CallToolResponse::Complete)
}

fn has_handshake(context: &Context) -> bool {
    context
        .protocol_version()
        .is_none_or(|version| version.as_str() < ProtocolVersion::V_2026_07_28.as_str())
}

fn can_ask_person(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Some clients accept a form that has no fields without showing it, so the person has to tick one.
fn elicitation(escalation: &Escalation) -> Value {
    let Escalation { action, origin, why, .. } = escalation;
    let action: String = printable(action).lines().map(|line| format!("| {line}\n")).collect();
    let place = if origin.is_empty() { String::new() } else { format!("on {}\n", one_line(origin, 200)) };
    let message = format!("The agent wants to:\n{action}{place}{}\nAllow it?", one_line(why, 1000));
    let choice = json!({"type": "boolean", "title": "Allow this action", "default": false});
    let schema = json!({"type": "object", "properties": {APPROVE: choice}, "required": [APPROVE]});
    let params = json!({"message": message, "requestedSchema": schema});
    json!({"method": "elicitation/create", "params": params})
}

fn is_approval(reply: &Value) -> bool {
    reply["action"] == "accept" && reply["content"][APPROVE] == true
}

/// Takes its question off the person's screen, unless that was answered.
struct OpenQuestion(Option<RequestHandle<RoleServer>>);

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        if let Some(question) = self.0.take() {
            tokio::spawn(question.cancel(Some("the run no longer waits for the answer".into())));
        }
    }
}

async fn ask_person(escalation: &Escalation, context: &Context) -> Option<bool> {
    let request = ServerRequest::ElicitRequest(typed::<ElicitRequest>(elicitation(escalation)).ok()?);
    let asked = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
    let mut open = OpenQuestion(asked.ok());
    let reply = (&mut open.0.as_mut()?.rx).await;
    open.0 = None;
    Some(is_approval(&json!(reply.ok()?.ok()?)))
}

impl ClientHandler {
    pub fn new(dispatcher: Arc<Dispatcher>, is_over_http: bool) -> Self {
        Self { dispatcher, is_over_http, key: random_hex::<16>() }
    }

    fn needs_session_argument(&self, context: &Context) -> bool {
        self.is_over_http && !has_handshake(context)
    }

    fn start_call(
        &self,
        name: &str,
        mut arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<ToolCall, ErrorData> {
        let needs_session = self.needs_session_argument(context);
        let session = (needs_session && Tool::called(name).is_some())
            .then(|| arguments.remove(SESSION))
            .flatten();
        let conversation = |tool: &BrowserTool| match session.as_ref().and_then(Value::as_str) {
            _ if !needs_session => Ok((self.key.clone(), None)),
            Some(key) if self.dispatcher.knows(key) => Ok((key.into(), None)),
            None if matches!(tool, BrowserTool::Navigate { .. }) => {
                let key = random_hex::<12>();
                let preface = format!("Give `{SESSION}` in every later call: {key}");
                Ok((key, Some(preface)))
            }
            _ => Err(format!("give the `{SESSION}` that browser_navigate told; without one, it starts anew")),
        };
        let unknown = || ErrorData::invalid_params(format!("there is no tool {:?}", one_line(name, 100)), None);
        self.dispatcher.call(name, arguments, conversation).ok_or_else(unknown)
    }

    fn resume_call(&self, handle: &str, request: &Value, replies: &Value) -> Result<ToolCall, String> {
        let parked = self.dispatcher.take_parked(handle).filter(|parked| parked.request == *request);
        let ParkedCall { call, answer, .. } = parked.ok_or("that question is not open, or belongs to another call")?;
        let _ = answer.send(is_approval(&replies[APPROVAL]));
        Ok(call)
    }

    async fn follow(
        &self,
        mut call: ToolCall,
        request: Value,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        loop {
            match call.next().await {
                CallUpdate::Finished(output) => return complete(&output),
                CallUpdate::Progress(text) => {
                    call.reports += 1;
                    let Some(token) = context.meta.get_progress_token() else { continue };
                    let report = ProgressNotificationParam::new(token, call.reports.into()).with_message(text);
                    let _ = context.peer.notify_progress(report).await;
                }
                CallUpdate::Question(..) if !can_ask_person(context) => {}
                CallUpdate::Question(escalation, mut answer) if has_handshake(context) => {
                    let is_approved = tokio::select! {
                        is_approved = ask_person(&escalation, context) => is_approved == Some(true),
                        () = answer.closed() => false,
                    };
                    let _ = answer.send(is_approved);
                }
                CallUpdate::Question(escalation, answer) => {
                    let handle = self.dispatcher.park(ParkedCall { call, answer, request });
                    let questions = json!({APPROVAL: elicitation(&escalation)});
                    let result =
                        json!({"resultType": "input_required", "inputRequests": questions, "requestState": handle});
                    return typed(result).map(CallToolResponse::InputRequired);
                }
            }
        }
    }
}

impl ServerHandler for ClientHandler {
    fn get_info(&self) -> ServerConfig {
        let spec = &self.dispatcher.config.session;
        let secrets = spec
            .secrets
            .iter()
            .filter(|secret| secret.purpose.is_typed())
            .map(|secret| format!("Secret {{{{{}}}}} is for {}.", secret.name, secret.origin));
        let files = spec.files.uploads.iter().filter_map(|path| path.file_name());
        let files = files.map(|name| format!("File {:?} can be uploaded.", name.to_string_lossy()));
        let lines: Vec<_> = secrets.chain(files).collect();
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("bucle", env!("CARGO_PKG_VERSION"));
        info.instructions = (!lines.is_empty()).then(|| lines.join("\n"));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let config = &self.dispatcher.config;
        let offered = TOOLS.iter().filter(|tool| config.lists_mouse_tools || !tool.is_for_vision);
        let mut listed = Vec::from_iter(offered.map(Tool::listing));
        for tool in listed.iter_mut().filter(|_| self.needs_session_argument(&context)) {
            tool["inputSchema"]["properties"][SESSION] = json!({"type": "string"});
        }
        listed.extend((!config.goals.is_empty()).then(results::listing));
        listed.extend(config.goals.iter().map(|goal| goal.listing.clone()));
        typed(listed.into()).map(ListToolsResult::with_all_items)
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let arguments = params.arguments.unwrap_or_default();
        let request = json!([params.name, arguments]);
        let call = match &params.request_state {
            Some(handle) => self.resume_call(handle, &request, &json!(params.input_responses)),
            None => Ok(self.start_call(&params.name, arguments, &context)?),
        };
        let call = match call {
            Ok(call) => call,
            Err(why) => return complete(&ToolOutput::error(why)),
        };
        let followed = context.ct.run_until_cancelled(self.follow(call, request, &context)).await;
        followed.unwrap_or_else(|| complete(&ToolOutput::error("the call was cancelled")))
    }
}
