//! The whole `odesweep` command, with one more task and one more regulariser.

mod spirals;
mod weight_norm;

use std::process::ExitCode;

use odesweep::Toolkit;

fn main() -> ExitCode {
    let toolkit = Toolkit::builtin()
        .with_regularizer(weight_norm::DESCRIPTION, weight_norm::penalty)
        .with_task(spirals::DESCRIPTION, spirals::build)
        .expect("the task's defaults are valid");
    odesweep::main(toolkit)
}
