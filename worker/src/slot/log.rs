//! The end of what a slot or a program has printed.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use odesweep_proto::MAX_LOG_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Clones share one log.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Tail>>);

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    has_news: bool,
}

impl Log {
    /// Copies a process's output here and to `ours`, until it ends.
    pub(crate) async fn record(
        self,
        mut output: impl AsyncRead + Unpin,
        mut ours: impl AsyncWrite + Unpin,
    ) {
        let mut buffer = vec![0; MAX_LOG_BYTES];
        while let Ok(count @ 1..) = output.read(&mut buffer).await {
            self.push(&buffer[..count]);
            // A worker outlives its terminal.
            ours.write_all(&buffer[..count]).await.and(ours.flush().await).ok();
        }
    }

    fn push(&self, bytes: &[u8]) {
        let mut tail = self.tail();
        tail.bytes.extend(bytes);
        let excess = tail.bytes.len().saturating_sub(MAX_LOG_BYTES);
        tail.bytes.drain(..excess);
        tail.has_news = true;
    }

    pub(crate) fn clear(&self) {
        *self.tail() = Tail::default();
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(self.tail().bytes.make_contiguous()).into_owned()
    }

    /// The text, if it has changed since this was last called.
    pub(crate) fn news(&self) -> Option<String> {
        let has_news = std::mem::take(&mut self.tail().has_news);
        has_news.then(|| self.text())
    }

    fn tail(&self) -> MutexGuard<'_, Tail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
