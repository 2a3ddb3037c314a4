//! Parses an expression, and lays out errors as the server does.
//!
//! Upstream: `github.com/google/cel-go/common/errors.go`.

use crate::CompileError;
use cel::{IdedExpr, common::ast::SourceInfo};
use kadmit_api::go;

const MAX_CODE_POINTS: usize = 100_000;
const MAX_DEPTH: u16 = 250;
const MAX_ERRORS: usize = 100;
/// Expressions that may nest deeper than this are compiled on a stack of their own.
const SHALLOW: usize = 16;
const DEEP_STACK_BYTES: usize = 256 << 20;

/// A mistake, at a line and a column that both count from one.
pub(crate) struct Issue {
    pub(crate) at: (usize, usize),
    pub(crate) message: String,
}

/// Macros are left as calls, for the checker.
pub(crate) fn parse(source: &str) -> Result<(IdedExpr, SourceInfo), String> {
    let parser = cel::Env::default().parser().enable_optional_syntax(true).max_recursion_depth(MAX_DEPTH);
    parser.parse_with_source_info(source).map_err(|errors| {
        if errors.errors.iter().any(|error| error.msg.contains("Recursion limit")) {
            return too_deep();
        }
        let issues = errors.errors.into_iter().filter(|error| !error.msg.starts_with("Incomplete `")).map(|error| {
            let column = error.pos.1.unsigned_abs() + usize::from(error.msg == "unsupported syntax: '`'");
            let column = if source.is_empty() { 0 } else { column };
            Issue { at: (error.pos.0.unsigned_abs(), column), message: reworded(error.msg) }
        });
        report(source, issues.collect())
    })
}

/// Refuses what is too long or too deep, and gives `compile` enough stack for the rest: the parser takes tens of
/// kilobytes for each level.
pub(crate) fn guarded<T: Send>(
    source: &str,
    compile: impl FnOnce() -> Result<T, CompileError> + Send,
) -> Result<T, CompileError> {
    let length = source.chars().count();
    if length > MAX_CODE_POINTS {
        return Err(CompileError::Invalid(format!(
            "ERROR: <input>:-1:0: expression code point size exceeds limit: size: {length}, limit {MAX_CODE_POINTS}"
        )));
    }
    let (brackets, operators) = nesting(source);
    if brackets > MAX_DEPTH.into() {
        return Err(CompileError::Invalid(too_deep()));
    }
    // WebAssembly has no threads, and its one stack is sized by the linker.
    if brackets + operators / 4 <= SHALLOW || cfg!(target_family = "wasm") {
        return compile();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, compile);
        let thread =
            thread.map_err(|error| CompileError::Invalid(format!("cannot compile so deep an expression: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// After a whole operand, the server's parser expects only what would end the expression, and escapes line breaks.
fn reworded(message: String) -> String {
    let message = message.replace('\n', "\\n");
    let Some((found, expected)) = message.split_once(" expecting {") else { return message };
    if !expected.contains("'==', '!='") {
        return message;
    }
    let ends = [("<EOF>", "<EOF>"), ("')'", "')'"), ("':'", "':'"), ("']', '.', ','", "{']', ','}"), ("']'", "']'")];
    let end = ends.iter().find(|(sign, _)| expected.contains(sign)).map_or("{'}', ','}", |(_, end)| end);
    format!("{found} expecting {end}")
}

fn too_deep() -> String {
    format!("ERROR: <input>:-1:0: expression recursion limit exceeded: {MAX_DEPTH}")
}

/// The deepest nesting of brackets outside strings and comments, and the number of characters that could add a level
/// in another way.
fn nesting(source: &str) -> (usize, usize) {
    let mut depth = 0_usize;
    let mut deepest = 0;
    let mut rest = source.as_bytes();
    while let [first, after @ ..] = rest {
        let length = match (first, after) {
            (b'/', [b'/', ..]) => rest.iter().position(|byte| *byte == b'\n').unwrap_or(rest.len()),
            (b'r' | b'R', [b'"' | b'\'', ..]) => 1 + string_length(after, false),
            (b'"' | b'\'', _) => string_length(rest, true),
            (b'(' | b'[' | b'{', _) => {
                depth += 1;
                deepest = deepest.max(depth);
                1
            }
            (b')' | b']' | b'}', _) => {
                depth = depth.saturating_sub(1);
                1
            }
            _ => 1,
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    (deepest, source.bytes().filter(|byte| b".?[(+-*/%<>=i".contains(byte)).count())
}

fn string_length(text: &[u8], has_escapes: bool) -> usize {
    let quote = if text.starts_with(&[text[0]; 3]) { &text[..3] } else { &text[..1] };
    let mut end = quote.len();
    while end < text.len() && !text[end..].starts_with(quote) {
        end += if has_escapes && text[end] == b'\\' { 2 } else { 1 };
    }
    end + quote.len()
}

/// The line and column of a node.
pub(crate) fn position(info: &SourceInfo, id: u64) -> (usize, usize) {
    let offset = info.offset_for(id).map_or(0, |(start, _)| start as usize);
    let before = info.source.get(..offset).unwrap_or_default();
    (1 + before.matches('\n').count(), 1 + before.chars().rev().take_while(|letter| *letter != '\n').count())
}

/// Each issue with its line of source, and a caret under the place.
pub(crate) fn report(source: &str, mut issues: Vec<Issue>) -> String {
    let untold = issues.len().saturating_sub(MAX_ERRORS);
    issues.truncate(MAX_ERRORS);
    issues.sort_by_key(|issue| issue.at);
    let mut lines: Vec<String> = issues.iter().map(|issue| with_caret(source, issue)).collect();
    if untold > 0 {
        lines.push(format!("{untold} more errors were truncated"));
    }
    go::join(lines, "\n")
}

fn with_caret(source: &str, Issue { at: (line, column), message }: &Issue) -> String {
    let heading = format!("ERROR: <input>:{line}:{column}: {message}");
    if source.is_empty() {
        return heading;
    }
    let Some(text) = source.split('\n').nth(line.wrapping_sub(1)) else { return heading };
    let mut letters = text.chars();
    let dots = letters.by_ref().take(column.saturating_sub(1)).map(|it| if it.is_ascii() { '.' } else { '．' });
    let dots: String = dots.collect();
    let caret = if letters.next().is_none_or(|it| it.is_ascii()) { '^' } else { '＾' };
    format!("{heading}\n | {}\n | {dots}{caret}", text.replace('\t', " "))
}
