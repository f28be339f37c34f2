//! The worker's end of a slot.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;

use futures::{SinkExt, StreamExt};
use odesweep_proto::v1::slot_event::Kind;
use odesweep_proto::v1::{Assignment, SlotEvent};
use prost::Message;
use prost::bytes::Bytes;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::Config;
use crate::error::Fault;

/// A child process that runs one trial at a time.
pub(crate) struct Slot {
    process: Child,
    socket: Framed<UnixStream, LengthDelimitedCodec>,
}

impl Slot {
    pub(crate) fn spawn(config: &Config) -> io::Result<Self> {
        let (ours, theirs) = StdUnixStream::pair()?;
        let process = Command::new(&config.slot_program)
            .args(&config.slot_arguments)
            .stdin(OwnedFd::from(theirs))
            .stdout(io::stderr())
            // Ctrl-C goes to the terminal's whole process group, and would look like a crash here.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        ours.set_nonblocking(true)?;
        Ok(Self { process, socket: Framed::new(UnixStream::from_std(ours)?, super::codec()) })
    }

    /// Waits for the process to say that it has started.
    pub(crate) async fn ready(&mut self) -> Result<(), Fault> {
        self.next_event().await.map(drop)
    }

    pub(crate) async fn assign(&mut self, assignment: &Assignment) -> Result<(), Fault> {
        Ok(self.socket.send(Bytes::from(assignment.encode_to_vec())).await?)
    }

    /// Safe to cancel: no event is lost.
    pub(crate) async fn next_event(&mut self) -> Result<Kind, Fault> {
        let Some(Ok(frame)) = self.socket.next().await else {
            return Err(Fault::Crashed(self.process.wait().await?));
        };
        let event = SlotEvent::decode(frame).map_err(io::Error::from)?;
        Ok(event.kind.ok_or_else(|| io::Error::other("it sent an unknown event"))?)
    }

    /// Ends the process and waits until it is gone.
    pub(crate) async fn kill(mut self) {
        if let Err(error) = self.process.kill().await {
            tracing::warn!("cannot end a slot's process: {error}");
        }
    }
}
