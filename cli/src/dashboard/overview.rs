//! The first page: every sweep and every worker.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use itertools::Itertools;
use maud::{Markup, html};
use odesweep_analysis::printable;
use odesweep_proto::v1::ListSweepsResponse;

use super::Site;
use super::page::{bar, table, words};
use crate::terminal::short;

pub(super) async fn show(State(site): State<Arc<Site>>) -> Response {
    site.page("Sweeps".to_owned(), |site| Ok(overview(site, &site.origin.overview()?))).await
}

fn overview(site: &Site, ListSweepsResponse { sweeps, workers }: &ListSweepsResponse) -> Markup {
    let named = sweeps
        .iter()
        .map(|progress| (progress.revision.clone().unwrap_or_default(), progress))
        .collect_vec();
    let running =
        named.iter().flat_map(|(revision, it)| it.running.iter().map(move |it| (revision, it)));
    let running = running.into_group_map_by(|(_, running)| &running.worker);
    let sweep_rows = html! {
        @for (revision, progress) in &named { tr {
            td { a href=(site.sweep_link(&revision.sweep)) { (revision.sweep) } }
            td { (revision.number.unwrap_or_default()) }
            td { (bar(progress)) }
            td.long { (words(progress)) }
        } }
    };
    let worker_rows = html! {
        @for worker in workers { tr {
            td { (printable(&worker.name)) }
            td { (worker.device().as_str_name().trim_start_matches("DEVICE_")) }
            td { (worker.busy) " busy, " (worker.idle) " idle" }
            td.long {
                @if let Some(fault) = &worker.set_aside { div.problem { "Set aside: " (printable(fault)) } }
                @for (revision, it) in running.get(&worker.name).into_iter().flatten() { div {
                    progress value=(it.fraction) {} " "
                    a href=(site.training_link(&revision.sweep, &it.training)) { code { (short(&it.training)) } }
                    " " (revision.sweep) ": " (printable(&it.label))
                } }
            }
        } }
    };
    html! {
        section {
            h1 { "Sweeps" }
            @if sweeps.is_empty() { p { "None has been submitted." } }
            @else { (table(&["Name", "Revision", "Progress", ""], &sweep_rows)) }
        }
        section {
            h2 { "Workers" }
            @if workers.is_empty() { p { "None is connected." } }
            @else { (table(&["Name", "Device", "Slots", "Running"], &worker_rows)) }
        }
    }
}
