//! A plugin of your own, placed before Priority so that Priority sees its choice: `cargo run --example own_plugin`.

use kadmit::{Cluster, Constraint, Error, Operation, Phase, Plugin, Request, Server, Verdict};
use serde_json::json;

/// Gives each new pod the PriorityClass that a label of its namespace names.
struct ClassFromNamespace;

impl Plugin for ClassFromNamespace {
    fn name(&self) -> &str {
        "ClassFromNamespace"
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if request.operation != Operation::Create || request.resource() != "pods" || !request.subresource().is_empty() {
            return Ok(());
        }
        let namespace = cluster.get("namespaces", "", &request.namespace).unwrap_or_default();
        let Some(class) = namespace["metadata"]["labels"]["class"].as_str() else {
            return Err(request.forbidden("its namespace has no `class` label"));
        };
        request.because(format_args!("the namespace has the label class={class}"));
        if let Some(pod) = request.object_mut() {
            pod["spec"]["priorityClassName"] = class.into();
        }
        Ok(())
    }
}

fn main() -> Result<(), Error> {
    let before_priority = Constraint::new("ClassFromNamespace").before("Priority");
    let server = Server::builder().plugin(ClassFromNamespace).constraint(before_priority).start()?;
    server.create_all(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}, value: 10}\n---\n\
         {apiVersion: v1, kind: Namespace, metadata: {name: jobs, labels: {class: batch}}}",
    )?;

    let metadata = json!({"name": "report", "namespace": "jobs"});
    let spec = json!({"containers": [{"name": "app", "image": "report:1"}]});
    let pod = server.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))?;
    assert_eq!(pod["spec"]["priority"], 10);
    println!("{}", server.chain(Phase::Mutating).join("\n"));
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
