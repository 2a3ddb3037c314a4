//! Works out the unknown types of generic functions and empty literals.

use crate::{Type, types};

/// Larger types are treated as `dyn`, since `{x: x}` inside itself doubles a type at each level.
const MAX_PARTS: usize = 512;

/// What each [`Type::Unknown`] has been found to be.
#[derive(Default)]
pub(super) struct Inference {
    found: Vec<Option<Type>>,
    /// What the attempt under way has overwritten.
    undo: Vec<(usize, Option<Type>)>,
}

impl Inference {
    /// Makes that many new unknowns, and returns the number of the first.
    pub(super) fn fresh(&mut self, count: usize) -> usize {
        self.found.extend(std::iter::repeat_n(None, count));
        self.found.len() - count
    }

    /// Whether each type suits its fellow. Nothing is learnt from an attempt that fails.
    pub(super) fn unify(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        let suits = given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| self.suits(a, b));
        while let Some((unknown, before)) = self.undo.pop() {
            if !suits {
                self.found[unknown] = before;
            }
        }
        suits
    }

    /// The type of a literal that holds both.
    pub(super) fn join(&mut self, a: Type, b: &Type) -> Type {
        if self.unify(std::slice::from_ref(&a), std::slice::from_ref(b)) { wider(&a, b).clone() } else { Type::Dyn }
    }

    /// The type with what is known filled in.
    pub(super) fn resolve(&self, of: &Type) -> Type {
        self.fill(of, None)
    }

    /// The same, with `dyn` for what is not.
    pub(super) fn settle(&self, of: &Type) -> Type {
        self.fill(of, Some(&Type::Dyn))
    }

    pub(super) fn bounded(&self, of: Type) -> Type {
        let mut count = 0;
        let too_large = self.any_part(&of, &mut |_| {
            count += 1;
            count > MAX_PARTS
        });
        if too_large { Type::Dyn } else { of }
    }

    fn fill(&self, of: &Type, otherwise: Option<&Type>) -> Type {
        match of {
            Type::Unknown(unknown) => match &self.found[*unknown] {
                Some(found) => self.fill(found, otherwise),
                None => otherwise.unwrap_or(of).clone(),
            },
            Type::Generic(name, parts) => {
                Type::Generic(name, parts.iter().map(|it| self.fill(it, otherwise)).collect())
            }
            _ => of.clone(),
        }
    }

    fn suits(&mut self, a: &Type, b: &Type) -> bool {
        match (a, b) {
            _ if a == b => true,
            (other, Type::Unknown(unknown)) | (Type::Unknown(unknown), other) => self.learn(*unknown, other),
            (Type::Dyn | Type::Error | Type::Opaque(types::ANY), _)
            | (_, Type::Dyn | Type::Error | Type::Opaque(types::ANY)) => true,
            (Type::Generic(types::WRAPPER, scalar), other) | (other, Type::Generic(types::WRAPPER, scalar)) => {
                *other == Type::Null || self.suits(&scalar[0], other)
            }
            (Type::Null, other) | (other, Type::Null) => {
                matches!(other, Type::Opaque(_) | Type::Object(_) | Type::Generic(types::OPTIONAL, _))
            }
            (Type::Generic(types::TYPE, _), Type::Generic(types::TYPE, _)) => true,
            (Type::Generic(a, these), Type::Generic(b, those)) => {
                a == b && these.iter().zip(those.iter()).all(|(a, b)| self.suits(a, b))
            }
            _ => false,
        }
    }

    /// An unknown that meets `dyn` after it was found to be something else is widened to `dyn`.
    fn learn(&mut self, unknown: usize, other: &Type) -> bool {
        let widest = match self.found[unknown].clone() {
            Some(known) if self.suits(other, &known) => wider(other, &known).clone(),
            Some(_) => return false,
            None => other.clone(),
        };
        if self.any_part(&widest, &mut |part| *part == Type::Unknown(unknown)) {
            return self.found[unknown].is_some() || self.resolve(&widest) == Type::Unknown(unknown);
        }
        self.undo.push((unknown, self.found[unknown].replace(widest)));
        true
    }

    fn any_part(&self, of: &Type, test: &mut impl FnMut(&Type) -> bool) -> bool {
        test(of)
            || match of {
                Type::Unknown(unknown) => self.found[*unknown].as_ref().is_some_and(|found| self.any_part(found, test)),
                Type::Generic(_, parts) => parts.iter().any(|part| self.any_part(part, test)),
                _ => false,
            }
    }
}

fn wider<'a>(a: &'a Type, b: &'a Type) -> &'a Type {
    if covers(a, b) { a } else { b }
}

fn covers(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Dyn | Type::Unknown(_) | Type::Opaque(types::ANY), _) => true,
        (Type::Generic(a, these), Type::Generic(b, those)) => {
            a == b && these.iter().zip(those.iter()).all(|(a, b)| covers(a, b))
        }
        _ => a == b,
    }
}
