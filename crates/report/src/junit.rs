//! JUnit XML, as CI systems read it.

use crate::terminal::harmless;
use kadmit_secrets::Secrets;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::collections::HashMap;

/// The test cases of one file or scenario.
pub(crate) struct Suite {
    pub(crate) name: String,
    pub(crate) file: String,
    pub(crate) cases: Vec<Case>,
    pub(crate) notes: Vec<String>,
}

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) ending: Ending,
}

/// How a test case ended.
pub(crate) enum Ending {
    Passed,
    /// A check failed.
    Failed {
        summary: String,
        details: String,
    },
    /// It could not be run.
    Error {
        summary: String,
        details: String,
    },
}

pub(crate) fn document(suites: &[Suite], secrets: &Secrets) -> String {
    let mut report = Report::new("kadmit");
    // CI systems show cases with one class and name as one.
    let mut uses: HashMap<(String, String), usize> = HashMap::new();
    for suite in suites {
        let mut written = TestSuite::new(line(&suite.name, secrets));
        for case in &suite.cases {
            let class = line(&suite.file, secrets);
            let mut name = line(&case.name, secrets);
            loop {
                let count = uses.entry((class.clone(), name.clone())).or_default();
                *count += 1;
                if *count == 1 {
                    break;
                }
                name = format!("{name} ({count})");
            }
            let mut test = TestCase::new(name, status(&case.ending, secrets));
            test.set_classname(class);
            written.add_test_case(test);
        }
        if !suite.notes.is_empty() {
            let notes = suite.notes.iter().map(|note| format!("note: {}\n", line(note, secrets)));
            written.set_system_out(notes.collect::<String>());
        }
        report.add_test_suite(written);
    }
    report.to_string().expect("XML can be written to memory")
}

fn status(ending: &Ending, secrets: &Secrets) -> TestCaseStatus {
    let (kind, summary, details) = match ending {
        Ending::Passed => return TestCaseStatus::success(),
        Ending::Failed { summary, details } => (NonSuccessKind::Failure, summary, details),
        Ending::Error { summary, details } => (NonSuccessKind::Error, summary, details),
    };
    let lines: Vec<String> = secrets.hide_text(details).lines().map(writable).collect();
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(line(summary, secrets)).set_description(lines.join("\n"));
    status
}

fn line(text: &str, secrets: &Secrets) -> String {
    writable(&secrets.hide_text(text))
}

/// XML has no way to write control characters or these two.
fn writable(text: &str) -> String {
    harmless(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
