//! A sweep's page: its progress, its report so far, and its evaluations.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use itertools::Itertools;
use maud::{Markup, html};
use odesweep_analysis::{Results, printable};
use odesweep_proto::v1::Progress;
use odesweep_sweeps::Status;
use serde::Deserialize;

use super::Site;
use super::page::{bar, table, words};
use crate::exit::bad_input;
use crate::origin::Origin;
use crate::terminal::{counted, short};

const PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

/// Which evaluations are listed.
#[derive(Deserialize)]
pub(super) struct Listing {
    status: Option<Status>,
    #[serde(default)]
    page: u32,
}

pub(super) async fn show(
    State(site): State<Arc<Site>>,
    Path(Named { name }): Path<Named>,
    Query(listing): Query<Listing>,
) -> Response {
    site.page(name.clone(), move |site| {
        let mut sweeps = site.origin.overview()?.sweeps.into_iter();
        let progress = sweeps.find(|it| it.revision.as_ref().is_some_and(|it| it.sweep == name));
        let progress = progress.ok_or_else(|| bad_input(format!("there is no sweep `{name}`")))?;
        let snapshot = site.snapshot(&progress)?;
        Ok(html! {
            (heading(site, &name, &progress))
            (snapshot.report)
            (evaluations(site, &snapshot.results, &listing))
        })
    })
    .await
}

pub(super) async fn cancel(
    State(site): State<Arc<Site>>,
    Path(Named { name }): Path<Named>,
) -> Response {
    act(site, name, |origin, name| origin.cancel(name).map(drop)).await
}

pub(super) async fn retry(
    State(site): State<Arc<Site>>,
    Path(Named { name }): Path<Named>,
) -> Response {
    act(site, name, |origin, name| origin.retry(name).map(drop)).await
}

async fn act(
    site: Arc<Site>,
    name: String,
    action: fn(&Origin, &str) -> anyhow::Result<()>,
) -> Response {
    let acting = site.clone();
    let acted = tokio::task::spawn_blocking(move || {
        action(&acting.origin, &name).map(|()| acting.snapshots.forget(&name))
    });
    match acted.await.map_err(anyhow::Error::from).flatten() {
        Ok(()) => Redirect::to("./").into_response(),
        Err(error) => site.failure(&error),
    }
}

fn heading(site: &Site, name: &str, progress: &Progress) -> Markup {
    html! {
        section {
            h1 { (progress.revision.clone().unwrap_or_default()) }
            p { (bar(progress)) " " (words(progress)) }
        }
        section.actions {
            @if !progress.is_finished() {
                form method="post" action="cancel" data-confirm="Cancel this sweep? Submitting it again resumes it." {
                    button #cancel { "Cancel" }
                }
            }
            @if !progress.failures.is_empty() {
                form method="post" action="retry" { button #retry { "Retry the failures" } }
            }
        }
        section { @for failure in &progress.failures {
            p.problem {
                a href=(site.training_link(name, &failure.example)) { (counted(failure.trainings, "failure")) }
                ": " (printable(&failure.reason))
            }
        } }
    }
}

fn evaluations(site: &Site, results: &Results, &Listing { status, page }: &Listing) -> Markup {
    let mut counts = [0_usize; Status::ALL.len()];
    results.records().for_each(|record| counts[record.status as usize] += 1);
    let total = status.map_or(counts.iter().sum(), |status| counts[status as usize]);
    let (first, name) = (page as usize * PER_PAGE, results.sweep().name());
    let listed =
        results.records().filter(|record| status.is_none_or(|status| status == record.status));
    let rows = html! {
        @for record in listed.skip(first).take(PER_PAGE) { tr {
            @let training = record.training.to_string();
            td { a href=(site.training_link(name, &training)) { code { (short(&training)) } } }
            td.long { (printable(&results.labels(record).values().join(", "))) }
            td { (record.seed) }
            td.(record.status) { (record.status) }
            td { (record.attempts) }
            td.long { (printable(record.reason.as_deref().unwrap_or_default())) }
        } }
    };
    let link = |status: Option<Status>, page: u32| {
        format!(
            "?page={page}{}#evaluations",
            status.map(|it| format!("&status={it}")).unwrap_or_default()
        )
    };
    html! {
        section #evaluations {
            h2 { "Evaluations" }
            nav {
                a.current[status.is_none()] href=(link(None, 0)) { "all" }
                @for (own, count) in Status::ALL.into_iter().zip(counts).filter(|(_, count)| *count > 0) {
                    a.current[status == Some(own)] href=(link(Some(own), 0)) { (count) " " (own) }
                }
            }
            (table(&["Training", "Settings", "Seed", "Status", "Attempts", "Reason"], &rows))
            nav {
                @if page > 0 { a href=(link(status, page - 1)) { "Previous" } }
                @if first + PER_PAGE < total { a href=(link(status, page + 1)) { "Next" } }
            }
        }
    }
}
