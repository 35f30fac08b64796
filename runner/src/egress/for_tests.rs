//! The network of one grading.

use std::collections::BTreeSet;
use std::sync::Arc;

use benchproof_formats::Bulk;
use benchproof_objects::Files;
use benchproof_rules::records::Network;
use benchproof_sandbox::Group;

use super::downloads::Downloads;
use super::{Access, Proxy, Reach, Route, log_lines};
use crate::agent::AgentFile;
use crate::calls::Recorder;
use crate::machine::locked;
use crate::volunteer::Login;
use crate::{Machine, Result};

pub struct TestsNetwork(Arc<Proxy>, Arc<Downloads>);

/// What the tests asked of their network.
#[derive(Clone, Default)]
pub struct Traffic {
    /// What was not in the recording, in the same form.
    pub fetched: Bulk<'static>,
    /// Each is a method and an address.
    pub failed: BTreeSet<String>,
    /// A line of JSON for each host.
    pub log: String,
}

impl TestsNetwork {
    /// With no `machine`, nothing is fetched.
    pub fn new(
        network: Network,
        recorded: Bulk<'static>,
        machine: Option<&Machine>,
    ) -> Result<Self> {
        let route = machine.map(|it| Route::of(it)?.for_tasks_too(it)).transpose()?;
        let downloads =
            Arc::new(Downloads { recorded, may_fetch: route.is_some(), news: Default::default() });
        // The tests run the agent's code, which could fetch a passing answer as well as the agent.
        let barred = machine.map(|it| Login::addresses(&it.home)).unwrap_or_default();
        let (no_agent, reach) =
            (AgentFile::of_script("tests".parse()?, ""), Reach::new(network, &barred));
        let calls = Arc::new(Recorder::resumed(&Files::new()));
        let proxy = Proxy::start(no_agent, route.unwrap_or_default(), reach, calls, |shared| {
            shared.downloads = Some(Arc::clone(&downloads));
        })?;
        Ok(Self(proxy.into(), downloads))
    }

    pub fn open(&self, group: &Group, neighbours: &[String]) -> Result<Access> {
        self.0.open(group, neighbours)
    }

    /// Waits for the downloads that are under way.
    pub fn close(self) -> Traffic {
        self.0.close();
        let news = std::mem::take(&mut *locked(&self.1.news));
        Traffic { fetched: news.fetched, failed: news.failed, log: log_lines(&self.0.log()) }
    }
}
