//! Serves one conversation to the commands of a shell, over a socket: a JSON line in, and JSON lines out.

use super::calls::CallUpdate;
use super::config::ServerConfig;
use super::dispatcher::Dispatcher;
use super::output::ToolOutput;
use super::tools::PREFIX;
use bucle_core::Escalation;
use bucle_core::text::one_line;
use bucle_os::{LocalListener, LocalStream};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{io, path::Path, sync::Arc, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinSet;
use tokio::time::timeout;

const CONVERSATION: &str = "shell";
const MAX_REQUEST: u64 = 4 << 20;
const MAX_COMMANDS: usize = 64;
/// For a command to send its call, or to take an answer.
const COMMAND_TIME: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct ShellCall {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShellUpdate {
    /// The command answers with a line that says `true` or `false`.
    Question(Escalation),
    Finished {
        texts: Vec<String>,
        picture: Option<Arc<str>>,
        is_error: bool,
    },
}

/// Until it is told to close, or has had no command for the idle timeout.
pub async fn serve_shell(
    config: ServerConfig,
    mut listener: LocalListener,
    socket: &Path,
    stopped: impl Future<Output = ()>,
) -> io::Result<()> {
    let idle_timeout = config.idle_timeout.0;
    let dispatcher = Dispatcher::open(config);
    let mut commands = JoinSet::new();
    let mut stopped = std::pin::pin!(stopped);
    let closer = loop {
        tokio::select! {
            accepted = listener.accept(), if commands.len() < MAX_COMMANDS => {
                if let Ok(stream) = accepted {
                    commands.spawn(answer(dispatcher.clone(), stream));
                }
            }
            Some(ended) = commands.join_next() => {
                if let Ok(Ok(Some(closer))) = ended {
                    break Some(closer);
                }
            }
            () = tokio::time::sleep(idle_timeout), if commands.is_empty() => break None,
            () = &mut stopped => break None,
        }
    };
    std::fs::remove_file(socket)?;
    dispatcher.close().await;
    // That command returns only now, when the trace, the permit and the login are saved.
    drop(closer);
    Ok(())
}

/// Returns the connection of a command that closes the session.
async fn answer(dispatcher: Arc<Dispatcher>, mut stream: LocalStream) -> io::Result<Option<LocalStream>> {
    let (reader, mut writer) = tokio::io::split(&mut stream);
    let mut lines = BufReader::new(reader.take(MAX_REQUEST)).lines();
    let request = timeout(COMMAND_TIME, lines.next_line()).await??.unwrap_or_default();
    let ShellCall { tool, arguments } = serde_json::from_str(&request)?;
    let call = dispatcher.call(&tool, arguments, |_| Ok((CONVERSATION.into(), None)));
    let unknown = || ToolOutput::error(format!("there is no tool {:?}", one_line(&tool, 100)));
    let mut call = call.unwrap_or_else(|| super::calls::ToolCall::answered(unknown()));
    let mut send =
        async |update| timeout(COMMAND_TIME, writer.write_all(format!("{}\n", json!(update)).as_bytes())).await?;
    let mut open_question = None;
    loop {
        tokio::select! {
            update = call.next() => match update {
                CallUpdate::Progress(_) => {}
                CallUpdate::Question(escalation, answer) => {
                    open_question = Some(answer);
                    send(ShellUpdate::Question(escalation)).await?;
                }
                CallUpdate::Finished(output) => {
                    send(ShellUpdate::Finished { texts: output.texts(), picture: output.picture, is_error: output.is_error }).await?;
                    break;
                }
            },
            // A command that is killed cancels its call.
            line = lines.next_line() => match (line?, open_question.take()) {
                (Some(line), Some(answer)) => drop(answer.send(line == "true")),
                _ => return Ok(None),
            },
        }
    }
    Ok((tool.strip_prefix(PREFIX) == Some("close")).then_some(stream))
}
