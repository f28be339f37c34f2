//! A training's page: its curves, its attempts with their logs, and its settings.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::Response;
use itertools::Itertools;
use maud::{Markup, html};
use odesweep_analysis::{Curve, printable};
use odesweep_proto::v1::{Attempt, ReadWeightsRequest, Revision};
use odesweep_sweeps::{Training, TrainingId};
use serde::Deserialize;

use super::Site;
use crate::exit::bad_input;
use crate::results::extend;
use crate::terminal::short;

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
    training: TrainingId,
}

pub(super) async fn show(
    State(site): State<Arc<Site>>,
    Path(Named { name, training }): Path<Named>,
) -> Response {
    let (id, revision) = (training.to_string(), Revision { sweep: name, number: None });
    site.page(short(&id).to_owned(), move |site| {
        let attempts = site.origin.attempts(&revision, Some(&id))?;
        let curve = site.origin.read(|reader| {
            let mut curve = Curve::default();
            reader.for_each_curve(&revision, Some(&[training]), |stretch| {
                extend(&mut curve, stretch.epochs);
                Ok(())
            })?;
            Ok(curve)
        })?;
        Ok(html! {
            section {
                h1 { a href=(site.sweep_link(&revision.sweep)) { (revision.sweep) } " / " code { (short(&id)) } }
                @if let Some(attempt) = attempts.first() { p { (printable(&attempt.label)) } }
                @else { p { "It has not started." } }
            }
            section { @if let Some(plot) = curve.plot()? { (plot) } }
            @for attempt in attempts.iter().rev() { (describe(attempt)) }
            section { h2 { "Settings" } pre { (settings(site, training)?) } }
        })
    })
    .await
}

fn describe(Attempt { lease, worker, started, ending, fault, log, .. }: &Attempt) -> Markup {
    html! {
        section {
            h2 { "Attempt " (lease.as_ref().map_or(0, |lease| lease.attempt)) ": " (ending.as_deref().unwrap_or("under way")) }
            p.note { (started) " on " (printable(worker)) }
            @if let Some(fault) = fault { p.problem { (printable(fault)) } }
            @if !log.is_empty() { pre.log { (log.lines().map(printable).join("\n")) } }
        }
    }
}

/// As they were resolved, defaults and all. A program has only its own.
fn settings(site: &Site, id: TrainingId) -> anyhow::Result<String> {
    let json = site.origin.ask(
        |offline| offline.weights(id).map(|(json, _)| json),
        async |client| {
            let found = client
                .sweeps()
                .read_weights(ReadWeightsRequest { training: id.to_string() })
                .await?;
            Ok(found.into_inner().training_json)
        },
    )?;
    let Training { seed, settings } =
        serde_json::from_str(&json).map_err(|_| bad_input("there is no such training"))?;
    let mut shown = match settings.is_program() {
        true => serde_json::json!({"task": settings.task, "config": settings.config}),
        false => serde_json::to_value(settings)?,
    };
    shown["seed"] = seed.into();
    let set = shown.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok(set.map(|(key, value)| printable(&format!("{key}: {value}")).into_owned()).join("\n"))
}
