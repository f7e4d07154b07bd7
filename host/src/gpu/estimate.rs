//! Measures and counts what a product takes on a card.

use super::Card;
use super::hybrid::{Plan, Sampler, Scope, first_guess};
use crate::backend::{Direction, Profile, Room};
use crate::square::Square;
use crate::{Error, Result};

pub fn profile(card: &Card, b: &Square, direction: Direction, width: usize) -> Result<Profile> {
    let tuning = |direction| card.allowed(first_guess(card.info(), b.weights(), direction, width));
    // The two products are about as fast, and a sample of this one is far cheaper to lay out.
    let sample = |frugal| {
        let scope = Scope { columns: b.held(), frugal };
        let sampler = Sampler::new(card, b, Direction::ToRelations, width, &scope)?;
        sampler.predict(&tuning(Direction::ToRelations))
    };
    // If neither fits, nor does an iteration, which its bytes tell the planner.
    let prediction = match if_it_fits(sample(false))? {
        None => if_it_fits(sample(true))?.unwrap_or_default(),
        Some(prediction) => prediction,
    };
    let scale = b.size() as f64 / b.held().len().max(1) as f64;
    let upload_rate = if_it_fits(card.upload_rate(b.size() * width / 8))?;

    let [plan, frugal] = [false, true].map(|frugal| {
        let scope = Scope { frugal, ..Scope::whole(b.size()) };
        Plan::scoped(card.info(), b.weights(), direction, width, &tuning(direction), &scope)
    });
    Ok(Profile {
        seconds_per_product: scale * prediction.seconds_per_product,
        seconds_to_build: scale * prediction.seconds_to_build,
        layout_bytes: plan.bytes(b),
        build_bytes: plan.build_bytes(b),
        card: Some(Room {
            bytes: card.memory(),
            upload_rate: upload_rate.unwrap_or(1.0),
            frugal_layout_bytes: frugal.bytes(b),
            frugal_build_bytes: frugal.build_bytes(b),
            dense_bytes: frugal.dense_bytes(),
            slot_bytes: frugal.slot_bytes(b),
        }),
    })
}

/// `None` in place of a lack of memory.
pub fn if_it_fits<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Memory(_)) => Ok(None),
        result => result.map(Some),
    }
}
