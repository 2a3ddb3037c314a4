//! The manifests of a release, found as `kubectl apply -f` finds them.

use kadmit_api::{Kind, view::read};
use kadmit_install::Manifest;
use kadmit_scenario::read::{self, Problem, Source};
use std::path::{Path, PathBuf};

/// The files that show a folder to be the source of manifests, each with the command that renders those.
const SOURCES: [(&str, &str); 4] = [
    ("Chart.yaml", "helm template"),
    ("kustomization.yaml", "kubectl kustomize"),
    ("kustomization.yml", "kubectl kustomize"),
    ("Kustomization", "kubectl kustomize"),
];

/// The objects to check.
#[derive(Default)]
pub struct Input {
    /// In the order in which they were written.
    pub manifests: Vec<Manifest>,
    /// What reading them has lost, such as the first of two equal keys.
    pub warnings: Vec<Problem>,
}

impl Input {
    /// Reads files, folders and `-`. A folder's own folders are read only if `is_recursive`.
    pub fn read(paths: &[PathBuf], is_recursive: bool) -> Result<Self, Problem> {
        let mut input = Self::default();
        for path in paths {
            input.add_path(path, is_recursive)?;
        }
        if input.manifests.is_empty() {
            let hint = match input.warnings.first() {
                Some(warning) => warning.message.as_str(),
                None => "if the input comes from a pipe, did the command before it fail?",
            };
            return Err(Problem::new("there is no object to check").hint(hint));
        }
        Ok(input)
    }

    fn add_path(&mut self, path: &Path, is_recursive: bool) -> Result<(), Problem> {
        if !path.is_dir() {
            return self.add_file(path);
        }
        refuse_unrendered(path)?;
        let mut has_left_some_out = false;
        for file in read::files_in(path) {
            let file = file?;
            let folder = file.parent().unwrap_or(path);
            if is_recursive || folder == path {
                refuse_unrendered(folder)?;
                self.add_file(&file)?;
            } else {
                has_left_some_out = true;
            }
        }
        if has_left_some_out {
            let message = "the files in this folder's own folders are not read without -R, as with kubectl";
            self.warnings.push(Problem::in_file(&path.display().to_string(), message));
        }
        Ok(())
    }

    fn add_file(&mut self, file: &Path) -> Result<(), Problem> {
        if let Some((name, _)) = SOURCES.iter().find(|(name, _)| file.ends_with(name)) {
            refuse_source(file.parent().unwrap_or(file), name)?;
        }
        let source = Source::open(file)?;
        for manifest in Manifest::read_all(&source)? {
            let (group, _) = Kind::split(read(&manifest.node.value, "apiVersion"));
            if group == "kustomize.config.k8s.io" {
                let problem = manifest.node.place.problem("this is a kustomization, which has to be rendered first");
                return Err(problem.hint("pipe `kubectl kustomize FOLDER` into `-f -`"));
            }
            self.manifests.push(manifest);
        }
        self.warnings.extend(source.take_warnings());
        Ok(())
    }
}

fn refuse_unrendered(folder: &Path) -> Result<(), Problem> {
    for (name, _) in SOURCES {
        refuse_source(folder, name)?;
    }
    Ok(())
}

fn refuse_source(folder: &Path, name: &str) -> Result<(), Problem> {
    let file = folder.join(name);
    let Some((_, command)) = SOURCES.iter().find(|(known, _)| *known == name && file.is_file()) else { return Ok(()) };
    let shown = if folder.as_os_str().is_empty() { Path::new(".") } else { folder }.display();
    let problem = Problem::in_file(&file.display().to_string(), "this folder has to be rendered first");
    Err(problem.hint(format!("pipe `{command} {shown}` into `-f -`")))
}
