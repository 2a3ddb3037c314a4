//! What the folders of static manifests hold: what the scenario says, or else what this machine has there.

use crate::{
    objects::objects_of,
    read::{self, Node, Place, Problem, Source},
};
use kadmit_api::view::{List, read};
use kadmit_server::StaticManifest;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, path::Path};

/// The manifests of each folder, by its path.
pub(crate) type Folders = BTreeMap<String, Vec<StaticManifest>>;

/// A scenario's `server.staticManifests`. Errors name files, so the objects are `0.json`, `1.json` and so on.
pub(crate) fn written(entries: BTreeMap<String, Vec<Map<String, Value>>>, place: &Place) -> Result<Folders, Problem> {
    let mut folders = Folders::new();
    for (folder, entries) in entries {
        let mut manifests = Vec::new();
        for (index, entry) in entries.into_iter().enumerate() {
            for object in objects_of(Node { value: entry.into(), place: place.key(&folder).index(index) })? {
                manifests
                    .push(StaticManifest { file: format!("{folder}/{}.json", manifests.len()), object: object.value });
            }
        }
        folders.insert(folder, manifests);
    }
    Ok(folders)
}

/// Adds the other folders that an `AdmissionConfiguration` names. One that is missing is for the server to refuse.
pub(crate) fn add_from_disk(folders: &mut Folders, configuration: &Value) -> Result<(), Problem> {
    for plugin in read::<List<&Value>>(configuration, "plugins") {
        let folder: &str = read(&plugin["configuration"], "staticManifestsDir");
        if !folders.contains_key(folder) && Path::new(folder).is_dir() {
            folders.insert(folder.to_owned(), read_folder(Path::new(folder))?);
        }
    }
    Ok(())
}

/// As the server does, it leaves out the folders inside.
fn read_folder(folder: &Path) -> Result<Vec<StaticManifest>, Problem> {
    let mut manifests = Vec::new();
    for file in read::files_in(folder) {
        let file = file?;
        if file.parent() != Some(folder) {
            continue;
        }
        for object in read::objects(&Source::open(&file)?)? {
            manifests.push(StaticManifest { file: file.display().to_string(), object: object?.value });
        }
    }
    Ok(manifests)
}
