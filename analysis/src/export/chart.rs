//! A board as one SVG file: each row's score within its interval.

use benchproof_formats::reported::NO_AGENT;
use quick_xml::escape::escape;

use super::paper::{Paper, Sheet};
use crate::figures::Figures;
use crate::words;

const LINE: f64 = 20.0;
/// Of the monospaced font, so that widths are known without it.
const CHARACTER: f64 = 7.3;
const MARGIN: f64 = 12.0;
const PLOT: f64 = 400.0;
/// For the score and the range of ranks.
const AFTER_PLOT: f64 = 170.0;
const INK: &str = "#1f5fa8";

struct Drawing {
    body: String,
    /// Where the plot starts, and the middle of the latest line.
    left: f64,
    y: f64,
}

impl Paper<'_> {
    pub fn svg(&self) -> String {
        let names = self.sheets.iter().flat_map(|sheet| sheet.rows).map(|row| width_of(&name(row)));
        let left = 2.0 * MARGIN + names.fold(0.0, f64::max).ceil();
        let mut drawing = Drawing { body: String::new(), left, y: 0.0 };
        self.sheets.iter().for_each(|sheet| drawing.add(sheet));
        for note in &self.notes {
            drawing.y += 0.7 * LINE;
            drawing.text(MARGIN, r##"font-size="10" fill="#555""##, note);
        }
        let texts = self
            .notes
            .iter()
            .map(|it| width_of(it) / 1.2)
            .chain(self.sheets.iter().map(|it| width_of(&it.title) + 100.0));
        let width = texts.fold(left + PLOT + AFTER_PLOT, f64::max).ceil() + 2.0 * MARGIN;
        let (height, body) = ((drawing.y + LINE).ceil(), drawing.body);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"12\" role=\"img\">\n\
             <title>Scores with their 95% intervals</title>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
        )
    }
}

impl Drawing {
    fn text(&mut self, x: f64, attributes: &str, text: &str) {
        let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        self.body += &format!(
            "<text x=\"{x:.1}\" y=\"{:.1}\" {attributes}>{}</text>\n",
            self.y + 4.0,
            escape(&text)
        );
    }

    fn add(&mut self, sheet: &Sheet<'_>) {
        let left = self.left;
        let x = |score: f64| left + PLOT * score / sheet.full_marks;
        self.y += LINE;
        self.text(MARGIN, r#"font-weight="bold""#, &format!("{}: {}", sheet.title, sheet.measure));
        let (top, length) = (self.y + LINE / 2.0, LINE * sheet.rows.len() as f64);
        let ticks = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0].map(|share| share * sheet.full_marks);
        for tick in ticks {
            self.body +=
                &format!("<path d=\"M{:.1} {top:.1}v{length}\" stroke=\"#ddd\"/>\n", x(tick));
        }
        for row in sheet.rows {
            self.y += LINE;
            self.text(left - MARGIN, r#"text-anchor="end""#, &name(row));
            let (Some(score), y) = (&row.score, self.y) else { continue };
            if let Some(interval) = row.interval {
                let (low, high) = (x(interval.low), x(interval.high));
                self.body += &format!(
                    "<path d=\"M{low:.1} {y:.1}H{high:.1}\" stroke=\"{INK}\" stroke-width=\"2\"/>\n"
                );
            }
            let (at, fill) = (x(score.to_f64()), if row.rank.is_some() { INK } else { "white" });
            self.body += &format!(
                "<circle cx=\"{at:.1}\" cy=\"{y:.1}\" r=\"4\" fill=\"{fill}\" stroke=\"{INK}\"/>\n"
            );
            self.text(left + PLOT + 60.0, r#"text-anchor="end""#, &sheet.scale.exact(score));
            let ranks = row.rank_range.or(row.rank.map(|rank| (rank, rank)));
            let ranks =
                ranks.map_or("provisional".into(), |it| format!("rank {}", words::rank_range(it)));
            self.text(left + PLOT + 72.0, r##"fill="#555""##, &ranks);
        }
        self.y += LINE;
        for tick in ticks {
            self.text(x(tick), r##"text-anchor="middle" fill="#555""##, &sheet.scale.float(tick));
        }
        self.y += LINE / 2.0;
    }
}

fn name(figures: &Figures<'_>) -> String {
    let who = &figures.row.contestant;
    let is_telling = |name: &&str| *name != NO_AGENT || who.model.is_none();
    who.names().filter(is_telling).collect::<Vec<_>>().join(" · ")
}

/// East Asian characters take two cells.
fn width_of(text: &str) -> f64 {
    CHARACTER * text.chars().map(|it| if it < '\u{2e80}' { 1.0 } else { 2.0 }).sum::<f64>()
}
