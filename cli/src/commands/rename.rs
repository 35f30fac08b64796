use benchproof_archive::hub::Client;
use benchproof_archive::hub::wire::Code;
use benchproof_rules::Label;
use benchproof_rules::records::Profile;
use benchproof_signer::SecretKey;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::session::Session;
use crate::table::or_dash;

/// Change your nickname, or link your GitHub name
///
/// Both enter the public log, where earlier names stay too.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(crate) struct Args {
    /// Up to 32 characters
    nickname: Option<Label>,
    /// Link this GitHub account, which must list your public key among its SSH keys
    #[arg(long, value_name = "NAME")]
    github: Option<Label>,
    /// Unlink your GitHub account
    #[arg(long, conflicts_with = "github")]
    no_github: bool,
}

/// `None` leaves a name as it is.
pub(super) struct Names {
    pub(super) nickname: Option<Label>,
    pub(super) github: Option<Option<Label>>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let session = Session::start(context)?;
    let github = if args.no_github { Some(None) } else { args.github.map(Some) };
    let names = Names { nickname: args.nickname, github };
    let Profile { nickname, github, .. } = names.sign(&session.hub, &context.key()?)?;
    context.ui.result(&json!({"nickname": nickname, "github": github}), || {
        format!("Nickname: {}\nGitHub: {}", or_dash(nickname.as_ref()), or_dash(github.as_ref()))
    })
}

impl Names {
    /// Signs nothing if nothing changes.
    pub(super) fn sign(self, hub: &Client, key: &SecretKey) -> Result<Profile> {
        let known = hub.volunteer(key.public())?;
        let old = Profile { nickname: known.nickname, github: known.github, relayed_for: None };
        let new = Profile {
            nickname: self.nickname.or_else(|| old.nickname.clone()),
            github: self.github.unwrap_or_else(|| old.github.clone()),
            relayed_for: None,
        };
        if new != old {
            hub.say(key, new.clone()).map_err(|error| match error.code() {
                Some(Code::GithubNotLinked) => Failure::from(error).hint(
                    "add what `benchproof key show` prints to that account's SSH keys; \
                     you can remove it again afterwards",
                ),
                _ => error.into(),
            })?;
        }
        Ok(new)
    }
}
