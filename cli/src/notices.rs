//! The words for what the volunteer's services report as they work.

use benchproof_runner::volunteer::Notice;

use crate::failure::with_causes;
use crate::ui::Ui;

pub(crate) fn tell(ui: &Ui, notice: Notice) {
    use Notice::*;
    match notice {
        UncheckedLogKey => ui.warn("the log's key is pinned on the hub's word; --trust checks it"),
        Sent(pushed) => ui.note(format!("Sent {}, now entry {}", pushed.id.short(), pushed.index)),
        NotSent(id, error) => {
            ui.warn(format!("{} is not sent: {}", id.short(), with_causes(error)))
        }
        NotGathered(error) => ui.warn(with_causes(error)),
        WillNotCount(name, why) => ui.warn(format!("{name} is logged, but will not count: {why}")),
        OnProbation(probation) => ui.warn(probation),
        LoggedOnProbation(name) => ui.warn(format!(
            "{name} is on probation: it counts only once someone vouches for its volunteer"
        )),
        HandFull(why) => ui.note(format!("No more can be claimed for now: {why}")),
        MustPublish(task) => ui.warn(format!(
            "the tests of {task} are public, so its log refuses what --withhold makes; \
             only `benchproof push --disclose` will get this run in"
        )),
        ClaimsRequired(name) => ui.warn(format!(
            "{name} counts only claimed runs, so this will not count; `benchproof go` claims a cell"
        )),
        Cap(task, megabytes) => ui.note(format!(
            "The hub takes at most {megabytes} MB of what a run of {task} changes or hands in"
        )),
        Warnings(task, all) => all.iter().for_each(|it| ui.warn(format!("{task}: {it}"))),
        SetAside(path) => ui.warn(format!(
            "an earlier bundle has not been sent, so it is kept as {}",
            path.display()
        )),
        LeftOut(task, logs) => ui.warn(format!(
            "{task}: the run is too large for a hub, so its bundle lacks {:.300}",
            logs.join(", ")
        )),
        HoldsLogin(agent) => ui.warn(format!(
            "{agent} uses a sealed tunnel, so it holds your real login, and the model can read it"
        )),
        Claimed(cell) => ui.say(format!("Claimed {cell}")),
        Taken(cell) => ui.note(format!("{cell} has been taken meanwhile")),
        NotResumable(held) => ui.note(format!(
            "{} has started elsewhere, or left no checkpoint; \
             `benchproof release {} --force` gives it back",
            held.cell,
            held.claim.short()
        )),
        StartedByAnother(cell) => ui.note(format!("{cell} has been started by another worker")),
        Running(cell) => ui.say(format!("Running {cell}")),
        Resuming(cell) => ui.say(format!("Resuming {cell}")),
        CellSubmitted(cell, ending, pushed) => {
            ui.say(format!("{cell}: {ending}; {} is entry {}", pushed.id.short(), pushed.index));
        }
        ClaimEnded => ui.warn("its lease has ended, so it will count only after a review"),
        ResumedRunSubmitted(pushed) => ui.note(format!("Submitted as entry {}", pushed.index)),
        SandboxSkipped(it) => {
            ui.note(format!("The {it} sandbox is not available, and is skipped."))
        }
    }
}
