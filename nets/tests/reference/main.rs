//! Solves and gradients against those of torchdiffeq in float64.

mod case;
mod run;

use odesweep_nets::{DType, Engine};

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

#[test]
fn burn_tensors_match_with_equal_nfe() {
    assert_every_case_matches(&Engine::flex(DType::Float64));
}

#[test]
fn backprop_in_float32_matches_on_the_same_steps() {
    let (exact, mut failures) = (Engine::cpu(DType::Float64), Vec::new());
    let engines = [Engine::every_cpu(DType::Float32), vec![Engine::flex(DType::Float32)]].concat();
    // A replay has no step sizes to differentiate.
    let replayable = |case: &case::Case| {
        case.gradient == "backprop" && case.penalty.as_deref() != Some("step_size")
    };
    for (name, case) in case::all().iter().filter(|(_, case)| replayable(case)) {
        let ends = run(case, &exact, None, 1e-6).unwrap().step_ends;
        for engine in &engines {
            let outcome = run(case, engine, Some(ends.clone()), 1e-3).unwrap();
            failures.extend(outcome.misses.iter().map(|miss| format!("{name}: {miss}")));
        }
    }
    assert_none(&failures);
}
