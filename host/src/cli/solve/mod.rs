//! `wiedemann solve`

mod args;
mod hooks;
mod progress;
mod site;
pub mod stop;
pub mod text;

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use bytesize::ByteSize;
use serde::Serialize;
use wiedemann::matrix::{Dependencies, KernelFormat, Matrix, ReadOptions};
use wiedemann::{Device, Error, Event, Options, Result, Solver, Step, Summary};

use crate::print;
pub use args::{Args, Planning};
use progress::Screen;
use site::Site;

/// A smaller file is read at once, and may be solved before a card could be opened.
const LARGE_FILE_BYTES: u64 = 32 << 20;

/// Something that the command has to tell.
pub enum News<'a> {
    /// The matrix has been read.
    Read(&'a Matrix),
    Solver(&'a Event),
}

pub fn run(args: Args) -> Result<ExitCode> {
    site::launch(&args, |site| run_on(site, &args))
}

fn run_on(site: Site, args: &Args) -> Result<ExitCode> {
    let mut screen = Screen::new(args);
    screen.begin(Step::Prepare);
    let mut show = |news: News| match news {
        News::Read(matrix) => screen.say(&text::matrix(&args.input.matrix, matrix)),
        News::Solver(event) => screen.show(event),
    };
    if args.dry_run {
        let mut options = options(args);
        options.time_limit = None;
        stop::watch(&options)?;
        let mut solver = site.solver(&options)?;
        let matrix = read(site, args, &mut solver, &mut show)?;
        let plan = solver.plan(&matrix)?;
        screen.clear();
        print::result(if args.json { json(&plan) } else { text::plan(&plan, true) })?;
        return Ok(ExitCode::SUCCESS);
    }
    let result = solve_on(site, args, &mut show);
    screen.clear();
    match result {
        Ok(summary) => {
            screen.say(&text::result(args, &summary));
            if args.json {
                let output = args.output_path().display().to_string();
                print::result(json(&Report { output, summary }))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Err(Error::Stopped) => {
            let workdir = args.workdir_path();
            screen.say(&format!(
                "saved in {} and stopped: the same command resumes",
                workdir.display()
            ));
            Ok(stop::exit_code().into())
        }
        Err(error) => Err(error),
    }
}

/// Reads, solves and writes, and prints nothing. It takes over the threads and the signals.
///
/// After [`Error::Stopped`], the process should end with [`stop::exit_code`].
pub fn solve(args: &Args, tell: &mut dyn FnMut(News)) -> Result<Summary> {
    solve_on(Site::Alone(args), args, tell)
}

fn solve_on(site: Site, args: &Args, tell: &mut dyn FnMut(News)) -> Result<Summary> {
    let mut options = options(args);
    stop::watch(&options)?;
    hooks::inject_faults(&mut options)?;
    let mut pause = hooks::Pause::from_env(&options);

    let (output, workdir) = (args.output_path(), args.workdir_path());
    if !args.input.matrix.exists() {
        // The reader says best what is wrong, and that matters more than the output beside it.
        Matrix::read(&args.input.matrix)?;
    }
    args.input.protect_from(&output)?;
    Dependencies::check_output(&output, args.output_format, options.solutions)?;
    options.workdir = Some(workdir.clone());
    let mut solver = site.solver(&options)?;
    let matrix = read(site, args, &mut solver, tell)?;
    check_room(&output, args, &matrix)?;

    let mut solution = solver.solve(&matrix, |event| {
        stop::observe(event);
        tell(News::Solver(event));
        pause.iter_mut().for_each(|pause| pause.observe(event));
    })?;
    solution.dependencies.write(&output, args.output_format)?;
    let kept = solution.remove_checkpoints().err().map(|e| format!("a checkpoint stays: {e}"));
    if args.workdir.is_none() {
        // An earlier run may have made it. If it holds anything else, it stays.
        fs::remove_dir(&workdir).ok();
    }
    let warnings = kept.into_iter().chain(text::shortcomings(&solution.summary, options.solutions));
    warnings.for_each(|text| tell(News::Solver(&Event::Warning(text))));
    Ok(solution.summary)
}

fn options(args: &Args) -> Options {
    let mut options = args.planning.options();
    options.seed = args.seed;
    (options.checkpoint_every, options.time_limit) = (args.checkpoint_every, args.time_limit);
    options
}

fn read(
    site: Site,
    args: &Args,
    solver: &mut Solver,
    tell: &mut dyn FnMut(News),
) -> Result<Matrix> {
    let large = fs::metadata(&args.input.matrix).is_ok_and(|file| file.len() >= LARGE_FILE_BYTES);
    if large || args.planning.device != Device::Auto {
        solver.open_gpu_early();
    }
    let mut options = ReadOptions::default();
    (options.format, options.nullspace) = (args.input.input_format, args.input.nullspace);
    let matrix = site.read(&options, &args.input.matrix)?;
    tell(News::Read(&matrix));
    matrix.warnings().iter().for_each(|text| tell(News::Solver(&Event::Warning(text.clone()))));
    Ok(matrix)
}

/// Fails now if the disk is too full for the output.
fn check_room(output: &Path, args: &Args, matrix: &Matrix) -> Result<()> {
    let relations = matrix.relations() as u64;
    let bits = relations * args.planning.solutions as u64;
    let needed = match args.output_format {
        // Half of the relations are in each line.
        KernelFormat::Text => bits / 2 * u64::from(relations.max(1).ilog10() + 2),
        _ => bits / 8,
    };
    let is_file = !output.starts_with("/dev") && fs::metadata(output).map_or(true, |m| m.is_file());
    let folder = std::path::absolute(output).ok().and_then(|path| Some(path.parent()?.to_owned()));
    match folder.and_then(|folder| fs4::available_space(folder).ok()) {
        Some(room) if is_file && room < needed => {
            let [needed, room] = [needed, room].map(|bytes| ByteSize(bytes).display().si());
            let text = format!("it needs {needed}, but the disk has room for {room}");
            let source = io::Error::new(io::ErrorKind::StorageFull, text);
            Err(Error::Io { path: output.into(), source })
        }
        _ => Ok(()),
    }
}

#[derive(Serialize)]
struct Report {
    output: String,
    #[serde(flatten)]
    summary: Summary,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}
