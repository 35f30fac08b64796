//! The log as it was.

use std::borrow::Cow;

use benchproof_archive::Archive;
use benchproof_rules::Ledger;
use benchproof_rules::records::Kind;
use jiff::Timestamp;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Size(u64),
    Time(Timestamp),
}

impl Moment {
    /// `None` if no board has been published.
    pub fn last_published(ledger: &Ledger) -> Option<Self> {
        let last = ledger.entries().iter().rposition(|entry| entry.kind == Kind::Board);
        last.map(|index| Self::Size(index as u64))
    }
}

/// With no moment, the ledger as it is now.
pub fn ledger_at(archive: &Archive, moment: Option<Moment>) -> Result<Cow<'_, Ledger>> {
    let ledger = archive.ledger();
    let size = match moment {
        None => ledger.size(),
        Some(Moment::Size(size)) => size,
        Some(Moment::Time(time)) => {
            let second = u64::try_from(time.as_second()).unwrap_or(0);
            let size = ledger.entries().iter().take_while(|entry| entry.time <= second).count();
            if let (0, Some(first)) = (size, ledger.entry(0)) {
                return Err(Error::BeforeTheLog { start: first.time });
            }
            size as u64
        }
    };
    Ok(if size == ledger.size() {
        Cow::Borrowed(ledger)
    } else {
        Cow::Owned(archive.ledger_at(size)?)
    })
}
