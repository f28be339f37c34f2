//! Whatever is killed, and whenever, the results have the bits of an undisturbed run.

use std::thread;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::cluster::{SUBMIT, start_coordinator};
use crate::project::{Project, until};

const KILLS: usize = 20;
const COORDINATOR: &str = "coordinator --lease 2";
const WORKER: &str =
    "worker --access .odesweep/worker-access.json --slots 1 --device cpu --checkpoint-every 0.1";

/// Trainings that outlast a few heartbeats, so that kills find checkpoints to resume from.
const SWEEP: &str = "\
name: long
task: point_cloud
train: {epochs: 600, solver: {name: rk4, step: 0.0125}, learning_rate: 1e-3}
grid:
  model: [node, ghbnode]
evaluate:
  integrator: [as_trained, euler]
";

fn pending(project: &Project) -> u64 {
    project.status()["sweeps"][0]["evaluations"]["pending"].as_u64().unwrap()
}

#[test]
fn twenty_random_kills_change_no_bit_of_the_results_or_the_curves() {
    let seed = rand::random();
    println!("the kills' seed is {seed}");
    let mut rng = StdRng::seed_from_u64(seed);
    let project = Project::with(SWEEP);
    let commands = [COORDINATOR, WORKER, WORKER];
    let mut processes =
        [start_coordinator(&project, COORDINATOR), project.start(WORKER), project.start(WORKER)];
    project.odesweep(SUBMIT).exits(0);

    let mut seeds = 1;
    for _ in 0..KILLS {
        thread::sleep(Duration::from_millis(rng.random_range(0..1200)));
        // However fast the machine, each kill finds work to disturb.
        if pending(&project) == 0 {
            seeds += 1;
            project.odesweep(&format!("{SUBMIT} --set seeds={seeds}")).exits(0);
        }
        let victim = rng.random_range(0..processes.len());
        processes[victim].kill();
        processes[victim] = match commands[victim] {
            COORDINATOR => start_coordinator(&project, COORDINATOR),
            worker => project.start(worker),
        };
    }
    until(|| pending(&project) == 0);
    assert!(project.rows("long").iter().any(|row| row["attempts"] != 1));

    let undisturbed = Project::with(SWEEP);
    undisturbed.run(&format!("--set seeds={seeds}"));
    project.assert_same_bits(&undisturbed, "long");
}

#[test]
fn ctrl_c_saves_a_training_and_the_next_run_goes_on_from_there() {
    let project = Project::with(&SWEEP.replace("[node, ghbnode]", "[node]").replace("600", "1500"));
    let run = project.start("run sweep.yaml --device cpu");
    until(|| project.odesweep("export long --curves").stdout.contains("train_loss"));
    run.signal(Signal::INT).exits(130);
    let before = project.odesweep("export long --curves").exits(0).stdout;

    project.run("").says("1 training ran");
    // An epoch that ran again would have other times.
    assert!(project.odesweep("export long --curves").exits(0).stdout.starts_with(&before));
    let undisturbed = Project::with(&std::fs::read_to_string(project.path("sweep.yaml")).unwrap());
    undisturbed.run("");
    project.assert_same_bits(&undisturbed, "long");
}

#[test]
fn raising_epochs_trains_only_the_new_ones() {
    let [project, direct] = [Project::with(SWEEP), Project::with(SWEEP)];
    let curves = || {
        let curves = project.odesweep("export long --curves").exits(0).stdout;
        curves.lines().map(|line| line.split_once(',').unwrap().1.to_owned()).collect::<Vec<_>>()
    };
    project.run("--set epochs=3");
    let shorter = curves();
    project.run("--set epochs=5");
    let longer = curves();
    assert!(shorter.iter().all(|point| longer.contains(point)), "the times are the first run's");

    direct.run("--set epochs=5");
    project.assert_same_bits(&direct, "long");
}
