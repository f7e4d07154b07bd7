//! When checkpoints are read and written.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;

use super::Monitor;
use crate::solver::Event;
use crate::solver::checkpoint::Store;
use crate::solver::state::{Stage, State};
use crate::{Error, Result};

/// A stop can wait for a layout that is built within this time.
const SHORT_BUILD: Duration = Duration::from_secs(1);

impl Monitor<'_> {
    /// Refuses a run that will need checkpoints and has no room for them.
    pub(super) fn check_disk(&self) -> Result<()> {
        let Some(directory) = self.store.as_ref().map(Store::directory) else { return Ok(()) };
        let soonest = self.options.checkpoint_every.min(self.stop_after.unwrap_or(Duration::MAX));
        match directory.room() {
            Some(room)
                if room < self.plan.disk_bytes && self.plan.seconds > soonest.as_secs_f64() =>
            {
                let [need, room] = [self.plan.disk_bytes, room].map(|b| ByteSize(b).display().si());
                let text = format!(
                    "the checkpoints need {need}, but the disk has room for {room}: choose another work directory, or a smaller n"
                );
                let source = std::io::Error::new(std::io::ErrorKind::StorageFull, text);
                Err(Error::Io { path: directory.path().into(), source })
            }
            _ => Ok(()),
        }
    }

    /// The newest checkpoint of this matrix.
    pub fn load(&mut self, fingerprint: u128) -> Result<Option<State>> {
        let Some(store) = &mut self.store else { return Ok(None) };
        store.load(fingerprint, &mut |text| (self.report)(&Event::Warning(text)))
    }

    pub fn can_save(&self) -> bool {
        self.store.is_some()
    }

    pub fn save_is_due(&mut self) -> bool {
        if self.store.as_ref().is_none_or(Store::is_busy) {
            return false;
        }
        self.settle();
        self.last_save.elapsed() >= self.options.checkpoint_every
    }

    /// Starts to write a checkpoint in the background.
    pub fn save(&mut self, stage: Stage) {
        self.settle();
        if let (Some(store), Some((job, recipe, found))) = (&mut self.store, self.attempt.clone()) {
            store.save(State { job, recipe, found, stage });
        }
        self.last_save = Instant::now();
    }

    /// Waits for the checkpoint that is being written, and says whether one has reached the disk.
    /// A failure is no reason to end the solve.
    fn settle(&mut self) -> bool {
        let saved = self.store.as_mut().map_or(Ok(false), Store::wait);
        match &saved {
            Ok(true) => self.tell(Event::Saved),
            Ok(false) => {}
            Err(error) => self.warn(format!("cannot save a checkpoint: {error}")),
        }
        saved.unwrap_or(false)
    }

    /// Whether building a layout would hold a stop or a checkpoint up, with work at stake.
    pub fn must_secure(&self) -> bool {
        let bearable = SHORT_BUILD.min(self.options.checkpoint_every);
        self.can_save() && self.has_worked && self.build_time >= bearable
    }

    /// Saves `stage` now if [`Self::must_secure`] says so. Call it before building a layout.
    pub fn secure(&mut self, stage: Stage) {
        if self.must_secure() {
            self.save(stage);
            if self.settle() {
                self.tell(Event::Secured);
            }
        }
    }

    /// What lingen has kept in the newest checkpoint, if that is one of this attempt's lingen.
    pub fn saved_lingen(&mut self) -> Option<Vec<u64>> {
        self.settle();
        let (state, (job, recipe, _)) = (self.store.as_ref()?.newest()?, self.attempt.as_ref()?);
        let Stage::Lingen { work, .. } = state.stage else { return None };
        (state.job == *job && state.recipe == *recipe && !work.is_empty())
            .then(|| Arc::unwrap_or_clone(work))
    }

    /// Saves `stage` now, and returns the error that reports the stop or the failure to save.
    pub fn stop(&mut self, stage: Stage) -> Error {
        self.save(stage);
        match self.store.as_mut().map(Store::wait) {
            Some(Err(error)) => return error,
            Some(Ok(_)) => self.tell(Event::Saved),
            None => {}
        }
        self.tell(Event::Stopping);
        Error::Stopped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solver::Options;
    use crate::solver::checkpoint::Directory;

    #[test]
    fn a_small_disk_is_refused_only_if_a_checkpoint_will_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Arc::new(Directory::lock(folder.path()).unwrap()));
        let (options, mut report) = (Options::default(), |_: &Event| {});
        let mut monitor = Monitor::new(&options, Some(store), Instant::now(), &mut report);
        (monitor.plan.seconds, monitor.plan.disk_bytes) = (599.0, 10u64.pow(18));
        monitor.check_disk().unwrap();
        monitor.plan.seconds = 601.0;
        assert!(monitor.check_disk().unwrap_err().to_string().contains("checkpoints need 1.0 EB"));
        monitor.plan.disk_bytes = 1;
        monitor.check_disk().unwrap();
    }
}
