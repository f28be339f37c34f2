//! `odesweep dashboard`.

use std::io::Write;

use crate::dashboard::Dashboard;
use crate::origin::Origin;
use crate::signals::stop_requests;
use crate::terminal::output;

#[derive(clap::Args)]
pub(crate) struct Show {
    #[command(flatten)]
    origin: Origin,

    /// The port on this machine's loopback [default: any that is free]
    #[arg(long, value_name = "PORT", default_value_t, hide_default_value = true)]
    port: u16,
}

impl Show {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        // A wrong folder or access file is better told now than on a page.
        self.origin.overview()?;
        self.serve()
    }

    #[tokio::main(flavor = "current_thread")]
    async fn serve(self) -> anyhow::Result<()> {
        let (stop, token) = (stop_requests()?, self.origin.token());
        let dashboard = Dashboard::start(self.origin, token, self.port).await?;
        output(|output| Ok(writeln!(output, "{}", dashboard.link())?))?;
        stop.cancelled().await;
        Ok(())
    }
}
