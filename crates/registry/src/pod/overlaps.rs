//! The warnings about files of one volume that would overwrite each other.
//!
//! Upstream: `pkg/api/pod/warnings.go`.

use super::warnings::MOST_WARNINGS;
use kadmit_api::{
    go,
    view::{List, read},
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

/// A file of the volume.
struct File<'a> {
    path: &'a str,
    /// With the projection that writes it, if there is one.
    shown: String,
}

pub(super) fn of(volume: &str, kind: &str, source: &Value, warnings: &mut Vec<String>) {
    let projections = read::<List<&Value>>(source, "sources");
    let written: Vec<(&String, &Value)> = projections.iter().filter_map(|it| it.as_object()?.iter().next()).collect();
    if may_overlap(paths(source).chain(written.iter().flat_map(|(_, source)| paths(source))).collect()) {
        let mut files: Vec<File> = paths(source).map(|path| File { path, shown: go::quote(path) }).collect();
        for (kind, source) in &written {
            for path in paths(source) {
                files.push(File { path, shown: format!("{} ({})", go::quote(path), describe(kind, source)) });
            }
        }
        for (file, earlier) in overlapping(&files) {
            let about = format!("volume {} ({})", go::quote(volume), describe(kind, source));
            warnings.push(format!("{about}: overlapping paths: {file} with {earlier}"));
        }
    }
    if written.len() < projections.len() {
        warnings.push(format!("volume {} (Projected) has no sources provided", go::quote(volume)));
    }
}

/// Whether any path begins with another. Nearly every pod has a token's volume, in which none does.
fn may_overlap(mut paths: Vec<&str>) -> bool {
    paths.sort_unstable();
    paths.windows(2).any(|pair| pair[1].starts_with(pair[0]))
}

fn paths(source: &Value) -> impl Iterator<Item = &str> {
    let items = read::<List<&Value>>(source, "items").iter().chain([source]);
    items.filter_map(|item| read::<&Value>(item, "path").as_str()).map(|path| path.trim_end_matches('/'))
}

/// Each file with each earlier one that is at, above or below its path, without repeats.
fn overlapping<'a>(files: &'a [File]) -> Vec<(&'a str, &'a str)> {
    let mut pairs = Vec::new();
    let mut seen_pairs = BTreeSet::new();
    let mut seen_files = BTreeSet::new();
    let mut earlier = BTreeMap::<&str, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        let above = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
        let mut others: Vec<usize> =
            above.chain([file.path]).filter_map(|it| earlier.get(it)).flatten().copied().collect();
        let is_below = |path: &str| path.strip_prefix(file.path).is_some_and(|rest| rest.starts_with('/'));
        let folder = format!("{}/", file.path);
        let from_folder = earlier.range::<str, _>((Bound::Included(folder.as_str()), Bound::Unbounded));
        others.extend(from_folder.take_while(|(path, _)| is_below(path)).flat_map(|(_, places)| places));
        others.sort_unstable();
        for other in others {
            let pair = (file.shown.as_str(), files[other].shown.as_str());
            if seen_pairs.insert(pair) {
                pairs.push(pair);
            }
        }
        if pairs.len() > MOST_WARNINGS {
            break;
        }
        if seen_files.insert(&file.shown) {
            earlier.entry(file.path).or_default().push(index);
        }
    }
    pairs
}

fn describe(kind: &str, source: &Value) -> String {
    let name = ["name", "secretName", "signerName"].iter().find_map(|field| source[field].as_str());
    let (first, rest) = kind.split_at_checked(1).unwrap_or_default();
    format!("{}{rest}{}", first.to_uppercase(), name.map(|name| format!(" {}", go::quote(name))).unwrap_or_default())
}
