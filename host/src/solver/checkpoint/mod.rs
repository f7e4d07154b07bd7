//! Checkpoints: two generations of a state file, and the sequence in a file that only grows.

mod directory;
mod format;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use directory::Directory;
use directory::at;
pub use format::fuzz_checkpoint;
use format::{Flaw, Saved};

use super::protected::{Protected, Seal};
use super::state::{Sequence, State};
use crate::Result;

/// What the directory holds.
#[derive(Clone, Copy, Default)]
struct Ledger {
    serial: u64,
    /// The slot of the newest good state.
    slot: usize,
    /// The attempt whose sequence that state needs, and how many of its terms are on the disk.
    sequence: Option<(usize, usize)>,
}

/// Reads and writes the checkpoints of one solve.
pub struct Store {
    directory: Arc<Directory>,
    ledger: Ledger,
    writer: Option<JoinHandle<Result<Ledger>>>,
}

impl Store {
    pub fn new(directory: Arc<Directory>) -> Self {
        Self { directory, ledger: Ledger::default(), writer: None }
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// The newest sound state for this matrix. If there are only others, they are set aside.
    pub fn load(
        &mut self,
        fingerprint: u128,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<State>> {
        let mut slots: Vec<_> = (0..2).filter(|&s| self.directory.state(s).exists()).collect();
        slots.sort_by_cached_key(|&slot| !format::serial(&self.directory.state(slot)));
        let mut reason = "no checkpoint is sound";
        for &slot in &slots {
            let path = self.directory.state(slot);
            let saved = match fs::read(&path) {
                Ok(bytes) => format::decode(&bytes),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(at(&path)(error));
                }
                Err(error) => Err(error.to_string()),
            };
            if saved.as_ref().is_ok_and(|saved| saved.state.job.fingerprint != fingerprint) {
                reason = "the checkpoint belongs to a different matrix";
                break;
            }
            match saved.and_then(|saved| self.adopt(slot, saved)) {
                Ok(state) => return Ok(Some(state)),
                Err(flaw) => warn(format!("the checkpoint {} is unusable: {flaw}", path.display())),
            }
        }
        if !slots.is_empty() {
            let aside = self.directory.set_aside()?;
            warn(format!("{reason}: starting afresh, with the old files in {}", aside.display()));
        }
        Ok(None)
    }

    /// Completes a state with its sequence, and makes it the one that the next will follow.
    fn adopt(&mut self, slot: usize, saved: Saved) -> std::result::Result<State, Flaw> {
        let Saved { serial, state, seal } = saved;
        let (attempt, path) = (state.recipe.number, self.directory.sequence(state.recipe.number));
        let terms = state.stage.sequence().map(|s| read_sequence(&path, seal, s)).transpose()?;
        self.ledger = Ledger { serial, slot, sequence: terms.map(|terms| (attempt, terms)) };
        Ok(state)
    }

    /// The newest state, without its sequence.
    pub fn newest(&self) -> Option<State> {
        let bytes = fs::read(self.directory.state(self.ledger.slot)).ok()?;
        Some(format::decode(&bytes).ok()?.state)
    }

    /// Whether a checkpoint is still being written.
    pub fn is_busy(&self) -> bool {
        self.writer.as_ref().is_some_and(|writer| !writer.is_finished())
    }

    /// Starts to write a checkpoint in the background. The one before must have been waited for.
    pub fn save(&mut self, state: State) {
        debug_assert!(self.writer.is_none());
        let seal = state.stage.sequence().map(|s| s.read().seal().clone()).unwrap_or_default();
        let saved = Saved { serial: self.ledger.serial + 1, state, seal };
        let (directory, ledger) = (self.directory.clone(), self.ledger);
        self.writer = Some(thread::spawn(move || write(&directory, ledger, &saved)));
    }

    /// Waits for the checkpoint that is being written, and says whether there was one.
    pub fn wait(&mut self) -> Result<bool> {
        let Some(writer) = self.writer.take() else { return Ok(false) };
        self.ledger = writer.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(true)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The solve has its own result by now, and the checkpoint before this one stays good.
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

/// Fills `sequence`, and returns how many terms of the file need not be written again.
fn read_sequence(path: &Path, seal: Seal, sequence: &Sequence) -> std::result::Result<usize, Flaw> {
    let read = || {
        let (mut file, words) = (File::open(path)?, seal.hashes.len() * seal.parity.len());
        if file.metadata()?.len() / 8 < words as u64 {
            return Err(io::Error::other("it is cut short"));
        }
        let mut words = vec![0u64; words];
        file.read_exact(bytemuck::cast_slice_mut(&mut words))?;
        let mut terms = Protected::sealed(words, seal);
        let sound = terms.damaged().first().copied().unwrap_or(terms.len());
        if sound < terms.len() {
            terms.repair().map_err(|_| io::Error::other("several terms are damaged"))?;
        }
        *sequence.write() = terms;
        Ok(sound)
    };
    read().map_err(|error: io::Error| format!("{}: {error}", path.display()))
}

/// Writes a checkpoint over the older generation. A failure leaves both generations as they were.
fn write(directory: &Directory, before: Ledger, saved: &Saved) -> Result<Ledger> {
    let (attempt, terms) = (saved.state.recipe.number, saved.seal.hashes.len());
    let mut after = Ledger { serial: saved.serial, slot: 1 - before.slot, sequence: None };
    if let Some(sequence) = saved.state.stage.sequence() {
        let first = before.sequence.filter(|s| s.0 == attempt).map_or(0, |s| s.1);
        let path = directory.sequence(attempt);
        write_sequence(&path, sequence, first, &saved.seal).map_err(at(&path))?;
        directory.sync();
        after.sequence = Some((attempt, terms));
    }
    let new = directory.new_state();
    let write_state = || {
        let file = File::create(&new)?;
        format::encode(saved, BufWriter::new(&file))?;
        file.sync_all()?;
        fs::rename(&new, directory.state(after.slot))
    };
    if let Err(error) = write_state() {
        let _ = fs::remove_file(&new);
        return Err(at(&new)(error));
    }
    directory.sync();
    let is_needed =
        |old: usize| [before, after].iter().any(|l| l.sequence.is_some_and(|s| s.0 == old));
    for old in (0..=attempt).filter(|&old| !is_needed(old)) {
        let _ = fs::remove_file(directory.sequence(old));
    }
    Ok(after)
}

/// Writes the sealed terms from `first` on. Any that are there already have the same bytes.
fn write_sequence(path: &Path, sequence: &Sequence, first: usize, seal: &Seal) -> io::Result<()> {
    let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
    file.seek(SeekFrom::Start(8 * (first * seal.parity.len()) as u64))?;
    let mut out = BufWriter::with_capacity(1 << 20, &file);
    for index in first..seal.hashes.len() {
        let term = sequence.read().term(index).map_err(io::Error::other)?;
        out.write_all(bytemuck::cast_slice(&term))?;
    }
    out.flush()?;
    file.sync_all()
}
