//! Starting programs, and standing in for them.

use std::io;
use std::path::Path;
use std::process::{Child, ExitCode, ExitStatus};
use std::process::{Command, Stdio};

/// A signal that would end guard goes to the child, whose last output guard must still show.
#[cfg(unix)]
pub fn pass_signals_to(child: &Child) -> io::Result<()> {
    use std::io::IsTerminal;

    use rustix::process::{Pid, Signal, kill_process};

    let (child, passed) = (
        Pid::from_child(child),
        [Signal::TERM, Signal::HUP, Signal::INT],
    );
    let mut signals = signal_hook::iterator::Signals::new(passed.map(Signal::as_raw))?;
    // A terminal sends Ctrl-C to the child too, and a second one would cut its clean-up short.
    let is_shared = |signal: &Signal| *signal == Signal::INT && io::stdin().is_terminal();
    std::thread::spawn(move || {
        let received = signals.forever().filter_map(Signal::from_named_raw);
        for signal in received.filter(|signal| !is_shared(signal)) {
            // With the child gone, only something that it left behind keeps guard waiting.
            if kill_process(child, signal).is_err() {
                std::process::exit(128 + signal.as_raw());
            }
        }
    });
    Ok(())
}

/// The console sends Ctrl-C to both, and Windows has no other signal.
#[cfg(windows)]
pub fn pass_signals_to(_: &Child) -> io::Result<()> {
    Ok(())
}

/// As a shell reports it: 128 plus the number of a signal that ended the program.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Starts another guard, which goes on after this one has answered.
pub fn start_in_background(args: &[&str], folder: &Path) -> io::Result<()> {
    Command::new(std::env::current_exe()?)
        .args(args)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
}

/// Lets the person's own programs run first, where the system has a way to.
pub fn lower_priority() {
    #[cfg(unix)]
    super::OrLog::or_log(rustix::process::nice(10));
}

#[cfg(unix)]
pub use std::os::fd::AsFd as Output;
#[cfg(windows)]
pub use std::os::windows::io::AsHandle as Output;

/// Whether a standard stream is a regular file, and no pipe or terminal.
pub fn is_redirected_to_file(output: &impl Output) -> bool {
    #[cfg(unix)]
    let copy = output.as_fd().try_clone_to_owned();
    #[cfg(windows)]
    let copy = output.as_handle().try_clone_to_owned();
    copy.map(std::fs::File::from)
        .is_ok_and(|file| is_redirect_target(&file))
}

#[cfg(unix)]
fn is_redirect_target(file: &std::fs::File) -> bool {
    use rustix::fs::OFlags;
    // No shell's redirect opens a file so. Droid does, to collect what the model will read.
    let is_collected = rustix::fs::fcntl_getfl(file)
        .is_ok_and(|flags| flags.contains(OFlags::RDWR | OFlags::APPEND));
    !is_collected && file.metadata().is_ok_and(|it| it.is_file())
}

/// There, the metadata calls a pipe a file too.
#[cfg(windows)]
fn is_redirect_target(file: &std::fs::File) -> bool {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};
    // SAFETY: the handle is open for as long as `file` lives.
    unsafe { GetFileType(file.as_raw_handle()) == FILE_TYPE_DISK }
}
