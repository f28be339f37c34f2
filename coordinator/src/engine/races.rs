//! Early stopping: tells each race what the curves show, and the scheduler what the races decide.

use odesweep_proto::v1::Pause;
use odesweep_sweeps::TrainingId;

use super::Core;
use crate::StoreError;
use crate::scheduler::{Race, SweepKey};
use crate::store::RevisionKey;

impl Core {
    /// Judges a revision afresh from its curves, if it stops early.
    pub(super) fn start_race(
        &mut self,
        sweep: SweepKey,
        revision: RevisionKey,
    ) -> Result<Option<&Race>, StoreError> {
        self.races.remove(&sweep);
        let Some(rules) = self.store.stop_early(revision)? else { return Ok(None) };
        let entrants = self.store.entrants(revision, &rules)?;
        let (race, verdicts) = Race::new(rules, entrants);
        self.store.unprune(revision)?;
        self.store.prune(revision, &verdicts.pruned)?;
        Ok(Some(&self.races.entry(sweep).or_insert((revision, race)).1))
    }

    /// A training has paused or ended.
    pub(super) fn judge(&mut self, training: TrainingId) -> Result<(), StoreError> {
        for (&sweep, (revision, race)) in
            self.races.iter_mut().filter(|(_, (_, race))| race.has(training))
        {
            let verdicts =
                race.on_standing(training, &self.store.standing(training, race.rules())?);
            self.store.prune(*revision, &verdicts.pruned)?;
            let mut jobs = Vec::new();
            for position in verdicts.promoted {
                jobs.extend(self.store.jobs(*revision, self.numerics_version, Some(position))?);
            }
            jobs.retain(|job| race.is_running(job.training));
            self.scheduler.on_revise(sweep, jobs, verdicts.halted, self.now);
        }
        Ok(())
    }

    /// The first rung of any sweep that needs a training. One that needs more only has it leased again.
    pub(super) fn pause_of(&self, training: TrainingId) -> Option<Pause> {
        let races = self.scheduler.claimants(training).filter_map(|sweep| self.races.get(&sweep));
        races.filter_map(|(_, race)| race.pause(training)).min_by_key(|pause| pause.epoch)
    }
}
