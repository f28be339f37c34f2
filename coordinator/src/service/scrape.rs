//! `GET /metrics`, on the port of the gRPC services and under the same TLS.

use axum::Router;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use tonic::service::Routes;

use super::guard::Guard;
use crate::engine::Engine;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn router(engine: Engine, guard: Guard) -> Router {
    let metrics = get(scrape).with_state((engine, guard));
    Routes::default().into_axum_router().route("/metrics", metrics)
}

async fn scrape(
    State((engine, guard)): State<(Engine, Guard)>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, StatusCode> {
    let authorization = headers.get(AUTHORIZATION).map(|header| header.as_bytes());
    guard.admit(authorization).or(Err(StatusCode::UNAUTHORIZED))?;
    let reading = engine.call(|core| Ok((core.counters().clone(), core.overview()?)));
    let (counters, overview) = reading.await.or(Err(StatusCode::SERVICE_UNAVAILABLE))?;
    let text = counters.expose(&overview).or(Err(StatusCode::INTERNAL_SERVER_ERROR))?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}
