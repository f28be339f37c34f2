//! What Prometheus reads.

use std::fmt;

use odesweep_proto::v1::ListSweepsResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// The encoder escapes nothing. So the only text from outside in a label is a sweep's name, in
/// which the sweep language allows no quote, backslash or line break.
type Labels = Vec<(&'static str, String)>;

/// What can happen to a lease.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    Granted,
    Returned,
    Fault,
    Expired,
    /// Its results came after it had ended.
    Refused,
}

/// Counts since the coordinator started. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Counters(Family<Labels, Counter>);

impl Counters {
    pub(crate) fn count(&self, event: Event) {
        self.0.get_or_create(&vec![("event", format!("{event:?}").to_lowercase())]).inc();
    }

    /// These counts and the overview, in OpenMetrics' text format.
    pub(crate) fn expose(&self, overview: &ListSweepsResponse) -> Result<String, fmt::Error> {
        let mut registry = Registry::with_prefix("odesweep");
        registry.register("leases", "What has happened to leases", self.0.clone());
        let mut gauges = |name, help| {
            let family = Family::<Labels, Gauge>::default();
            registry.register(name, help, family.clone());
            move |labels: &[(&'static str, &str)], value: u64| {
                let labels = labels.iter().map(|&(name, text)| (name, text.to_owned())).collect();
                family.get_or_create(&labels).inc_by(value.cast_signed());
            }
        };
        let trainings = gauges("trainings", "The trainings of each sweep's newest revision");
        let evaluations = gauges("evaluations", "The evaluations of each sweep's newest revision");
        let trials = gauges("trials", "The trials that run or wait for a slot");
        let slots = gauges("slots", "The slots of all workers");

        for progress in &overview.sweeps {
            let sweep =
                ("sweep", progress.revision.as_ref().map_or("", |revision| &revision.sweep));
            for (gauge, tally) in
                [(&trainings, progress.trainings), (&evaluations, progress.evaluations)]
            {
                for (status, count) in tally.unwrap_or_default().counts() {
                    gauge(&[sweep, ("status", status)], count);
                }
            }
            trials(&[sweep, ("state", "running")], progress.running.len() as u64);
            trials(&[sweep, ("state", "waiting")], progress.waiting);
        }
        for worker in &overview.workers {
            let idle = if worker.set_aside.is_some() { "set_aside" } else { "idle" };
            slots(&[("state", "busy")], worker.busy.into());
            slots(&[("state", idle)], worker.idle.into());
        }
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}
