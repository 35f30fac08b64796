//! A submission's layers, for people to read.

use std::collections::BTreeMap;
use std::fmt;

use benchproof_archive::Archive;
use benchproof_formats::layer::{DIFF_FILE, Layer, LayerError};
use benchproof_formats::{Bulk, count};
use benchproof_objects::{Error, Source, TreeItem};
use benchproof_rules::LoggedSubmission;
use benchproof_rules::records::{Body, MAIN_SERVICE};
use serde::Serialize;

const MAX_LISTED: usize = 500;
const MAX_LAYERS: usize = 20;
const MAX_LISTING_BYTES: u64 = 16 << 20;
const MAX_DIFF_BYTES: u64 = 4 << 20;

#[derive(Serialize)]
pub struct ShownLayer {
    /// A service's, or `+` and a number for a large artifact.
    pub name: String,
    /// The first of them. `None` if there are too many to read.
    pub changes: Option<Vec<ShownChange>>,
    pub more: usize,
    pub processes: Vec<String>,
    pub diff: String,
    /// If not, no grader has compared it with the image yet, and every file is shown as new.
    pub diff_is_against_image: bool,
}

#[derive(Serialize)]
pub struct ShownChange {
    pub path: String,
    pub what: String,
}

/// It fails if they are removed, or not here. The caller knows whether it may show what is hidden.
pub fn layers_of(
    archive: &Archive,
    submission: &LoggedSubmission,
) -> Result<Vec<ShownLayer>, LayerError> {
    let bulk = archive.bulk(submission.artifacts)?;
    if let Some(id) = bulk.ids().intersection(archive.ledger().removed()).next() {
        return Err(Error::Removed { id: *id }.into());
    }
    let graded = || graded_diff(archive, submission);
    Layer::names(&bulk).take(MAX_LAYERS).map(|name| shown(&bulk, name, graded)).collect()
}

fn shown(
    bulk: &Bulk<'_>,
    name: &str,
    graded: impl Fn() -> Option<String>,
) -> Result<ShownLayer, LayerError> {
    let is_small = Layer::listing_bytes(bulk, name)? <= MAX_LISTING_BYTES;
    let layer = is_small.then(|| Layer::read(bulk, name)).transpose()?.flatten();
    let listed = layer.as_ref().map(Layer::listed);
    let change = |it: &&benchproof_formats::layer::Change| ShownChange {
        path: it.path.to_string(),
        what: it.kind.describe(),
    };
    let graded = (name == MAIN_SERVICE).then(graded).flatten();
    let as_new = layer.as_ref().filter(|_| graded.is_none()).map(|it| it.diff(&BTreeMap::new()));
    let processes = layer.iter().flat_map(|it| &it.running.processes);
    Ok(ShownLayer {
        name: name.to_owned(),
        changes: listed.as_ref().map(|all| all.iter().take(MAX_LISTED).map(change).collect()),
        more: listed.map_or(0, |all| all.len().saturating_sub(MAX_LISTED)),
        processes: processes.map(|it| format!("{:.500}", it.command.join(" "))).collect(),
        diff_is_against_image: graded.is_some(),
        diff: graded.or(as_new.transpose()?).unwrap_or_default(),
    })
}

/// From the first of its grades that has one, and that is not withheld unless the layer is.
fn graded_diff(archive: &Archive, submission: &LoggedSubmission) -> Option<String> {
    let (ledger, store) = (archive.ledger(), archive.store());
    let mut grades =
        ledger.runs_of(submission).flat_map(|run| Vec::from_iter(ledger.grades_on(&run)));
    grades.find_map(|grade| {
        let Body::Grade(grade) = archive.entry(grade.index).ok()?.record.body else { return None };
        (ledger.is_hidden(submission.artifacts) || !ledger.is_hidden(grade.output)).then_some(())?;
        let source = grade.output.source(store, store.withheld()).ok()?;
        let output = Source::node(&source, grade.output.tree(&source).ok()?).ok()?;
        let TreeItem::File(blob) =
            output.entries().iter().find(|it| it.name.as_str() == DIFF_FILE)?.item
        else {
            return None;
        };
        (source.size(blob.id()).ok()? <= MAX_DIFF_BYTES && !ledger.removed().contains(&blob.id()))
            .then_some(())?;
        Some(String::from_utf8_lossy(&source.blob(blob).ok()?).into_owned())
    })
}

impl ShownLayer {
    pub fn title(&self) -> String {
        match self.name.strip_prefix(benchproof_formats::layer::ARTIFACT_LAYER) {
            Some(_) => "A large artifact".to_owned(),
            None if self.name == MAIN_SERVICE => "Changes to the container".to_owned(),
            None => format!("Changes to the service {}", self.name),
        }
    }

    /// What a reader should know of the lists and the diff.
    pub fn notes(&self) -> Vec<String> {
        let notes = [
            self.changes.is_none().then(|| "It has too many changes to list.".to_owned()),
            self.changes.as_ref().is_some_and(Vec::is_empty).then(|| "There are none.".to_owned()),
            (self.more > 0).then(|| {
                format!(
                    "And {}, which `benchproof store checkout` gives.",
                    count(self.more as u64, "more change")
                )
            }),
            (!self.diff_is_against_image && !self.diff.is_empty()).then(|| {
                "Text files are shown whole, as no grader has compared them with the image."
                    .to_owned()
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}

impl fmt::Display for ShownLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{}:", self.title())?;
        self.changes
            .iter()
            .flatten()
            .try_for_each(|it| writeln!(f, "  {}  {}", it.path, it.what))?;
        self.processes.iter().try_for_each(|command| writeln!(f, "  left running: {command:?}"))?;
        self.notes().iter().try_for_each(|note| writeln!(f, "{note}"))?;
        if self.diff.is_empty() { Ok(()) } else { write!(f, "\n{}", self.diff) }
    }
}
