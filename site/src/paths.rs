//! Where pages are. A path holds only our own words and digests, never a stranger's text.

use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{Contestant, Tier};

pub(crate) fn row(tier: Tier, benchmark: &Label, who: &Contestant) -> String {
    // No label is empty or holds a line break, so equal text means an equal row.
    let names = [Some(benchmark), Some(&who.agent), who.model.as_ref(), who.effort.as_ref()];
    let names = names.map(|name| name.map_or("", |name| name)).join("\n");
    format!("{tier}/{:.32}.html", Id::of(names.as_bytes()))
}

/// `part` is a trial's place within an import, and 0 for a submission.
pub(crate) fn run(record: Id, part: usize) -> String {
    format!("runs/{record}-{part}.html")
}

pub(crate) fn parse_run(path: &str) -> Option<(Id, usize)> {
    let (record, part) = path.strip_prefix("runs/")?.strip_suffix(".html")?.split_once('-')?;
    Some((record.parse().ok()?, part.parse().ok()?)).filter(|(id, part)| run(*id, *part) == path)
}
