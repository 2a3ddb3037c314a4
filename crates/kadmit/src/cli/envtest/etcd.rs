//! The `etcd` of envtest's folder.

use crate::cli::console;
use kadmit_report::Output;
use kadmit_scenario::read::Problem;

const HELP: &str = "kadmit stands in for etcd here. It answers health checks, and holds nothing.

Flags (any other is accepted, and ignored):
  --listen-client-urls
";

pub(super) fn run(flags: &[String]) -> Result<(), Problem> {
    if super::asks_for_help(flags) {
        return console::print(Output::text(HELP));
    }
    let urls = value(flags, "--listen-client-urls").unwrap_or("http://127.0.0.1:2379");
    let url = urls.split(',').next().unwrap_or(urls);
    let Err(error) = kadmit_serve::answer_as_etcd(url);
    Err(Problem::new(format!("cannot listen on {url}: {error}")))
}

/// The value in `--name=value` or `--name value`.
fn value<'a>(flags: &'a [String], name: &str) -> Option<&'a str> {
    for (index, flag) in flags.iter().enumerate().rev() {
        match flag.split_once('=') {
            Some((written, value)) if written == name => return Some(value),
            None if flag == name => return flags.get(index + 1).map(String::as_str),
            _ => {}
        }
    }
    None
}
