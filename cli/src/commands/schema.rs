//! `odesweep schema`.

use std::io::Write;

use crate::terminal::output;
use crate::toolkit;

pub(crate) fn print() -> anyhow::Result<()> {
    output(|output| Ok(writeln!(output, "{}", toolkit().registry().schema())?))
}
