//! The scripts of jobs.

use crate::DeployError;

const HEADER: &str = include_str!("../../slurm/header.sh");
const WORKER: &str = include_str!("../../slurm/worker.sh");
const COORDINATOR: &str = include_str!("../../slurm/coordinator.sh");

/// The line of a template that gives way to the setup and the command.
const GAP: &str = "# job\n";

/// What a job is for, which decides how it meets its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is told to stop a minute before, and saves its work.
    Worker,
    /// It queues itself again a minute before.
    Coordinator,
}

/// A script for `sbatch` that sources the file `setup`, if there is one, and runs `command`.
/// Both are quoted for the shell, so nothing in them is run or expanded.
pub fn script(role: Role, setup: Option<&str>, command: &[String]) -> Result<String, DeployError> {
    let mut job = String::new();
    if let Some(setup) = setup {
        job += &format!("source {}\n", shlex::try_quote(setup)?);
    }
    job += &format!("command=({})\n", shlex::try_join(command.iter().map(String::as_str))?);
    let template = if role == Role::Worker { WORKER } else { COORDINATOR };
    Ok(HEADER.to_owned() + &template.replacen(GAP, &job, 1))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::program::run;

    #[test]
    fn words_reach_the_program_as_they_were_written() {
        let words =
            ["a b", "it's", "$(echo run)", "`echo run`", "*", ")", "x\n#SBATCH --hold", GAP];
        let command: Vec<_> = ["printf", "[%s]"].iter().chain(&words).map(|&w| w.into()).collect();
        for role in [Role::Worker, Role::Coordinator] {
            let script = script(role, Some("/dev/null"), &command).unwrap();
            let printed = run(&mut Command::new("bash"), &script).unwrap();
            assert_eq!(printed, words.map(|word| format!("[{word}]")).concat());
        }
    }

    #[test]
    fn worker_that_was_granted_no_gpu_sees_none() {
        let command = ["sh", "-c", "echo ${CUDA_VISIBLE_DEVICES-every}:"].map(String::from);
        let script = script(Role::Worker, None, &command).unwrap();
        let bash = || Command::new("bash");
        assert_eq!(run(bash().env_remove("CUDA_VISIBLE_DEVICES"), &script).unwrap(), ":");
        assert_eq!(run(bash().env("CUDA_VISIBLE_DEVICES", "2,3"), &script).unwrap(), "2,3:");
    }
}
