//! A connection that outlasts its coordinator's restarts.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tonic::Status;

use crate::{Access, Client, describe, is_transient};

const FIRST_PAUSE: Duration = Duration::from_millis(20);

/// Far shorter than a lease, so that a worker is back before a restarted coordinator gives up on it.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The way to whichever coordinator an access file names at the moment.
pub struct Link {
    access_file: PathBuf,
    client: Mutex<Option<Client>>,
    /// Keeps an outage to two lines of the log, however many calls it interrupts.
    is_down: AtomicBool,
}

impl Link {
    /// Nothing is read or dialled before the first call.
    pub fn new(access_file: PathBuf) -> Self {
        Self { access_file, client: Mutex::default(), is_down: AtomicBool::new(false) }
    }

    /// Repeats a call until a coordinator answers it, be the answer a result or a refusal.
    pub async fn call<T, F>(&self, mut call: impl FnMut(Client) -> F) -> Result<T, Status>
    where
        F: Future<Output = Result<T, Status>>,
    {
        let mut pause = FIRST_PAUSE;
        loop {
            let answer = match self.client().await {
                Ok(client) => call(client).await,
                Err(status) => Err(status),
            };
            match answer {
                Err(status) if is_transient(&status) => self.disconnect(&status).await,
                answer => {
                    if self.is_down.swap(false, Ordering::Relaxed) {
                        tracing::info!("reached the coordinator");
                    }
                    return answer;
                }
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn client(&self) -> Result<Client, Status> {
        let mut current = self.client.lock().await;
        if let Some(client) = &*current {
            return Ok(client.clone());
        }
        // A cluster may start its workers before their coordinator has written the file.
        let client = Access::read(&self.access_file)
            .and_then(|access| Client::new(&access))
            .map_err(|error| Status::unavailable(error.to_string()))?;
        Ok(current.insert(client).clone())
    }

    async fn disconnect(&self, status: &Status) {
        *self.client.lock().await = None;
        if !self.is_down.swap(true, Ordering::Relaxed) {
            tracing::warn!("{}; waiting", describe(status));
        }
    }
}
