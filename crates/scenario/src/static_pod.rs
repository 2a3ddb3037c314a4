//! kube-apiserver's own static pod, as a source of its version and flags.

use crate::{
    read::{Node, Problem, only_document},
    server_spec::CONFIG_FILE_FLAG,
};
use kadmit_api::{Release, View, views::core_v1::Container};
use std::path::Path;

const BINARY: &str = "kube-apiserver";

/// The pod's container that runs kube-apiserver.
pub struct StaticPod {
    container: Node,
    flags: Vec<String>,
}

impl StaticPod {
    /// Reads a manifest such as `/etc/kubernetes/manifests/kube-apiserver.yaml`.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut pod = only_document(path)?;
        for container in pod.take("spec").take("containers").into_items() {
            if let Some(flags) = flags_of(Container::of(&container.value)) {
                return Ok(Self { container, flags });
            }
        }
        let hint = "its `command` must name the binary itself, and not a shell script";
        Err(pod.place.problem(format!("this is no pod that runs {BINARY}")).hint(hint))
    }

    /// The release in its image's tag.
    pub fn release(&self) -> Result<Release, Problem> {
        let release = match tag_of(Container::of(&self.container.value).image()) {
            Some(tag) => tag.parse(),
            None => Err("the image has no tag".to_owned()),
        };
        let place = self.container.place.key("image");
        release.map_err(|why| place.problem(why).hint("name a release with --kubernetes-version"))
    }

    /// Its flags. A file that they name is on the cluster's node, so it must be here too, or be named in `later` flags.
    pub fn flags(&self, later: &[String]) -> Result<Vec<String>, Problem> {
        let prefix = format!("--{CONFIG_FILE_FLAG}=");
        if let Some(file) = self.flags.iter().rev().find_map(|flag| flag.strip_prefix(&prefix))
            && !Path::new(file).exists()
            && !later.iter().any(|flag| flag.starts_with(&prefix))
        {
            let message = format!("the admission configuration {file} is not on this machine");
            let hint = format!("copy it from the node, and name the copy with {prefix}FILE");
            return Err(self.container.place.key("command").problem(message).hint(hint));
        }
        Ok(self.flags.clone())
    }
}

/// What follows the binary's name in `command` and `args`; none if the container runs something else.
fn flags_of(container: Container) -> Option<Vec<String>> {
    let words: Vec<&str> = container.command().iter().chain(container.args()).collect();
    let binary = words.iter().position(|word| word.rsplit('/').next() == Some(BINARY))?;
    Some(words[binary + 1..].iter().map(|word| (*word).to_owned()).collect())
}

fn tag_of(image: &str) -> Option<&str> {
    let without_digest = image.split('@').next()?;
    let without_registry = without_digest.rsplit('/').next()?;
    let (_, tag) = without_registry.split_once(':')?;
    Some(tag)
}
