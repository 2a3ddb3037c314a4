//! `kadmit impact`.

use super::{
    Ending,
    cluster::{ClusterArgs, TargetCluster},
    console,
    release::{ReleaseArgs, ReleaseManifests},
    server_args::ServerArgs,
    side::Side,
    threads,
};
use clap::{ArgGroup, ValueEnum};
use kadmit_analysis::{
    check::{self, CheckOptions},
    diff::Pair,
    impact::{AuditReplay, Examined, Impact, ImpactBuilder, Study},
};
use kadmit_cluster::Scope;
use kadmit_report::impact as report;
use kadmit_scenario::{Overrides, read::Problem};
use rayon::prelude::*;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

/// Answers are added to the report after so many objects, which bounds the memory that they take.
const BATCH: usize = 2_000;
/// An event has at most a request and an answer of 3 MiB each.
const LONGEST_LINE: u64 = 32 << 20;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("change").args(["files", "to"]).multiple(true).required(true))]
#[command(group = ArgGroup::new("cluster").args(["state", "context"]).required(true))]
#[command(mut_arg("files", |files| files.help("The change, such as policies, Namespaces, limits or quotas")))]
pub(super) struct Args {
    #[command(flatten)]
    release: ReleaseArgs,
    /// The server after the change: a version, server options, or both, as in '1.34 --feature-gates=A=true'
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    to: Vec<String>,
    /// Also replay the writes in this audit log, which has a JSON event on each line, or - for standard input
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    /// Take that webhook to allow whatever it is not asked about, or every webhook for '*'. It may be given more than
    /// once
    #[arg(long, value_name = "NAME")]
    assume_allowed: Vec<String>,
    /// The format of the result
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
    Junit,
    Html,
}

pub(super) fn main(args: &Args, is_verbose: bool) -> Result<Ending, Problem> {
    let to = Side::read("--to", &args.to)?;
    args.cluster.check_standard_input(&[&args.release.files, args.audit_log.as_slice()].concat())?;
    let change = if args.release.files.is_empty() { None } else { Some(args.release.read_manifests()?) };
    let cluster = args.cluster.read(&Scope::default())?;
    let impact = args.server.with_overrides(|from| {
        to.with_overrides(from, |to| study(args, &cluster, change.as_ref(), Pair { from, to: &to }))
    })?;
    if let Some(change) = &change {
        console::warnings(&change.warnings);
    }
    cluster.finish();

    match args.output {
        Output::Text => console::print(report::text(&impact, is_verbose))?,
        Output::Json => console::print_json(&report::json(&impact))?,
        Output::Junit => console::print(report::junit(&impact))?,
        Output::Html => console::print(report::html(&impact))?,
    }
    Ok(impact.verdict().into())
}

fn study(
    args: &Args,
    cluster: &TargetCluster,
    change: Option<&ReleaseManifests>,
    overrides: Pair<&Overrides>,
) -> Result<Impact, Problem> {
    let before = cluster.start(overrides.from)?;
    let after = if args.to.is_empty() { Box::leak(Box::new(before.fork())) } else { cluster.start(overrides.to)? };
    let applied = change.map(|change| {
        let assumed_allowed = args.assume_allowed.clone();
        let options = CheckOptions { installer: change.installer, assumed_allowed, ..CheckOptions::default() };
        check::run(after, &change.request, &options)
    });

    let study = Study::new(Pair { from: before, to: after }, applied.as_ref());
    let mut builder = ImpactBuilder::new(&study);
    let subjects = study.subjects();
    let bar = console::progress(if subjects.len() < BATCH { 0 } else { subjects.len() }, "objects compared");
    threads::start_pool();
    for batch in subjects.chunks(BATCH) {
        let examined: Vec<Examined> = batch.par_iter().flat_map_iter(|subject| study.examine(subject)).collect();
        for one in examined {
            builder.add(one);
        }
        bar.inc(batch.len() as u64);
    }
    bar.finish_and_clear();

    if let Some(path) = &args.audit_log {
        replay(path, &mut builder)?;
    }
    Ok(builder.finish(applied, &args.assume_allowed))
}

fn replay(path: &Path, builder: &mut ImpactBuilder) -> Result<(), Problem> {
    let name = path.display().to_string();
    let unreadable = |error: io::Error| Problem::in_file(&name, format!("cannot read the audit log: {error}"));
    let bytes: Box<dyn Read> =
        if name == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    let megabytes = path.metadata().map_or(0, |file| file.len() >> 20);
    let bar = console::progress(megabytes as usize, "MiB of the audit log replayed");
    let mut log = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(bytes));

    let mut audit = AuditReplay::default();
    let mut line = String::new();
    let mut position = 0;
    for number in 1.. {
        line.clear();
        let length = log.by_ref().take(LONGEST_LINE).read_line(&mut line).map_err(unreadable)? as u64;
        if length == 0 {
            break;
        }
        let at_line = |why: String| Problem::in_file(&format!("{name}:{number}"), why);
        if length == LONGEST_LINE {
            return Err(at_line(format!(
                "this line is longer than {} MiB, which is kadmit's limit",
                LONGEST_LINE >> 20
            )));
        }
        let event = line.trim_start_matches('\u{feff}').trim();
        if !event.is_empty() {
            let hint = "kube-apiserver writes one event on each line; remove a last line that was cut short";
            audit.add_line(event, builder).map_err(|why| at_line(why).hint(hint))?;
        }
        position += length;
        bar.set_position(position >> 20);
    }
    bar.finish_and_clear();
    audit.finish(builder);
    Ok(())
}
