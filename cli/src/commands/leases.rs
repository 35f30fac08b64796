use benchproof_archive::hub::wire::HeldClaim;
use benchproof_runner::volunteer::Released;

use crate::context::Context;
use crate::failure::Result;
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
    let held = context.start_session()?.held_claims(&context.key()?)?;
    context.ui.result(&held, || match &held[..] {
        [] => "You hold no cell".to_owned(),
        held => table(held).to_string(),
    })
}

pub(super) fn table(held: &[HeldClaim]) -> Table {
    let mut table = Table::new(&["Claim", "Benchmark", "Cell", "State", ">Multiplier", "Until"]);
    for HeldClaim { claim, cell, starts, multiplier, expires, .. } in held {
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
    let Released { released, spared } =
        context.start_session()?.release_named(&context.key()?, &args.claims, args.force)?;
    for HeldClaim { cell, .. } in &spared {
        context.ui.warn(format!("{cell} has started, and is kept; --force gives it back too"));
    }
    context.ui.result(&released, || format!("Released {}", count(released.len(), "cell")))
}
