use benchproof_archive::hub::wire::HeldClaim;
use benchproof_rules::records::Release;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::session::Session;
use crate::table::Table;
use crate::ui::{count, timestamp};

/// List the cells that you hold
#[derive(clap::Args)]
pub(crate) struct Args;

/// Give cells back, so that others can take them
#[derive(clap::Args)]
pub(crate) struct ReleaseArgs {
    /// A claim's id or its start, a task's name, or a cell as `leases` prints it
    #[arg(value_name = "CLAIM", required_unless_present = "all", conflicts_with = "all")]
    claims: Vec<String>,
    /// All that you hold
    #[arg(long)]
    all: bool,
    /// Also those whose run has started. Each then counts as abandoned
    #[arg(long)]
    force: bool,
}

pub(super) fn run(context: &Context) -> Result {
    let leases = Session::start(context)?.hub.volunteer(context.key()?.public())?.leases;
    context.ui.result(&leases, || match &leases[..] {
        [] => "You hold no cell".to_owned(),
        leases => table(leases).to_string(),
    })
}

pub(super) fn table(leases: &[HeldClaim]) -> Table {
    let mut table = Table::new(&["Claim", "Benchmark", "Cell", "State", ">Multiplier", "Until"]);
    for HeldClaim { claim, cell, starts, multiplier, expires, .. } in leases {
        table.row([
            claim.short(),
            cell.benchmark.to_string(),
            cell.to_string(),
            if *starts == 0 { "leased" } else { "running" }.to_owned(),
            multiplier.clone(),
            timestamp(*expires),
        ]);
    }
    table
}

pub(super) fn release(context: &Context, args: ReleaseArgs) -> Result {
    let (hub, key) = (Session::start(context)?.hub, context.key()?);
    let mut leases = hub.volunteer(key.public())?.leases;
    let names = |text: &str, lease: &HeldClaim| {
        let is_prefix = text.len() >= 4 && lease.claim.to_string().starts_with(text);
        is_prefix || *lease.cell.task == *text || lease.cell.to_string() == text
    };
    if let Some(text) = args.claims.iter().find(|text| !leases.iter().any(|it| names(text, it))) {
        return Err(Failure::input(format!("you hold nothing called {text}"))
            .hint("`benchproof leases` lists what you hold"));
    }
    leases.retain(|lease| args.all || args.claims.iter().any(|text| names(text, lease)));
    let (released, spared): (Vec<_>, Vec<_>) =
        leases.into_iter().partition(|lease| lease.starts == 0 || args.force);
    for lease in &released {
        hub.say(&key, Release { claim: lease.claim })?;
    }
    for HeldClaim { cell, .. } in &spared {
        context.ui.warn(format!("{cell} has started, and is kept; --force gives it back too"));
    }
    context.ui.result(&released, || format!("Released {}", count(released.len(), "cell")))
}
