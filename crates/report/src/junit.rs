//! JUnit XML, as CI systems read it.

use crate::terminal::harmless;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::io::{self, Write};

/// How a test case ended. One that did not pass has a summary and details.
pub enum Ending<'a> {
    /// It passed.
    Passed,
    /// A check failed.
    Failed(&'a str, &'a str),
    /// It could not be run.
    Error(&'a str, &'a str),
}

/// A test case.
pub fn case(name: &str, ending: Ending) -> TestCase {
    let (kind, summary, details) = match ending {
        Ending::Passed => return TestCase::new(text(name), TestCaseStatus::success()),
        Ending::Failed(summary, details) => (NonSuccessKind::Failure, summary, details),
        Ending::Error(summary, details) => (NonSuccessKind::Error, summary, details),
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(text(summary)).set_description(details.lines().map(text).collect::<Vec<_>>().join("\n"));
    TestCase::new(text(name), status)
}

/// The test cases of one file or scenario.
pub fn suite(name: &str, file: &str, cases: impl IntoIterator<Item = TestCase>, notes: &[String]) -> TestSuite {
    let mut suite = TestSuite::new(text(name));
    for mut case in cases {
        case.set_classname(text(file));
        suite.add_test_case(case);
    }
    if !notes.is_empty() {
        suite.set_system_out(notes.iter().map(|note| format!("note: {}\n", text(note))).collect::<String>());
    }
    suite
}

/// Writes the document.
pub fn write(out: &mut dyn Write, suites: impl IntoIterator<Item = TestSuite>) -> io::Result<()> {
    let mut document = Vec::new();
    Report::new("kadmit").add_test_suites(suites).serialize(&mut document).map_err(io::Error::other)?;
    out.write_all(&document)
}

/// XML has no way to write control characters or these two.
fn text(text: &str) -> String {
    harmless(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
