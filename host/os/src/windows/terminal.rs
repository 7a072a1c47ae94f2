//! A console cannot be polled for a whole line, so a thread reads it from the first question on.

use std::io::{BufRead, Read};
use std::os::windows::io::AsRawHandle;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::sync::{LazyLock, Mutex};
use windows_sys::Win32::System::Console::FlushConsoleInputBuffer;

const MAX_LINE: u64 = 256;
const MAX_LINES: usize = 100;

static LINES: LazyLock<Mutex<Receiver<String>>> = LazyLock::new(|| {
    let (sender, lines) = sync_channel(MAX_LINES);
    std::thread::spawn(move || {
        let mut line = String::new();
        while let Ok(1..) = std::io::stdin().lock().take(MAX_LINE).read_line(&mut line) {
            let _ = sender.send(std::mem::take(&mut line));
        }
    });
    Mutex::new(lines)
});

pub fn typed_line() -> Option<String> {
    match LINES.lock().ok()?.try_recv() {
        Err(TryRecvError::Empty) => None,
        line => Some(line.unwrap_or_default()),
    }
}

pub fn discard_typed() {
    // SAFETY: with a handle that is no console's, the call fails.
    if unsafe { FlushConsoleInputBuffer(std::io::stdin().as_raw_handle()) } != 0 {
        while typed_line().is_some_and(|line| !line.is_empty()) {}
    }
}
