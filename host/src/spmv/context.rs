//! Matrices and vectors that live on a device.

use std::{fmt, ptr};

use super::{Csr, cpu};
use crate::gpu::formats::Product;
use crate::gpu::{Buffer, Card, float};
use crate::matrix::memory;
use crate::{Device, Error, Result};

/// An open device, which holds matrices and vectors.
pub struct Context {
    pub(super) card: Option<Card>,
}

/// A matrix on a device, in the format that is fastest there.
pub struct Matrix<'c> {
    context: &'c Context,
    rows: usize,
    columns: usize,
    layout: Layout<'c>,
}

enum Layout<'c> {
    Host(Csr),
    Card(&'static str, Box<dyn Product + 'c>),
    /// On a card and without entries, which leaves nothing to lay out or to time.
    Empty,
}

/// A vector on a device.
pub struct Vector<'c> {
    context: &'c Context,
    values: Values<'c>,
}

enum Values<'c> {
    Host(Vec<f32>),
    Card(Buffer<'c>),
}

impl Context {
    /// Opens a device. [`Device::Auto`] is the first card if it can be used, or else the CPU.
    pub fn new(device: Device) -> Result<Self> {
        let card = match device {
            Device::Auto => Card::open(0).ok(),
            Device::Cpu => None,
            card => Some(Card::open(card.ordinal()?)?),
        };
        Ok(Self { card })
    }

    /// The device that was opened.
    pub fn device(&self) -> Device {
        self.card.as_ref().map_or(Device::Cpu, |card| Device::Cuda(card.info().ordinal))
    }

    /// Moves a matrix to the device. A card times several formats on it and keeps the fastest,
    /// which costs many products: do it once.
    pub fn matrix(&self, matrix: Csr) -> Result<Matrix<'_>> {
        let (rows, columns) = (matrix.rows(), matrix.columns());
        let layout = match &self.card {
            None => Layout::Host(matrix),
            Some(_) if matrix.entries() == 0 => Layout::Empty,
            Some(card) => {
                let (format, product) = float::fastest(card, &matrix)?;
                Layout::Card(format, product)
            }
        };
        Ok(Matrix { context: self, rows, columns, layout })
    }

    /// Copies a vector to the device.
    pub fn vector(&self, values: &[f32]) -> Result<Vector<'_>> {
        let mut vector = self.zeros(values.len())?;
        vector.write(values).map(|()| vector)
    }

    /// A vector that holds `value`, `length` times.
    pub fn filled(&self, length: usize, value: f32) -> Result<Vector<'_>> {
        let mut vector = self.zeros(length)?;
        match &mut vector.values {
            _ if value.to_bits() == 0 => {}
            Values::Host(values) => values.fill(value),
            Values::Card(buffer) => {
                let piece = vec![value; length.clamp(1, 1 << 20)];
                for at in (0..length).step_by(piece.len()) {
                    buffer.write(at, &piece[..piece.len().min(length - at)])?;
                }
            }
        }
        Ok(vector)
    }

    fn zeros(&self, length: usize) -> Result<Vector<'_>> {
        let values = match &self.card {
            None => Values::Host(memory::zeros(length as u64, "a vector")?),
            Some(card) => Values::Card(card.zeros(length)?),
        };
        Ok(Vector { context: self, values })
    }
}

impl Matrix<'_> {
    /// The length of `y`.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of `x`.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The name of the format that was chosen, for people to read.
    pub fn format(&self) -> &str {
        if let Layout::Card(format, _) = self.layout { format } else { "csr" }
    }

    /// Overwrites `y` with the product of the matrix and `x`. A card works in the background, in
    /// the order of the calls, until a vector is read. It may also report a failure only then.
    ///
    /// A card adds a row's terms in an order that varies, and so do the last bits of `y`.
    pub fn multiply(&self, x: &Vector, y: &mut Vector) -> Result<()> {
        for (name, vector, length, side) in
            [("x", x, self.columns, "columns"), ("y", y, self.rows, "rows")]
        {
            if !ptr::eq(vector.context, self.context) {
                return Err(Error::Usage(format!("{name} and the matrix have different contexts")));
            }
            if vector.len() != length {
                let found = vector.len();
                return Err(Error::Usage(format!(
                    "{name} has {found} values, but the matrix has {length} {side}"
                )));
            }
        }
        match (&self.layout, &x.values, &mut y.values) {
            (Layout::Host(a), Values::Host(x), Values::Host(y)) => cpu::multiply(a, x, y),
            (Layout::Card(_, a), Values::Card(x), Values::Card(y)) => a.multiply(x, y)?,
            (Layout::Empty, _, Values::Card(y)) => y.zero(0..y.words())?,
            _ => unreachable!("a context has one device"),
        }
        Ok(())
    }
}

impl Vector<'_> {
    /// The number of values.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Host(values) => values.len(),
            Values::Card(buffer) => buffer.words(),
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the values with as many others.
    pub fn write(&mut self, from: &[f32]) -> Result<()> {
        self.check_length(from)?;
        match &mut self.values {
            Values::Host(values) => values.copy_from_slice(from),
            Values::Card(buffer) => buffer.write(0, from)?,
        }
        Ok(())
    }

    /// Waits for the device, and copies the values into a slice of the same length.
    pub fn read(&self, into: &mut [f32]) -> Result<()> {
        self.check_length(into)?;
        match &self.values {
            Values::Host(values) => into.copy_from_slice(values),
            Values::Card(buffer) => buffer.read(0, into)?,
        }
        Ok(())
    }

    /// Waits for the device, and returns the values.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        let mut values = memory::zeros(self.len() as u64, "a vector")?;
        self.read(&mut values).map(|()| values)
    }

    fn check_length(&self, slice: &[f32]) -> Result<()> {
        let (ours, theirs) = (self.len(), slice.len());
        if ours == theirs {
            return Ok(());
        }
        Err(Error::Usage(format!("the vector has {ours} values, but the slice has {theirs}")))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Context({})", self.device())
    }
}

impl fmt::Debug for Matrix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (format, device) = (self.format(), self.context.device());
        write!(f, "Matrix({} by {}, {format} on {device})", self.rows, self.columns)
    }
}

impl fmt::Debug for Vector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Vector({} on {})", self.len(), self.context.device())
    }
}
