//! One object of a release, with what an installer learns from the text around it.

use kadmit_scenario::read::{self, Node, Problem, Source};
use std::sync::Arc;

/// `helm template` prints this line, with a path, before each template's output.
const SOURCE_LINE: &str = "# Source: ";

/// An object to install.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The object, and where it was written.
    pub node: Node,
    /// The chart's file that it was rendered from, such as `shop/templates/web.yaml`.
    pub template: Option<Arc<str>>,
    /// Whether it is an item of a `List`, and no document of its own.
    pub is_in_list: bool,
}

impl Manifest {
    /// The objects of a source, in its order.
    pub fn read_all(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let mut templates: Vec<(usize, Arc<str>)> = Vec::new();
        for (index, line) in source.text().lines().flat_map(|line| line.split('\r')).enumerate() {
            templates.extend(line.strip_prefix(SOURCE_LINE).map(|path| (index + 1, path.trim().into())));
        }
        let mut manifests = Vec::new();
        let mut objects = read::objects(source)?;
        while let Some(node) = objects.next() {
            let node = node?;
            let before = templates.partition_point(|(line, _)| *line <= node.place.line());
            let template = templates[..before].last().map(|(_, path)| path.clone());
            manifests.push(Self { node, template, is_in_list: objects.was_in_list() });
        }
        Ok(manifests)
    }
}
