use std::path::PathBuf;

use benchproof_archive::Archive;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::{Charter, Grant, Role};
use benchproof_signer::{SecretKey, SignedCheckpoint, VerifierKey};
use serde::Serialize;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};
use crate::named_key::public_key;

/// Make a store and its log, and give your key every role
#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// The log's name, such as example.org/bench. No two logs may share one [default: random]
    #[arg(long)]
    origin: Option<String>,
    /// A public key, kept offline, that can grant and revoke if an operator's key is lost or stolen
    #[arg(long, value_name = "PUBLIC_KEY")]
    recovery_key: Option<String>,
    /// Let only keys that were granted the role volunteer. `key enrolment` changes it later
    #[arg(long)]
    closed_enrolment: bool,
    /// The last checkpoint of a log that this one succeeds
    #[arg(long, value_name = "CHECKPOINT")]
    succeeds: Option<PathBuf>,
}

#[derive(Serialize)]
struct Output<'a> {
    store: &'a str,
    origin: &'a str,
    trust: &'a VerifierKey,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = create(context, args)?;
    let (store, trust) = (&archive.store().root().to_string_lossy(), archive.log().verifier_key());
    context.ui.result(&Output { store, origin: archive.log().origin(), trust }, || {
        format!("Made a store in {store}\nAuditors pass this key to `verify --trust`:\n{trust}")
    })
}

pub(super) fn if_new(context: &Context) -> Result<Archive> {
    match context.own_store() {
        Ok(store) if Archive::exists(&store) => Ok(Archive::over(store)?),
        _ => create(context, Args::default()),
    }
}

pub(super) fn create(context: &Context, args: Args) -> Result<Archive> {
    let recovery_key = args.recovery_key.as_deref().map(public_key).transpose()?;
    let predecessor = args.succeeds.map(|path| -> Result<String> {
        let text = crate::small_file::read(&path).about(path.display())?;
        let last = text.parse::<SignedCheckpoint>().about(path.display())?;
        if args.origin.as_ref() == Some(&last.unverified().origin) {
            return Err(Failure::input(
                "a new log needs another --origin than the one it succeeds",
            ));
        }
        Ok(last.to_string())
    });
    let predecessor = predecessor.transpose()?;
    let origin = match args.origin {
        Some(origin) => origin,
        None => {
            let random = benchproof_objects::Id::of(&SecretKey::generate()?.sign(b"origin"));
            format!("benchproof/{random:.16}")
        }
    };
    let key = context.key_or_new()?;
    let charter = Charter {
        rules: RulesVersion::NEWEST.number(),
        grants: vec![Grant { key: key.public(), roles: Role::ALL.into() }],
        recovery_key,
        open_enrolment: !args.closed_enrolment,
        predecessor,
    };
    Ok(Archive::create(&context.own_store_path()?, &origin, &key, charter, now())?)
}
