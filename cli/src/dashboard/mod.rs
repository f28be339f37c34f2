//! The dashboard: pages about a store, served on loopback.
//!
//! They lie under a random key, which the token is exchanged for. A cookie would not do: browsers
//! send one to every port of a host, and other users of a login node have ports too.

mod overview;
mod page;
mod snapshots;
mod sweep;
mod training;

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::{Form, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use odesweep_coordinator::Folder;
use odesweep_proto::{Access, Client, private};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use self::snapshots::Snapshots;
use crate::origin::Origin;
use crate::terminal::note;

/// In a coordinator's folder: the address with its key.
const LINK_FILE: &str = "dashboard.url";

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(clap::Args)]
pub(crate) struct Beside {
    /// The dashboard's port on this machine's loopback [default: any that is free]
    #[arg(long, value_name = "PORT", default_value_t, hide_default_value = true)]
    dashboard_port: u16,
}

/// It serves until it is dropped.
pub(crate) struct Dashboard {
    address: SocketAddr,
    site: Arc<Site>,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

struct Site {
    origin: Origin,
    /// Without one, only the link lets anyone in.
    token: Option<String>,
    /// `/KEY/`
    root: String,
    snapshots: Snapshots,
}

#[derive(Deserialize)]
struct Login {
    token: String,
}

impl Beside {
    /// Serves beside a coordinator. The key is shown on a terminal alone, since others can often read a log.
    pub(crate) async fn start(
        &self,
        folder: &Folder,
        access: &Access,
    ) -> anyhow::Result<Dashboard> {
        let origin = Origin::connected(Client::new(access)?);
        let dashboard =
            Dashboard::start(origin, Some(access.token.clone()), self.dashboard_port).await?;
        private::write(folder.path(), LINK_FILE, format!("{}\n", dashboard.link()).as_bytes())?;
        if io::stderr().is_terminal() {
            note(format_args!("Dashboard: {}", dashboard.link()));
        } else {
            tracing::info!("the dashboard is at http://{}/", dashboard.address);
        }
        Ok(dashboard)
    }
}

impl Dashboard {
    pub(crate) async fn start(
        origin: Origin,
        token: Option<String>,
        port: u16,
    ) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.with_context(|| format!("cannot serve the dashboard on port {port}"))?;
        let (address, root) =
            (listener.local_addr()?, format!("/{:032x}/", rand::random::<u128>()));
        let site = Arc::new(Site { origin, token, root, snapshots: Snapshots::default() });
        let serving = tokio::spawn(axum::serve(listener, routes(&site)).into_future());
        Ok(Self { address, site, _serving: AbortOnDropHandle::new(serving) })
    }

    /// Whoever has it can read results, and cancel and retry sweeps.
    pub(crate) fn link(&self) -> String {
        format!("http://{}{}", self.address, self.site.root)
    }
}

fn routes(site: &Arc<Site>) -> Router {
    let style = [odesweep_analysis::STYLE, include_str!("style.css")].concat();
    let script = include_str!("live.js");
    let under_key = |path: &str| format!("/{{key}}/{path}");
    Router::new()
        .route(&under_key(""), get(overview::show))
        .route(&under_key("sweeps/{name}/"), get(sweep::show))
        .route(&under_key("sweeps/{name}/cancel"), post(sweep::cancel))
        .route(&under_key("sweeps/{name}/retry"), post(sweep::retry))
        .route(&under_key("sweeps/{name}/trainings/{training}"), get(training::show))
        .route_layer(middleware::from_fn_with_state(site.clone(), guard))
        .route("/", get(async || page::login(None)).post(log_in))
        .route("/style.css", get(([(header::CONTENT_TYPE, "text/css")], style)))
        .route("/live.js", get(([(header::CONTENT_TYPE, "text/javascript")], script)))
        .layer(middleware::map_response(async |mut response: Response| {
            response
                .headers_mut()
                .extend(HEADERS.map(|(name, text)| (name, HeaderValue::from_static(text))));
            response
        }))
        .with_state(site.clone())
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let start = request.uri().path().get(..site.root.len()).unwrap_or_default();
    if is_same(start, &site.root) {
        return next.run(request).await;
    }
    (StatusCode::UNAUTHORIZED, page::login(Some("That link is no longer valid."))).into_response()
}

async fn log_in(State(site): State<Arc<Site>>, Form(login): Form<Login>) -> Response {
    if site.token.as_ref().is_some_and(|token| is_same(login.token.trim(), token)) {
        return Redirect::to(&site.root).into_response();
    }
    (StatusCode::UNAUTHORIZED, page::login(Some("That is not the token."))).into_response()
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}
