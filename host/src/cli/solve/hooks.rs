//! Environment variables for this project's tests. They may change in any release.

use std::env;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use wiedemann::{Event, Options, Result};

use crate::print;

/// `WIEDEMANN_TEST_FAULT=STEP:SITE:SEED:TIMES` flips bits.
pub fn inject_faults(options: &mut Options) -> Result<()> {
    if let Ok(fault) = env::var("WIEDEMANN_TEST_FAULT") {
        options.faults = fault.parse()?;
    }
    Ok(())
}

/// `WIEDEMANN_TEST_PAUSE=STEP:FRACTION:SAVES` waits for a signal once the step is that far, and has
/// saved that many checkpoints since. The step `layout` never returns from the first long one.
pub struct Pause {
    step: String,
    fraction: f64,
    saves: usize,
    reached: bool,
    stop: Arc<AtomicBool>,
}

impl Pause {
    pub fn from_env(options: &Options) -> Option<Self> {
        let text = env::var("WIEDEMANN_TEST_PAUSE").ok()?;
        let [step, fraction, saves] = text.split(':').collect::<Vec<_>>().try_into().ok()?;
        let (fraction, saves) = (fraction.parse().ok()?, saves.parse().ok()?);
        Some(Self {
            step: step.into(),
            fraction,
            saves,
            reached: false,
            stop: options.stop.clone(),
        })
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Saved if self.reached => self.saves = self.saves.saturating_sub(1),
            // This stands for a layout that takes for ever.
            Event::Secured if self.step == "layout" => {
                print::note("paused");
                sleep(Duration::MAX);
            }
            Event::Progress(p)
                if p.step.to_string() == self.step && p.fraction >= self.fraction =>
            {
                self.reached = true;
                // A small matrix must not outrun the background writer.
                sleep(Duration::from_millis(50));
                if self.saves == 0 && !self.stop.load(Ordering::SeqCst) {
                    print::note("paused");
                    while !self.stop.load(Ordering::SeqCst) {
                        sleep(Duration::from_millis(5));
                    }
                }
            }
            _ => {}
        }
    }
}
