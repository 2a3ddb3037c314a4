//! Whose change led to a refusal. A mutator is a cause if the refusal is gone, or reads otherwise, when the request is
//! replayed without it. The refusal's words then pick, of that mutator's changes, those to name.

use crate::{
    replay::{self, Replay},
    story::{Edit, Moment, Story},
};
use kadmit_admission::{Entry, Mutator, Refusal, Stage};
use kadmit_api::{decode::Step, go, schema::Shape};
use kadmit_scenario::{Target, print, stable};
use kadmit_server::{ApiRequest, Response, Server};
use serde_json::Value;
use std::collections::HashSet;

const EDITS_NAMED: usize = 4;
const VALUE_WIDTH: usize = 100;
const NOUNS: [(&str, &str); 4] = [
    ("containers", "container"),
    ("initContainers", "init container"),
    ("ephemeralContainers", "ephemeral container"),
    ("volumes", "volume"),
];

/// The changes by others that led to a traced response's refusal. `before` is the server as the request found it.
pub fn causes(before: &Server, request: &ApiRequest, target: &Target, response: &Response) -> Vec<String> {
    let (Some(refusal), Some(trace)) = (response.refusals.first(), &response.trace) else { return Vec::new() };
    let (story, replay) = (Story::of(trace), Replay { server: before, request, target });
    if story.mutations().next().is_none() {
        return Vec::new();
    }
    let turns = replay::turns(&replay.survey());
    let (mut changes, mut orders) = (Vec::new(), Vec::new());
    for (at, suspect) in turns.iter().enumerate() {
        let named = blamed(&story, &replay, &turns, suspect, refusal);
        orders.extend((!named.is_empty()).then(|| too_early(&replay, &turns, at)).flatten());
        for edit in named.into_iter().take(EDITS_NAMED) {
            let is_its_moment = |moment: &Moment| moment.edits.iter().any(|own| std::ptr::eq(own, edit));
            let Some(when) = story.moments.iter().position(is_its_moment) else { continue };
            changes.extend(called_again(&story, when).map(|sentence| (when, sentence)));
            changes.push((when, sentence(edit, &credit(story.moments[when].entry, suspect.name()))));
        }
    }
    changes.sort_by_key(|(when, _)| *when);
    let mut said = HashSet::new();
    changes.into_iter().map(|(_, sentence)| sentence).chain(orders).filter(|it| said.insert(it.clone())).collect()
}

/// Who made a webhook's second call needful, if the moment is such a call.
fn called_again(story: &Story, when: usize) -> Option<String> {
    let entry = Some(story.moments[when].entry).filter(|entry| entry.stage == Stage::Webhook && entry.round == 2)?;
    let since = story.moments[..when].iter().rev().take_while(|moment| moment.entry.name != entry.name);
    let first = since.filter(|moment| !moment.edits.is_empty()).filter_map(|moment| moment.author.mutator()).last()?;
    Some(format!(
        "{} was called again, as its reinvocationPolicy is IfNeeded and {first} changed the object after it",
        entry.name
    ))
}

/// Those of one mutator's changes that are behind the refusal.
fn blamed<'a>(
    story: &'a Story,
    replay: &Replay,
    turns: &[Mutator],
    suspect: &Mutator,
    refusal: &Refusal,
) -> Vec<&'a Edit<'a>> {
    let mut edits: Vec<&Edit> =
        story.mutations().filter(|(name, _)| *name == suspect.name()).map(|(_, edit)| edit).collect();
    if edits.is_empty() {
        return edits;
    }
    let message = &refusal.status.message;
    let others: Vec<Mutator> = turns.iter().filter(|turn| *turn != suspect).cloned().collect();
    let without = replay.with(&others, |request| request.past_refusals(true)).refusals;
    let stays = without
        .iter()
        .any(|it| stable::text(&it.status.message, replay.target) == stable::text(message, replay.target));
    // A refusal that gives the paths of its fields leaves no room for a guess.
    if edits.iter().any(|edit| has_path(edit, message)) {
        edits.retain(|edit| has_path(edit, message));
    } else if stays || story.mutations().any(|(_, edit)| has_path(edit, message)) {
        edits.retain(|edit| items(edit).any(|name| message.contains(&go::quote(name))));
    } else if edits.iter().any(|edit| is_named(edit, message)) {
        edits.retain(|edit| is_named(edit, message));
    } else if edits.iter().any(|edit| is_quoted(edit, message))
        || without.iter().any(|other| other.by == refusal.by)
        || refusal.by.contains(&suspect.plugin)
    {
        edits.retain(|edit| is_quoted(edit, message));
    }
    edits
}

/// The earlier webhook that would have put things right, had it run later.
fn too_early(replay: &Replay, turns: &[Mutator], at: usize) -> Option<String> {
    let mut earlier = (0..at).rev().take_while(|earlier| turns[*earlier].plugin == turns[at].plugin);
    let earlier =
        earlier.find(|earlier| replay.with(&replay::moved(turns, at, *earlier), |request| request).is_allowed())?;
    let (first, second) = (turns[earlier].name(), turns[at].name());
    Some(format!("{first} runs before {second}; the other way round, the request is allowed"))
}

fn has_path(edit: &Edit, message: &str) -> bool {
    let path = edit.change.path.to_string();
    message.match_indices(&path).any(|(at, _)| message[at + path.len()..].starts_with([':', '.', '[']))
}

/// The author, with the round and the source that it gave: "LimitRanger in round two (LimitRange `defaults`)".
fn credit(entry: &Entry, name: &str) -> String {
    let round = if entry.round == 2 { " in round two" } else { "" };
    let is_source =
        |reason: &&String| reason.ends_with('`') && reason.matches(' ').count() == 1 && !reason.contains("Webhook");
    match entry.reasons.iter().find(is_source) {
        Some(source) => format!("{name}{round} ({source})"),
        None => format!("{name}{round}"),
    }
}

pub(super) fn sentence(edit: &Edit, author: &str) -> String {
    let noun = last_key(edit).and_then(|key| NOUNS.iter().find(|(own, _)| *own == key)).map(|(_, noun)| noun);
    let names: Vec<String> = items(edit).map(|name| format!("`{name}`")).collect();
    let field = &edit.field;
    match (&edit.change.before, &edit.change.after, noun) {
        (None, _, Some(noun)) if names.len() == 1 => format!("{noun} {} was added by {author}", names[0]),
        (None, _, Some(noun)) if !names.is_empty() => format!("{noun}s {} were added by {author}", names.join(", ")),
        (None, Some(after), _) if matches!(edit.change.path.0.last(), Some(Step::Index(_))) => {
            format!("{} was added to {} by {author}", brief(after), field.rsplit_once('[').unwrap_or_default().0)
        }
        (None, Some(after), _) => format!("{field} was set to {} by {author}", brief(after)),
        (Some(before), Some(after), _) => {
            format!("{field} was changed from {} to {} by {author}", brief(before), brief(after))
        }
        (_, None, _) => format!("{field} was removed by {author}"),
    }
}

fn brief(value: &Value) -> String {
    let text = print::flow(value, Shape::Any);
    if text.len() > VALUE_WIDTH { format!("{}...", &text[..text.floor_char_boundary(VALUE_WIDTH)]) } else { text }
}

/// The names of the list items that an edit adds.
fn items<'a>(edit: &Edit<'a>) -> impl Iterator<Item = &'a str> {
    let added = match (&edit.change.after, edit.change.path.0.last()) {
        (Some(Value::Array(items)), _) => items.as_slice(),
        (Some(item), Some(Step::Index(_))) => std::slice::from_ref(item),
        _ => &[],
    };
    added.iter().filter_map(|item| item["name"].as_str())
}

fn last_key<'a>(edit: &Edit<'a>) -> Option<&'a str> {
    edit.change.path.0.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
}

/// Whether the message has an edit's key, its item's name or its value.
fn is_named(edit: &Edit, message: &str) -> bool {
    let value = edit.change.after.as_ref().and_then(Value::as_str);
    last_key(edit).into_iter().chain(items(edit)).chain(value).any(|term| has_word(message, term))
}

/// Whether the message has any key or text from inside an edit's value.
fn is_quoted(edit: &Edit, message: &str) -> bool {
    fn inside(value: &Value, message: &str) -> bool {
        let mut entries = value.as_object().into_iter().flatten().filter(|(key, _)| *key != "name");
        value.as_str().is_some_and(|text| has_word(message, text))
            || entries.any(|(key, inner)| has_word(message, key) || inside(inner, message))
    }
    edit.change.after.as_ref().is_some_and(|value| inside(value, message))
}

fn has_word(message: &str, word: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        !message[..at].ends_with(char::is_alphanumeric)
            && !message[at + word.len()..].starts_with(char::is_alphanumeric)
    };
    word.len() > 2 && message.match_indices(word).any(stands_alone)
}
