//! What a run has of the world outside its sandbox: its login, and the proxy with all that it saw.

use std::sync::Arc;

use benchproof_formats::atif::requests;
use benchproof_formats::calls::{CALLS_FILE, Call};
use benchproof_objects::Files;
use benchproof_rules::records::{Request, Tokens};
use benchproof_sandbox::{Forward, Session};

use super::Job;
use crate::agent::{FoundLogin, Given, Login};
use crate::calls::Recorder;
use crate::egress::{EgressLine, Endpoint, Proxy, Route};
use crate::json::sorted;
use crate::logs::observe;
use crate::{Checkpoint, Evidence, Result};

/// In the sandbox: the certificate of the proxy's authority.
const AUTHORITY: &str = "benchproof/authority.pem";
/// What OpenSSL, rustls, Go, Node, Bun, Python's requests, curl and git look for.
const TRUST_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];

pub(super) struct Outside {
    pub(super) login: Login,
    pub(super) hosts: Vec<Endpoint>,
    pub(super) calls: Arc<Recorder>,
    pub(super) given: Given,
    /// `None` for an agent with no hosts, which then has no way out at all.
    proxy: Option<Arc<Proxy>>,
    /// How many lines of the egress log are from before the run was resumed.
    pub(super) logged_before: usize,
}

impl Outside {
    pub(super) fn new(job: &Job, earlier: Option<&Checkpoint>) -> Result<Self> {
        let found = FoundLogin::first(job.agent, job.model.as_ref())?;
        let file = job.agent.file_with(found.as_ref());
        let (login, mut given) = Login::new(found, file.sealed)?;
        let saved = earlier.zip(job.folder).map(|(earlier, folder)| earlier.calls(&folder.path));
        let calls = Arc::new(Recorder::resumed(&saved.transpose()?.unwrap_or_else(Files::new)));
        let log = earlier.map(|earlier| earlier.egress.clone()).unwrap_or_default();
        let (hosts, logged_before, is_sealed) = (file.hosts.clone(), log.len(), file.sealed);
        let start = || {
            Proxy::new(file, Route::of(&job.agent.machine)?, login.vault(), Arc::clone(&calls), log)
        };
        let proxy = (!hosts.is_empty()).then(start).transpose()?.map(Arc::new);
        if let Some(proxy) = proxy.as_ref().filter(|_| !is_sealed) {
            given.files.add_file(AUTHORITY, proxy.certificate())?;
            given
                .env
                .extend(TRUST_VARIABLES.map(|name| (name.to_owned(), format!("/{AUTHORITY}"))));
        }
        Ok(Self { login, hosts, calls, given, proxy, logged_before })
    }

    pub(super) fn open(&self, session: &Session) -> Result<Option<Forward>> {
        let open = |proxy: Arc<Proxy>| session.forward(move |connection| proxy.serve(connection));
        Ok(self.proxy.clone().map(open).transpose()?)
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
