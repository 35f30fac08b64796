use std::path::PathBuf;

use benchproof_analysis::{Moment, ledger_at};
use benchproof_archive::Draft;
use benchproof_formats::settings::{self, PricesFile};
use benchproof_objects::Id;
use benchproof_rules::records::{Peak, Price};
use benchproof_rules::{Label, Ledger};
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::results::moment;
use crate::table::{Table, or_dash};
use crate::ui::count;

/// Show or change what tokens cost
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the prices in force, in US dollars for a million tokens
    Show {
        /// As they were at a log size or a date
        #[arg(long, value_name = "SIZE|DATE", value_parser = moment)]
        at: Option<Moment>,
    },
    /// Sign a price table. Runs that already have a cost keep it
    Set {
        /// A TOML file with a `[[model]]` table for each model
        file: PathBuf,
    },
}

#[derive(Serialize)]
struct Signed {
    id: Option<Id>,
    index: Option<u64>,
    changed: usize,
}

#[derive(Serialize)]
struct Listed<'a> {
    model: &'a Label,
    input: String,
    cache_read: String,
    cache_write: String,
    output: String,
    peak: &'a Option<Peak>,
    index: u64,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    match args.command {
        Command::Show { at } => show(context, &*ledger_at(&archive, at)?),
        Command::Set { file } => {
            let PricesFile(mut prices) = settings::read(&file)?;
            prices.models.retain(|new| archive.ledger().prices().all(|(_, old)| old != new));
            let changed = prices.models.len();
            let sign = || context.sign(&mut archive, Draft::default(), prices);
            let logged = (changed > 0).then(sign).transpose()?;
            let (id, index) = logged.map(|logged| (logged.id, logged.index)).unzip();
            context.ui.result(&Signed { id, index, changed }, || {
                index.map_or("These prices were already in force".to_owned(), |index| {
                    format!("Priced {} (entry {index})", count(changed, "model"))
                })
            })
        }
    }
}

fn show(context: &Context, ledger: &Ledger) -> Result {
    let headings = ["Model", ">Input", ">Cache read", ">Cache write", ">Output", ">Entry", "Peak"];
    let (mut json, mut table) = (Vec::new(), Table::new(&headings));
    for (index, Price { model, input, cache_read, cache_write, output, peak }) in ledger.prices() {
        let rates = [input, cache_read, cache_write, output];
        let [input, cache_read, cache_write, output] = rates.map(|rate| rate.decimal());
        json.push(Listed { model, input, cache_read, cache_write, output, peak, index });
        let rates = rates.map(|rate| rate.to_f64().to_string());
        let rest = [index.to_string(), or_dash(peak.as_ref().map(peak_text))];
        table.row([model.to_string()].into_iter().chain(rates).chain(rest));
    }
    context.ui.result(&json, || match json.is_empty() {
        true => "No model has a price. `benchproof prices set FILE` signs some.".to_owned(),
        false => table.to_string(),
    })
}

fn peak_text(peak: &Peak) -> String {
    let clock = |minutes: u16| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let hours = peak.hours.iter().map(|span| format!("{}-{}", clock(span.from), clock(span.to)));
    let days = peak.days.iter().map(|day| format!("{:.3}", day.to_string()));
    format!(
        "{} UTC{}{} on {}; otherwise x {}",
        hours.collect::<Vec<_>>().join(", "),
        if peak.utc_offset_minutes < 0 { '-' } else { '+' },
        clock(peak.utc_offset_minutes.unsigned_abs()),
        days.collect::<Vec<_>>().join(" "),
        peak.off_peak.to_f64(),
    )
}
