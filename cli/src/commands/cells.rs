use benchproof_archive::hub::wire::{Cell, State};
use benchproof_rules::Label;
use benchproof_runner::volunteer::CellFilter;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};
use crate::ui::count;

const ROWS_SHOWN: usize = 40;

/// List the hub's cells: each task with each agent, model and effort
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: Filter,
    /// open, leased, running, queued or cooldown
    #[arg(long = "state", value_delimiter = ',', value_parser = state)]
    states: Vec<State>,
    /// What to sort by
    #[arg(long, value_enum, default_value_t = Order::Priority)]
    sort: Order,
    /// Sort the other way
    #[arg(long)]
    reverse: bool,
    /// How many to list [default: 40, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which cells")]
pub(super) struct Filter {
    /// Only this benchmark's cells
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
    /// Tasks whose name has this in it
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// Only this agent's
    #[arg(long, value_name = "A")]
    agent: Option<Label>,
    /// Only this model's
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// Only at this reasoning level
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
}

/// Each puts first what a volunteer would most likely take.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    /// Open cells with the fewest samples first
    Priority,
    /// Highest first
    Multiplier,
    /// Fewest first
    Samples,
    /// Lowest first
    PassRate,
    /// Shortest first
    Minutes,
    /// Cheapest first
    Cost,
    Task,
}

impl From<Filter> for CellFilter {
    fn from(Filter { benchmark, task, agent, model, effort }: Filter) -> Self {
        Self { benchmark, task, agent, model, effort }
    }
}

impl Order {
    /// What is unknown comes last.
    fn key(self, cell: &Cell) -> f64 {
        let key = match self {
            Self::Priority => Some(-(cell.priority as f64)),
            Self::Multiplier => Some(-cell.multiplier),
            Self::Samples => Some(cell.samples as f64),
            Self::PassRate => cell.pass_rate,
            Self::Minutes => cell.minutes,
            Self::Cost => cell.cost_usd,
            Self::Task => None,
        };
        key.unwrap_or(f64::INFINITY)
    }
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut cells = context.start_session()?.cells(&args.filter.into())?;
    cells.retain(|cell| args.states.is_empty() || args.states.contains(&cell.state));
    cells.sort_by(|a, b| args.sort.key(a).total_cmp(&args.sort.key(b)));
    if args.reverse {
        cells.reverse();
    }
    let (all, usual) = (cells.len(), if context.ui.is_json() { usize::MAX } else { ROWS_SHOWN });
    cells.truncate(args.limit.unwrap_or(usual));
    context.ui.result(&cells, || match all - cells.len() {
        _ if all == 0 => "No cell matches".to_owned(),
        0 => table(&cells).to_string(),
        more => format!("{}\nand {} more; pass --limit", table(&cells), count(more, "cell")),
    })
}

fn table(cells: &[Cell]) -> Table {
    let headings = [
        "Benchmark",
        "Cell",
        "State",
        ">Multiplier",
        ">Samples",
        ">Pass rate",
        ">Minutes",
        ">Cost",
    ];
    let mut table = Table::new(&headings);
    for cell in cells {
        table.row([
            cell.benchmark.to_string(),
            cell.name().to_string(),
            cell.state.to_string(),
            format!("{:.2}", cell.multiplier),
            cell.samples.to_string(),
            or_dash(cell.pass_rate.map(|rate| format!("{:.0}%", rate * 100.0))),
            or_dash(cell.minutes.map(|minutes| format!("{minutes:.1}"))),
            or_dash(cell.cost_usd.map(|usd| format!("${usd:.2}"))),
        ]);
    }
    table
}

fn state(name: &str) -> std::result::Result<State, serde::de::value::Error> {
    State::deserialize(name.into_deserializer())
}
