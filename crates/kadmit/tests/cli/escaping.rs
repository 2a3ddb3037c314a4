//! Users' text stays text in every format.

use crate::{Folder, HEADER, POD, webhook};
use serde_json::json;

const HOSTILE: &str = "</script><script>alert(\"1\")</script> ]]> \u{1b}[31m\u{1b}]0;title\u{7} \u{9b}2J";

pub(crate) fn folder() -> Folder {
    let text = json!(HOSTILE).to_string().replace('\u{9b}', "\\u009b");
    let stubs = format!(
        "stubs: {{a.example.com: [patch: [{{op: add, path: /metadata/annotations, value: {{a: {text}}}}}]], \
         b.example.com: [{{allowed: false, status: {{message: {text}}}}}]}}"
    );
    let given = webhook("a.example.com", "") + &webhook("b.example.com", "");
    let step = format!("  - {{name: {text}, create: {POD}, expect: {{message: other}}}}");
    Folder::with(&[(
        "a.yaml",
        &format!("{HEADER}metadata: {{name: {text}}}\n{stubs}\ngiven:\n{given}steps:\n{step}\n"),
    )])
}

#[test]
fn a_terminal_gets_no_control_character_from_a_file() {
    for command in ["run a.yaml --trace", "explain a.yaml", "explain a.yaml --blame", "interactions a.yaml"] {
        let out = folder().run(command).out;
        assert!(
            out.contains(r"\u{1b}[31m\u{1b}]0;title\u{7}") && !out.contains(|it: char| it.is_control() && it != '\n'),
            "{out}"
        );
    }
}

#[test]
fn html_holds_it_only_as_data() {
    let out = folder().run("explain a.yaml -o html").out;
    assert_eq!((out.matches("<script").count(), out.matches("</script").count()), (2, 2));
    let data = out.split(r#"type="application/json">"#).nth(1).unwrap().split("</script>").next().unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(data).unwrap()["requests"][0]["name"], HOSTILE);
}

#[test]
fn junit_escapes_it() {
    let out = folder().run("run a.yaml -o junit").ends(1, &["&lt;/script&gt;", "]]&gt;", "&quot;1&quot;"]).out;
    assert!(!out.contains("<script") && !out.contains("]]>") && !out.contains(['\u{1b}', '\u{9b}']), "{out}");
}

/// The server takes only domain names for webhooks, so no file can bring such a name to a graph.
#[test]
fn graphs_escape_it() {
    use kadmit_analysis::chain::{Member, Overview};
    let mut chain = Overview::of(&kadmit_server::Server::start(Default::default()).unwrap(), Vec::new());
    chain.mutating[0].members.push(Member {
        name: format!("\\\"]; {HOSTILE}\n"),
        configuration: None,
        reinvoked: false,
    });
    let line = |graph: String| graph.lines().find(|line| line.contains("script")).unwrap().trim().to_owned();
    let dot = line(kadmit_report::chain::dot(&chain));
    assert_eq!(dot.replace("\\\\", "").replace("\\\"", "").matches('"').count(), 2, "{dot}");
    assert!(dot.ends_with("style=rounded];") && !dot.contains(char::is_control), "{dot}");
    let mermaid = line(kadmit_report::chain::mermaid(&chain));
    let label = mermaid.strip_prefix("n1(\"").and_then(|rest| rest.strip_suffix("\")")).unwrap();
    assert!(!label.contains(['"', '<', '>', ']', '\\', '\u{1b}']), "{mermaid}");
}
