//! The manifests of a release.

use kadmit_scenario::read::{self, Node, Problem, Source};
use std::path::{Path, PathBuf};

/// Files that show a folder to be the source of manifests, and the command that makes those.
const SOURCES: [(&str, &str); 2] = [("Chart.yaml", "helm template"), ("kustomization.yaml", "kubectl kustomize")];

/// The objects to check.
#[derive(Default)]
pub struct Input {
    /// In the order in which they were written.
    pub objects: Vec<Node>,
    /// What reading them has lost, such as the first of two equal keys.
    pub warnings: Vec<Problem>,
}

impl Input {
    /// Reads files, folders and `-`. No problem quotes a file that mentions Secrets, unless `shows_secrets`.
    pub fn read(paths: &[PathBuf], shows_secrets: bool) -> Result<Self, Problem> {
        let mut input = Self::default();
        for path in paths {
            for file in read::files_in(path) {
                input.add(&file?, shows_secrets).map_err(|problem| problem.hints(unrendered(path)))?;
            }
        }
        if input.objects.is_empty() {
            return Err(Problem::new("there is no object to check")
                .hint("if the input comes from a pipe, did the command before it fail?"));
        }
        Ok(input)
    }

    fn add(&mut self, file: &Path, shows_secrets: bool) -> Result<(), Problem> {
        let source = Source::open(file).map_err(Problem::without_excerpt)?;
        let discreet = |problem: Problem| {
            if !shows_secrets && source.text().contains("Secret") { problem.without_excerpt() } else { problem }
        };
        let objects: Result<Vec<Node>, Problem> = read::objects(&source).and_then(Iterator::collect);
        self.objects.extend(objects.map_err(discreet)?);
        self.warnings.extend(source.take_warnings().into_iter().map(discreet));
        Ok(())
    }
}

fn unrendered(folder: &Path) -> Option<String> {
    let (file, command) = SOURCES.iter().find(|(file, _)| folder.join(file).is_file())?;
    Some(format!("this folder has a {file}: pipe `{command} {}` into `-f -`", folder.display()))
}
