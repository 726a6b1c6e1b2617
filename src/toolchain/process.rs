//! Starts programs, never through a shell, and says how they ended.

use super::failure::cause;
use super::temporary::{send, uninterrupted};
use super::{Context, Failure, Result};
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// Runs a tool that prints its own errors.
pub fn run(command: &mut Command) -> Result<()> {
    let status = status(command)?;
    check(command, status)
}

pub fn status(command: &mut Command) -> Result<ExitStatus> {
    Running::start(command, false)?.child.wait().cannot("wait for", command.get_program())
}

/// What a tool may use.
pub struct Allowance {
    pub output_bytes: u64,
    pub memory_bytes: u64,
    pub cpu_seconds: u64,
}

/// Runs a tool for its standard output. Gives `None` as soon as it passes its allowance.
pub fn capture(command: &mut Command, allowance: &Allowance) -> Result<Option<Vec<u8>>> {
    let limits = [(libc::RLIMIT_DATA, allowance.memory_bytes), (libc::RLIMIT_CPU, allowance.cpu_seconds)];
    let confine = move || {
        for (resource, most) in limits {
            // SAFETY: the pointer is valid. The call fails only where a tighter limit stands already.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        }
        Ok(())
    };
    // SAFETY: the closure makes system calls and nothing else.
    unsafe { command.pre_exec(confine) };
    let mut running = Running::start(command.stdout(Stdio::piped()), false)?;
    let mut bytes = Vec::with_capacity(1 << 18);
    let pipe = running.child.stdout.take().expect("standard output is piped");
    pipe.take(allowance.output_bytes + 1).read_to_end(&mut bytes).cannot("read from", command.get_program())?;
    if bytes.len() as u64 > allowance.output_bytes {
        return Ok(None);
    }
    let (status, usage) = running.wait_with_usage().cannot("wait for", command.get_program())?;
    // A compiler's driver hides how its child ended, so a failure near a limit is put down to it.
    let seconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) as u64;
    let near_a_limit =
        seconds * 2 > allowance.cpu_seconds || usage.ru_maxrss as u64 * 1024 * 3 > allowance.memory_bytes;
    if near_a_limit && !status.success() {
        return Ok(None);
    }
    check(command, status).map(|()| Some(bytes))
}

/// What a command printed on both of its streams, and its status unless it ran out of time.
pub struct Logged {
    pub status: Option<ExitStatus>,
    pub log: String,
}

impl Logged {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a command out of the user's sight. At the time limit it is killed with all that it started.
pub fn logged(command: &mut Command, limit: Duration) -> Result<Logged> {
    let program = command.get_program().to_owned();
    let mut file = tempfile::tempfile().cannot("make a log for", &program)?;
    let shared = || file.try_clone().cannot("make a log for", &program);
    command.stdin(Stdio::null()).stdout(shared()?).stderr(shared()?);
    let status = Running::start(command, true)?.child.wait_timeout(limit).cannot("wait for", &program)?;
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).cannot("read the log of", &program)?;
    Ok(Logged { status, log: String::from_utf8_lossy(&bytes).into_owned() })
}

/// What a tool says to a question such as `--version`, if it answers.
pub fn ask(command: &mut Command) -> Option<String> {
    logged(command, Duration::from_secs(60)).ok().filter(Logged::succeeded).map(|answer| answer.log)
}

/// A child that is known to the interrupt handler, and is killed if it is dropped while it runs.
struct Running {
    child: Child,
    id: i32,
}

impl Running {
    fn start(command: &mut Command, own_group: bool) -> Result<Self> {
        if own_group {
            command.process_group(0);
        }
        let mut pending = uninterrupted();
        let child = command.spawn().map_err(|error| cannot_start(command, &error))?;
        let id = if own_group { -(child.id() as i32) } else { child.id() as i32 };
        pending.children.push(id);
        Ok(Self { child, id })
    }

    fn wait_with_usage(self) -> io::Result<(ExitStatus, libc::rusage)> {
        // SAFETY: zeroes are a valid `rusage`, and both pointers outlive the call.
        let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
        if unsafe { libc::wait4(self.child.id() as i32, &mut status, 0, &mut usage) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((ExitStatus::from_raw(status), usage))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            send(self.id, libc::SIGKILL);
            self.child.wait().ok();
        }
        uninterrupted().children.retain(|&id| id != self.id);
    }
}

fn cannot_start(command: &Command, error: &io::Error) -> Failure {
    Failure::Usage(format!("cannot start `{}`: {}", command.get_program().display(), cause(error)))
}

fn check(command: &Command, status: ExitStatus) -> Result<()> {
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Failure::Reported),
        None => Err(Failure::Usage(format!("`{}` {}", command.get_program().display(), ending(status)))),
    }
}

/// How a program ended, as words that follow its name.
pub fn ending(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => {
            let name = signal_hook::low_level::signal_name(signal);
            format!("was killed by {}", name.map_or_else(|| format!("signal {signal}"), str::to_owned))
        }
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

/// The status as a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
