//! Standard output carries results. Standard error carries everything else.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Context;
use indicatif::MultiProgress;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::exit::Exit;

/// The progress bars at the foot of standard error.
pub(crate) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum LogFormat {
    /// Lines for people
    #[default]
    Text,
    /// A JSON object on each line
    Json,
}

/// Sends the libraries' logs to standard error, filtered by `ODESWEEP_LOG`.
pub(crate) fn start_logging(format: LogFormat) {
    let filter = EnvFilter::builder()
        .with_default_directive(LevelFilter::INFO.into())
        .with_env_var("ODESWEEP_LOG")
        .from_env_lossy();
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(io::stderr().is_terminal())
        .log_internal_errors(false)
        .with_writer(|| AboveBars);
    match format {
        LogFormat::Text => logger.init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}

/// Tells the user something. Unlike `eprintln!`, it lets a sweep outlive its terminal.
pub(crate) fn note(message: impl Display) {
    AboveBars.write_all(format!("{message}\n").as_bytes()).ok();
}

/// Writes a result, and ends the command quietly if its reader goes away.
pub(crate) fn output(write: impl FnOnce(&mut Output) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut output = Output { stdout: BufWriter::new(io::stdout()), is_closed: false };
    let written = write(&mut output).and_then(|()| Ok(output.flush()?));
    if output.is_closed { Err(Exit::ClosedPipe.into()) } else { written }
}

/// Writes a result to a file, or else as [`output`] does.
pub(crate) fn output_to(
    path: Option<PathBuf>,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let Some(path) = path else { return output(|output| write(output)) };
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut file = BufWriter::new(file);
    write(&mut file)?;
    file.flush()?;
    note(format_args!("Wrote {}", path.display()));
    Ok(())
}

/// Standard output. It remembers a closed pipe, whose error each file format wraps in its own way.
pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    is_closed: bool,
}

impl Output {
    fn observe(&mut self, error: &io::Error) {
        self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe;
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes).inspect_err(|error| self.observe(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush().inspect_err(|error| self.observe(error))
    }
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// `1 training`, `2 trainings`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Enough of a training's identity to tell it from ten million others.
pub(crate) fn short(training: &str) -> &str {
    training.get(..12).unwrap_or(training)
}
