//! The columns that `kubectl get` prints.
//!
//! Upstream: `pkg/printers/internalversion/printers.go`.

mod age;
mod autoscaler;
mod cells;
mod column;
mod kinds;
mod pod;

use column::{AGE, Cell, Column, NAME};
use kadmit_api::{View, views::apiextensions_v1::CustomResourceDefinition};
use kadmit_server::Served;
use serde_json::Value;

/// A resource's columns.
pub(crate) struct Table<'a>(Vec<Column<'a>>);

impl<'a> Table<'a> {
    pub(crate) fn of(served: &'a Served) -> Self {
        let Some(definition) = served.definition() else {
            return Self(kinds::columns(served.resource.qualified).to_vec());
        };

        let mut columns = vec![NAME];
        let versions = CustomResourceDefinition::of(definition).spec().versions();
        if let Some(version) = versions.iter().find(|version| version.name() == served.resource.version) {
            for column in version.additional_printer_columns() {
                let cell = Cell::Custom { path: column.json_path(), column_type: column.type_() };
                columns.push(Column { name: column.name(), priority: column.priority(), cell });
            }
        }
        if columns.len() == 1 {
            columns.push(AGE);
        }
        Self(columns)
    }

    /// The columns of any resource's `scale`.
    pub(crate) fn of_scale() -> Self {
        Self(kinds::columns("scale").to_vec())
    }

    pub(crate) fn definitions(&self) -> Value {
        self.0.iter().map(Column::definition).collect()
    }

    pub(crate) fn cells(&self, object: &Value) -> Value {
        self.0.iter().map(|column| column.cell_of(object)).collect()
    }
}
