//! What a run has of the world outside its sandbox: its login, and the proxy with all that it saw.

use std::sync::Arc;

use benchproof_formats::atif::requests;
use benchproof_formats::calls::{CALLS_FILE, Call};
use benchproof_objects::Files;
use benchproof_rules::records::{Network, Request, Tokens};
use benchproof_sandbox::Group;

use super::Job;
use crate::agent::{FoundLogin, Given, Login};
use crate::calls::Recorder;
use crate::egress::{Access, EgressLine, Endpoint, Proxy, Reach};
use crate::json::sorted;
use crate::logs::observe;
use crate::{Checkpoint, Evidence, Result};

pub(super) struct Outside {
    pub(super) login: Login,
    pub(super) hosts: Vec<Endpoint>,
    pub(super) calls: Arc<Recorder>,
    pub(super) given: Given,
    /// `None` if there is no way out at all.
    proxy: Option<Arc<Proxy>>,
    /// How many lines of the egress log are from before the run was resumed.
    pub(super) logged_before: usize,
}

impl Outside {
    pub(super) fn new(job: &Job, earlier: Option<&Checkpoint>) -> Result<Self> {
        let found = FoundLogin::first(job.agent, job.model.as_ref())?;
        let file = job.agent.file_with(found.as_ref());
        let (login, given) = Login::new(found, file.sealed)?;
        let saved = earlier.zip(job.folder).map(|(earlier, folder)| earlier.calls(&folder.path));
        let calls = Arc::new(Recorder::resumed(&saved.transpose()?.unwrap_or_else(Files::new)));
        let log = earlier.map(|earlier| earlier.egress.clone()).unwrap_or_default();
        let (hosts, logged_before, network) =
            (file.destinations(), log.len(), job.network(earlier));
        let is_open = network != Network::Closed;
        if is_open && file.sealed {
            let task = &job.task.name;
            return Err(job.agent.unsuited(format!(
                "holds its login, so it cannot run {task}, which has a network"
            )));
        }
        let start = || {
            let reach = Reach::new(
                network,
                &job.barred.filter(|_| is_open).map(|it| it()).unwrap_or_default(),
            );
            Proxy::new(file, &job.agent.machine, reach, login.vault(), Arc::clone(&calls), log)
        };
        let proxy = (is_open || !hosts.is_empty()).then(start).transpose()?.map(Arc::new);
        Ok(Self { login, hosts, calls, given, proxy, logged_before })
    }

    pub(super) fn open(&self, group: &Group, neighbours: &[String]) -> Result<Access> {
        self.proxy.as_ref().map_or(Ok(Access::default()), |proxy| proxy.open(group, neighbours))
    }

    pub(super) fn close(&self) {
        self.proxy.iter().for_each(|proxy| proxy.close());
    }

    pub(super) fn egress(&self) -> Vec<EgressLine> {
        self.proxy.as_ref().map(|proxy| proxy.log()).unwrap_or_default()
    }

    /// Adds what the provider said. That overrides what the agent's own log says.
    pub(super) fn fill(&self, evidence: &mut Evidence) -> Result<()> {
        let calls = self.calls.calls();
        if calls.is_empty() {
            return Ok(());
        }
        observe(evidence, &calls);
        let requests = billed(&calls, evidence.model.as_deref());
        let total = requests.iter().map(|request| request.tokens).reduce(|sum, it| sum + it);
        // A node holds no number past 2^53, and absurd counts must not cost the run its grade.
        if let Some(total) = total.filter(|total: &Tokens| total.all() < 1 << 53) {
            (evidence.tokens, evidence.requests) = (Some(total), requests);
            evidence.usage_complete = self.calls.counts_all();
        }
        let lines: String = calls.iter().map(|call| format!("{}\n", sorted(call))).collect();
        Ok(evidence.files.add_file(CALLS_FILE, lines)?)
    }
}

pub(super) fn billed(calls: &[Call], model: Option<&str>) -> Vec<Request> {
    let mut billed = requests(calls, model);
    billed.retain(|request| request.tokens.all() > 0);
    billed
}
