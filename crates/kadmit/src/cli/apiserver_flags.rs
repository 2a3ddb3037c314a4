//! Takes kube-apiserver's flags, of which there are some 200, past `clap`. Each is rewritten as the value of one hidden
//! option, so `--v 2` becomes `--apiserver-flag=--v=2`.

use clap::Command;
use kadmit_admission::flags::Flags;
use std::ffi::OsString;

/// The hidden option.
pub(super) const CARRIER: &str = "apiserver-flag";
/// The heading of those flags that the help shows.
pub(super) const HEADING: &str = "kube-apiserver's flags (any other is accepted, and noted as ignored)";

/// The command line, with kube-apiserver's flags rewritten if its subcommand takes them.
pub(super) fn wrap(mut arguments: impl Iterator<Item = OsString>, cli: &Command) -> Vec<OsString> {
    let mut wrapped: Vec<OsString> = arguments.next().into_iter().collect();
    let mut subcommand: Option<Command> = None;
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            wrapped.push(argument);
            break;
        }
        match &mut subcommand {
            Some(subcommand) => wrapped.push(wrap_one(argument, &mut arguments, subcommand)),
            None => {
                subcommand = cli.find_subcommand(&argument).cloned();
                wrapped.push(argument);
            }
        }
    }
    wrapped.extend(arguments);
    wrapped
}

/// A flag whose value is the next argument takes that from `rest`.
fn wrap_one(argument: OsString, rest: &mut impl Iterator<Item = OsString>, subcommand: &mut Command) -> OsString {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix("--")) else { return argument };
    let name = flag.split('=').next().unwrap_or(flag).replace('_', "-");

    // A subcommand has no arguments until it is built.
    subcommand.build();
    if !is_own_option(subcommand, CARRIER) || is_own_option(subcommand, &name) {
        return argument;
    }
    let Some(takes_value) = Flags::takes_value(&name) else { return argument };

    let mut carried = OsString::from(format!("--{CARRIER}=--{flag}"));
    if takes_value
        && !flag.contains('=')
        && let Some(value) = rest.next()
    {
        carried.push("=");
        carried.push(value);
    }
    carried
}

fn is_own_option(subcommand: &Command, name: &str) -> bool {
    let mut options = subcommand.get_arguments();
    name == "help"
        || options.any(|option| option.get_long() == Some(name) && option.get_help_heading() != Some(HEADING))
}
