//! The HTML page in headless Chromium: `cargo test --test cli -- --ignored browser`.

use serde_json::{Value, json};
use std::{os::unix::fs::MetadataExt, process::Command};

/// Uses the page as a reader would, and leaves what it saw in an attribute.
const READER: &str = r##"<script>
const seen = [];
const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
const text = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent).join("\n");
const look = () => seen.push(document.querySelector("h2").firstChild.textContent);
press("ArrowRight"); press("ArrowRight"); look();
press("ArrowLeft"); look();
[...document.querySelectorAll("nav button")].find((button) => button.textContent.endsWith("a.example.com")).click();
look();
document.body.dataset.seen = encodeURIComponent(JSON.stringify({
  seen, added: text(".added"), verdict: text("#verdict"), scripts: document.scripts.length,
  loaded: performance.getEntriesByType("resource").length,
}));
</script></body>"##;

#[test]
#[ignore = "needs chromium"]
fn the_page_steps_by_key_and_click_and_keeps_text_as_text() {
    let folder = crate::escaping::folder();
    folder.write("page.html", folder.run("explain a.yaml -o html").out.replace("</body>", READER));
    let path = folder.0.path();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    if path.metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", path.join("profile").display())).arg(path.join("page.html"));
    let page = String::from_utf8(chromium.output().unwrap().stdout).unwrap();
    let encoded = page.split("data-seen=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    let found: Value = url::form_urlencoded::parse(encoded.as_bytes()).next().unwrap().0.parse().unwrap();
    assert_eq!(found["seen"], json!(["defaulting: changed", "decoding: changed", "a.example.com: changed"]));
    assert!(found["added"].as_str().unwrap().contains("</script><script>alert("), "{found}");
    assert!(found["verdict"].as_str().unwrap().contains("</script><script>alert("), "{found}");
    assert_eq!((&found["scripts"], &found["loaded"]), (&json!(3), &json!(0)));
}
