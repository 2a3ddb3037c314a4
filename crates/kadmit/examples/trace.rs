//! Sends a pod through the chain, and prints who changed what: `cargo run --example trace`.

use kadmit::{ApiRequest, Error, Server};
use serde_json::json;

fn main() -> Result<(), Error> {
    let server = Server::builder().version("1.34").flag("--enable-admission-plugins=AlwaysPullImages").start()?;
    server
        .create_all("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")?;

    let spec = json!({"priorityClassName": "high", "containers": [{"name": "app", "image": "nginx:1.29"}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
    let response = server.handle(ApiRequest::create(pod));

    let trace = response.trace.unwrap_or_default();
    assert_eq!(trace.mutated_by(), ["ServiceAccount", "AlwaysPullImages", "Priority", "DefaultTolerationSeconds"]);
    for entry in trace.mutators() {
        for change in &entry.changes {
            println!("{}: {}", entry.name, change.path);
        }
    }
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
