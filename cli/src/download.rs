//! Downloading one file, so that an interruption loses nothing and one with a wrong checksum never takes its name.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use odesweep_tasks::Checksum;
use reqwest::header::{CONTENT_RANGE, RANGE};
use reqwest::{Client, Response, StatusCode};

use crate::terminal::BARS;

/// How long a server may be silent.
const PATIENCE: Duration = Duration::from_secs(60);
const TEMPLATE: &str = "{bar:24.cyan/blue} {bytes} of {total_bytes}, {bytes_per_sec}";

/// Fills `destination` by way of `destination.part`, from wherever an earlier attempt left that.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn download(
    address: &str,
    destination: &Path,
    checksum: Option<Checksum>,
) -> anyhow::Result<()> {
    let partial = destination.with_added_extension("part");
    let open = File::options().create(true).append(true).open(&partial);
    let mut file = open.with_context(|| format!("cannot write {}", partial.display()))?;
    // Another command may be getting the same file.
    file.lock()?;
    if destination.exists() {
        fs::remove_file(&partial).ok();
        return Ok(());
    }

    let (mut response, start) = request(address, file.metadata()?.len()).await?;
    file.set_len(start)?;
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(TEMPLATE)?.progress_chars("━╸─"));
    let bar = BARS.add(bar.with_position(start));
    response.content_length().inspect(|rest| bar.set_length(start + rest));
    while let Some(chunk) =
        response.chunk().await.context("it broke off, and the same command resumes it")?
    {
        file.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    file.sync_all()?;

    let is_intact = checksum.map_or(Ok(true), |checksum| checksum.matches(&partial))?;
    if !is_intact {
        fs::remove_file(&partial)?;
    }
    ensure!(is_intact, "what arrived does not have the published checksum, and was discarded");
    Ok(fs::rename(&partial, destination)?)
}

/// A response with the file from `offset` on, or else from its start, and which of the two.
async fn request(address: &str, offset: u64) -> reqwest::Result<(Response, u64)> {
    let client = Client::builder()
        .user_agent(concat!("odesweep/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .build()?;
    if offset > 0 {
        let response = client.get(address).header(RANGE, format!("bytes={offset}-")).send().await?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        let continues = range.is_some_and(|range| range.starts_with(&format!("bytes {offset}-")));
        if response.status() == StatusCode::PARTIAL_CONTENT && continues {
            return Ok((response, offset));
        }
    }
    Ok((client.get(address).send().await?.error_for_status()?, 0))
}
