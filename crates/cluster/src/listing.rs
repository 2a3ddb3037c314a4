//! Reads the objects of one resource, from as much of the cluster as the user may see.

use crate::{
    api::{Api, ReadError, escape},
    discovery::Listable,
};
use kadmit_scenario::{Coverage, read::Problem};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use std::collections::BTreeSet;

const PAGE_SIZE: usize = 500;

/// The objects of one resource. They stay text, since a parsed object takes twelve times the room.
pub(crate) struct Listing {
    pub(crate) resource: Listable,
    pub(crate) coverage: Coverage,
    /// Whether the user may not read some of what was asked for.
    pub(crate) is_forbidden: bool,
    items: Vec<Box<RawValue>>,
}

/// Where to read.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    /// Whether to try the whole cluster first.
    pub(crate) is_whole_cluster: bool,
    pub(crate) namespaces: &'a BTreeSet<String>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: PageMetadata,
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Default, Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Listing {
    pub(crate) fn read(api: &Api, resource: &Listable, extent: Extent) -> Result<Self, Problem> {
        let mut listing =
            Self { resource: resource.clone(), coverage: Coverage::default(), is_forbidden: false, items: Vec::new() };
        if extent.is_whole_cluster || !resource.namespaced {
            if let Some(items) = permitted(list(api, &resource.path("")))? {
                return Ok(Self { coverage: Coverage::all(), items, ..listing });
            }
            listing.is_forbidden = true;
        }
        for namespace in extent.namespaces {
            let items = if resource.namespaced {
                list(api, &resource.path(namespace))
            } else if resource.kind == "Namespace" {
                // A user who has a role in a namespace may often get that one.
                api.get(&format!("{}/{}", resource.path(""), escape(namespace))).map(|object| vec![object])
            } else {
                break;
            };
            match permitted(items)? {
                Some(items) => {
                    listing.items.extend(items);
                    listing.coverage.0.insert(namespace.clone());
                }
                None => listing.is_forbidden = true,
            }
        }
        Ok(listing)
    }

    /// Each object, with the `apiVersion` and `kind` that the items of a list leave out.
    pub(crate) fn objects(&self) -> impl Iterator<Item = Value> {
        self.items.iter().map(|item| {
            let mut parser = serde_json::Deserializer::from_str(item.get());
            parser.disable_recursion_limit();
            let mut fields = serde_json::Map::deserialize(&mut parser).unwrap_or_default();
            fields.insert("apiVersion".to_owned(), self.resource.api_version.clone().into());
            fields.insert("kind".to_owned(), self.resource.kind.clone().into());
            Value::Object(fields)
        })
    }
}

/// All the pages of a collection. `path` may have a query.
pub(crate) fn list(api: &Api, path: &str) -> Result<Vec<Box<RawValue>>, ReadError> {
    let separator = if path.contains('?') { '&' } else { '?' };
    let mut items = Vec::new();
    let mut next = String::new();
    loop {
        let page: Page = api.get(&format!("{path}{separator}limit={PAGE_SIZE}&continue={}", escape(&next)))?;
        items.extend(page.items.unwrap_or_default());
        if page.metadata.next.is_empty() {
            return Ok(items);
        }
        next = page.metadata.next;
    }
}

/// None if it is forbidden. What is not found has no objects.
fn permitted<T: Default>(read: Result<T, ReadError>) -> Result<Option<T>, Problem> {
    match read {
        Ok(items) => Ok(Some(items)),
        Err(ReadError::NotFound) => Ok(Some(T::default())),
        Err(ReadError::Forbidden) => Ok(None),
        Err(ReadError::Other(problem)) => Err(problem),
    }
}
