//! What every page shares.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use odesweep_analysis::printable;
use odesweep_proto::v1::Progress;

use super::Site;
use crate::exit::is_bad_input;
use crate::progress::{standing, time_left};

impl Site {
    /// A page that keeps itself up to date. `fill` may block, and its error is shown in its place.
    pub(super) async fn page(
        self: Arc<Self>,
        title: String,
        fill: impl FnOnce(&Arc<Self>) -> anyhow::Result<Markup> + Send + 'static,
    ) -> Response {
        let site = self.clone();
        let filled = tokio::task::spawn_blocking(move || fill(&site)).await;
        match filled.map_err(anyhow::Error::from).flatten() {
            Ok(main) => frame(&title, &self.root, true, &main).into_response(),
            Err(error) => self.failure(&error),
        }
    }

    pub(super) fn failure(&self, error: &anyhow::Error) -> Response {
        let status =
            if is_bad_input(error) { StatusCode::NOT_FOUND } else { StatusCode::BAD_GATEWAY };
        let main = html! { p.problem { (printable(&format!("{error:#}"))) } };
        (status, frame("Error", &self.root, false, &main)).into_response()
    }

    pub(super) fn sweep_link(&self, sweep: &str) -> String {
        format!("{}sweeps/{sweep}/", self.root)
    }

    pub(super) fn training_link(&self, sweep: &str, training: &str) -> String {
        format!("{}trainings/{training}", self.sweep_link(sweep))
    }
}

pub(super) fn login(problem: Option<&str>) -> Html<String> {
    let main = html! {
        @if let Some(problem) = problem { p.problem { (problem) } }
        form method="post" action="/" {
            p { label for="token" { "The " code { "token" } " in the coordinator's " code { "access.json" } } }
            input #token name="token" type="password" size="48" required autofocus; " "
            button { "Open" }
        }
    };
    frame("Log in", "/", false, &main)
}

fn frame(title: &str, home: &str, is_live: bool, main: &Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) " · odesweep" }
                link rel="stylesheet" href="/style.css";
                @if is_live { script src="/live.js" defer {} }
            }
            body {
                header { a href=(home) { "odesweep" } span #lost hidden { "No answer: this page is out of date" } }
                main { (main) }
            }
        }
    };
    Html(page.into_string())
}

pub(super) fn bar(progress: &Progress) -> Markup {
    let tally = progress.evaluations.unwrap_or_default();
    html! { progress.failed[tally.failed > 0] max=(tally.total()) value=(tally.finished() + tally.pruned) {} }
}

/// Its counts, the time that is left, and what it waits for if nothing runs.
pub(super) fn words(progress: &Progress) -> String {
    let waiting = progress.waiting_for.as_ref().filter(|_| progress.running.is_empty());
    let waiting = waiting.map(|what| format!("waiting for {what}"));
    let parts: Vec<_> =
        [standing(progress)].into_iter().chain(time_left(progress)).chain(waiting).collect();
    printable(&parts.join("; ")).into_owned()
}

/// A table with these headings, around its rows.
pub(super) fn table(headings: &[&str], rows: &Markup) -> Markup {
    html! { div.wide { table { thead { tr { @for heading in headings { th { (heading) } } } } tbody { (rows) } } } }
}
