//! The files that a path stands for.

use super::Problem;
use std::path::{Path, PathBuf};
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
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let files = entries.filter_map(|entry| match entry {
        Ok(entry) => (entry.file_type().is_file() && is_wanted(entry.path())).then(|| Ok(entry.into_path())),
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => Some(Err(Problem::in_file(&path.display().to_string(), format!("cannot be read: {error}")))),
    });
    files.collect()
}

/// The files of a file, folder or glob that is relative to `folder`.
pub fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let literal = folder.join(pattern);
    let paths = if literal.exists() {
        vec![literal.clone()]
    } else {
        let escaped = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        let found =
            glob::glob(&escaped.to_string_lossy()).map_err(|error| format!("this is no glob: {}", error.msg))?;
        found.collect::<Result<_, _>>().map_err(|error| error.to_string())?
    };
    let files: Result<Vec<PathBuf>, Problem> = paths.iter().flat_map(|path| files_in(path)).collect();
    let mut seen = std::collections::HashSet::new();
    let mut files = files.map_err(|problem| problem.to_string())?;
    files.retain(|file| seen.insert(file.clone()));
    if files.is_empty() { Err(format!("no file is at {}", literal.display())) } else { Ok(files) }
}

/// Joined to `.`, a file that is named `-` is not standard input.
pub(crate) fn not_standard_input(file: PathBuf) -> PathBuf {
    if file.as_os_str() == "-" { Path::new(".").join(file) } else { file }
}

fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
