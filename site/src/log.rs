//! The log: its size, witnesses, keys and policies.

use benchproof_analysis as analysis;
use benchproof_archive::Archive;
use benchproof_formats::count;
use benchproof_rules::records::{Body, Kind, SubmissionId};
use benchproof_signer::SignedCheckpoint;

use crate::page::{Block, LOG, Page, Passage, Table, plain, short, styled};
use crate::{Result, words};

const LATEST: u64 = 100;

pub(crate) fn page(archive: &Archive, checkpoint: &SignedCheckpoint) -> Result<Page> {
    let ledger = archive.ledger();
    let mut page = Page::new(LOG, "The log", "log");
    page.note("Every signed record enters this log, and none ever leaves it. The board is a function of the log alone.");
    let witnesses: Vec<&str> =
        checkpoint.note().signers().filter(|name| *name != ledger.origin()).collect();
    let witnesses = match witnesses.is_empty() {
        true => styled("warn", "None has cosigned this checkpoint"),
        false => plain(format!(
            "{}, at {}",
            witnesses.join(", "),
            count(checkpoint.unverified().size, "entry")
        )),
    };
    page.add(Block::Facts(vec![
        ("Origin", vec![plain(ledger.origin())]),
        ("Entries", vec![plain(ledger.size())]),
        ("Witnesses", vec![witnesses]),
    ]));
    let title = "The signed checkpoint. A cosignature counts only once verify has checked it against your own trust policy";
    page.add(Block::Passage(Passage::new(title, &checkpoint.to_string())));

    page.heading("Policies");
    page.table_or(policies(archive)?, "None has been signed, so the default is in force.");
    page.heading("Keys");
    let mut keys = Table::new(&["Key", "Roles"]);
    for it in analysis::roles_by_key(archive)?.iter().filter(|it| !it.roles.is_empty()) {
        keys.row([plain(&it.holder), plain(analysis::words::roles(&it.roles))]);
    }
    page.add(Block::Table(keys));
    page.heading("Latest entries");
    page.add(Block::Table(entries(
        archive,
        (ledger.size().saturating_sub(LATEST)..ledger.size()).rev(),
    )?));
    Ok(page)
}

fn policies(archive: &Archive) -> Result<Table> {
    let mut table = Table::new(&[">Entry", "~From", "Name", "Rule"]).unsortable();
    for (index, entry) in
        (0..).zip(archive.ledger().entries()).filter(|(_, entry)| entry.kind == Kind::Policy)
    {
        if let Body::Policy(policy) = archive.entry(index)?.record.body {
            let class = if archive.ledger().is_annulled(index) { "bad" } else { "" };
            let name = if class.is_empty() {
                policy.name.to_string()
            } else {
                format!("{} (annulled)", policy.name)
            };
            table.row([
                plain(index),
                plain(words::moment(entry.time)),
                styled(class, name),
                plain(words::policy(&policy)),
            ]);
        }
    }
    Ok(table)
}

pub(crate) fn entries(archive: &Archive, indexes: impl IntoIterator<Item = u64>) -> Result<Table> {
    let ledger = archive.ledger();
    let mut table = Table::new(&[">Entry", "Kind", "Says", "~Id", "Signed by", "~Logged"]);
    for (index, entry) in
        indexes.into_iter().filter_map(|index| Some((index, ledger.entry(index)?)))
    {
        let kind = match ledger.submission(SubmissionId::new(entry.id)) {
            _ if ledger.is_void(index) => styled("bad", format!("{} (void)", entry.kind)),
            Some(submission) if ledger.runs_of(submission).next().is_some() => {
                crate::page::link(crate::paths::run(entry.id, 0), entry.kind)
            }
            _ => plain(entry.kind),
        };
        let (says, signer) = (
            analysis::summary(&archive.entry(index)?.record.body),
            words::key(ledger, entry.signer),
        );
        table.row([
            plain(index),
            kind,
            plain(says),
            short(entry.id),
            plain(signer),
            plain(words::moment(entry.time)),
        ]);
    }
    Ok(table)
}
