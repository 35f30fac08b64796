use std::path::PathBuf;

use benchproof_runner::Runs;
use benchproof_runner::volunteer::{PushTarget, Pusher};

use crate::context::Context;
use crate::failure::Result;

/// Put signed bundles into your store's log, or send them to your hub
///
/// A store takes all of them or none; a hub takes each by itself.
/// Pushing a bundle again gives the entry that it already has.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Bundles from `run` or `seal`
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// Publish what --withhold hid in your own bundles, where the task's tests are public
    #[arg(long)]
    pub(super) disclose: bool,
}

pub(super) fn run(context: &Context, Args { files, disclose }: Args) -> Result {
    let (session, runs) = (context.session()?, context.machine().ok().map(|it| Runs::of(&it)));
    let pusher =
        Pusher { key: context.key().ok(), disclose, runs, notify: &|it| context.notify(it) };
    let results = match &session {
        Some(session) => pusher.push(PushTarget::Hub(session), &files)?,
        None => pusher.push(PushTarget::Store(&mut context.archive()?), &files)?,
    };
    let (mut json, mut text, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (path, result) in files.iter().zip(results) {
        match result {
            Ok(pushed) => {
                let is = if pushed.new { "is" } else { "was already" };
                text.push(format!("{}: {} {is} entry {}", path.display(), pushed.id, pushed.index));
                json.push(pushed);
            }
            Err(error) => failures.push(error.into()),
        }
    }
    if !json.is_empty() {
        context.ui.result(&json, || text.join("\n"))?;
    }
    context.ui.end_with(failures)
}
