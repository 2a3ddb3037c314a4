//! The files that a path stands for.

use super::{place::Place, problem::Problem};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};
use walkdir::{DirEntry, WalkDir};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The path itself or, for a folder, every YAML and JSON file under it that is not hidden, in order of name.
pub fn files_in(path: &Path) -> Vec<Result<PathBuf, Problem>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    files_under(path, has_extension)
}

/// Every file under a folder that is named as the snapshot of a YAML or JSON file is.
pub fn snapshots_in(folder: &Path) -> Vec<Result<PathBuf, Problem>> {
    files_under(folder, |file| {
        file.extension().is_some_and(|own| own == "snap") && has_extension(&file.with_extension(""))
    })
}

fn files_under(path: &Path, is_wanted: fn(&Path) -> bool) -> Vec<Result<PathBuf, Problem>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                files.push(Err(Problem::in_file(&path.display().to_string(), format!("cannot be read: {error}"))));
            }
        }
    }
    files
}

fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The files of a file, folder or glob that is written at `place`, and relative to that place's file.
pub(crate) fn files_matching(pattern: &str, place: &Place) -> Result<Vec<PathBuf>, Problem> {
    let folder = place.source().folder();
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for path in expand(folder, pattern).map_err(|why| place.problem(why))? {
        for file in files_in(&path) {
            let file = file.map_err(|problem| place.problem(problem.to_string()))?;
            if seen.insert(file.clone()) {
                files.push(not_standard_input(file));
            }
        }
    }
    if files.is_empty() {
        return Err(place.problem(format!("no file is at {}", folder.join(pattern).display())));
    }
    Ok(files)
}

/// A path that exists is no glob, whatever signs it has.
fn expand(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let literal = folder.join(pattern);
    if literal.exists() {
        return Ok(vec![literal]);
    }
    let escaped = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let paths = glob::glob(&escaped.to_string_lossy()).map_err(|error| format!("this is no glob: {}", error.msg))?;
    paths.map(|path| path.map_err(|error| error.to_string())).collect()
}

/// Joined to `.`, a file that is named `-` is not standard input.
fn not_standard_input(file: PathBuf) -> PathBuf {
    if file.as_os_str() == "-" { Path::new(".").join(file) } else { file }
}

fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
