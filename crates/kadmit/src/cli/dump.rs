//! `kadmit dump`.

use super::{Ending, console};
use kadmit_api::{go, names};
use kadmit_cluster::{Connection, Dump, Purpose, Repeats, Scope};
use kadmit_report::Output;
use kadmit_scenario::read::Problem;

const NAMES_SHOWN: usize = 6;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The kubectl context of the cluster. Nothing is written to it
    #[arg(long, value_name = "NAME")]
    context: String,
    /// Dump only this namespace, and the objects that are in none. It may be given more than once [default: all]
    #[arg(short, long, value_parser = namespace)]
    namespace: Vec<String>,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let connection = Connection::open(&args.context, Purpose::Reading)?;
    let scope = Scope { namespaces: args.namespace.iter().cloned().collect(), ..Scope::default() };
    let Dump { description, text, objects } = kadmit_cluster::dump(&connection, &scope, Repeats::Removed)?;
    console::print(Output::dump(text))?;

    let version = &description.kubernetes_version;
    console::remark(&format!(
        "{objects} objects of Kubernetes {version}, with flags from its {}",
        description.flags_from
    ));
    if !description.forbidden.is_empty() {
        let shown = go::join(description.forbidden.iter().take(NAMES_SHOWN), ", ");
        let count = description.forbidden.len();
        let problem = Problem::new(format!("the user may not read all of {count} resources, such as {shown}"));
        console::warning(&problem.hint("a verdict that rests on one of them will be UNKNOWN"));
    }
    Ok(Ending::Well)
}

pub(super) fn namespace(name: &str) -> Result<String, String> {
    match names::dns_label(name).into_iter().next() {
        Some(why) => Err(why),
        None => Ok(name.to_owned()),
    }
}
