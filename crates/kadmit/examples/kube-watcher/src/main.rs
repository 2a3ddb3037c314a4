//! A `kube` (kube-rs) watcher against a server in the same process, as an operator's test would have it.

use futures_util::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, Config, ResourceExt,
    config::{KubeConfigOptions, Kubeconfig},
    runtime::watcher::{self, Event, watcher},
};
use serde_json::json;
use std::{error::Error, pin::pin};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    for line in watch(watcher::Config::default()).await? {
        println!("{line}");
    }
    Ok(())
}

/// Creates and deletes a pod, and tells what a watcher saw of that.
async fn watch(how: watcher::Config) -> Result<Vec<String>, Box<dyn Error>> {
    let serving = kadmit::Server::builder().flag("--enable-admission-plugins=AlwaysPullImages").serve()?;
    let kubeconfig = Kubeconfig::read_from(serving.kubeconfig_path())?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    // `kube` would send even a request for loopback to the proxy in HTTPS_PROXY.
    config.proxy_url = None;
    let pods: Api<Pod> = Api::default_namespaced(Client::try_from(config)?);

    let mut events = pin!(watcher(pods.clone(), how));
    let mut seen = Vec::new();
    while let Some(event) = events.try_next().await? {
        match event {
            Event::InitDone => {
                let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
                let pod = serde_json::from_value(json!({"metadata": {"name": "web"}, "spec": spec}))?;
                pods.create(&Default::default(), &pod).await?;
            }
            // As on a real server, a pod is marked for deletion before it goes, which is one more change.
            Event::Apply(pod) if pod.metadata.deletion_timestamp.is_none() => {
                let policy = pod.spec.as_ref().and_then(|spec| spec.containers[0].image_pull_policy.as_deref());
                seen.push(format!("{} is pulled {}", pod.name_any(), policy.unwrap_or_default()));
                pods.delete(&pod.name_any(), &Default::default()).await?;
            }
            Event::Delete(pod) => {
                seen.push(format!("{} is gone", pod.name_any()));
                break;
            }
            _ => {}
        }
    }
    Ok(seen)
}

#[tokio::test]
async fn the_watcher_sees_the_admitted_pod() {
    for how in [watcher::Config::default(), watcher::Config::default().streaming_lists()] {
        assert_eq!(watch(how).await.unwrap(), ["web is pulled Always", "web is gone"]);
    }
}
