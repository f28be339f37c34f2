//! The one thread that owns the scheduler and the store.
//!
//! It takes every call that is waiting, runs them all in one transaction, commits, and only then
//! answers them. So nothing is acknowledged before it is durable, and the busier the coordinator
//! is, the more calls share each flush to disk.

mod core;
mod races;
mod view;

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use odesweep_proto::v1::AcquireResponse;
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::sync::CancellationToken;
use tonic::Status;

pub(crate) use self::core::Core;
use crate::StoreError;
use crate::scheduler::{Offer, Ticket};

type Work = Box<dyn FnOnce(&mut Core) -> Result<(), StoreError> + Send>;

enum Message {
    Work(Work),
    Stop,
}

/// The way to the engine's thread.
#[derive(Clone)]
pub(crate) struct Engine {
    inbox: Sender<Message>,
    commits: watch::Receiver<()>,
    tickets: Arc<AtomicU64>,
}

impl Engine {
    /// Starts the thread, which cancels `stopped` as it ends. If the store fails, the scheduler is
    /// ahead of the disk; the thread then ends with the error, and a restart finds the truth.
    pub(crate) fn start(
        core: Core,
        stopped: CancellationToken,
    ) -> (Self, JoinHandle<Result<(), StoreError>>) {
        let (inbox, messages) = mpsc::channel();
        let (committed, commits) = watch::channel(());
        let thread = spawn_blocking(move || {
            let _stopped = stopped.drop_guard();
            run(core, &messages, &committed)
        });
        (Self { inbox, commits, tickets: Arc::default() }, thread)
    }

    /// Runs `call` on the thread, and gives its answer once what it wrote is committed.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Core) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Status> {
        let (reply, answer) = oneshot::channel();
        self.send(move |core| {
            match call(core) {
                Err(error @ StoreError::Database(_)) => return Err(error),
                answer => core.answer_after_commit(reply, answer.map_err(Status::from)),
            }
            Ok(())
        });
        answer.await.map_err(stopping)?
    }

    /// Waits for work, with up to `extra` further leases. Dropping the future withdraws the offer.
    pub(crate) async fn acquire(
        &self,
        offer: Offer,
        extra: u32,
    ) -> Result<AcquireResponse, Status> {
        let ticket = Ticket(self.tickets.fetch_add(1, Ordering::Relaxed));
        let (reply, answer) = oneshot::channel();
        self.send(move |core| {
            core.offer(ticket, offer, extra, reply);
            Ok(())
        });
        let _withdrawal = Withdrawal { engine: self, ticket };
        answer.await.map_err(stopping)?
    }

    /// Is marked as changed by every commit that changed any progress, and closes when the engine stops.
    pub(crate) fn commits(&self) -> watch::Receiver<()> {
        self.commits.clone()
    }

    /// Lets the thread finish the calls that it has, and end.
    pub(crate) fn stop(&self) {
        self.inbox.send(Message::Stop).ok();
    }

    /// If the thread has ended, `work` is dropped, and with it the sender that a caller waits on.
    fn send(&self, work: impl FnOnce(&mut Core) -> Result<(), StoreError> + Send + 'static) {
        self.inbox.send(Message::Work(Box::new(work))).ok();
    }
}

struct Withdrawal<'a> {
    engine: &'a Engine,
    ticket: Ticket,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let ticket = self.ticket;
        self.engine.send(move |core| {
            core.withdraw(ticket);
            Ok(())
        });
    }
}

/// What a call gets when the engine ends before answering it.
pub(crate) fn stopping(_: impl std::error::Error) -> Status {
    Status::unavailable("the coordinator is stopping")
}

fn run(
    mut core: Core,
    messages: &Receiver<Message>,
    committed: &watch::Sender<()>,
) -> Result<(), StoreError> {
    let mut is_stopping = false;
    while !is_stopping {
        let until = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        let first = match messages.recv_timeout(core.next_deadline().map_or(Duration::MAX, until)) {
            Ok(message) => Some(message),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        // Every heartbeat that arrived before this moment is in the batch, so however long the last
        // batch took, no lease expires because the coordinator was too busy to listen.
        core.begin(Instant::now())?;
        let batch: Vec<_> = iter::chain(first, messages.try_iter()).collect();
        for message in batch {
            match message {
                Message::Work(work) => work(&mut core)?,
                Message::Stop => is_stopping = true,
            }
            core.carry_out_actions()?;
        }
        if core.commit()? {
            committed.send_replace(());
        }
    }
    Ok(())
}
