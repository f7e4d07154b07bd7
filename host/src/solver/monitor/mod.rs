//! The solve's dealings with the outside: events, the clock, requests to stop, and `saving`.

mod saving;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::checkpoint::Store;
use super::faults::Faults;
use super::options::Options;
use super::plan::Choice;
use super::recipe::Recipe;
use super::report::{Cost, Event, Plan, Progress, Step, Steps};
use super::state::{Job, State};
use super::vectors::Vectors;
use crate::{Error, Result};

/// The speed at which the last checkpoint before a time limit is assumed to be written.
const DISK_BYTES_PER_SECOND: f64 = 100e6;

pub struct Monitor<'a> {
    pub options: &'a Options,
    pub faults: Faults,
    pub steps: Steps,
    pub rollbacks: usize,
    report: &'a mut dyn FnMut(&Event),
    started: Instant,
    /// When to stop for the time limit, counted from `started`.
    stop_after: Option<Duration>,
    store: Option<Store>,
    last_save: Instant,
    /// Whether this process has done any work that is worth saving.
    has_worked: bool,
    build_time: Duration,
    /// What a checkpoint of this attempt holds beside its stage.
    attempt: Option<(Job, Recipe, Arc<Vectors>)>,
    plan: Plan,
    entries: u64,
    running: Running,
}

/// The step that is running.
struct Running {
    step: Step,
    since: Instant,
    products: u64,
    /// The part that is running, and the number of parts.
    part: (usize, usize),
    /// The time, the fraction and the products at the first report of progress.
    first_report: Option<(Instant, f64, u64)>,
}

impl Running {
    fn new(step: Step, since: Instant) -> Self {
        Self { step, since, products: 0, part: (0, 1), first_report: None }
    }
}

impl<'a> Monitor<'a> {
    pub fn new(
        options: &'a Options,
        store: Option<Store>,
        started: Instant,
        report: &'a mut dyn FnMut(&Event),
    ) -> Self {
        Self {
            options,
            faults: options.faults.clone(),
            steps: Steps::default(),
            rollbacks: 0,
            report,
            started,
            stop_after: options.time_limit,
            store,
            last_save: Instant::now(),
            has_worked: false,
            build_time: Duration::ZERO,
            attempt: None,
            plan: Plan::default(),
            entries: 0,
            running: Running::new(Step::Prepare, started),
        }
    }

    pub fn tell(&mut self, event: Event) {
        (self.report)(&event);
    }

    pub fn warn(&mut self, text: String) {
        self.tell(Event::Warning(text));
    }

    /// Takes note of an attempt that is about to run.
    pub fn adopt(&mut self, state: &State, choice: &Choice, entries: u64) -> Result<()> {
        self.attempt = Some((state.job, state.recipe, state.found.clone()));
        (self.plan, self.entries) = (choice.plan.clone(), entries);
        self.build_time = Duration::from_secs_f64(choice.build_seconds);
        let saving = 3.0 + choice.checkpoint_bytes as f64 / DISK_BYTES_PER_SECOND;
        let margin = |limit: Duration| Duration::from_secs_f64(saving).min(limit / 4);
        self.stop_after = self.options.time_limit.map(|limit| limit - margin(limit));
        self.tell(Event::Planned(choice.plan.clone()));
        self.check_disk()
    }

    /// Ends the step that is running, and begins another.
    pub fn begin(&mut self, step: Step) {
        if step != self.running.step {
            self.end_step();
            self.running = Running::new(step, Instant::now());
            self.tell(Event::Began(step));
        }
        self.faults.step = Some(step);
    }

    pub fn end_step(&mut self) {
        let Running { step, since, products, .. } = self.running;
        let cost = Cost { seconds: since.elapsed().as_secs_f64(), products };
        self.steps.of_mut(step).seconds += cost.seconds;
        self.steps.of_mut(step).products += cost.products;
        self.tell(Event::Finished(step, cost));
    }

    /// Says that progress from now on is that of one of `parts` equal parts of the step.
    pub fn begin_part(&mut self, part: usize, parts: usize) {
        self.running.part = (part, parts);
    }

    pub fn multiplied(&mut self) {
        self.running.products += 1;
    }

    pub fn advanced(&mut self, position: usize, end: usize) {
        self.report_progress(position as f64 / end as f64);
    }

    pub fn report_progress(&mut self, fraction: f64) {
        self.has_worked = true;
        let Running { step, products, part: (part, parts), .. } = self.running;
        let fraction = (part as f64 + fraction) / parts as f64;
        let now = (Instant::now(), fraction, products);
        let (since, first_fraction, first_products) = *self.running.first_report.get_or_insert(now);
        let (seconds, done) = (since.elapsed().as_secs_f64(), fraction - first_fraction);
        // The prediction counts as a measurement of the first hundredth.
        let whole = (seconds + 0.01 * self.plan.steps.of(step).seconds) / (done.max(0.0) + 0.01);
        let later = self.plan.steps.iter().skip_while(|&(other, _)| other != step).skip(1);
        let seconds_left = whole * (1.0 - fraction) + later.map(|s| s.1.seconds).sum::<f64>();
        let entries = (products - first_products) as f64 * self.entries as f64;
        let entries_per_second = (entries > 0.0).then(|| entries / seconds);
        self.tell(Event::Progress(Progress { step, fraction, entries_per_second, seconds_left }));
    }

    pub fn rolled_back(&mut self, position: usize, end: usize) {
        self.rollbacks += 1;
        let (step, percent) = (self.running.step, 100.0 * position as f64 / end as f64);
        self.warn(format!("a check has failed in {step}: going back to {percent:.1}% of the step"));
    }

    /// The error that ends a run whose checks keep failing.
    pub fn diagnosis(&self, failures: usize) -> Error {
        let (step, device) = (self.running.step, &self.plan.device);
        Error::Device(format!(
            "{failures} checks in close succession have failed in {step}, so {device} or the \
             host's memory is unreliable. Look for overclocking, heat or bad memory, or go on \
             with another device: any checkpoint is sound"
        ))
    }

    pub fn must_stop(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
            || self.stop_after.is_some_and(|time| self.started.elapsed() >= time)
    }
}
