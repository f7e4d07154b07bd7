//! The calls of an iteration as data, so that they can go to another thread or process.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backend::Iteration;

/// A method of [`Iteration`]. Its words travel beside it, one pass after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Write,
    Read,
    Save(usize),
    Restore(usize),
    Multiply,
    Inject,
    Term,
    Projection,
    SetProbe,
    Collect,
    /// Only a worker that is given a word does this.
    Damage,
    Reload,
}

/// Workers whose iterations are built.
pub trait Crew: Send {
    /// Has each worker carry out the order on its input, and returns their outputs.
    ///
    /// If nobody has any input or output, that list may be empty. An order without output may
    /// still be running on return.
    fn perform(&mut self, order: Order, inputs: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>>;
}

/// A worker that has work.
pub struct Member<'a> {
    pub iteration: Box<dyn Iteration + 'a>,
    pub passes: usize,
}

impl Member<'_> {
    pub fn perform(&mut self, order: Order, input: &[u64]) -> Result<Vec<u64>> {
        let (iteration, mut output) = (&mut self.iteration, Vec::new());
        for pass in 0..self.passes {
            let part = &input[pass * input.len() / self.passes..][..input.len() / self.passes];
            match order {
                Order::Write => iteration.write(part)?,
                Order::Read if pass == 0 => output = iteration.read()?,
                Order::Read => output.extend(iteration.read()?),
                Order::Save(spare) => iteration.save(spare)?,
                Order::Restore(spare) => iteration.restore(spare)?,
                Order::Multiply => iteration.multiply()?,
                Order::Inject => iteration.inject(part)?,
                Order::Term => iteration.emit_term()?,
                Order::Projection => iteration.emit_projection()?,
                // The passes have the rest in common.
                _ if pass > 0 => {}
                Order::SetProbe => iteration.set_probe(input)?,
                Order::Collect => output = iteration.collect()?,
                Order::Damage => input.iter().try_for_each(|&at| iteration.damage_layout(at))?,
                Order::Reload => iteration.reload()?,
            }
            iteration.turn();
        }
        Ok(output)
    }
}
