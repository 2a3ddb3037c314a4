//! Why an expression has the value that it has: the parts of it that decided, and what those read.

use crate::{
    Activation, Error, Program, Val,
    eval::Machine,
    is_identifier,
    tree::{Access, Comprehension, Fold, Node},
    value::{List, Map},
};
use serde_json::Value;

const MAX_EVIDENCE: usize = 12;
/// Of the items that each decide an `all()` or an `exists()`.
const MAX_ITEMS: usize = 3;
/// Of the items of one list. Each is looked for in the whole request.
const MAX_LOCATED: usize = 200;
/// Of variables that use each other.
const MAX_VARIABLE_DEPTH: usize = 4;

/// One thing that an expression's value rests on. A place is a path from a variable, with list items by name if they
/// have one: `object.spec.containers[app].image`.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// It read this value there.
    Value {
        /// The place.
        place: String,
        /// What is there.
        value: Value,
    },
    /// It found nothing there.
    Absent(String),
    /// The item there fails an `all()`.
    FailsAll(String),
    /// The item there satisfies an `exists()`.
    SatisfiesExists(String),
    /// A comprehension ends in an error at the item there.
    ErrorAt(String),
}

impl Program {
    /// Runs it again, part by part, to find what its value or its error rests on.
    pub fn evidence<'a>(&'a self, activation: &dyn Activation<'a>) -> Vec<Evidence> {
        let machine = Machine::new(activation, self.release, self.charges_libraries);
        let mut search = Search { machine, activation, local_places: Vec::new(), depth: 0, found: Vec::new() };
        search.explain(&self.root);

        // That a list or an object is there goes without saying once something inside it is shown.
        let places: Vec<String> = search.found.iter().map(|evidence| evidence.place().to_owned()).collect();
        search.found.retain(|evidence| match evidence {
            Evidence::Value { place, .. } => !places.iter().any(|other| is_inside(other, place)),
            _ => true,
        });
        search.found
    }
}

impl Evidence {
    /// The place that it is about.
    pub fn place(&self) -> &str {
        match self {
            Self::Value { place, .. } => place,
            Self::Absent(place) | Self::FailsAll(place) | Self::SatisfiesExists(place) | Self::ErrorAt(place) => place,
        }
    }
}

/// All its runs share one machine, and so one limit of cost.
struct Search<'m, 'a> {
    machine: Machine<'m, 'a>,
    activation: &'m dyn Activation<'a>,
    /// Where each of the machine's locals comes from, if that is known.
    local_places: Vec<Option<String>>,
    depth: usize,
    found: Vec<Evidence>,
}

impl<'a> Search<'_, 'a> {
    fn explain(&mut self, node: &'a Node) {
        if self.found.len() >= MAX_EVIDENCE {
            return;
        }
        match node {
            Node::Logic(sides, decisive) => self.explain_logic(sides, *decisive),
            Node::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                self.explain(condition);
                if let Ok(Val::Bool(holds)) = self.machine.eval(condition) {
                    self.explain(if holds { yes } else { no });
                }
            }
            Node::Comprehension(each) => self.explain_comprehension(each),
            Node::Access(parts, access) => self.explain_access(node, parts, *access),
            Node::Variable(_) | Node::Local(_) => self.show(node),
            Node::Call(call) => {
                for argument in &call.arguments {
                    self.explain(argument);
                }
            }
            Node::Or { sides: parts, .. } | Node::OptionalMap { parts, .. } => self.explain(&parts[0]),
            Node::List(items) => {
                for item in items {
                    self.explain(&item.value);
                }
            }
            Node::Map(_, entries) => {
                for (_, item) in entries {
                    self.explain(&item.value);
                }
            }
            _ => {}
        }
    }

    /// A side with the decisive value is the whole reason. Failing that, an error is; failing that, both sides are.
    fn explain_logic(&mut self, sides: &'a [Node; 2], decisive: bool) {
        let results = sides.each_ref().map(|side| self.machine.eval(side));
        let deciding = results.iter().position(|result| *result == Ok(Val::Bool(decisive)));
        match deciding.or(results.iter().position(Result::is_err)) {
            Some(index) => self.explain(&sides[index]),
            None => {
                for side in sides {
                    self.explain(side);
                }
            }
        }
    }

    fn explain_access(&mut self, node: &'a Node, [operand, key]: &'a [Node; 2], access: Access) {
        let Ok(container) = self.machine.eval(operand) else { return self.explain(operand) };
        let Ok(key_value) = self.machine.eval(key) else { return self.explain(key) };
        if let (Val::Deferred, Some(name)) = (&container, key_value.as_str()) {
            return self.explain_variable(node, name);
        }
        if matches!(container, Val::Null | Val::Optional(None)) {
            return self.explain(operand);
        }
        let Some(place) = self.place_of(node) else { return self.explain(operand) };
        let found = match (self.machine.eval(node), access) {
            (Err(Error::CostLimit), _) => return,
            (Ok(Val::Bool(true)), Access::Test) => key_value.as_str().and_then(|field| container.field(field)),
            (Ok(_), Access::Test) | (Ok(Val::Optional(None)) | Err(_), _) => None,
            (Ok(value), _) => Some(value),
        };
        match found {
            Some(value) => self.add_value(place, &value),
            None => self.add(Evidence::Absent(place)),
        }
    }

    /// A policy's variable is explained by its own expression.
    fn explain_variable(&mut self, node: &'a Node, name: &str) {
        if let Some(program) = self.activation.deferred_program(name)
            && self.depth < MAX_VARIABLE_DEPTH
        {
            let locals = std::mem::take(&mut self.machine.locals);
            let local_places = std::mem::take(&mut self.local_places);
            self.depth += 1;
            self.explain(&program.root);
            self.depth -= 1;
            self.machine.locals = locals;
            self.local_places = local_places;
        }
        if let Ok(value) = self.machine.eval(node)
            && !matches!(value, Val::List(_) | Val::Map(_))
        {
            self.add_value(format!("variables.{name}"), &value);
        }
    }

    fn explain_comprehension(&mut self, each: &'a Comprehension) {
        let Ok(range) = self.machine.eval(&each.range) else { return self.explain(&each.range) };
        let rounds = self.rounds(each, &range);
        let mut deciding = Vec::new();
        let mut failing = Vec::new();
        for round in &rounds {
            match (each.fold, self.with_round(round, |search| search.run_round(each))) {
                (_, Err(Error::CostLimit)) => return,
                (_, Err(_)) => failing.push(round),
                (Fold::All, Ok(false)) | (Fold::Exists, Ok(true)) => deciding.push(round),
                // A filter is asked for the items that it keeps, which are usually the offenders.
                (Fold::List, Ok(true)) if each.filter.is_some() => deciding.push(round),
                _ => {}
            }
        }

        let is_error = !failing.is_empty() && (deciding.is_empty() || each.fold == Fold::List);
        let shown = if is_error { failing } else { deciding };
        if shown.is_empty() {
            self.explain_whole_range(each, &rounds);
        }
        for round in shown.into_iter().take(MAX_ITEMS) {
            let item = match &round.last() {
                Some(Local { place: Some(place), .. }) => place.clone(),
                Some(Local { value, .. }) => format!("the item {}", value.to_json().unwrap_or_default()),
                None => continue,
            };
            match each.fold {
                _ if is_error => self.add(Evidence::ErrorAt(item)),
                Fold::All => self.add(Evidence::FailsAll(item)),
                Fold::Exists => self.add(Evidence::SatisfiesExists(item)),
                _ => {}
            }
            self.with_round(round, |search| search.explain(each.filter.as_ref().unwrap_or(&each.body)));
        }
    }

    /// No one item decides, so each has had its say.
    fn explain_whole_range(&mut self, each: &'a Comprehension, rounds: &[Vec<Local<'a>>]) {
        if rounds.is_empty() || rounds.len() > MAX_ITEMS {
            self.explain(&each.range);
        }
        for round in rounds.iter().take(MAX_ITEMS) {
            self.with_round(round, |search| search.explain(each.filter.as_ref().unwrap_or(&each.body)));
        }
    }

    /// The value of the filter if there is one, and otherwise whether the body is true.
    fn run_round(&mut self, each: &'a Comprehension) -> Result<bool, Error> {
        Ok(self.machine.eval(each.filter.as_ref().unwrap_or(&each.body))?.is_true())
    }

    /// What the comprehension binds in each round.
    fn rounds(&mut self, each: &'a Comprehension, range: &Val<'a>) -> Vec<Vec<Local<'a>>> {
        let range_place = self.place_of(&each.range);
        let inside = |step: String| range_place.as_ref().map(|range| format!("{range}{step}"));
        let mut rounds = Vec::new();
        match range {
            Val::List(list) => {
                for (index, item) in list.iter().enumerate() {
                    let item = Local { place: inside(item_step(index, &item)), value: item };
                    let index = Local { place: None, value: Val::count(index) };
                    rounds.push(if each.binds_pairs { vec![index, item] } else { vec![item] });
                }
            }
            Val::Map(map) => {
                for (key, value) in map.iter() {
                    let value = Local { place: inside(key_step(&key.to_string())), value };
                    let key = Local { place: None, value: key };
                    rounds.push(if each.binds_pairs { vec![key, value] } else { vec![key] });
                }
            }
            _ => {}
        }
        // An item that came through `+`, `filter()` or a variable is found by its address.
        if range_place.as_ref().is_none_or(|place| place.starts_with("variables.")) {
            for local in rounds.iter_mut().flatten().take(MAX_LOCATED) {
                local.place = self.locate(&local.value).or(local.place.take());
            }
        }
        rounds
    }

    fn with_round<T>(&mut self, round: &[Local<'a>], run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.local_places.len();
        for local in round {
            self.machine.locals.push(local.value.clone());
            self.local_places.push(local.place.clone());
        }
        let result = run(self);
        self.machine.locals.truncate(outer);
        self.local_places.truncate(outer);
        result
    }

    fn show(&mut self, node: &'a Node) {
        if let Some(place) = self.place_of(node)
            && let Ok(value) = self.machine.eval(node)
        {
            self.add_value(place, &value);
        }
    }

    fn place_of(&mut self, node: &'a Node) -> Option<String> {
        if let Ok(value) = self.machine.eval(node)
            && let Some(place) = self.locate(&value)
        {
            return Some(place);
        }
        match node {
            Node::Variable(name) => Some(name.clone()),
            Node::Local(slot) => self.local_places[*slot].clone(),
            Node::Access(parts, _) => {
                let [operand, key] = &**parts;
                let step = match self.machine.eval(key).ok()? {
                    Val::Str(key) => key_step(&key),
                    index => format!("[{index}]"),
                };
                Some(self.place_of(operand)? + &step)
            }
            _ => None,
        }
    }

    /// Where a list or a map is in the request's own JSON.
    fn locate(&self, wanted: &Val<'a>) -> Option<String> {
        let wanted = match wanted {
            Val::Optional(Some(held)) => held,
            other => other,
        };
        if !matches!(wanted, Val::Map(Map::Json(..)) | Val::List(List::Json([_, ..], _))) {
            return None;
        }
        ["object", "oldObject", "params", "namespaceObject", "request"]
            .into_iter()
            .find_map(|name| Some(name.to_owned() + &way_to(wanted, &self.activation.variable(name)?)?))
    }

    fn add_value(&mut self, place: String, value: &Val) {
        const LARGE: usize = 1 << 20;
        if !value.is_larger_than(LARGE)
            && let Ok(value) = value.to_json()
        {
            self.add(Evidence::Value { place, value });
        }
    }

    fn add(&mut self, evidence: Evidence) {
        if self.found.len() < MAX_EVIDENCE && !self.found.contains(&evidence) {
            self.found.push(evidence);
        }
    }
}

struct Local<'a> {
    value: Val<'a>,
    place: Option<String>,
}

/// The steps from `from` to the very list or map that is wanted, and not to an equal one.
fn way_to(wanted: &Val, from: &Val) -> Option<String> {
    match (wanted, from) {
        (Val::Map(Map::Json(wanted, _)), Val::Map(Map::Json(own, _))) if std::ptr::eq(*wanted, *own) => {
            Some(String::new())
        }
        (Val::List(List::Json(wanted, _)), Val::List(List::Json(own, _))) if std::ptr::eq(*wanted, *own) => {
            Some(String::new())
        }
        (_, Val::Map(map)) => {
            let (key, rest) = map.iter().find_map(|(key, value)| Some((key, way_to(wanted, &value)?)))?;
            Some(key_step(&key.to_string()) + &rest)
        }
        (_, Val::List(list)) => list.iter().enumerate().find_map(|(index, item)| {
            let rest = way_to(wanted, &item)?;
            Some(item_step(index, &item) + &rest)
        }),
        _ => None,
    }
}

fn key_step(key: &str) -> String {
    if is_identifier(key) || key == "namespace" { format!(".{key}") } else { format!("[{key:?}]") }
}

fn item_step(index: usize, item: &Val) -> String {
    match item.field("name") {
        Some(Val::Str(name)) => format!("[{}]", &*name),
        _ => format!("[{index}]"),
    }
}

fn is_inside(place: &str, outer: &str) -> bool {
    place.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
}
