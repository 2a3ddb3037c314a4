//! The functions and operators, as tables of signatures with their code, cost and first release.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/environment/base.go`.

pub mod formats;
pub(crate) mod printf;
pub(crate) mod protobuf;

mod authorizer;
mod conversions;
mod cost;
mod lists;
mod network;
mod operators;
mod quantity;
mod reshaping;
mod semver;
mod strings;
mod time;
mod url;

pub use authorizer::{Authorizer, Inquiry};
pub(crate) use cost::Cost;
pub(crate) use reshaping::SORT_BY_KEYS;
pub(crate) use time::Timestamp;

use crate::{Environment, Error, EvalResult, Val, value::List};
use kadmit_api::Release;

/// Each library, with the minor number of the release that added it. A new expression may use it once no older server
/// has to read that expression, which by default is from the next release.
static LIBRARIES: &[(&[Function], u32)] = &[
    (operators::FUNCTIONS, 0),
    (conversions::FUNCTIONS, 0),
    (time::FUNCTIONS, 0),
    (strings::FUNCTIONS, 0),
    (lists::FUNCTIONS, 0),
    (url::FUNCTIONS, 0),
    (authorizer::FUNCTIONS, 27),
    (lists::OPTIONALS, 28),
    (quantity::FUNCTIONS, 28),
    (strings::FORMATTING, 29),
    (lists::SETS, 29),
    (network::FUNCTIONS, 30),
    (formats::FUNCTIONS, 31),
    (authorizer::SELECTORS, 31),
    (lists::OPTIONAL_ITEMS, 32),
    (semver::FUNCTIONS, 33),
    (reshaping::FUNCTIONS, 34),
    (lists::INCLUDES, 37),
];

pub(crate) fn functions(environment: &Environment) -> impl Iterator<Item = &'static Function> + use<> {
    let oldest_reader = environment.features.min_compatibility();
    let for_patches = if environment.has_patch_types { strings::FOR_PATCHES } else { &[] };
    let libraries = LIBRARIES.iter().filter(move |(_, added)| *added <= oldest_reader);
    libraries.flat_map(|(functions, _)| *functions).chain(for_patches)
}

type Run = for<'v, 'a> fn(Arguments<'v, 'a>) -> EvalResult<'a>;

/// A signature lists the types of the receiver, the arguments and the result, as [`crate::Type::read`] reads them.
/// Semicolons separate several.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    global: &'static str,
    member: &'static str,
    pub(crate) cost: Cost,
    pub(crate) run: Run,
}

const fn global(name: &'static str, signatures: &'static str, run: Run) -> Function {
    Function { name, global: signatures, member: "", cost: Cost::Flat, run }
}

const fn member(name: &'static str, signatures: &'static str, run: Run) -> Function {
    Function { name, global: "", member: signatures, cost: Cost::Flat, run }
}

impl Function {
    pub(crate) fn signatures(&self, has_receiver: bool) -> impl Iterator<Item = &'static str> + use<> {
        let all = if has_receiver { self.member } else { self.global };
        all.split(';').map(str::trim).filter(|it| !it.is_empty())
    }

    const fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    const fn or_global(self) -> Self {
        Self { global: self.member, ..self }
    }
}

/// The values that a function is called with, the receiver first. Asking for another type than is there is a mismatch.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'v, 'a> {
    pub(crate) values: &'v [Val<'a>],
    pub(crate) release: Release,
}

impl<'v, 'a> Arguments<'v, 'a> {
    fn str(self, at: usize) -> Result<&'v str, Error> {
        self.values[at].as_str().ok_or(Error::Mismatch)
    }

    fn int(self, at: usize) -> Result<i64, Error> {
        if let Val::Int(number) = self.values[at] { Ok(number) } else { Err(Error::Mismatch) }
    }

    /// An argument that may be left out.
    fn last_int(self, at: usize) -> Result<Option<i64>, Error> {
        if at < self.values.len() { self.int(at).map(Some) } else { Ok(None) }
    }

    fn list(self, at: usize) -> Result<&'v List<'a>, Error> {
        if let Val::List(list) = &self.values[at] { Ok(list) } else { Err(Error::Mismatch) }
    }

    fn opaque(self, at: usize) -> Result<&'v Opaque, Error> {
        if let Val::Opaque(opaque) = &self.values[at] { Ok(opaque) } else { Err(Error::Mismatch) }
    }
}

/// A value of one of Kubernetes' own types.
#[derive(PartialEq)]
pub enum Opaque {
    Url(url::Url),
    Quantity(quantity::Amount),
    Version(semver::Version),
    Format(&'static str),
    Address(std::net::IpAddr),
    Range(network::Range),
}

impl Opaque {
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Url(_) => "kubernetes.URL",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Version(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Address(_) => "net.IP",
            Self::Range(_) => "net.CIDR",
        }
    }
}
