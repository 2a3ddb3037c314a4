//! Finds the place of a change again in another object, to take the change back there.

use crate::story::Edit;
use kadmit_api::{decode::Step, view::read};
use serde_json::Value;

/// Where a change is. List items are known by what they are, since their indexes differ between replays.
pub(super) struct ChangeAddress(Vec<Address>);

enum Address {
    Key(String),
    /// An item with a name, and where it was in the trace.
    Named {
        name: String,
        usual_index: usize,
    },
    /// An item without a name that was added or removed.
    Equal(Value),
    Index(usize),
}

impl ChangeAddress {
    pub(super) fn of(edit: &Edit) -> Self {
        let mut path = Vec::new();
        for (step, item_name) in edit.change.path.0.iter().zip(&edit.item_names) {
            path.push(match (step, item_name) {
                (Step::Key(key), _) => Address::Key(key.clone()),
                (Step::Index(index), Some(name)) => Address::Named { name: name.clone(), usual_index: *index },
                (Step::Index(index), None) => Address::Index(*index),
            });
        }
        if let Some(last @ Address::Index(_)) = path.last_mut()
            && let (Some(item), None) | (None, Some(item)) = (&edit.change.before, &edit.change.after)
        {
            *last = Address::Equal(item.clone());
        }
        Self(path)
    }

    /// Makes `object` hold here what `model` holds.
    pub(super) fn restore(&self, model: &Value, object: &mut Value) {
        restore(&self.0, model, object);
    }

    /// Whether the two hold the same here.
    pub(super) fn agrees(&self, model: &Value, object: &Value) -> bool {
        let mut restored = object.clone();
        self.restore(model, &mut restored);
        restored == *object
    }
}

/// Makes `after` hold at that path what `before` holds there.
fn restore(path: &[Address], before: &Value, after: &mut Value) {
    match (path, after) {
        ([], after) => after.clone_from(before),
        ([Address::Key(key)], Value::Object(entries)) => {
            match before.get(key) {
                Some(value) => entries.insert(key.clone(), value.clone()),
                None => entries.remove(key),
            };
        }
        ([Address::Key(key), rest @ ..], Value::Object(entries)) => {
            if let Some(inner) = entries.get_mut(key) {
                restore(rest, &before[key], inner);
            }
        }
        ([Address::Index(index), rest @ ..], Value::Array(items)) => {
            if let Some(item) = items.get_mut(*index) {
                restore(rest, &before[index], item);
            }
        }
        ([address, rest @ ..], Value::Array(items)) => restore_item(address, rest, before, items),
        _ => {}
    }
}

fn restore_item(address: &Address, rest: &[Address], before: &Value, items: &mut Vec<Value>) {
    let old_items = before.as_array().map_or(&[][..], Vec::as_slice);
    if !rest.is_empty()
        && let Some((old, new)) = usual_pair(address, old_items, items)
    {
        return restore(rest, &old_items[old], &mut items[new]);
    }

    let old = positions(address, old_items);
    let new = positions(address, items);
    match (old.last(), new.last()) {
        (old, Some(new)) if !rest.is_empty() => {
            restore(rest, old.map_or(&Value::Null, |old| &old_items[*old]), &mut items[*new]);
        }
        (_, Some(added)) if new.len() > old.len() => {
            items.remove(*added);
        }
        (Some(removed), _) if new.len() < old.len() => {
            items.insert(items.len().min(*removed), old_items[*removed].clone());
        }
        _ => {}
    }
}

/// The indexes of a named item before and after a turn, if the turn has left it where the trace had it.
fn usual_pair(address: &Address, old_items: &[Value], items: &[Value]) -> Option<(usize, usize)> {
    let Address::Named { usual_index: index, .. } = *address else { return None };
    if !is_meant(address, items.get(index)?) {
        return None;
    }
    // In most lists nothing has moved, and a search for each change of a long one would be slow.
    let has_kept_its_name = |at: usize| read::<&str>(&old_items[at], "name") == read::<&str>(&items[at], "name");
    if old_items.len() == items.len() && (index.saturating_sub(1)..=index).all(has_kept_its_name) {
        return Some((index, index));
    }
    // Items may share a name, as the mounts of one volume do.
    let earlier_twins = positions(address, &items[..index]).len();
    Some((*positions(address, old_items).get(earlier_twins)?, index))
}

fn positions(address: &Address, items: &[Value]) -> Vec<usize> {
    (0..items.len()).filter(|index| is_meant(address, &items[*index])).collect()
}

fn is_meant(address: &Address, item: &Value) -> bool {
    match address {
        Address::Named { name, .. } => read::<&str>(item, "name") == name,
        Address::Equal(value) => item == value,
        Address::Key(_) | Address::Index(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn mounts(mounts: &[(&str, &str)]) -> Value {
        mounts.iter().map(|(name, path)| json!({"name": name, "path": path})).collect()
    }

    fn with_path_restored(usual_index: usize, before: &Value, mut after: Value) -> Value {
        let path = [Address::Named { name: "data".to_owned(), usual_index }, Address::Key("path".to_owned())];
        restore(&path, before, &mut after);
        after
    }

    #[test]
    fn a_change_is_taken_back_in_the_right_one_of_two_items_with_one_name() {
        let before = mounts(&[("tmp", "/tmp"), ("data", "/a"), ("data", "/b")]);

        let first_changed = mounts(&[("tmp", "/tmp"), ("data", "/b"), ("data", "/b")]);
        assert_eq!(with_path_restored(1, &before, first_changed), before);

        let moved_up = mounts(&[("data", "/a"), ("data", "/a"), ("cache", "/c")]);
        let restored = mounts(&[("data", "/a"), ("data", "/b"), ("cache", "/c")]);
        assert_eq!(with_path_restored(1, &before, moved_up), restored);
    }
}
