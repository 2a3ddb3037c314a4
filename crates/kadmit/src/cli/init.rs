//! `kadmit init`.

use super::{Ending, console, lint::read_objects, server_args::ServerArgs};
use kadmit_admission::Reply;
use kadmit_analysis::draft::Draft;
use kadmit_report::{Output, draft, terminal::count};
use kadmit_scenario::{Overrides, Readers, ServerSpec, Stubs, Webhooks, read::Problem, save_new};
use serde_json::json;
use std::path::{Path, PathBuf};

const FIRST_SCENARIO: &str = include_str!("first-scenario.yaml");
const USUAL_NAME: &str = "scenario.yaml";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write, a folder for it, or - for standard output
    #[arg(default_value = USUAL_NAME)]
    file: PathBuf,
    /// Write tests for the policies in this file or folder, which may hold their bindings and parameters too
    #[arg(long, value_name = "FILE", requires = "manifests")]
    policy: Vec<PathBuf>,
    /// Plain manifests. Each object becomes a step, which expects the verdict that it gets now
    #[arg(short = 'f', long = "filename", value_name = "FILE", requires = "policy")]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let is_printed = args.file.as_os_str() == "-";
    let file = if args.file.is_dir() { args.file.join(USUAL_NAME) } else { args.file.clone() };
    let folder = file.parent().unwrap_or(Path::new(""));
    let (scenario, summary) = if args.policy.is_empty() {
        (Output::text(FIRST_SCENARIO), String::new())
    } else {
        args.server.with_overrides(|overrides| from_policy(args, folder, overrides))?
    };
    if is_printed {
        console::print(scenario)?;
        return Ok(Ending::Well);
    }

    let unmade = |error| Problem::in_file(&folder.display().to_string(), format!("cannot be made: {error}"));
    std::fs::create_dir_all(folder).map_err(unmade)?;
    save_new(&file, &scenario.render(console::secrets()), Readers::Usual)?;
    console::remark(&format!("wrote {0}{summary}; now try `kadmit run {0}` and `kadmit explain {0}`", file.display()));
    Ok(Ending::Well)
}

/// The scenario, for a file in that folder, and how its steps ended.
fn from_policy(args: &Args, folder: &Path, overrides: &Overrides) -> Result<(Output, String), Problem> {
    if args.policy.iter().any(|path| path.as_os_str() == "-") {
        return Err(Problem::new("--policy needs a file, for the scenario to name"));
    }
    let policy = read_objects(&args.policy)?;
    let manifests = read_objects(&args.manifests)?;
    if manifests.is_empty() {
        return Err(Problem::new("--filename: no object is in these files"));
    }
    let server = ServerSpec::default().start(overrides)?;
    let mut settings = json!({"version": server.release().to_string()});
    if overrides.flags.iter().any(|layer| !layer.is_empty()) {
        settings["flags"] = overrides.flags.concat().into();
    }

    let webhooks = Webhooks { stubs: Stubs::default(), live: None, otherwise: Reply::Unreachable };
    let draft = Draft::of(server, webhooks, &policy, &manifests)?;
    if let Some(secret) = manifests.iter().find(|node| console::secrets().hide_value(&node.value) != node.value) {
        let problem = secret.place.problem("the scenario would hold the values of a Secret").with_secret_excerpt(true);
        return Err(problem.hint("if they are made up, --show-secrets writes them"));
    }
    for warning in &draft.warnings {
        console::warning(&Problem::new(warning));
    }

    let files: Vec<String> = args.policy.iter().map(|path| seen_from(folder, path)).collect();
    let refused = draft.steps.iter().filter(|step| !step.is_allowed).count();
    let summary = format!(", with {}, {refused} of them refused", count(draft.steps.len(), "step"));
    Ok((draft::scenario(&draft, &settings, &files), summary))
}

/// The way to `path` from `folder`, which need not exist yet.
fn seen_from(folder: &Path, path: &Path) -> String {
    let [from, to] = [folder, path].map(|path| {
        let mut resolved = std::env::current_dir().unwrap_or_default();
        for part in path.components() {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
        resolved
    });
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let mut parts = vec!["..".into(); from.iter().count() - shared];
    parts.extend(to.iter().skip(shared).map(|part| part.to_string_lossy()));
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}
