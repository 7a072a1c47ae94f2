//! A job object stands for a process group, and ends its processes when it is closed, as when the host is killed.

use super::checked;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, IntoRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::Duration;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Foundation::{CloseHandle, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, DETACHED_PROCESS,
};

/// An anonymous pipe can only block, so it is used from a thread, as a file is.
pub use tokio::fs::{File as PipeReader, File as PipeWriter};

pub const BROWSER_VARIABLES: &[&str] = &[
    "PATH",
    "SYSTEM",
    "WINDIR",
    "TEMP",
    "TMP",
    "USER",
    "HOME",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAM",
    "COMMONPROGRAM",
    "CHROME_",
];

/// A child gets every handle that can be inherited, so children are started one at a time.
static SPAWNING: Mutex<()> = Mutex::new(());

pub fn is_root() -> bool {
    false
}

/// The main thread has one megabyte.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
        thread
            .expect("a process can start one thread")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn set_inherited(handle: RawHandle, is_inherited: bool) -> io::Result<()> {
    // SAFETY: a handle that is not open makes the call fail.
    checked(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, is_inherited.into()) })
}

/// Whoever reads this process's output would otherwise wait for the child's end too.
fn keep_standard_streams() {
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        let _ = set_inherited(stream, false);
    }
}

fn job_for(process: RawHandle, memory: Option<u64>) -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | memory.map_or(0, |_| JOB_OBJECT_LIMIT_JOB_MEMORY);
    limits.JobMemoryLimit = memory.unwrap_or_default() as usize;
    // SAFETY: the job's handle is ours alone, and `limits` is of the class and size that are named.
    unsafe {
        let job = HandleOrNull::from_raw_handle(CreateJobObjectW(std::ptr::null(), std::ptr::null()));
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
        checked(AssignProcessToJobObject(job.as_raw_handle(), process))?;
        Ok(job)
    }
}

pub struct ProcessGroup(Child, OwnedHandle);

impl ProcessGroup {
    pub fn of_browser(mut command: Command) -> io::Result<(Self, PipeReader, PipeWriter, PipeReader)> {
        let _turn = SPAWNING.lock();
        let (commands, to_browser) = io::pipe()?;
        let (from_browser, replies) = io::pipe()?;
        let (errors_out, errors_in) = io::pipe()?;
        let ends = [commands.as_raw_handle(), replies.as_raw_handle()];
        keep_standard_streams();
        ends.into_iter().try_for_each(|end| set_inherited(end, true))?;
        command.arg(format!("--remote-debugging-io-pipes={},{}", ends[0].addr(), ends[1].addr()));
        let child = command
            .stderr(errors_in)
            .creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW)
            .spawn()?;
        // It holds a copy of the pipe's end.
        drop(command);
        let job = job_for(child.as_raw_handle(), None)?;
        let end = |handle: OwnedHandle| PipeReader::from_std(handle.into());
        Ok((Self(child, job), end(from_browser.into()), end(to_browser.into()), end(errors_out.into())))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.1.as_raw_handle(), 1) };
        let _ = self.0.wait();
    }
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn spawn_confined(
    command: &mut tokio::process::Command,
    _: Duration,
    memory: u64,
) -> io::Result<(tokio::process::Child, impl Sized + use<>)> {
    let _turn = SPAWNING.lock();
    // The system's own libraries look for it.
    command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
    let child = command.creation_flags(BELOW_NORMAL_PRIORITY_CLASS | CREATE_NO_WINDOW).spawn()?;
    let job = job_for(child.raw_handle().ok_or(io::ErrorKind::NotFound)?, Some(memory))?;
    Ok((child, job))
}

pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let _turn = SPAWNING.lock();
    keep_standard_streams();
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP).spawn()
}

pub fn redirect_errors(to: File) {
    let former = io::stderr().as_raw_handle();
    // SAFETY: the standard library asks for the handle anew at each write, so nothing holds on to the former one.
    unsafe {
        SetStdHandle(STD_ERROR_HANDLE, to.into_raw_handle());
        CloseHandle(former);
    }
}

pub fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + use<>> {
    let (mut interrupt, mut pause, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
        }
    })
}
