//! `kadmit interactions` as text.

use crate::{
    terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count},
    trace::write_change,
};
use kadmit_analysis::{
    fields::Field,
    interactions::{Interactions, NotIdempotent, Order, OrderDependence, Overwrite},
};
use kadmit_api::schema::FieldType;

/// Adds what was found about one step.
pub fn step(page: &mut Page, found: &Interactions) {
    let extent = format!("{}, {}", count(found.mutators.len(), "mutator"), count(found.replays, "replay"));
    page.end().put(STRONG, &found.name).gap(2).put(FAINT, extent).end();
    if found.is_empty() {
        page.line(2, GOOD, "nothing depends on order");
    }
    for (order, style, heading) in [
        (Order::Configurable, BAD, "order that you can change, by the names of the webhook configurations"),
        (Order::Unspecified, BAD, "order that a real server leaves to chance"),
        (Order::Fixed, NOTABLE, "order that is fixed upstream"),
    ] {
        for (index, pair) in found.order_dependences.iter().filter(|pair| pair.order == order).enumerate() {
            if index == 0 {
                page.line(2, style, heading);
            }
            order_dependence(page, pair);
        }
    }
    for NotIdempotent { name, fields, refusal } in &found.not_idempotent {
        page.labelled(2, BAD, "not idempotent", &format!("called again on its own output, {name} changes it"));
        write_fields(page, fields);
        if let Some(refusal) = refusal {
            page.labelled(6, BAD, "refused", refusal);
        }
    }
    for Overwrite { written_by, overwritten_by, field } in &found.overwrites {
        page.labelled(2, NOTABLE, "overwritten", &format!("{overwritten_by} replaces what {written_by} wrote"));
        write_fields(page, std::slice::from_ref(field));
    }
    for note in &found.notes {
        page.labelled(2, ASIDE, "note", note);
    }
}
fn order_dependence(page: &mut Page, pair: &OrderDependence) {
    page.line(4, PLAIN, format_args!("{} runs before {}; the other way round:", pair.first, pair.second));
    if pair.verdict != pair.swapped_verdict {
        page.labelled(6, FAINT, "as it is", &pair.verdict).labelled(6, FAINT, "swapped ", &pair.swapped_verdict);
    }
    reordered(page, 6, &pair.reordered_lists);
    write_fields(page, &pair.fields);
}

fn write_fields(page: &mut Page, fields: &[Field]) {
    for field in fields {
        write_change(page, 6, &field.field, FieldType::Any, field.before.as_ref(), field.after.as_ref());
    }
}

pub(crate) fn reordered(page: &mut Page, indent: usize, lists: &[String]) {
    if !lists.is_empty() {
        page.line(indent, FAINT, format_args!("the items of {} come in another order", lists.join(" and ")));
    }
}
