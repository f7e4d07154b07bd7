//! Signals and the time limit.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use wiedemann::{Error, Event, Options, Result, Step};

use crate::print;

/// `EX_TEMPFAIL` of sysexits.h, on which batch systems can queue a job again.
const AT_TIME_LIMIT: u8 = 75;
const POLL: Duration = Duration::from_millis(100);
/// How long the solver gets to return by itself while it has nothing to save.
const GRACE: Duration = Duration::from_millis(500);

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static UNSAVED: AtomicBool = AtomicBool::new(false);

/// Makes SIGINT and SIGTERM ask the solver to stop. A repeated signal does not cut the save short,
/// since wrappers often deliver one twice.
///
/// Reading and laying out a large matrix cannot be interrupted, so a thread ends the process if
/// they hold it up while there is nothing to save.
pub fn watch(options: &Options) -> Result<()> {
    catch_signals(options)?;
    let (stop, started) = (options.stop.clone(), Instant::now());
    let limit = options.time_limit.map_or(Duration::MAX, |time| time - (time / 4).min(2 * GRACE));
    thread::spawn(move || {
        while !stop.load(SeqCst) && started.elapsed() < limit {
            thread::sleep(POLL);
        }
        loop {
            let unsaved = UNSAVED.load(SeqCst);
            thread::sleep(GRACE);
            if !unsaved && !UNSAVED.load(SeqCst) {
                print::note("stopped with nothing left to save: the same command goes on");
                signal_hook::low_level::exit(exit_code().into());
            }
        }
    });
    Ok(())
}

/// Makes SIGINT and SIGTERM set the flag of these options, and not end the process.
pub fn catch_signals(options: &Options) -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize)
            .and_then(|_| signal_hook::flag::register(signal, options.stop.clone()))
            .map_err(|error| Error::Device(format!("cannot handle signals: {error}")))?;
    }
    // One may have come while MPI was starting.
    options.stop.fetch_or(SIGNAL.load(SeqCst) != 0, SeqCst);
    Ok(())
}

/// Keeps track of whether ending the process would lose work.
pub fn observe(event: &Event) {
    match event {
        Event::Progress(_) | Event::Began(Step::Gather) => UNSAVED.store(true, SeqCst),
        Event::Stopping | Event::Secured => UNSAVED.store(false, SeqCst),
        _ => {}
    }
}

/// The exit code of a run that has ended with [`Error::Stopped`].
pub fn exit_code() -> u8 {
    match SIGNAL.load(SeqCst) {
        0 => AT_TIME_LIMIT,
        signal => 128 + signal as u8,
    }
}
