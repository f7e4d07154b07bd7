//! The binary matrices of CADO-NFS and msieve.
//!
//! ```text
//! CADO-NFS                        { count  ideal × count }*
//! msieve    rows  dense  columns  { count  ideal × count  bits × ⌈dense / 32⌉ } × columns
//! ```
//!
//! All are little-endian 32-bit words. The file passes through a window: one thread follows the
//! counts, and then all threads check the relations and copy them to their final place.

use std::hint::black_box;
use std::mem;

use rayon::prelude::*;

use super::source::Source;
use crate::Result;
use crate::matrix::remote::Sink;
use crate::matrix::sparse::{MAX_RELATIONS, pieces};
use crate::matrix::{Matrix, memory};

/// The words that are read at a time. Tests use few, so that relations straddle the windows.
const WINDOW: usize = if cfg!(any(test, fuzzing)) { 61 } else { 1 << 23 };

/// The first three words of an msieve file.
#[derive(Clone, Copy)]
pub struct Header {
    pub rows: u32,
    pub dense: u32,
    pub columns: u32,
}

impl Header {
    pub fn bit_words(self) -> usize {
        self.dense.div_ceil(32) as usize
    }

    /// What is wrong with one column, and at which of its words after the count.
    pub fn fault(self, ideals: &[u32], bits: &[u32]) -> Option<(usize, String)> {
        let Self { rows, dense, .. } = self;
        let outside = |&row: &u32| row.wrapping_sub(dense) >= rows - dense;
        if ideals.iter().fold(false, |any, row| any | outside(row)) {
            let at = ideals.iter().position(outside)?;
            let row = ideals[at];
            return Some((at, format!("row {row} is not among the sparse rows, {dense}..{rows}")));
        }
        let stray = dense % 32 != 0 && bits.last()? >> (dense % 32) != 0;
        let cause = || format!("a bit is set beyond the {dense} dense rows");
        stray.then(|| (ideals.len() + bits.len() - 1, cause()))
    }
}

pub fn read_cado(source: &mut Source, sink: Option<&mut dyn Sink>) -> Result<Matrix> {
    Reader::new(source, None).read(sink)
}

pub fn read_msieve(source: &mut Source, sink: Option<&mut dyn Sink>) -> Result<Matrix> {
    let mut words = [0u32; 3];
    let bytes = source.fill(bytemuck::cast_slice_mut(&mut words))?;
    if bytes < 12 {
        let cause = format!("it ends at byte {bytes}, inside the header: the file was cut short");
        return Err(source.fault(cause));
    }
    let [rows, dense, columns] = words;
    if dense > rows {
        return Err(source.fault(format!(
            "the header at byte 4 gives {dense} dense rows of {rows} rows: the file is damaged, \
             or is not an msieve matrix"
        )));
    }
    let header = Header { rows, dense, columns };
    let least = 12 + 4 * u64::from(columns) * (1 + header.bit_words() as u64);
    if let Some(length) = source.length().filter(|&length| length < least) {
        return Err(source.fault(format!(
            "it ends at byte {length}, too soon for the header's {columns} columns with {dense} \
             dense rows: the file was cut short, or is not an msieve matrix"
        )));
    }
    let mut reader = Reader::new(source, Some(header));
    let (mut matrix, reach) = (reader.read(sink)?, reader.reach);
    let most = super::most_implied(matrix.entries());
    if u64::from(rows) > most && reach <= most {
        return Err(source.fault(format!(
            "the header at byte 0 gives {rows} rows, far more than the entries reach: it is damaged"
        )));
    }
    matrix.dense = dense as usize;
    Ok(matrix)
}

struct Reader<'s, 'a> {
    source: &'s mut Source<'a>,
    header: Option<Header>,
    /// The file's byte at which the window starts.
    offset: u64,
    /// Where the window's whole relations start, and where the last of them ends.
    places: Vec<usize>,
    starts: Vec<u64>,
    entries: Vec<u32>,
    /// The entries before those, which have gone to a sink.
    gone: u64,
    /// One more than the largest ideal so far.
    reach: u64,
}

impl<'s, 'a> Reader<'s, 'a> {
    fn new(source: &'s mut Source<'a>, header: Option<Header>) -> Self {
        let offset = if header.is_some() { 12 } else { 0 };
        Self {
            source,
            header,
            offset,
            places: vec![],
            starts: vec![0],
            entries: vec![],
            gone: 0,
            reach: 0,
        }
    }

    fn read(&mut self, mut sink: Option<&mut dyn Sink>) -> Result<Matrix> {
        let words = self.source.length().map_or(1 << 16, |length| length / 4 + 1);
        let mut window: Vec<u32> = memory::zeros(words.min(WINDOW as u64), "reading")?;
        let mut kept = 0;
        loop {
            let bytes =
                4 * kept + self.source.fill(bytemuck::cast_slice_mut(&mut window[kept..]))?;
            let (filled, end) = (&window[..bytes / 4], self.offset + bytes as u64);
            let used = self.follow_counts(filled)?;
            self.make_room(used, sink.is_none())?;
            self.copy_relations(filled)?;
            self.offset += 4 * used as u64;
            let ended = bytes < 4 * window.len();
            self.check_rest(filled.get(used).copied(), if ended { Some(end) } else { None })?;
            if let Some(sink) = &mut sink {
                let first = self.starts.len() - self.places.len();
                sink.take(first, &self.starts[first..], &self.entries)?;
                self.gone += self.entries.len() as u64;
                self.entries.clear();
            }
            if ended {
                self.entries.shrink_to_fit();
                let (starts, entries) = (mem::take(&mut self.starts), mem::take(&mut self.entries));
                let ideals = self.header.map_or(self.reach, |header| header.rows.into());
                return match sink {
                    Some(sink) => sink.finish(starts, ideals),
                    None => Ok(Matrix::from_parts(starts, entries, ideals)),
                };
            }
            window.copy_within(used.., 0);
            kept = window.len() - used;
            if used == 0 || window.len() < WINDOW / 2 {
                let more = window.len();
                memory::extend(&mut window, more, "reading")?;
            }
        }
    }

    fn relations(&self) -> usize {
        self.starts.len() - 1
    }

    fn most_relations(&self) -> usize {
        self.header.map_or(MAX_RELATIONS, |header| header.columns as usize)
    }

    /// Finds the whole relations in `window`, and returns the words that they take.
    fn follow_counts(&mut self, window: &[u32]) -> Result<usize> {
        let bit_words = self.header.map_or(0, Header::bit_words);
        let (mut at, mut fetched, mut total) = (0, 0, self.starts[self.relations()]);
        self.places.clear();
        self.places.push(0);
        while let Some(&count) = window.get(at)
            && self.relations() < self.most_relations()
            && let Some(bits) = window[at + 1..].get(count as usize..)
            && let Some(bits) = bits.get(..bit_words)
        {
            total += u64::from(count) + bits.iter().map(|w| u64::from(w.count_ones())).sum::<u64>();
            at += 1 + count as usize + bit_words;
            memory::grow(&mut self.starts, 1, "the matrix")?;
            self.starts.push(total);
            self.places.push(at);
            if at >= fetched {
                // Each count would wait for its cache line in turn. These loads overlap.
                fetched = window.len().min(at + 4096);
                black_box(window[at..fetched].iter().step_by(16).fold(0, |sum, word| sum ^ word));
            }
        }
        Ok(at)
    }

    /// Reserves all entries at once where the file's length tells their number, so that too
    /// little memory shows at the start.
    fn make_room(&mut self, used: usize, keeps_all: bool) -> Result<()> {
        let entries = self.starts[self.relations()] - self.gone;
        if let Some(length) = self.source.length().filter(|_| keeps_all)
            && entries > self.entries.capacity() as u64
        {
            let done = self.offset + 4 * used as u64;
            let expected = match self.header {
                None => entries + (length - done) / 4,
                Some(_) => (1.01 * entries as f64 * length as f64 / done as f64) as u64,
            };
            let what = format!("the matrix in {}", self.source.path().display());
            memory::reserve(&mut self.entries, expected.max(entries), &what)?;
        }
        let more = entries as usize - self.entries.len();
        memory::extend(&mut self.entries, more, "the part of the matrix read so far")
    }

    fn copy_relations(&mut self, window: &[u32]) -> Result<()> {
        let (places, header) = (&self.places, self.header);
        let first = self.starts.len() - places.len();
        let starts = &self.starts[first..];
        let copy = |(relations, piece): (std::ops::Range<usize>, &mut [u32])| {
            let mut next = 0;
            for relation in relations {
                let at = places[relation];
                let (ideals, bits) =
                    window[at + 1..places[relation + 1]].split_at(window[at] as usize);
                if let Some((word, cause)) = header.and_then(|header| header.fault(ideals, bits)) {
                    return Err((first + relation, at + 1 + word, cause));
                }
                for (word, mut bits) in bits.iter().copied().enumerate() {
                    while bits != 0 {
                        piece[next] = 32 * word as u32 + bits.trailing_zeros();
                        (next, bits) = (next + 1, bits & (bits - 1));
                    }
                }
                piece[next..next + ideals.len()].copy_from_slice(ideals);
                next += ideals.len();
            }
            let largest = piece.iter().fold(0, |largest, &ideal| ideal.max(largest));
            Ok(if piece.is_empty() { 0 } else { u64::from(largest) + 1 })
        };
        let pieces = pieces(starts, &mut self.entries[(starts[0] - self.gone) as usize..], 512);
        for outcome in pieces.into_par_iter().map(copy).collect::<Vec<_>>() {
            let ideals = outcome.map_err(|(column, word, cause)| {
                self.source.fault(format!(
                    "at byte {}, in column {column}, {cause}: the file is damaged, or is not an \
                     msieve matrix",
                    self.offset + 4 * word as u64
                ))
            })?;
            self.reach = self.reach.max(ideals);
        }
        Ok(())
    }

    /// Looks at what follows the last whole relation: its `count`, and the file's `end` if reached.
    fn check_rest(&self, count: Option<u32>, end: Option<u64>) -> Result<()> {
        let (offset, relation) = (self.offset, self.relations());
        let end = end.or(self.source.length());
        let all_read = relation == self.most_relations();
        let bit_words = self.header.map_or(0, Header::bit_words) as u64;
        let needed = offset + 4 * (1 + count.map_or(0, u64::from) + bit_words);
        let claim = count.map_or(String::new(), |count| format!(" and claims {count} entries"));
        let cause = match (self.header, end) {
            (None, Some(end)) if end == offset => return Ok(()),
            (Some(_), Some(end)) if end == offset && all_read => return Ok(()),
            (None, _) if all_read && count.is_some() => {
                format!("at byte {offset} it passes the limit of {MAX_RELATIONS} relations")
            }
            (Some(_), _) if all_read && (count.is_some() || end.is_some()) => format!(
                "it goes on at byte {offset}, after the {relation} columns that its header gives: \
                 the header is wrong, or this is not an msieve matrix"
            ),
            (None, Some(end)) if end < needed => format!(
                "it ends at byte {end}, inside relation {relation}, which starts at byte \
                 {offset}{claim}: the file was cut short, or is not a CADO-NFS matrix"
            ),
            (Some(Header { columns, .. }), Some(end)) if end < needed => format!(
                "it ends at byte {end}, in column {relation} of {columns}, which starts at byte \
                 {offset}{claim}: the file was cut short, or is not an msieve matrix"
            ),
            _ => return Ok(()),
        };
        Err(self.source.fault(cause))
    }
}
