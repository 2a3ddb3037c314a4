//! What the fuzz targets share.

use kadmit_analysis::simulation::{ClusterInput, Simulation};
use kadmit_api::Release;
use kadmit_scenario::{Overrides, State, read::Source};
use serde_json::Value;

/// A ConfigMap that [`cluster`] has, and that Helm's release `shop` owns.
pub const SETTINGS: &str = "
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}
data: {mode: live}
";

/// A small cluster, with limits and a quota in the namespace `shop`.
pub fn cluster() -> Simulation {
    let objects = [include_str!("../../../fixtures/check/cluster.yaml"), SETTINGS].join("\n---");
    let state = State::from_source(Source::new("cluster", objects)).expect("the state is valid");
    let input = ClusterInput { state, ..ClusterInput::default() };
    Simulation::start(&input, &Overrides::default(), &|| {}).expect("the state loads")
}

/// The release that an input is tried on, which its length chooses.
pub fn release(input: &str) -> Release {
    Release::all().cycle().nth(input.len() % 64).expect("there are releases")
}

/// The JSON documents at the start of an input.
pub fn values(input: &str) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_str(input).into_iter().map_while(Result::ok)
}
