//! Follows what changes in each of a run's sessions, for its checkpoints and for its answer.

use std::io::Read;

use benchproof_formats::Bulk;
use benchproof_formats::layer::{Change, Layer, LayerPath, LayerWriter, Running};
use benchproof_formats::scrub::Scrubber;
use benchproof_objects::Id;
use benchproof_rules::records::MAIN_SERVICE;
use benchproof_sandbox::{Baseline, Difference, Group, Scan, Session};
use flate2::read::ZlibDecoder;

use super::Job;
use crate::agent::AGENT_HOME;
use crate::machine::IMAGE_NAMES;
use crate::{Error, Result};

/// A larger one of git's objects is not looked into.
const MAX_OBJECT_BYTES: u64 = 64 << 20;

pub(super) struct Layers<'a> {
    sessions: Vec<Followed<'a>>,
    /// Git has packed a credential. Its objects cannot be edited, so from then on all that it
    /// writes is left out, and the files stay as uncommitted work.
    pub(super) leaves_out_git: bool,
}

struct Followed<'a> {
    name: &'a str,
    session: &'a Session,
    baseline: Baseline,
    /// As the checkpoints have it. `None` is the baseline's first.
    saved: Option<Scan>,
}

/// What has changed since the last checkpoint.
pub(super) struct Increment {
    pub(super) bulk: Bulk<'static>,
    scans: Vec<Scan>,
}

fn is_git(path: &LayerPath) -> bool {
    path.names().any(|name| name == b".git")
}

impl<'a> Layers<'a> {
    pub(super) fn follow(group: &'a Group, job: &Job) -> Result<Self> {
        let mut sessions = Vec::new();
        for (name, session) in group.sessions() {
            let state = job.agent.file.state.iter().map(|path| format!("/{AGENT_HOME}/{path}"));
            let is_kept = name == MAIN_SERVICE && job.folder.is_some();
            let also = state.chain(["/logs/agent".to_owned()]).filter(|_| is_kept).collect();
            let (image, home) =
                (group.root_of(name).and_then(|it| it.image()), &job.agent.machine.home);
            // Docker makes the working folder, so that is part of what is listed.
            let key = image.map(|it| format!("{} {:?}", it.config, job.task.agent().workdir));
            let names = key.filter(|_| home.is_absolute()).map(|key| Id::of(key.as_bytes()));
            let names = names.map(|id| home.join(IMAGE_NAMES).join(id.to_string()));
            let mut baseline = session.baseline(also, names.as_deref())?;
            // With no image, setup.sh makes a repository anew each time, with other commits.
            baseline.first.forget(|path| image.is_none() && is_git(path));
            sessions.push(Followed { name, session, baseline, saved: None });
        }
        Ok(Self { sessions, leaves_out_git: false })
    }

    /// Takes the files as they are now for saved, as after they have been restored.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        for it in &mut self.sessions {
            it.saved = Some(it.baseline.look(it.session)?);
        }
        Ok(())
    }

    /// Reads while the agent works, and tries again if git wrote meanwhile, or a branch could name
    /// a commit that is not saved.
    pub(super) fn increment(&mut self, scrubber: &Scrubber) -> Result<Increment> {
        let is_history = |it: &LayerPath| {
            [".git/objects/", ".git/refs/"].iter().any(|part| it.lossy().contains(part))
        };
        let mut increment = Increment { bulk: Bulk::default(), scans: Vec::new() };
        'sessions: for it in &self.sessions {
            let before = it.saved.as_ref().unwrap_or(&it.baseline.first);
            let mut now = it.baseline.look(it.session)?;
            for _ in 0..3 {
                let mut difference = it.baseline.between(before, &now)?;
                difference.retain(|path| !(is_git(path) && path.as_bytes().ends_with(b".lock")));
                let mut layer = Bulk::default();
                if !difference.is_empty() {
                    layer = it.capture(
                        difference,
                        Running::default(),
                        scrubber,
                        &mut self.leaves_out_git,
                    )?;
                }
                let after =
                    (!now.agrees_with(before, is_history)).then(|| it.baseline.look(it.session));
                match after.transpose()?.filter(|after| !after.agrees_with(&now, is_history)) {
                    Some(after) => now = after,
                    None => {
                        increment.bulk.extend(layer);
                        increment.scans.push(now);
                        continue 'sessions;
                    }
                }
            }
            return Err(Error::Checkpoint { action: "save", reason: "git kept writing".into() });
        }
        Ok(increment)
    }

    pub(super) fn mark_saved(&mut self, increment: Increment) {
        self.sessions.iter_mut().zip(increment.scans).for_each(|(it, scan)| it.saved = Some(scan));
    }

    /// All that has changed, once nothing is running. `running` is what was, in the agent's own.
    pub(super) fn whole(
        &mut self,
        running: &Running,
        scrubber: &Scrubber,
    ) -> Result<Bulk<'static>> {
        let mut all = Bulk::default();
        for it in &self.sessions {
            let mut difference =
                it.baseline.between(&it.baseline.first, &it.baseline.look(it.session)?)?;
            difference.retain(|path| !path.is_reserved());
            let running =
                if it.name == MAIN_SERVICE { running.clone() } else { Running::default() };
            all.extend(it.capture(difference, running, scrubber, &mut self.leaves_out_git)?);
        }
        Ok(all)
    }
}

impl Followed<'_> {
    fn capture(
        &self,
        mut difference: Difference,
        running: Running,
        scrubber: &Scrubber,
        leaves_out_git: &mut bool,
    ) -> Result<Bulk<'static>> {
        difference.retain(|path| !(*leaves_out_git && is_git(path)));
        let bulk = capture(self.session, self.name, difference.clone(), running.clone(), scrubber)?;
        if !*leaves_out_git
            && scrubber.knows_credentials()
            && git_holds_one(&bulk, self.name, scrubber)?
        {
            *leaves_out_git = true;
            return self.capture(difference, running, scrubber, leaves_out_git);
        }
        Ok(bulk)
    }
}

pub(super) fn capture(
    session: &Session,
    name: &str,
    difference: Difference,
    running: Running,
    scrubber: &Scrubber,
) -> Result<Bulk<'static>> {
    let mut bulk = Bulk::default();
    let mut layer = LayerWriter::new(&mut bulk, name, scrubber);
    session.capture(difference, &mut layer)?;
    layer.finish(running)?;
    Ok(bulk)
}

fn git_holds_one(bulk: &Bulk<'_>, name: &str, scrubber: &Scrubber) -> Result<bool> {
    let (Some(layer), mut holds_one) = (Layer::read(bulk, name)?, false) else { return Ok(false) };
    let is_object = |it: &Change| is_git(&it.path) && it.size() <= MAX_OBJECT_BYTES;
    layer.read_files(is_object, |_, bytes| {
        // Anything but a loose object gives nothing.
        let mut content = Vec::new();
        drop(ZlibDecoder::new(&bytes[..]).take(MAX_OBJECT_BYTES).read_to_end(&mut content));
        holds_one |= scrubber.mask(&mut content) > 0;
    })?;
    Ok(holds_one)
}
