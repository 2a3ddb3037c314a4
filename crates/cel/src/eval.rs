//! Runs a checked expression, and counts its cost as the server does.
//!
//! Upstream: `github.com/google/cel-go/interpreter`.

mod comprehension;

use crate::{
    Activation, Error, EvalResult, SchemaType, Val,
    library::{Arguments, Cost, Timestamp, protobuf},
    tree::{Access, Call, Item, Node},
    value::{List, Map},
};
use kadmit_api::{Release, go};

const COST_LIMIT: u64 = 1_000_000;
const LIST_COST: u64 = 10;
const MAP_COST: u64 = 30;
const OBJECT_COST: u64 = 40;
/// Joining two lists costs one unit whatever their size, so cost alone would not bound memory.
pub(crate) const WEIGHT_LIMIT: usize = 64 << 20;
const UNCHARGED_LIMIT: usize = 8 * WEIGHT_LIMIT;

pub(crate) struct Machine<'m, 'a> {
    activation: &'m dyn Activation<'a>,
    release: Release,
    charges_libraries: bool,
    pub(crate) locals: Vec<Val<'a>>,
    /// The work that cost does not count: the weight of all that `+` has made, and the rounds of filters.
    uncharged: usize,
    pub(crate) cost: u64,
}

impl<'m, 'a> Machine<'m, 'a> {
    pub(crate) fn new(activation: &'m dyn Activation<'a>, release: Release, charges_libraries: bool) -> Self {
        Self { activation, release, charges_libraries, locals: Vec::new(), uncharged: 0, cost: 0 }
    }

    pub(crate) fn eval(&mut self, node: &'a Node) -> EvalResult<'a> {
        let outcome = match node {
            Node::Json(value) => Ok(Val::shaped(value, &SchemaType::Literal)),
            Node::Uint(number) => Ok(Val::Uint(*number)),
            Node::Bytes(bytes) => Ok(Val::Bytes(bytes[..].into())),
            Node::Type(name) => Ok(Val::Type(name)),
            Node::Pattern(pattern) => Ok(Val::Pattern(pattern)),
            Node::Constant(constant) => self.constant(constant),
            Node::Variable(name) => self.variable(name),
            Node::Local(slot) => self.charge(1).map(|()| self.locals[*slot].clone()),
            Node::Access(parts, access) => self.access(parts, *access),
            Node::Logic(sides, decisive) => self.logic(sides, *decisive),
            Node::Conditional(parts) => self.conditional(parts),
            Node::Call(call) => self.call(call),
            Node::Or { sides, unwraps } => self.or(sides, *unwraps),
            Node::OptionalMap { parts, wraps } => self.optional_map(parts, *wraps),
            Node::List(items) => self.list(items),
            Node::Map(name, entries) => self.map(name.as_deref(), entries),
            Node::Comprehension(comprehension) => self.comprehension(comprehension),
        };
        match outcome {
            Ok(Val::BadTime(text)) => Err(Timestamp::complaint(text).into()),
            other => other,
        }
    }

    fn charge(&mut self, cost: u64) -> Result<(), Error> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > COST_LIMIT { Err(Error::CostLimit) } else { Ok(()) }
    }

    fn work(&mut self, weight: usize) -> Result<(), Error> {
        self.uncharged = self.uncharged.saturating_add(weight);
        if self.uncharged > UNCHARGED_LIMIT { Err(Error::CostLimit) } else { Ok(()) }
    }

    fn constant(&mut self, constant: &'a Node) -> EvalResult<'a> {
        let cost = std::mem::take(&mut self.cost);
        let outcome = self.eval(constant);
        self.cost = cost;
        outcome
    }

    fn variable(&mut self, name: &str) -> EvalResult<'a> {
        self.charge(1)?;
        self.activation.variable(name).ok_or_else(|| format!("no such attribute(s): {name}").into())
    }

    /// A path that is an index or a branch of `?:` is not charged for its start.
    fn inner_path(&mut self, node: &'a Node) -> EvalResult<'a> {
        let outcome = self.eval(node);
        self.cost = self.cost.saturating_sub(node.is_path().into());
        outcome
    }

    fn access(&mut self, [operand, key]: &'a [Node; 2], access: Access) -> EvalResult<'a> {
        let container = self.eval(operand)?;
        let key = self.inner_path(key)?;
        let starts_path = !operand.is_path() && !matches!(operand, Node::Conditional(_));
        self.charge(u64::from(starts_path) + u64::from(access != Access::Test))?;
        let found = match &container {
            Val::Optional(None) => None,
            Val::Optional(Some(held)) => self.look_up(held, &key)?,
            other => self.look_up(other, &key)?,
        };
        match (access, container) {
            (Access::Test, _) => Ok(found.is_some().into()),
            (Access::Optional, _) | (_, Val::Optional(_)) => Ok(Val::optional(found)),
            (_, Val::List(_)) => found.ok_or_else(|| format!("index out of bounds: {key}").into()),
            _ => found.ok_or_else(|| format!("no such key: {key}").into()),
        }
    }

    /// Null, strings and numbers lack every key, so `has(oldObject.spec)` is false on a create.
    fn look_up(&self, container: &Val<'a>, key: &Val<'a>) -> Result<Option<Val<'a>>, Error> {
        match (container, key) {
            (_, Val::Null) => Err("invalid qualifier type: <nil>".into()),
            (Val::Map(map), _) => Ok(map.get(key)),
            (Val::List(list), _) => match key.as_double() {
                Some(index) if index.fract() == 0.0 => Ok(if index < 0.0 { None } else { list.get(index as usize) }),
                Some(_) => Err(format!("unsupported index value {key} in list").into()),
                None => Err(format!("unsupported index type '{}' in list", key.type_name()).into()),
            },
            (Val::Deferred, Val::Str(field)) => self.activation.deferred(field).map(Some),
            _ => Ok(None),
        }
    }

    fn condition(&mut self, node: &'a Node) -> Result<bool, Error> {
        if let Val::Bool(on) = self.eval(node)? { Ok(on) } else { Err(Error::no_overload()) }
    }

    /// `||` and `&&`. If either side has the decisive value, an error on the other does not count.
    fn logic(&mut self, [left, right]: &'a [Node; 2], decisive: bool) -> EvalResult<'a> {
        match self.condition(left) {
            Ok(on) if on == decisive => Ok(on),
            Ok(_) => self.condition(right),
            Err(Error::CostLimit) => Err(Error::CostLimit),
            Err(error) => match self.condition(right) {
                Ok(on) if on == decisive => Ok(on),
                Err(Error::CostLimit) => Err(Error::CostLimit),
                _ => Err(error),
            },
        }
        .map(Val::Bool)
    }

    fn conditional(&mut self, [condition, yes, no]: &'a [Node; 3]) -> EvalResult<'a> {
        let branch = if self.condition(condition)? { yes } else { no };
        self.inner_path(branch)
    }

    fn call(&mut self, call: &'a Call) -> EvalResult<'a> {
        let mut values = [const { Val::Null }; 4];
        for (value, argument) in values.iter_mut().zip(&call.arguments) {
            *value = self.eval(argument)?;
        }
        self.apply(call, &values[..call.arguments.len()])
    }

    fn apply(&mut self, call: &Call, values: &[Val<'a>]) -> EvalResult<'a> {
        for function in &call.candidates {
            // The server charges afterwards, and would by then have done the work that the limit is there to prevent.
            self.charge(match function.cost {
                _ if call.is_free => 0,
                Cost::Standard(cost) if call.is_resolved => cost(values),
                Cost::Library(cost) if self.charges_libraries => cost(values),
                _ => 1,
            })?;
            match (function.run)(Arguments { values, release: self.release }) {
                Err(Error::Mismatch) => {}
                Ok(made) if function.name == "_+_" => return self.work(made.weight()).and_then(|()| bounded(made)),
                outcome => return outcome,
            }
        }
        let types = go::join(values.iter().map(Val::type_name), ", ");
        Err(format!("no such overload: {}({types})", call.candidates[0].name).into())
    }

    fn or(&mut self, [first, otherwise]: &'a [Node; 2], unwraps: bool) -> EvalResult<'a> {
        match self.eval(first)? {
            Val::Optional(None) => self.eval(otherwise),
            Val::Optional(Some(held)) if unwraps => Ok((*held).clone()),
            other => Ok(other),
        }
    }

    fn optional_map(&mut self, [target, body]: &'a [Node; 2], wraps: bool) -> EvalResult<'a> {
        let target = self.eval(target)?;
        self.charge(2)?;
        match target {
            Val::Optional(Some(held)) => {
                self.locals.push((*held).clone());
                let outcome = self.eval(body);
                self.locals.pop();
                outcome.map(|value| if wraps { Val::optional(Some(value)) } else { value })
            }
            Val::Optional(None) => Ok(Val::Optional(None)),
            other => Err(format!("no such overload: hasValue({})", other.type_name()).into()),
        }
    }

    fn list(&mut self, items: &'a [Item]) -> EvalResult<'a> {
        self.charge(LIST_COST)?;
        let items = items.iter().filter_map(|item| self.item(item).transpose()).collect::<Result<_, _>>()?;
        bounded(Val::List(List::new(items)))
    }

    fn map(&mut self, name: Option<&'a str>, written: &'a [(Node, Item)]) -> EvalResult<'a> {
        self.charge(if name.is_some() { OBJECT_COST } else { MAP_COST })?;
        let mut entries: Vec<(Val, Val)> = Vec::with_capacity(written.len());
        for (key, value) in written {
            let key = self.eval(key)?;
            entries.retain(|(earlier, _)| *earlier != key);
            if let Some(value) = self.item(value)? {
                entries.push((key, value));
            }
        }
        if let Some(message) = name.and_then(protobuf::find) {
            let made = message.build(&Map::new(None, entries))?;
            return self.work(made.weight()).and_then(|()| bounded(made));
        }
        bounded(Val::Map(Map::new(name, entries)))
    }

    fn item(&mut self, item: &'a Item) -> Result<Option<Val<'a>>, Error> {
        match self.eval(&item.value)? {
            value if !item.is_optional => Ok(Some(value)),
            Val::Optional(held) => Ok(held.as_deref().cloned()),
            other => Err(format!("cannot initialize optional list element from non-optional value {other}").into()),
        }
    }
}

fn bounded(value: Val) -> EvalResult {
    if value.weight() > WEIGHT_LIMIT { Err(Error::CostLimit) } else { Ok(value) }
}
