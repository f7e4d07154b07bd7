//! The bytes of a state file. docs/checkpoints.md lists the fields.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::solver::options::{MAX_N, MAX_SOLUTIONS};
use crate::solver::protected::{Protected, Seal};
use crate::solver::recipe::{Density, MAX_ATTEMPTS, MIXINGS, Recipe};
use crate::solver::state::{Generator, Job, Point, Stage, State};
use crate::solver::vectors::Vectors;

const MAGIC: u64 = u64::from_le_bytes(*b"WIEDCKPT");
/// Goes up with any change to the fields, or to how `B`, `x` and `z` follow from the seed.
const VERSION: u64 = 1;

/// Why a file is of no use.
pub type Flaw = String;

/// The content of a state file. The terms of its sequence are in a file of their own, so the
/// sequence in `state` is empty.
pub struct Saved {
    /// Counts the checkpoints of a solve.
    pub serial: u64,
    pub state: State,
    pub seal: Seal,
}

struct Encoder<W> {
    out: W,
    hasher: Xxh3,
}

impl<W: Write> Encoder<W> {
    fn words(&mut self, words: &[u64]) -> io::Result<()> {
        self.hasher.update(bytemuck::cast_slice(words));
        self.out.write_all(bytemuck::cast_slice(words))
    }

    fn numbers<const N: usize>(&mut self, numbers: [usize; N]) -> io::Result<()> {
        self.words(&numbers.map(|number| number as u64))
    }

    fn list(&mut self, words: &[u64]) -> io::Result<()> {
        self.numbers([words.len()])?;
        self.words(words)
    }

    fn vectors(&mut self, vectors: &Vectors) -> io::Result<()> {
        self.numbers([vectors.groups.len()])?;
        vectors.groups.iter().try_for_each(|group| self.list(group))
    }

    fn point(&mut self, at: &Point) -> io::Result<()> {
        self.numbers([at.position])?;
        self.list(&at.block)
    }
}

pub fn encode(saved: &Saved, out: impl Write) -> io::Result<()> {
    let State { job, recipe, found, stage } = &saved.state;
    let mut e = Encoder { out, hasher: Xxh3::new() };
    let fingerprint = [job.fingerprint as u64, (job.fingerprint >> 64) as u64];
    e.words(&[MAGIC, VERSION, saved.serial, fingerprint[0], fingerprint[1], job.seed])?;
    e.numbers([job.m, job.n])?;
    e.numbers([recipe.number, recipe.mixing, recipe.density as usize, recipe.n, recipe.groups])?;
    e.vectors(found)?;
    e.list(&saved.seal.hashes)?;
    e.list(&saved.seal.parity)?;
    match stage {
        Stage::Krylov { at, .. } => {
            e.numbers([0])?;
            e.point(at)?;
        }
        Stage::Lingen { work, .. } => {
            e.numbers([1])?;
            e.list(work)?;
        }
        Stage::Solution { generator, candidates, at } => {
            let terms = generator.coefficients.len();
            e.numbers([2, generator.length, generator.degree_sum, terms * recipe.n])?;
            for index in 0..terms {
                e.words(&generator.coefficients.term(index).map_err(io::Error::other)?)?;
            }
            e.vectors(candidates)?;
            e.point(at)?;
        }
    }
    e.words(&[e.hasher.digest()])?;
    e.out.flush()
}

/// Takes fields off the front of the bytes. Each is `None` if it is cut off or out of range.
struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    fn word(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    fn number(&mut self, most: usize) -> Option<usize> {
        usize::try_from(self.word()?).ok().filter(|&number| number <= most)
    }

    fn width(&mut self) -> Option<usize> {
        self.number(MAX_N).filter(|&n| n > 0 && n.is_multiple_of(64))
    }

    fn list(&mut self) -> Option<Vec<u64>> {
        let length = self.number(self.0.len())?;
        let bytes = self.0.split_off(..length.checked_mul(8)?)?;
        Some(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
    }

    fn vectors(&mut self) -> Option<Arc<Vectors>> {
        let groups = (0..self.number(MAX_N / 64)?).map(|_| self.list()).collect::<Option<_>>()?;
        Some(Arc::new(Vectors { groups }))
    }

    fn point(&mut self) -> Option<Point> {
        Some(Point { position: self.number(u32::MAX as usize)?, block: Arc::new(self.list()?) })
    }

    fn saved(&mut self) -> Option<Saved> {
        let serial = self.word().filter(|&serial| serial < u64::MAX / 2)?;
        let job = Job {
            fingerprint: u128::from(self.word()?) | u128::from(self.word()?) << 64,
            seed: self.word()?,
            m: self.width()?,
            n: self.width()?,
        };
        let recipe = Recipe {
            number: self.number(MAX_ATTEMPTS - 1)?,
            mixing: self.number(MIXINGS.len() - 1)?,
            density: [Density::Sparse, Density::Medium, Density::Dense][self.number(2)?],
            n: self.width()?,
            groups: self.number(MAX_SOLUTIONS / 64 + 1).filter(|&groups| groups > 0)?,
        };
        let found = self.vectors()?;
        let seal = Seal { hashes: self.list()?, parity: self.list()? };
        let stage = self.stage(&job, &recipe, &seal)?;
        let state = State { job, recipe, found, stage };
        self.0.is_empty().then_some(Saved { serial, state, seal })
    }

    fn stage(&mut self, job: &Job, recipe: &Recipe, seal: &Seal) -> Option<Stage> {
        let sealed = seal.parity.len() == recipe.n * job.m / 64;
        let sequence = Stage::start(job.m, recipe.n).sequence()?.clone();
        match self.word()? {
            0 if sealed => {
                let at = self.point().filter(|at| at.position == seal.hashes.len())?;
                Some(Stage::Krylov { sequence, at })
            }
            1 if sealed => Some(Stage::Lingen { sequence, work: Arc::new(self.list()?) }),
            2 => {
                let length = self.number(u32::MAX as usize).filter(|&length| length > 0)?;
                let degree_sum = self.number(usize::MAX / 2)?;
                let words = self.list().filter(|w| w.len() == recipe.groups * length * recipe.n)?;
                let coefficients = Protected::new(words, recipe.n);
                let generator = Arc::new(Generator { coefficients, length, degree_sum });
                let candidates = self.vectors().filter(|c| c.groups.len() < recipe.groups)?;
                Some(Stage::Solution { generator, candidates, at: self.point()? })
            }
            _ => None,
        }
    }
}

/// The serial number that a state file claims, without reading all of it.
pub fn serial(path: &Path) -> u64 {
    let mut header = [[0; 8]; 3];
    let read = File::open(path).and_then(|mut file| file.read_exact(header.as_flattened_mut()));
    read.map_or(u64::MAX, |()| u64::from_le_bytes(header[2]))
}

pub fn decode(bytes: &[u8]) -> Result<Saved, Flaw> {
    let mut header = Decoder(bytes);
    if header.word() != Some(MAGIC) {
        return Err("it does not begin as a checkpoint does".into());
    }
    let Some((fields, checksum)) = header.0.split_last_chunk() else {
        return Err("it is cut short".into());
    };
    if xxh3_64(&bytes[..bytes.len() - 8]) != u64::from_le_bytes(*checksum) {
        return Err("its checksum is wrong".into());
    }
    let mut decoder = Decoder(fields);
    if let Some(version) = decoder.word().filter(|&version| version != VERSION) {
        return Err(format!("it has format version {version}, and this program reads {VERSION}"));
    }
    decoder.saved().ok_or_else(|| "a field is out of range".into())
}

/// Parses any bytes as a state file, and as the fields of one whose checksum is right. Whatever is
/// accepted must be written back as it was.
pub fn fuzz_checkpoint(bytes: &[u8]) {
    let mut framed = [&MAGIC.to_le_bytes(), &VERSION.to_le_bytes(), bytes].concat();
    framed.extend(xxh3_64(&framed).to_le_bytes());
    for bytes in [bytes, &framed] {
        if let Ok(saved) = decode(bytes) {
            let mut again = Vec::new();
            encode(&saved, &mut again).expect("writing to memory succeeds");
            assert_eq!(again, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn example(step: usize) -> Vec<u8> {
        let job = Job { fingerprint: 7 << 64 | 5, seed: 3, m: 64, n: 64 };
        let at = Point { position: 1, block: Arc::new(vec![1, 2, 3]) };
        let vectors = Arc::new(Vectors { groups: vec![vec![4, 5, 6]] });
        let sequence = Stage::start(64, 64).sequence().unwrap().clone();
        let coefficients = Protected::new(vec![9; 128], 64);
        let generator = Arc::new(Generator { coefficients, length: 1, degree_sum: 2 });
        let stage = match step {
            0 => Stage::Krylov { sequence, at },
            1 => Stage::Lingen { sequence, work: at.block },
            _ => Stage::Solution { generator, candidates: vectors.clone(), at },
        };
        let state = State {
            job,
            recipe: Recipe { n: 64, ..Recipe::first(128, 64) },
            found: vectors,
            stage,
        };
        let seal = Protected::new(vec![8; 64], 64).seal().clone();
        let mut bytes = Vec::new();
        encode(&Saved { serial: 2, state, seal }, &mut bytes).unwrap();
        bytes
    }

    #[test]
    fn every_cut_and_every_flipped_byte_is_refused() {
        for bytes in (0..3).map(example) {
            assert!(decode(&bytes).is_ok());
            fuzz_checkpoint(&bytes);
            for at in 0..bytes.len() {
                let mut flipped = bytes.clone();
                flipped[at] ^= 1 << (at % 8);
                assert!(decode(&flipped).is_err() && decode(&bytes[..at]).is_err());
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn a_field_that_lies_under_a_right_checksum_causes_no_panic(
            step in 0..3usize,
            at: prop::sample::Index,
            value in prop_oneof![0..300u64, any::<u64>(), (0..64).prop_map(|bit| u64::MAX >> bit)],
        ) {
            let bytes = example(step);
            let mut fields = bytes[16..bytes.len() - 8].to_vec();
            *at.get_mut(fields.as_chunks_mut().0) = value.to_le_bytes();
            fuzz_checkpoint(&fields);
        }
    }
}
