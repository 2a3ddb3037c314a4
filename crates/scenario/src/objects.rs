//! The objects that an entry of a scenario stands for: itself, or those in other files.

use crate::{
    format::{self, FileEntry},
    read::{self, Node, Problem, Source},
};
use serde_json::Value;

/// An object, or all that an entry `file: PATH` stands for. There is at least one.
pub(crate) fn objects_of(entry: Node) -> Result<Vec<Node>, Problem> {
    if !names_file(&entry.value) {
        read::check_object(&entry)?;
        return Ok(vec![entry]);
    }

    let FileEntry { file: pattern } = format::parse(&entry)?;
    let place = entry.place.key("file");
    let mut objects = Vec::new();
    for file in read::files_matching(&pattern, &place)? {
        let source = Source::open(&file)?;
        for object in read::objects(&source)? {
            objects.push(object?);
        }
        place.source().add_warnings(source.take_warnings());
    }

    if objects.is_empty() {
        return Err(place.problem("no object is in this file"));
    }
    Ok(objects)
}

/// Whether an entry is `file: PATH`, and not an object.
pub(crate) fn names_file(entry: &Value) -> bool {
    entry.get("file").is_some() && entry.get("kind").is_none()
}
