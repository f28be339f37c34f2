//! Solves and gradients against those of torchdiffeq in float64.

mod case;
mod run;

use odesweep_nets::{Api, DType, Engine, Precision};

use run::run;

fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

fn assert_every_case_matches(engine: &Engine) {
    let mut failures = Vec::new();
    for (name, case) in case::all() {
        let outcome =
            run(&case, engine, None, 1e-6).unwrap_or_else(|error| panic!("{name}: {error}"));
        let expected = [case.expected.nfe_forward, case.expected.nfe_backward];
        if outcome.nfe != expected {
            failures.push(format!("{name}: NFE {:?}, not {expected:?}", outcome.nfe));
        }
        failures.extend(outcome.misses.iter().map(|miss| format!("{name}: {miss}")));
    }
    assert_none(&failures);
}

#[test]
fn the_kernels_match_with_equal_nfe_in_every_instruction_set() {
    Engine::every_cpu(DType::Float64).iter().for_each(assert_every_case_matches);
}

fn assert_float32_matches_on_the_same_steps(engines: &[Engine]) {
    let (exact, mut failures) = (Engine::cpu(DType::Float64), Vec::new());
    // A replay has no step sizes to differentiate.
    let is_replayable = |case: &case::Case| case.penalty.as_deref() != Some("step_size");
    for (name, case) in case::all().iter().filter(|(_, case)| is_replayable(case)) {
        let ends = run(case, &exact, None, 1e-6).unwrap().step_ends;
        for engine in engines {
            let outcome = run(case, engine, Some(&ends), 1e-3).unwrap();
            failures.extend(outcome.misses.iter().map(|miss| format!("{name}: {miss}")));
        }
    }
    assert_none(&failures);
}

#[test]
fn float32_matches_on_the_same_steps() {
    assert_float32_matches_on_the_same_steps(&Engine::every_cpu(DType::Float32));
}

#[test]
fn a_gpu_matches_on_the_same_steps() {
    let Some(api) = Api::under_test() else { return };
    assert_float32_matches_on_the_same_steps(&[Engine::gpu(api, Precision::Float32).unwrap()]);
}
