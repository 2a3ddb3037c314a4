//! The warnings about files of one volume that would overwrite each other.

use kadmit_api::{
    go,
    view::{List, read},
};
use serde_json::Value;

/// A file, with the projection that writes it if there is one.
#[derive(Clone, Copy)]
struct File<'a> {
    path: &'a str,
    projection: Option<(&'a str, &'a Value)>,
}

pub(super) fn of(volume: &str, kind: &str, source: &Value, warnings: &mut Vec<String>) {
    let mut warn = |what: &str| {
        warnings.push(format!("volume {} ({}): {what}", go::quote(volume), describe(kind, source)));
    };
    let mut earlier: Vec<File> = Vec::new();
    let mut add = |file, warn: &mut dyn FnMut(&str)| {
        for other in earlier.iter().filter(|other| overlap(file, **other)) {
            warn(&format!("overlapping paths: {} with {}", show(file), show(*other)));
        }
        earlier.push(file);
    };
    paths(source).for_each(|path| add(File { path, projection: None }, &mut warn));
    let mut is_hollow = false;
    for projection in read::<List<&Value>>(source, "sources") {
        let Some((kind, source)) = projection.as_object().and_then(|fields| fields.iter().next()) else {
            is_hollow = true;
            continue;
        };
        paths(source).for_each(|path| add(File { path, projection: Some((kind, source)) }, &mut warn));
    }
    warnings.extend(is_hollow.then(|| format!("volume {} (Projected) has no sources provided", go::quote(volume))));
}

fn paths(source: &Value) -> impl Iterator<Item = &str> {
    read::<List<&Value>>(source, "items")
        .iter()
        .chain([source])
        .filter_map(|item| read::<&Value>(item, "path").as_str())
}

fn overlap(a: File, b: File) -> bool {
    let [a, b] = [a, b].map(|file| file.path.trim_end_matches('/'));
    let holds =
        |outer, inner: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    holds(a, b) || holds(b, a)
}

fn show(file: File) -> String {
    let path = go::quote(file.path.trim_end_matches('/'));
    file.projection.map_or(path.clone(), |(kind, source)| format!("{path} ({})", describe(kind, source)))
}

fn describe(kind: &str, source: &Value) -> String {
    let name = ["name", "secretName", "signerName"].iter().find_map(|field| source[field].as_str());
    let (first, rest) = kind.split_at_checked(1).unwrap_or_default();
    format!("{}{rest}{}", first.to_uppercase(), name.map(|name| format!(" {}", go::quote(name))).unwrap_or_default())
}
