use std::path::PathBuf;

use benchproof_archive::hub::wire::Pushed;
use benchproof_runner::Runs;
use benchproof_runner::volunteer::{PushTarget, Pusher};

use crate::context::Context;
use crate::failure::{About, Failure, Result};

/// Put signed bundles into your store's log, or send them to your hub
///
/// A store takes all of them or none; a hub takes each by itself.
/// Pushing a bundle again gives the entry that it already has.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Bundles from `run` or `seal`, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Publish what --withhold hid in your own bundles, where the task's tests are public
    #[arg(long)]
    disclose: bool,
}

pub(super) fn run(context: &Context, Args { files, disclose }: Args) -> Result {
    let files = files.into_iter().map(bundles_at).collect::<Result<Vec<_>>>()?.concat();
    push(context, &files, disclose).map(drop)
}

/// Gives their entries, in order.
pub(super) fn all(context: &Context, files: Vec<PathBuf>) -> Result<Vec<Pushed>> {
    if files.is_empty() { Ok(Vec::new()) } else { push(context, &files, false) }
}

fn push(context: &Context, files: &[PathBuf], disclose: bool) -> Result<Vec<Pushed>> {
    let (session, runs) = (context.session()?, context.machine().ok().map(|it| Runs::of(&it)));
    let pusher =
        Pusher { key: context.key().ok(), disclose, runs, notify: &|it| context.notify(it) };
    let results = match &session {
        Some(session) => pusher.push(PushTarget::Hub(session), files)?,
        None => pusher.push(PushTarget::Store(&mut context.archive()?), files)?,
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
    context.ui.end_with(failures).map(|()| json)
}

fn bundles_at(path: PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let listed = path.read_dir().and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut files: Vec<PathBuf> = listed.about(path.display())?;
    files.retain(|file| file.extension().is_some_and(|ending| ending == "bundle"));
    files.sort();
    let none = || Failure::input(format!("{} holds no file named *.bundle", path.display()));
    Some(files).filter(|files| !files.is_empty()).ok_or_else(none)
}
