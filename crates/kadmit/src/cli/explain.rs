//! `kadmit explain`.

use super::{
    Ending, console,
    server_args::ServerArgs,
    subject::{Examiner, Subject},
};
use clap::ValueEnum;
use kadmit_analysis::explain::Explainer;
use kadmit_report::{
    explain,
    html::{Caption, Html},
    terminal::Page,
    trace::Detail,
};
use kadmit_scenario::{Scenario, ScenarioStep, Started, read::Problem};
use kadmit_server::Server;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The format: text, or one self-contained page
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Print the final object with the author of each line, in place of the stages
    #[arg(long)]
    blame: bool,
    /// Show the changes of decoding, defaulting and preparation too
    #[arg(long, conflicts_with = "blame")]
    all: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Html,
}

struct Explaining<'a> {
    args: &'a Args,
    explainer: Explainer,
    /// The current scenario's name and notes.
    scenario: (String, Vec<String>),
    page: Page,
    html: Html,
    all_held: bool,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let (explainer, scenario, page, html) = Default::default();
    let mut it = Explaining { args, explainer, scenario, page, html, all_held: true };
    args.server.with_overrides(|overrides| args.subject.examine(overrides, &mut it))?;
    match args.output {
        Output::Text => console::print(it.page)?,
        Output::Html => console::print(it.html)?,
    }
    Ok(Ending::passed(it.all_held))
}

impl Examiner for Explaining<'_> {
    fn scenario(&mut self, scenario: &Scenario, started: &Started) {
        self.explainer = Explainer::default();
        self.scenario = (scenario.name.clone(), started.notes.clone());
        explain::scenario(&mut self.page, &scenario.name, started.server.chain().is_what_if(), &started.notes);
    }

    fn step(&mut self, server: &Server, step: ScenarioStep, is_shown: bool) {
        let explanation = self.explainer.explain(server, step);
        if !is_shown {
            return;
        }
        self.all_held &= explanation.step.failures.is_empty();
        if self.args.output == Output::Html {
            let (group, notes) = &self.scenario;
            let is_what_if = server.chain().is_what_if();
            self.html.add_step(Caption { group, notes, is_what_if, ..Caption::default() }, &explanation);
        } else {
            let detail = if self.args.all { Detail::All } else { Detail::Stages };
            explain::step(&mut self.page, &explanation, (!self.args.blame).then_some(detail));
        }
    }
}
