//! Matches the patterns that are too large for the `regex` crate, by following every way through them at once. A class
//! is one instruction however many members it has, as in Go.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};
use std::ops::Range;

#[derive(Clone, Copy)]
enum Instruction<'a> {
    Letter(char),
    Class(&'a Class),
    Look(Look),
    /// Goes both ways, and prefers the first.
    Split(usize, usize),
    Jump(usize),
    Match,
}

/// One way through the pattern: its next instruction, and where in the text it began.
#[derive(Clone, Copy)]
struct Thread {
    next: usize,
    start: usize,
}

/// The matches that do not overlap, but for an empty one right after another.
pub(super) fn find_all<'a>(tree: &'a Hir, text: &'a str) -> impl Iterator<Item = &'a str> {
    let mut program = Vec::new();
    compile(tree, &mut program);
    program.push(Instruction::Match);
    let mut matcher = Matcher { visited: vec![0; program.len()], round: 0, program, text };
    let mut last_end = None;
    std::iter::from_fn(move || {
        let from = last_end.unwrap_or(0);
        let mut found = matcher.find(from)?;
        if Some(found.end) == last_end {
            found = matcher.find(from + text[from..].chars().next()?.len_utf8())?;
        }
        last_end = Some(found.end);
        Some(&text[found])
    })
}

fn compile<'a>(tree: &'a Hir, program: &mut Vec<Instruction<'a>>) {
    match tree.kind() {
        HirKind::Empty => {}
        HirKind::Literal(bytes) => program.extend(String::from_utf8_lossy(&bytes.0).chars().map(Instruction::Letter)),
        HirKind::Class(class) => program.push(Instruction::Class(class)),
        HirKind::Look(look) => program.push(Instruction::Look(*look)),
        HirKind::Capture(capture) => compile(&capture.sub, program),
        HirKind::Repetition(repetition) => compile_repetition(repetition, program),
        HirKind::Concat(parts) => {
            for part in parts {
                compile(part, program);
            }
        }
        HirKind::Alternation(alternatives) => {
            let mut exits = Vec::new();
            for (index, alternative) in alternatives.iter().enumerate() {
                let split = reserve(program);
                compile(alternative, program);
                exits.push(reserve(program));
                let otherwise = if index + 1 < alternatives.len() { program.len() } else { split + 1 };
                program[split] = Instruction::Split(split + 1, otherwise);
            }
            for exit in exits {
                program[exit] = Instruction::Jump(program.len());
            }
        }
    }
}

fn compile_repetition<'a>(repetition: &'a Repetition, program: &mut Vec<Instruction<'a>>) {
    let split = |more: usize, enough: usize| {
        if repetition.greedy { Instruction::Split(more, enough) } else { Instruction::Split(enough, more) }
    };
    let mut optional_copies = Vec::new();
    let mut last_copy = 0;
    for copy in 0..repetition.max.unwrap_or(repetition.min.max(1)) {
        if copy >= repetition.min {
            optional_copies.push(reserve(program));
        }
        last_copy = program.len();
        compile(&repetition.sub, program);
    }
    if repetition.max.is_none() {
        program.push(split(last_copy, program.len() + 1));
    }
    for place in optional_copies {
        program[place] = split(place + 1, program.len());
    }
}

/// Makes room for an instruction whose target is not known yet.
fn reserve(program: &mut Vec<Instruction>) -> usize {
    program.push(Instruction::Match);
    program.len() - 1
}

struct Matcher<'a> {
    program: Vec<Instruction<'a>>,
    text: &'a str,
    /// The last round in which a thread reached each instruction. A round is one place in the text.
    visited: Vec<u64>,
    round: u64,
}

impl Matcher<'_> {
    fn find(&mut self, mut at: usize) -> Option<Range<usize>> {
        let mut found = None;
        let mut threads = Vec::new();
        loop {
            if found.is_none() {
                threads.push(Thread { next: 0, start: at });
            }
            if let Some(start) = self.advance(&mut threads, at) {
                found = Some(start..at);
            }
            match self.text[at..].chars().next() {
                Some(letter) if found.is_none() || !threads.is_empty() => at += letter.len_utf8(),
                _ => return found,
            }
        }
    }

    /// Moves the threads, the preferred first, past one letter. If one matches here, it gives that one's start.
    fn advance(&mut self, threads: &mut Vec<Thread>, at: usize) -> Option<usize> {
        self.round += 1;
        let before = self.text[..at].chars().next_back();
        let letter = self.text[at..].chars().next();
        let mut pending = std::mem::take(threads);
        pending.reverse();
        while let Some(Thread { next, start }) = pending.pop() {
            if std::mem::replace(&mut self.visited[next], self.round) == self.round {
                continue;
            }
            let onward = Thread { next: next + 1, start };
            match self.program[next] {
                Instruction::Match => return Some(start),
                Instruction::Jump(next) => pending.push(Thread { next, start }),
                Instruction::Split(first, second) => pending.extend([second, first].map(|next| Thread { next, start })),
                Instruction::Look(look) if holds(look, before, letter) => pending.push(onward),
                Instruction::Letter(wanted) if letter == Some(wanted) => threads.push(onward),
                Instruction::Class(class) if letter.is_some_and(|it| contains(class, it)) => threads.push(onward),
                _ => {}
            }
        }
        None
    }
}

fn holds(look: Look, before: Option<char>, after: Option<char>) -> bool {
    let is_word = |letter: Option<char>| letter.is_some_and(|it| it.is_ascii_alphanumeric() || it == '_');
    match look {
        Look::Start => before.is_none(),
        Look::End => after.is_none(),
        Look::StartLF => matches!(before, None | Some('\n')),
        Look::EndLF => matches!(after, None | Some('\n')),
        Look::WordAscii => is_word(before) != is_word(after),
        // `\B` is the only other that Go has.
        _ => is_word(before) == is_word(after),
    }
}

fn contains(class: &Class, letter: char) -> bool {
    // Only the empty class is one of bytes.
    let Class::Unicode(class) = class else { return false };
    let index = class.ranges().partition_point(|range| range.end() < letter);
    class.ranges().get(index).is_some_and(|range| range.start() <= letter)
}
