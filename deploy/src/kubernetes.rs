//! A coordinator and its workers on Kubernetes, from the same files that kustomize reads.

use std::process::Command;

use serde_json::{Value, json};

use crate::DeployError;
use crate::program::run;

const SERVICE: &str = include_str!("../kubernetes/service.yaml");
const COORDINATOR: &str = include_str!("../kubernetes/coordinator.yaml");
const WORKERS: &str = include_str!("../kubernetes/workers.yaml");

/// The coordinator's name inside its namespace.
pub const HOST: &str = "odesweep-coordinator";

/// The coordinator's port.
pub const PORT: u16 = 7421;

/// What varies between installations.
#[derive(Clone, Debug)]
pub struct Installation {
    /// An image built from the Dockerfile.
    pub image: String,
    /// How many worker pods.
    pub workers: u32,
    /// The GPUs of each. With none, they train on their cores.
    pub gpus: u32,
    /// The size of the coordinator's volume, as Kubernetes writes quantities.
    pub storage: String,
}

impl Installation {
    /// The Service, the StatefulSet and the Deployment. They name the [`secrets`] and hold none.
    pub fn manifests(&self) -> Vec<Value> {
        let [service, mut coordinator, mut workers] = [SERVICE, COORDINATOR, WORKERS]
            .map(|text| serde_yaml::from_str::<Value>(text).expect("the bundled files are YAML"));
        container(&mut coordinator)["image"] = json!(self.image);
        coordinator["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] =
            json!(self.storage);
        workers["spec"]["replicas"] = json!(self.workers);
        let worker = container(&mut workers);
        worker["image"] = json!(self.image);
        worker["resources"]["limits"]["nvidia.com/gpu"] = json!(self.gpus);
        if self.gpus == 0 {
            // NVIDIA's images ask their runtime for every GPU of the node.
            let hidden = json!({"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"});
            worker["env"] = json!([hidden]);
        }
        vec![service, coordinator, workers]
    }
}

fn container(workload: &mut Value) -> &mut Value {
    &mut workload["spec"]["template"]["spec"]["containers"][0]
}

/// The coordinator's Secret and the workers', which holds neither the owner's token nor the key.
pub fn secrets(credentials_json: &str, worker_access_json: &str) -> Vec<Value> {
    let secret = |name, file: &str, contents| {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "odesweep"}},
            "stringData": {file: contents},
        })
    };
    vec![
        secret("odesweep-coordinator", "credentials.json", credentials_json),
        secret("odesweep-worker", "access.json", worker_access_json),
    ]
}

/// The objects as one document that `kubectl` reads. It is JSON, which unlike YAML cannot take a
/// user's text for a number or a boolean.
pub fn document(objects: &[Value]) -> String {
    format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": objects}))
}

/// Applies the objects with `kubectl` and its `options`, and gives what it printed.
pub fn apply(objects: &[Value], options: &[String]) -> Result<String, DeployError> {
    let mut kubectl = Command::new("kubectl");
    // Applying on the client's side would copy each Secret into an annotation of its own.
    kubectl.args(["apply", "--server-side", "--filename", "-"]).args(options);
    run(&mut kubectl, &document(objects))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installation(gpus: u32) -> Installation {
        Installation { image: "a: b\n\"c\"".into(), workers: 7, gpus, storage: "1Ti".into() }
    }

    #[test]
    fn choices_land_in_their_fields_as_text() {
        let mut list: Value =
            serde_json::from_str(&document(&installation(2).manifests())).unwrap();
        let items = &mut list["items"];
        assert_eq!(container(&mut items[1])["image"], "a: b\n\"c\"");
        assert_eq!(container(&mut items[2])["resources"]["limits"]["nvidia.com/gpu"], 2);
        assert_eq!(items[2]["spec"]["replicas"], 7);
    }

    #[test]
    fn files_agree_with_the_code_on_the_address_and_the_secrets() {
        let manifests = installation(0).manifests();
        assert_eq!(manifests[0]["metadata"]["name"], HOST);
        assert_eq!(manifests[0]["spec"]["ports"][0]["port"], PORT);
        for (workload, secret) in manifests[1..].iter().zip(secrets("", "")) {
            let volume = &workload["spec"]["template"]["spec"]["volumes"][0];
            assert_eq!(volume["secret"]["secretName"], secret["metadata"]["name"]);
        }
    }
}
