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
    /// Reads files, folders and `-`.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        let mut input = Self::default();
        for path in paths {
            for file in read::files_in(path) {
                input.add(&file?).map_err(|problem| problem.hints(unrendered(path)))?;
            }
        }
        if input.objects.is_empty() {
            return Err(Problem::new("there is no object to check")
                .hint("if the input comes from a pipe, did the command before it fail?"));
        }
        Ok(input)
    }

    fn add(&mut self, file: &Path) -> Result<(), Problem> {
        let source = Source::open(file)?;
        for object in read::objects(&source)? {
            self.objects.push(object?);
        }
        self.warnings.extend(source.take_warnings());
        Ok(())
    }
}

fn unrendered(folder: &Path) -> Option<String> {
    let (file, command) = SOURCES.iter().find(|(file, _)| folder.join(file).is_file())?;
    Some(format!("this folder has a {file}: pipe `{command} {}` into `-f -`", folder.display()))
}
