//! A link between threads of one process.

use std::any::Any;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::{Link, xor_into};
use crate::{Error, Result};

type Note = Arc<dyn Any + Send + Sync>;

/// One thread's place at a table where all swap notes.
pub struct Seat {
    place: usize,
    table: Arc<(Mutex<Table>, Condvar)>,
}

#[derive(Default)]
struct Table {
    laid: Vec<Option<Note>>,
    /// The notes of the last round that was completed, and the number of such rounds.
    complete: Vec<Note>,
    rounds: u64,
    abandoned: bool,
}

impl Seat {
    /// The seats of a new table.
    pub fn table(seats: usize) -> Vec<Arc<Self>> {
        let table = Mutex::new(Table { laid: vec![None; seats], ..Table::default() });
        let table = Arc::new((table, Condvar::new()));
        (0..seats).map(|place| Arc::new(Self { place, table: table.clone() })).collect()
    }

    /// Waits until every seat has given a note, and returns them all.
    pub fn swap<T: Any + Send + Sync>(&self, note: T) -> Result<Vec<Arc<T>>> {
        let (table, changed) = &*self.table;
        let mut table = table.lock().unwrap_or_else(PoisonError::into_inner);
        let round = table.rounds;
        table.laid[self.place] = Some(Arc::new(note));
        if table.laid.iter().all(Option::is_some) {
            table.complete = table.laid.iter_mut().filter_map(Option::take).collect();
            table.rounds += 1;
            changed.notify_all();
        }
        let waits = |table: &mut Table| table.rounds == round && !table.abandoned;
        let table = changed.wait_while(table, waits).unwrap_or_else(PoisonError::into_inner);
        if table.rounds == round {
            return Err(Error::Device("another device has failed".into()));
        }
        let read = |note: &Note| note.clone().downcast().expect("all seats make the same calls");
        Ok(table.complete.iter().map(read).collect())
    }

    /// Fails every swap that is not complete, and says whether this seat is the first to do so.
    pub fn abandon(&self) -> bool {
        let (table, changed) = &*self.table;
        let mut table = table.lock().unwrap_or_else(PoisonError::into_inner);
        changed.notify_all();
        !std::mem::replace(&mut table.abandoned, true)
    }
}

impl Link for Seat {
    fn place(&self) -> usize {
        self.place
    }

    fn gather(&self, own: &[u64], all: &mut [u64], _: &[usize]) -> Result<()> {
        let mut at = 0;
        for piece in self.swap(own.to_vec())? {
            all[at..at + piece.len()].copy_from_slice(&piece);
            at += piece.len();
        }
        Ok(())
    }

    fn sum_at(&self, place: usize, words: &mut [u64]) -> Result<()> {
        let parts = self.swap(if place == self.place { Vec::new() } else { words.to_vec() })?;
        for part in parts.iter().filter(|_| place == self.place) {
            xor_into(words, part);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_waits_for_a_seat_that_has_failed() {
        let seats = Seat::table(2);
        std::thread::scope(|scope| {
            let other = scope.spawn(|| (seats[1].swap(1).unwrap(), seats[1].swap(2)));
            assert_eq!(seats[0].swap(0).unwrap(), [0, 1].map(Arc::new));
            assert!(seats[0].abandon());
            assert!(other.join().unwrap().1.is_err() && !seats[1].abandon());
        });
    }
}
