//! The results of the sweeps that are being looked at. A page never waits for a newer copy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use maud::{Markup, html};
use odesweep_analysis::Results;
use odesweep_proto::v1::{Progress, Revision};

use super::Site;
use crate::results;

/// A copy is kept this many times as long as it took to make, so that workers keep their coordinator.
const REST: u32 = 5;
const SHORTEST_REST: Duration = Duration::from_secs(1);
/// A copy that nobody has asked for in this long is dropped when another is.
const UNUSED: Duration = Duration::from_secs(120);
/// Of a table on a page.
const MAX_ROWS: usize = 200;

pub(super) struct Snapshot {
    pub(super) results: Results,
    pub(super) report: Markup,
    /// Just before it was made.
    progress: Progress,
}

#[derive(Default)]
pub(super) struct Snapshots(Mutex<HashMap<String, Entry>>);

struct Entry {
    snapshot: Arc<Snapshot>,
    asked: Instant,
    /// When a newer one may be made, unless one is being made.
    due: Option<Instant>,
}

impl Snapshots {
    pub(super) fn forget(&self, sweep: &str) {
        self.entries().remove(sweep);
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Site {
    /// Blocks only for a revision's first.
    pub(super) fn snapshot(self: &Arc<Self>, progress: &Progress) -> anyhow::Result<Arc<Snapshot>> {
        let (now, revision) = (Instant::now(), progress.revision.clone().unwrap_or_default());
        let mut entries = self.snapshots.entries();
        entries.retain(|name, entry| *name == revision.sweep || now < entry.asked + UNUSED);
        let entry = entries.get_mut(&revision.sweep);
        let Some(entry) = entry.filter(|it| it.snapshot.progress.revision == progress.revision)
        else {
            drop(entries);
            return self.renew(&revision, progress.clone());
        };
        entry.asked = now;
        let has_news = !progress.running.is_empty() || entry.snapshot.progress != *progress;
        if has_news && entry.due.take_if(|due| *due <= now).is_some() {
            let (site, progress) = (self.clone(), progress.clone());
            // After a failure the next page makes its own, and shows why.
            thread::spawn(move || {
                site.renew(&revision, progress).map_err(|_| site.snapshots.forget(&revision.sweep))
            });
        }
        Ok(entry.snapshot.clone())
    }

    fn renew(&self, revision: &Revision, progress: Progress) -> anyhow::Result<Arc<Snapshot>> {
        let start = Instant::now();
        let results = self.origin.read(|reader| results::load(&reader, revision))?;
        let mut report = results.report()?;
        for (table, _) in report.parts.iter_mut().filter(|(table, _)| table.rows.len() > MAX_ROWS) {
            table
                .notes
                .push(format!("These are the first {MAX_ROWS} of {} rows.", table.rows.len()));
            table.rows.truncate(MAX_ROWS);
        }
        let snapshot = Arc::new(Snapshot { results, report: html! { (report) }, progress });
        let (asked, rest) = (Instant::now(), SHORTEST_REST.max(REST * start.elapsed()));
        let entry = Entry { snapshot: snapshot.clone(), asked, due: Some(asked + rest) };
        self.snapshots.entries().insert(revision.sweep.clone(), entry);
        Ok(snapshot)
    }
}
