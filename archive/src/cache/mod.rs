//! The leaves and the ledger as they were at some size, so that a command replays only the newest
//! entries and reads only the pages that it uses. All of it follows from the log, so it may be lost.

mod file;

use std::collections::HashMap;
use std::error::Error;
use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{AnyPage, Id, PageSource};
use benchproof_rules::Ledger;
use benchproof_signer::Leaves;
use benchproof_store::Store;

use self::file::PageFile;
use crate::Log;

const FILE: &str = "index.ledger";
/// What the command exits with when the system has failed it.
const EXIT_ENVIRONMENT: i32 = 3;

type Pages = HashMap<Id, Vec<u8>>;

/// The caller holds the leaves to the log's checkpoint.
pub(crate) fn read(store: &Path) -> Option<(Leaves, Ledger)> {
    let (file, root) = PageFile::open(&store.join(FILE))?;
    let root = root.strip_prefix(Ledger::SNAPSHOT_FORMAT.as_bytes())?;
    let (leaves, ledger): (Leaves, Ledger) = postcard::from_bytes(root).ok()?;
    let (store, size, again) = (store.to_owned(), ledger.size(), OnceLock::new());
    let source: PageSource = Arc::new(move |name| {
        file.read(name).unwrap_or_else(|| {
            let again = again.get_or_init(|| derive_apart(&store, size));
            let page = again.as_ref().map_err(String::as_str);
            let page = page.and_then(|all| all.get(&name).ok_or("the log has been replaced"));
            page.unwrap_or_else(|cause| give_up(&store, cause)).clone()
        })
    });
    pages(&leaves, &ledger).for_each(|page| page.attach(&source));
    Some((leaves, ledger))
}

/// A cache that cannot be written costs only time.
pub(crate) fn write(store: &Path, leaves: &Leaves, ledger: &Ledger) {
    let root = || {
        let format = Ledger::SNAPSHOT_FORMAT.as_bytes().to_vec();
        postcard::to_extend(&(leaves, ledger), format).ok()
    };
    drop(file::write(&store.join(FILE), &Vec::from_iter(pages(leaves, ledger)), root));
}

fn pages<'a>(leaves: &'a Leaves, ledger: &'a Ledger) -> impl Iterator<Item = &'a dyn AnyPage> {
    leaves.pages().chain(ledger.pages())
}

/// For a page that turns out to be damaged. It has threads of its own, since all of the usual ones
/// may be waiting for that page.
fn derive_apart(store: &Path, size: u64) -> Result<Pages, String> {
    drop(fs::remove_file(store.join(FILE)));
    let (store, (sender, derived)) = (PathBuf::from(store), std::sync::mpsc::channel());
    let threads = rayon::ThreadPoolBuilder::new().build().map_err(|it| it.to_string())?;
    threads.spawn(move || drop(sender.send(derive(&store, size).map_err(|it| told(&*it)))));
    derived.recv().map_err(|it| it.to_string())?
}

fn derive(store: &Path, size: u64) -> Result<Pages, Box<dyn Error>> {
    let log = Log::open(store.join(LOG_FOLDER))?;
    let (mut leaves, mut ledger) = (Leaves::default(), Ledger::new(log.origin()));
    log.leaves().iter().take(size as usize).try_for_each(|leaf| leaves.push(*leaf))?;
    ledger.replay_entries(&leaves, size, &Store::open(store)?)?;
    Ok(pages(&leaves, &ledger).filter_map(AnyPage::encode).collect())
}

fn told(error: &(dyn Error + 'static)) -> String {
    let causes = successors(Some(error), |cause| (*cause).source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

/// A question to the ledger has no way to fail. Stopping here is as safe as any crash.
fn give_up(store: &Path, cause: &str) -> ! {
    eprintln!(
        "error: {} is damaged, and cannot be derived again: {cause}\n\
         hint: run `benchproof store check`",
        store.join(FILE).display()
    );
    std::process::exit(EXIT_ENVIRONMENT)
}
