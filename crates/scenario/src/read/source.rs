//! The text of one input.

use super::problem::Problem;
use regex::Regex;
use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{
        Arc, LazyLock, Mutex, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

/// A JSON dump of Kubernetes' largest supported cluster is about half of this.
const SIZE_LIMIT: u64 = 4 << 30;
/// For one source.
pub(super) const WARNING_LIMIT: usize = 100;

static SECRET_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\bSecret(List)?\b|(?i:stringData|kind[\x22':\s]+secret\b)|/data\b|\x00")
        .expect("it is a valid pattern")
});
static DATA_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)\bdata["']?\s*:"#).expect("it is a valid pattern"));

/// A file or standard input, as text.
#[derive(Debug)]
pub struct Source {
    name: String,
    path: Option<PathBuf>,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    may_hold_secret: OnceLock<bool>,
    warnings: Mutex<Vec<Problem>>,
    parsed: AtomicUsize,
}

/// One line of a [`Source`].
pub(super) struct SourceLine {
    /// From 1.
    pub(super) number: usize,
    /// Its offset.
    pub(super) start: usize,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Arc<Self>, Problem> {
        if path == Path::new("-") {
            return Self::decode("<stdin>".to_owned(), None, read_bounded(io::stdin(), 0));
        }
        let bytes = File::open(path).and_then(|file| read_bounded(&file, file.metadata()?.len()));
        Self::decode(path.display().to_string(), Some(path.to_owned()), bytes)
    }

    fn decode(name: String, path: Option<PathBuf>, bytes: io::Result<Vec<u8>>) -> Result<Arc<Self>, Problem> {
        let bytes = bytes.map_err(|error| Problem::in_file(&name, format!("cannot be read: {error}")))?;
        tracing::debug!(file = name, bytes = bytes.len(), "read");
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        // Text that needed no decoding is not copied.
        let text = match text {
            Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
            text => text.into_owned(),
        };
        let source = Self::build(name, path, text);

        if let Some(offset) = source.text.find('\0') {
            let hint = "save it as UTF-8, or as UTF-16 with a byte order mark";
            return Err(source.problem(offset, "this is not text: it holds a NUL byte").hint(hint));
        }
        if malformed && let Some(offset) = source.text.find(char::REPLACEMENT_CHARACTER) {
            let message = "these bytes are not UTF-8, and are read as U+FFFD, as kubectl reads them";
            source.warn(|| source.problem(offset, message).hint("save the file as UTF-8"));
        }
        Ok(source)
    }

    /// Text that is in no file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::build(name.into(), None, text.into())
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The folder that the paths in it are relative to.
    pub fn folder(&self) -> &Path {
        self.path().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// All of it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many bytes of long YAML lists have been parsed. Another thread may watch it.
    pub fn parsed(&self) -> usize {
        self.parsed.load(Ordering::Relaxed)
    }

    pub(super) fn add_parsed(&self, bytes: usize) {
        self.parsed.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(super) fn reset_parsed(&self) {
        self.parsed.store(0, Ordering::Relaxed);
    }

    /// What reading it has lost so far, such as the first of two equal keys.
    pub fn take_warnings(&self) -> Vec<Problem> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds a warning, unless there are too many already.
    pub fn warn(&self, warning: impl FnOnce() -> Problem) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        match warnings.len() {
            WARNING_LIMIT => warnings.push(Problem::in_file(&self.name, "further warnings are not shown")),
            count if count < WARNING_LIMIT => warnings.push(warning()),
            _ => {}
        }
    }

    /// Adds the warnings about a file that this one names.
    pub(crate) fn add_warnings(&self, warnings: Vec<Problem>) {
        for warning in warnings {
            self.warn(|| warning);
        }
    }

    pub(super) fn problem(&self, offset: usize, message: impl Into<String>) -> Problem {
        let offset = self.text.floor_char_boundary(offset);
        let SourceLine { number, start } = self.line_at(offset);
        let problem = Problem::in_line(&self.name, number, &self.text[start..], offset - start, message.into());
        problem.with_secret_excerpt(*self.may_hold_secret.get_or_init(|| may_hold_secret(&self.text)))
    }

    /// The line that holds an offset.
    pub(super) fn line_at(&self, offset: usize) -> SourceLine {
        let starts = self.line_starts.get_or_init(|| line_starts(&self.text));
        let number = starts.partition_point(|start| *start <= offset);
        SourceLine { number, start: starts[number - 1] }
    }

    fn build(name: String, path: Option<PathBuf>, text: String) -> Arc<Self> {
        Arc::new(Self {
            name,
            path,
            text,
            line_starts: OnceLock::new(),
            may_hold_secret: OnceLock::new(),
            warnings: Mutex::default(),
            parsed: AtomicUsize::new(0),
        })
    }
}

fn line_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    for (at, _) in text.match_indices(['\n', '\r']) {
        if !text[at..].starts_with("\r\n") {
            starts.push(at + 1);
        }
    }
    starts
}

/// No value is known of text that does not parse, so this goes by its words. kubectl prints `data` before `kind`, so a
/// file that was cut short may hold a Secret without saying so.
fn may_hold_secret(text: &str) -> bool {
    SECRET_SIGN.is_match(text) || DATA_KEY.find_iter(text).count() > text.matches("ConfigMap").count()
}

fn read_bounded(input: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than {} GiB, which is kadmit's limit", SIZE_LIMIT >> 30));
    if expected > SIZE_LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected).unwrap_or_default())?;
    input.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > SIZE_LIMIT { Err(too_large()) } else { Ok(bytes) }
}
