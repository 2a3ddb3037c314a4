//! The Go structs behind the built-in kinds, for all releases at once.

pub(crate) mod table;

use crate::{Release, Releases, view::key::Key};
use std::{fmt, ops::Range, sync::OnceLock};

/// A struct, with the fields of its embedded structs as its own.
pub struct Struct {
    /// Such as `core/v1.PodSpec`.
    pub name: &'static str,
    /// The releases in which server-side apply replaces it whole.
    pub atomic: Releases,
    /// Its part of the table, which is sorted by name. A field that changed between releases has a row for each form.
    rows: Range<u16>,
    /// The same rows, once they have been asked for.
    unpacked: OnceLock<Box<[Field]>>,
}

impl Struct {
    /// The struct with a name such as `core/v1.PodSpec`.
    pub fn named(name: &str) -> Option<&'static Self> {
        table::STRUCTS.binary_search_by_key(&name, |it| it.name).ok().map(|index| table::STRUCTS[index])
    }

    /// The fields that a release has, sorted by name.
    pub fn fields(&'static self, release: Release) -> impl Iterator<Item = &'static Field> + use<> {
        self.all_fields().iter().filter(move |field| field.releases.contains(release))
    }

    /// The field with that JSON name, if the release has it.
    pub fn field(&'static self, name: &str, release: Release) -> Option<&'static Field> {
        let fields = self.all_fields();
        let candidates = &fields[fields.partition_point(|field| Key::of(field.name) < Key::of(name))..];
        candidates.iter().take_while(|field| field.name == name).find(|field| field.releases.contains(release))
    }

    /// The name without its package.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    fn all_fields(&self) -> &[Field] {
        self.unpacked.get_or_init(|| self.rows.clone().map(table::field).collect())
    }
}

impl fmt::Debug for Struct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A field of a struct.
#[derive(Debug)]
pub struct Field {
    /// The JSON key.
    pub name: &'static str,
    /// What it holds.
    pub shape: FieldType,
    /// Whether Go can tell an absent value from a zero one.
    pub pointer: bool,
    /// Whether an empty value is left out when printed. Structs never are.
    pub omit_empty: bool,
    /// Whether a zero time is left out when printed.
    pub omit_zero: bool,
    /// Whether OpenAPI lists it as required.
    pub required: bool,
    /// Its place in the Go struct.
    pub order: u16,
    /// The protobuf numbers of the embedded structs that hold it, then its own. Zero is not on the wire.
    pub protobuf: &'static [u16],
    /// The type as Go names it in errors; empty where that is the shape's own name.
    pub go_type: &'static str,
    /// The Go names of the embedded structs that hold it, each with a dot after it.
    pub embedded_in: &'static str,
    /// How patches treat it.
    pub merging: &'static Merging,
    releases: Releases,
}

/// The type of a value.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug)]
pub enum FieldType {
    String,
    Bool,
    Int32,
    Int64,
    Float,
    /// Base64 text.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    /// JSON that is kept as it is.
    Any,
    List(&'static FieldType),
    Map(&'static FieldType),
    Struct(&'static Struct),
}

/// How strategic patches and server-side apply treat a field.
#[derive(Debug)]
pub struct Merging {
    /// Whether a strategic patch merges the list.
    pub merge: bool,
    /// Whether a strategic patch replaces the struct.
    pub replace: bool,
    /// Whether a strategic patch may name the keys to keep.
    pub retain_keys: bool,
    /// The key by which a strategic patch matches items; empty for scalars.
    pub merge_key: &'static str,
    /// How apply identifies items.
    pub list: ListType,
    /// Whether apply replaces the map or struct whole, where the field overrides its type.
    pub atomic: Option<bool>,
    /// The default that OpenAPI declares, as JSON, which apply uses for absent list keys; empty for none.
    pub default: &'static str,
}

/// How server-side apply identifies a list's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListType {
    /// It does not: the list is one value.
    Atomic,
    /// By value.
    Set,
    /// By these keys.
    Map(&'static [&'static str]),
}
