//! Reads a source as JSON or as YAML.

use super::{
    document::{Document, check_path_bytes},
    json,
    node::Node,
    problem::Problem,
    source::Source,
    yaml,
};
use std::{path::Path, sync::Arc};

/// Every document, with the list under `long_key` set aside.
pub fn documents(source: &Arc<Source>, long_key: &str) -> Result<Vec<Document>, Problem> {
    let documents = json_or_yaml(source, long_key)?;
    for document in &documents {
        check_path_bytes(&document.head, source.text().len())?;
    }
    Ok(documents)
}

/// The one document of a file.
pub fn only_document(path: &Path) -> Result<Node, Problem> {
    let source = Source::open(path)?;
    let mut documents = documents(&source, "")?;
    match &documents[..] {
        [] => Err(Problem::in_file(source.name(), "the file is empty")),
        [_] => Ok(documents.remove(0).head),
        [_, second, ..] => Err(second.head.place.problem("this file may hold only one document")),
    }
}

/// Like kubectl, it takes text that opens with a brace for JSON first, and then for YAML in flow style.
fn json_or_yaml(source: &Arc<Source>, long_key: &str) -> Result<Vec<Document>, Problem> {
    let Some(inside) = source.text().trim_start().strip_prefix('{') else { return yaml::documents(source, long_key) };
    let json_problem = match json::documents(source, long_key) {
        Ok(documents) => return Ok(documents),
        Err(problem) => problem,
    };
    let looks_like_json = inside.trim_start().starts_with('"');
    yaml::documents(source, long_key).map_err(|yaml_problem| if looks_like_json { json_problem } else { yaml_problem })
}
