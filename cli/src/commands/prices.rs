use std::path::PathBuf;

use benchproof_analysis::{Costs, Moment, corrected_since, ledger_at, new_prices};
use benchproof_archive::{Archive, Draft};
use benchproof_formats::settings::{self, PricesFile};
use benchproof_objects::Id;
use benchproof_rules::records::{Peak, Price, Prices};
use benchproof_rules::{Fraction, Label, Ledger};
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
    /// Sign a price table. Runs that already have a cost keep it, unless it is a correction
    Set {
        /// A TOML file with a `[[model]]` table for each model
        file: PathBuf,
        /// Correct a wrong price: these also hold for the runs logged from this entry on
        #[arg(long, value_name = "POSITION")]
        since: Option<u64>,
    },
}

#[derive(Serialize)]
struct Signed {
    id: Option<Id>,
    index: Option<u64>,
    changed: usize,
    since: Option<u64>,
    /// The runs whose cost it has changed.
    corrected: usize,
}

#[derive(Serialize)]
struct LongRates {
    above: u64,
    input: String,
    cache_read: String,
    cache_write: String,
    cache_write_1h: String,
    output: String,
}

#[derive(Serialize)]
struct Listed<'a> {
    model: &'a Label,
    input: String,
    cache_read: String,
    cache_write: String,
    cache_write_1h: String,
    output: String,
    long_context: Option<LongRates>,
    peak: &'a Option<Peak>,
    index: u64,
    /// For a correction, the position that it reaches back to.
    since: Option<u64>,
}

pub(super) fn set(context: &Context, file: PathBuf) -> Result {
    run(context, Args { command: Command::Set { file, since: None } })
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    match args.command {
        Command::Show { at } => show(context, &archive, &*ledger_at(&archive, at)?),
        Command::Set { file, since } => {
            let PricesFile(prices) = settings::read(&file)?;
            let prices = new_prices(&archive, Prices { since, ..prices })?;
            let (changed, costs) =
                (prices.models.len(), since.map(|_| Costs::of(archive.ledger())));
            let sign = || context.sign(&mut archive, Draft::default(), prices);
            let logged = (changed > 0).then(sign).transpose()?;
            let (id, index) = logged.map(|logged| (logged.id, logged.index)).unzip();
            let corrected = costs.map_or(0, |costs| costs.changed_in(archive.ledger()));
            context.ui.result(&Signed { id, index, changed, since, corrected }, || {
                let runs = since.map(|_| format!(", correcting {}", count(corrected, "run")));
                index.map_or("These prices were already in force".to_owned(), |index| {
                    format!(
                        "Priced {}{} (entry {index})",
                        count(changed, "model"),
                        runs.unwrap_or_default()
                    )
                })
            })
        }
    }
}

fn show(context: &Context, archive: &Archive, ledger: &Ledger) -> Result {
    let headings =
        ["Model", ">Input", ">Cache read", ">Cache write", ">For 1 h", ">Output", ">Entry", "Peak"];
    let (mut json, mut table) = (Vec::new(), Table::new(&headings));
    for (index, it @ Price { model, peak, .. }) in ledger.prices() {
        let since = corrected_since(archive, index)?;
        let entry = since.map_or(index.to_string(), |at| format!("{index} (corrects from {at})"));
        let mut row = |name: String, rates: [&Fraction; 5]| {
            let rest = [entry.clone(), or_dash(peak.as_ref().map(peak_text))];
            table
                .row([name].into_iter().chain(rates.map(|it| it.to_f64().to_string())).chain(rest));
            rates.map(Fraction::decimal)
        };
        let [input, cache_read, cache_write, cache_write_1h, output] = row(
            model.to_string(),
            [&it.input, &it.cache_read, &it.cache_write, &it.one_hour_rate(), &it.output],
        );
        let long_context = it.long_context.as_ref().map(|it| {
            let rates =
                [&it.input, &it.cache_read, &it.cache_write, &it.cache_write_1h, &it.output];
            let [input, cache_read, cache_write, cache_write_1h, output] =
                row(format!("  past {} tokens", it.above), rates);
            LongRates { above: it.above, input, cache_read, cache_write, cache_write_1h, output }
        });
        json.push(Listed {
            model,
            input,
            cache_read,
            cache_write,
            cache_write_1h,
            output,
            long_context,
            peak,
            index,
            since,
        });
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
