//! A connection that outlasts its coordinator's restarts.

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::Mutex;
use tonic::Status;

use crate::{Access, Client, blob, describe, is_transient};

const FIRST_PAUSE: Duration = Duration::from_millis(20);

/// Far shorter than a lease, so that a worker is back before a restarted coordinator gives up on it.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The way to whichever coordinator an access file names at the moment. The file need not exist
/// yet: a cluster may start its workers before their coordinator.
pub struct Link {
    access_file: PathBuf,
    state: Mutex<State>,
}

/// Only changes of state are logged, so an outage takes two lines however many calls it interrupts.
enum State {
    Untried,
    Up(Client),
    Down,
}

impl Link {
    /// Nothing is read or dialled before the first call.
    pub fn new(access_file: PathBuf) -> Self {
        Self { access_file, state: Mutex::new(State::Untried) }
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
                answer => return answer,
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// A name for the coordinator that lasts as long as its token, and gives nothing of it away.
    /// Waits until there is an access file.
    pub async fn coordinator_name(&self) -> String {
        loop {
            match Access::read(&self.access_file) {
                Ok(access) => return blob::digest(access.token.as_bytes()).to_string(),
                Err(error) => self.disconnect(&Status::unavailable(error.to_string())).await,
            }
            tokio::time::sleep(FIRST_PAUSE * 5).await;
        }
    }

    async fn client(&self) -> Result<Client, Status> {
        let mut state = self.state.lock().await;
        if let State::Up(client) = &*state {
            return Ok(client.clone());
        }
        let client = Client::connect(&self.access_file).await?;
        if let State::Down = mem::replace(&mut *state, State::Up(client.clone())) {
            tracing::info!("reached the coordinator");
        }
        Ok(client)
    }

    async fn disconnect(&self, status: &Status) {
        if !matches!(mem::replace(&mut *self.state.lock().await, State::Down), State::Down) {
            tracing::warn!("{}; waiting", describe(status));
        }
    }
}
