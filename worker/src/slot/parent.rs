//! The worker's end of a slot.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use futures::{SinkExt, StreamExt};
use odesweep_proto::v1::{SlotCommand, SlotEvent, slot_command, slot_event};
use prost::Message;
use prost::bytes::Bytes;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::stderr;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::log::Log;
use crate::error::Fault;
use crate::{Config, Device};

/// How long to wait for a slot's last words. A process that it started can keep the pipe open.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A process that is stuck in a driver or a network file system may never start, and never die.
const TIME_TO_START: Duration = Duration::from_secs(600);
const TIME_TO_DIE: Duration = Duration::from_secs(30);

/// A child process that runs one trial at a time.
pub(crate) struct Slot {
    process: Child,
    socket: Framed<UnixStream, LengthDelimitedCodec>,
    log: Log,
    recording: Option<JoinHandle<()>>,
    /// The kernel's count when the process started.
    memory_kills: Option<u64>,
    /// Once it has been given a program: that one's folder, and the process group that it shares with the slot.
    programs: Option<(TempDir, Option<Pid>)>,
}

impl Slot {
    pub(crate) fn spawn(config: &Config, device: &Device) -> io::Result<Self> {
        let (ours, theirs) = StdUnixStream::pair()?;
        let (output, printed) = io::pipe()?;
        let process = Command::new(&config.slot_program)
            .args(&config.slot_arguments)
            .args(&device.slot_arguments)
            .envs(device.gpu.iter().map(|gpu| ("CUDA_VISIBLE_DEVICES", gpu)))
            .stdin(OwnedFd::from(theirs))
            .stdout(printed.try_clone()?)
            .stderr(printed)
            // Ctrl-C goes to the terminal's whole process group, and would look like a crash here.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        ours.set_nonblocking(true)?;
        let socket = Framed::new(UnixStream::from_std(ours)?, super::codec());
        let (log, output) = (Log::default(), pipe::Receiver::from_owned_fd(output.into())?);
        let recording = Some(tokio::spawn(log.clone().record(output, stderr())));
        Ok(Self { process, socket, log, recording, memory_kills: memory_kills(), programs: None })
    }

    /// Waits for the process to say that it has started.
    pub(crate) async fn ready(&mut self) -> Result<(), Fault> {
        let started = timeout(TIME_TO_START, self.next_event()).await;
        started.map_err(io::Error::from)?.map(drop)
    }

    pub(crate) async fn send(&mut self, command: slot_command::Kind) -> Result<(), Fault> {
        let message = SlotCommand { kind: Some(command) }.encode_to_vec();
        match self.socket.send(Bytes::from(message)).await {
            // The process has ended, and `next_event` tells how.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            sent => Ok(sent?),
        }
    }

    /// Safe to cancel: no event is lost.
    pub(crate) async fn next_event(&mut self) -> Result<slot_event::Kind, Fault> {
        let Some(Ok(frame)) = self.socket.next().await else {
            let status = self.process.wait().await?;
            let was_killed = status.signal() == Some(Signal::KILL.as_raw());
            let for_memory = was_killed && memory_kills() > self.memory_kills;
            return Err(if for_memory { Fault::KilledForMemory } else { Fault::Crashed(status) });
        };
        let event = SlotEvent::decode(frame).map_err(io::Error::from)?;
        Ok(event.kind.ok_or_else(|| io::Error::other("it sent an unknown event"))?)
    }

    /// A private folder for the programs that it runs, which goes when it does.
    pub(crate) fn scratch(&mut self) -> io::Result<&Path> {
        let programs = match self.programs.take() {
            Some(programs) => programs,
            None => {
                let mut folder = tempfile::Builder::new();
                folder.prefix("odesweep-").permissions(fs::Permissions::from_mode(0o700));
                (
                    folder.tempdir()?,
                    self.process.id().and_then(|id| Pid::from_raw(id.cast_signed())),
                )
            }
        };
        Ok(self.programs.insert(programs).0.path())
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    /// Ends the process, unless it has ended, and waits until it is gone and its log is whole.
    pub(crate) async fn kill(&mut self) {
        if let Some(group) = self.programs.as_mut().and_then(|(_, group)| group.take()) {
            // It fails only if the group is empty already.
            kill_process_group(group, Signal::KILL).ok();
        }
        if self.process.id().is_some()
            && let Err(error) =
                timeout(TIME_TO_DIE, self.process.kill()).await.map_err(io::Error::from).flatten()
        {
            tracing::warn!("cannot end a slot's process: {error}");
        }
        if let Some(recording) = self.recording.take() {
            timeout(LAST_WORDS, recording).await.ok();
        }
    }
}

/// How many processes Linux has killed for want of memory, be it the machine's or a cgroup's.
fn memory_kills() -> Option<u64> {
    let counters = fs::read_to_string("/proc/vmstat").ok()?;
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
