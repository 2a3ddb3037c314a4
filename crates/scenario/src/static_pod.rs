//! kube-apiserver's own static pod, as a source of its version and flags.

use crate::{
    read::{Node, Problem, only_document},
    setup::CONFIG_FILE,
};
use kadmit_api::{Release, View, views::core_v1::Container};
use std::path::Path;

const BINARY: &str = "kube-apiserver";

/// The pod's container that runs kube-apiserver.
pub struct StaticPod(Node);

impl StaticPod {
    /// Reads a manifest such as `/etc/kubernetes/manifests/kube-apiserver.yaml`.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut pod = only_document(path)?;
        let mut containers = pod.take("spec").take("containers").into_items().map(Self);
        containers.find(|container| container.arguments().is_some()).ok_or_else(|| {
            let hint = "its `command` must name the binary itself, and not a shell script";
            pod.place.problem(format!("this is no pod that runs {BINARY}")).hint(hint)
        })
    }

    /// The release in its image's tag.
    pub fn release(&self) -> Result<Release, Problem> {
        let name = Container::of(&self.0.value).image().split('@').next().and_then(|image| image.rsplit('/').next());
        let tag = name.and_then(|name| name.split_once(':')).ok_or_else(|| "the image has no tag".to_owned());
        let unknown = |why| self.0.place.key("image").problem(why).hint("name a release with --kubernetes-version");
        tag.and_then(|(_, tag)| tag.parse()).map_err(unknown)
    }

    /// Its flags. A file that they name is on the cluster's node, so it must be here too, or be named in `later` flags.
    pub fn flags(&self, later: &[String]) -> Result<Vec<String>, Problem> {
        let flags = self.arguments().unwrap_or_default();
        let flag = format!("--{CONFIG_FILE}=");
        let file = flags.iter().rev().find_map(|it| it.strip_prefix(&flag));
        match file.filter(|file| !Path::new(file).exists() && !later.iter().any(|it| it.starts_with(&flag))) {
            Some(file) => {
                let problem = self
                    .0
                    .place
                    .key("command")
                    .problem(format!("the admission configuration {file} is not on this machine"));
                Err(problem.hint(format!("copy it from the node, and name the copy with {flag}FILE")))
            }
            None => Ok(flags),
        }
    }

    /// What follows the binary's name, in `command` and `args`.
    fn arguments(&self) -> Option<Vec<String>> {
        let container = Container::of(&self.0.value);
        let mut words = container.command().iter().chain(container.args().iter());
        words.find(|word| word.rsplit('/').next() == Some(BINARY))?;
        Some(words.map(String::from).collect())
    }
}
