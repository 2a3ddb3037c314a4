//! Compiles an expression once, and runs it many times.

use crate::{EvalResult, Extent, Type, Val, check, eval::Machine, syntax, tree::Node};
use kadmit_api::{Change, Features, Release, go};
use serde_json::Value;
use std::collections::HashMap;

/// "must evaluate to bool" goes on to say what it got. Case: `versions/rare-kinds-1-30`.
const NAMES_THE_WRONG_TYPE: Change = Change::since(Release::V1_32);

/// What an expression may use: a release's libraries, and some variables.
#[derive(Clone)]
pub struct Environment<'a> {
    pub(crate) features: &'a Features,
    pub(crate) variables: Vec<(&'a str, Type)>,
    pub(crate) has_patch_types: bool,
    pub(crate) has_bindings: bool,
    pub(crate) charges_libraries: bool,
    pub(crate) extent: Option<&'a Extent>,
    /// The types that some nodes will have when they run, by the node's id, where the variables do not say.
    pub(crate) runtime_types: Option<&'a HashMap<u64, Type>>,
}

/// Why an expression cannot run. Each holds the server's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CompileError {
    /// It does not parse. The words are to follow "compilation failed: ".
    Syntax(String),
    /// It does not check, or is past a limit. The words are to follow the same.
    Invalid(String),
    /// It has another type than was asked for.
    WrongType(String),
    /// A constant in it is in error. The words are to follow "program instantiation failed: ".
    Constant(String),
}

impl std::fmt::Display for CompileError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Syntax(why) | Self::Invalid(why) => write!(f, "compilation failed: {why}"),
            Self::WrongType(why) => f.write_str(why),
            Self::Constant(why) => write!(f, "program instantiation failed: {why}"),
        }
    }
}

impl<'a> Environment<'a> {
    /// The libraries that the release lets a new expression use, and no variables.
    pub fn new(features: &'a Features) -> Self {
        Self {
            features,
            variables: Vec::new(),
            has_patch_types: false,
            has_bindings: false,
            charges_libraries: true,
            extent: None,
            runtime_types: None,
        }
    }

    /// Declares a variable, whose name may have dots in it.
    pub fn with(mut self, name: &'a str, of: Type) -> Self {
        self.variables.push((name, of));
        self
    }

    /// Adds `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey`, which mutations use.
    pub fn with_patch_types(self) -> Self {
        Self { has_patch_types: true, ..self }
    }

    /// Adds `cel.bind`, which the selectors of devices have.
    pub fn with_bindings(self) -> Self {
        Self { has_bindings: true, ..self }
    }

    /// Whether Kubernetes' functions cost by the size of their arguments, or one unit as they did before strict costs.
    pub fn with_strict_cost(self, charges_libraries: bool) -> Self {
        Self { charges_libraries, ..self }
    }

    /// Says how large the variables can be, so that programs know their [`Program::max_cost`].
    pub fn with_extent(self, extent: Option<&'a Extent>) -> Self {
        Self { extent, ..self }
    }

    /// Checks an expression, which must have exactly one of the `wanted` types, if there are any.
    pub fn compile(&self, source: &str, wanted: &[Type]) -> Result<Program, CompileError> {
        let program = syntax::guarded(source, || check::check(source, self))?;
        if wanted.is_empty() || wanted.contains(&program.result) {
            return Ok(program);
        }
        let wanted = if let [only] = wanted { only.to_string() } else { format!("one of {}", go::list(wanted)) };
        let got = if self.features.has(NAMES_THE_WRONG_TYPE) {
            format!(" but got {}", program.result)
        } else {
            String::new()
        };
        Err(CompileError::WrongType(format!("must evaluate to {wanted}{got}")))
    }
}

/// A checked expression.
#[derive(Debug)]
pub struct Program {
    pub(crate) root: Node,
    pub(crate) result: Type,
    pub(crate) variables: Vec<String>,
    pub(crate) depth: usize,
    pub(crate) max_cost: u64,
    pub(crate) release: Release,
    pub(crate) charges_libraries: bool,
}

/// The values of the variables.
pub trait Activation<'a> {
    /// A declared variable's value, if it has one.
    fn variable(&self, name: &str) -> Option<Val<'a>>;

    /// A field of the variable whose value is [`Val::Deferred`].
    fn deferred(&self, field: &str) -> EvalResult<'a> {
        Err(format!("no such key: {field}").into())
    }

    /// The program that computes such a field.
    fn deferred_program(&self, _field: &str) -> Option<&'a Program> {
        None
    }
}

impl<'a, const N: usize> Activation<'a> for [(&str, Val<'a>); N] {
    fn variable(&self, name: &str) -> Option<Val<'a>> {
        self.iter().find(|(declared, _)| *declared == name).map(|(_, value)| value.clone())
    }
}

/// What came of running a program.
pub struct Evaluation<'a> {
    /// Its value.
    pub outcome: EvalResult<'a>,
    /// What it cost, in the server's units, to be taken from a budget.
    pub cost: u64,
}

impl Program {
    /// Runs it, until it ends or has cost a million.
    pub fn run<'a>(&'a self, activation: &dyn Activation<'a>) -> Evaluation<'a> {
        let mut machine = Machine::new(activation, self.release, self.charges_libraries);
        let outcome = machine.eval(&self.root);
        Evaluation { outcome, cost: machine.cost }
    }

    /// The type of its value.
    pub fn result(&self) -> &Type {
        &self.result
    }

    /// Whether it reads that variable.
    pub fn uses(&self, variable: &str) -> bool {
        self.variables.iter().any(|used| used == variable)
    }

    /// The server's estimate of the most that it could cost; zero if it was compiled without an extent.
    pub fn max_cost(&self) -> u64 {
        self.max_cost
    }

    /// How deep it nests, by which those who run programs inside programs can bound their stack.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

/// A claim about an `object` and a `response`, as in a scenario's `expect.assert`. It has the newest release's
/// libraries.
#[derive(Debug)]
pub struct Assertion(Program);

impl Assertion {
    /// Compiles it, or says what is wrong with it.
    pub fn compile(source: &str) -> Result<Self, String> {
        let features = Features::default();
        let environment = Environment::new(&features).with("object", Type::Dyn).with("response", Type::Dyn);
        match environment.compile(source, &[]).map_err(|error| error.to_string())? {
            program if matches!(program.result, Type::Bool | Type::Dyn) => Ok(Self(program)),
            program => Err(format!("must evaluate to bool but got {}", program.result)),
        }
    }

    /// Whether it reads `response`.
    pub fn needs_response(&self) -> bool {
        self.0.uses("response")
    }

    /// Whether it is true, or why it has no value.
    pub fn holds(&self, object: &Value, response: &Value) -> Result<bool, String> {
        match self.0.run(&[("object", Val::json(object)), ("response", Val::json(response))]).outcome {
            Ok(Val::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("must evaluate to bool but got {}", other.type_name())),
            Err(error) => Err(error.to_string()),
        }
    }
}
