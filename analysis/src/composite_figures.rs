//! What is shown beside a row of the composite. None of it is in the board node.

use benchproof_rules::records::{Composite, CompositeRow, Contestant, Leaderboard};
use serde::{Serialize, Serializer};

use crate::figures::Figures;
use crate::number::{Decimal, Float};
use crate::ranking::ranks;

pub struct CompositeFigures<'a> {
    pub row: &'a CompositeRow,
    /// `None` if any of its parts is provisional.
    pub rank: Option<u64>,
    /// Its row in each benchmark that is combined, in their order.
    pub parts: Vec<&'a Figures<'a>>,
    /// The ends of a 95% interval, if every part has one.
    pub interval: Option<(f64, f64)>,
}

/// One benchmark's IQ, within its interval.
struct Part {
    low: f64,
    iq: f64,
    high: f64,
    samples: f64,
}

impl<'a> CompositeFigures<'a> {
    /// The ranked rows, then the rest, each best first. `figures` are those of the tally that gave `board`.
    pub fn of(board: &'a Leaderboard, figures: &'a [Figures<'a>]) -> Vec<Self> {
        let of_row = |row: &'a CompositeRow| {
            let is_part = |it: &&Figures<'_>| {
                it.row.contestant == row.contestant && board.combined.contains(&it.row.benchmark)
            };
            let parts: Vec<_> = figures.iter().filter(is_part).collect();
            let known: Option<Vec<Part>> = parts.iter().map(|it| Part::of(it)).collect();
            let interval = known.map(|it| interval(board.policy.composite, &it));
            Self { row, rank: None, parts, interval }
        };
        let mut all: Vec<Self> = board.composite.iter().map(of_row).collect();
        all.sort_by(|a, b| b.row.iq.cmp(&a.row.iq));
        all.sort_by_key(Self::is_provisional);
        let ranks = ranks(all.iter().filter(|it| !it.is_provisional()).map(|it| &it.row.iq));
        all.iter_mut().zip(ranks).for_each(|(it, rank)| it.rank = Some(rank));
        all
    }

    pub fn is_provisional(&self) -> bool {
        self.parts.iter().any(|part| part.provisional.is_some())
    }

    /// False if the composite is empty, or would only repeat one benchmark.
    pub fn worth_showing(board: &Leaderboard) -> bool {
        board.combined.len() > 1 && !board.composite.is_empty()
    }
}

impl Serialize for CompositeFigures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            contestant: &'a Contestant,
            rank: Option<u64>,
            provisional: bool,
            iq: Decimal,
            samples: u64,
            interval_low: Option<Float>,
            interval_high: Option<Float>,
        }
        let CompositeRow { contestant, iq, samples } = self.row;
        let (interval_low, interval_high) =
            self.interval.map(|(low, high)| (Float(low), Float(high))).unzip();
        let (iq, samples) = (Decimal(iq.clone()), *samples);
        let (rank, provisional) = (self.rank, self.is_provisional());
        Fields { contestant, rank, provisional, iq, samples, interval_low, interval_high }
            .serialize(serializer)
    }
}

impl Part {
    fn of(figures: &Figures<'_>) -> Option<Self> {
        let (interval, iq) = (figures.interval?, figures.score.as_ref()?.to_f64());
        Some(Self {
            low: interval.low,
            iq,
            high: interval.high,
            samples: figures.row.samples as f64,
        })
    }
}

/// Benchmarks share no tasks, so the parts' margins on each side add like independent errors. That
/// fails for a product with a factor of 0, so a geometric mean takes the means of the parts' ends.
fn interval(method: Composite, parts: &[Part]) -> (f64, f64) {
    let weight = |part: &Part| if method == Composite::SampleWeighted { part.samples } else { 1.0 };
    let total: f64 = parts.iter().map(weight).sum();
    let mean = parts.iter().map(|part| part.iq * weight(part)).sum::<f64>() / total;
    let end = |end: fn(&Part) -> f64, side: f64| {
        if method == Composite::Geometric {
            return libm::pow(parts.iter().map(end).product(), 1.0 / total);
        }
        let margins = parts.iter().map(|part| (end(part) - part.iq) * weight(part) / total);
        (mean + side * margins.fold(0.0, libm::hypot)).max(0.0)
    };
    (end(|part| part.low, -1.0), end(|part| part.high, 1.0))
}

#[cfg(test)]
mod tests {
    use super::{Composite, Part, interval};

    #[test]
    fn margins_add_as_independent_errors() {
        let parts = [
            Part { low: 4.0, iq: 10.0, high: 20.0, samples: 1.0 },
            Part { low: 25.0, iq: 33.0, high: 45.0, samples: 3.0 },
        ];
        let ends =
            |method| <[f64; 2]>::from(interval(method, &parts)).map(|end| format!("{end:.2}"));
        // 21.5 - √(3² + 4²), and 21.5 + √(5² + 6²)
        assert_eq!(ends(Composite::Arithmetic), ["16.50", "29.31"]);
        // 27.25 - √(1.5² + 6²), and 27.25 + √(2.5² + 9²)
        assert_eq!(ends(Composite::SampleWeighted), ["21.07", "36.59"]);
        assert_eq!(ends(Composite::Geometric), ["10.00", "30.00"]);
    }
}
