//! Integrator policies, which give each batch to one of several solvers.

use std::ops::Bound::{Excluded, Included};

use super::{Description, Fallback, Family, Kind, Range, Setting, solvers};
use crate::error::{Checked, Problem};
use crate::value::{Data, Value};
use crate::{Costs, Dise, Distribution, Integrator, Random, Solver, candidate_names};

const AS_TRAINED: Description = Description::new("as_trained", &[]);
const UNIFORM: Description = Description::new("uniform", &[]);

/// The DISE paper's three, in its order.
const fn candidates(kind: &'static Kind) -> Setting {
    Setting {
        name: "candidates",
        kind: Kind::List(kind),
        fallback: Fallback::Names(&["dopri5", "euler", "rk4"]),
    }
}

const fn distribution(named: &'static [Description]) -> Setting {
    Setting::new("distribution", Kind::SharesOr(Family::Listed(named))).or_named(UNIFORM.name)
}

const CANDIDATES: Setting = candidates(&Kind::Choice(Family::Solvers(&[AS_TRAINED])));
const DRAW: Setting = Setting::word("draw", &["independent", "fixed_counts"]);
// The selector learns costs in float32, so their squares must stay within its range.
const ALPHA: Setting = Setting::number("alpha", Range::new(Included(0.0), Included(2.0))).or(0.05);
const MISS_COST: Setting =
    Setting::number("miss_cost", Range::new(Excluded(0.0), Included(1e12))).or(10.0);
const LATENT: Setting = Setting::word("latent", &["shared", "resampled"]);

const DISE: Description = Description::new(
    "dise",
    &[CANDIDATES, ALPHA, MISS_COST, LATENT, Setting::number("epochs", Range::COUNT).or(100.0)],
);

/// What can train a model. A selector cannot, since it learns from a trained one.
pub(super) const TRAINING: Family = Family::Solvers(&[Description::new(
    "random",
    &[candidates(&Kind::Choice(Family::Solvers(&[]))), distribution(&[UNIFORM]), DRAW],
)]);

/// What can evaluate one.
pub(super) const EVALUATION: Family = Family::Solvers(&[
    AS_TRAINED,
    Description::new("random", &[CANDIDATES, distribution(&[UNIFORM, DISE]), DRAW]),
    DISE,
    Description::new("oracle", &[CANDIDATES, ALPHA, MISS_COST, LATENT]),
]);

/// Resolves a solver or a policy. `trained` is what `as_trained` stands for, if anything.
pub(crate) fn resolve(integrator: &Value, trained: Option<&Integrator>) -> Checked<Integrator> {
    let candidates = &integrator["candidates"];
    Ok(match (integrator.name(), trained) {
        ("as_trained", Some(trained)) => trained.clone(),
        ("random", _) => Integrator::Random(random(integrator, trained)?),
        ("dise", _) => Integrator::Dise(dise(integrator, solvers_of(candidates, trained)?)),
        ("oracle", _) => Integrator::Oracle(costs(integrator, solvers_of(candidates, trained)?)),
        _ => Integrator::Solver(solvers::resolve(integrator)),
    })
}

fn solvers_of(candidates: &Value, trained: Option<&Integrator>) -> Checked<Vec<Solver>> {
    let solver = |candidate: &Value| match resolve(candidate, trained)? {
        Integrator::Solver(solver) => Ok(solver),
        _ => {
            let message = "`as_trained` cannot be a candidate where the training's solver is itself a policy; \
                           name a solver, or drop the pair with `exclude`";
            Err(Problem::Impossible(message.to_owned()).at(candidate.origin))
        }
    };
    candidates.items().iter().map(solver).collect()
}

fn costs(policy: &Value, candidates: Vec<Solver>) -> Costs {
    Costs {
        candidates,
        alpha: policy["alpha"].number(),
        miss_cost: policy["miss_cost"].number(),
        latent: policy["latent"].as_variant().unwrap_or_default(),
    }
}

fn dise(policy: &Value, candidates: Vec<Solver>) -> Dise {
    Dise { costs: costs(policy, candidates), epochs: policy["epochs"].number() as u32 }
}

fn random(policy: &Value, trained: Option<&Integrator>) -> Checked<Random> {
    let (written, distribution) = (&policy["candidates"], &policy["distribution"]);
    let mut candidates = solvers_of(written, trained)?;
    if distribution["candidates"].is_written() {
        let selectors = solvers_of(&distribution["candidates"], trained)?;
        if written.is_written() && candidates != selectors {
            let message = "a policy that follows `dise` draws from that selector's candidates, and these differ";
            return Err(Problem::Impossible(message.to_owned()).at(written.origin));
        }
        candidates = selectors;
    }
    let distribution = match &distribution.data {
        Data::Shares(shares) => Distribution::Given(
            given(shares, written, &candidates)
                .map_err(|problem| problem.at(distribution.origin))?,
        ),
        Data::Name("dise") => Distribution::Dise(dise(distribution, candidates.clone())),
        _ => Distribution::Given(vec![1.0 / candidates.len() as f64; candidates.len()]),
    };
    Ok(Random { candidates, distribution, draw: policy["draw"].variant() })
}

/// Puts probabilities in the candidates' order. A candidate that has none is never drawn.
fn given(
    shares: &[(String, f64)],
    written: &Value,
    candidates: &[Solver],
) -> Result<Vec<f64>, Problem> {
    let names = candidate_names(candidates);
    let mut probabilities = vec![0.0; candidates.len()];
    for (name, share) in shares {
        let as_written = || written.items().iter().position(|candidate| candidate.name() == name);
        let index = names.iter().position(|candidate| candidate == name).or_else(as_written);
        probabilities[index.ok_or_else(|| Problem::unknown("candidate", name, &names))?] += share;
    }
    Ok(probabilities)
}
