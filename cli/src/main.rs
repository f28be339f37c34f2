//! The `odesweep` command, with the tasks and regularisers that it ships.

fn main() -> std::process::ExitCode {
    odesweep::main(odesweep::Toolkit::builtin())
}
