//! The calls that an agent makes to its model, as the proxy sees them.

mod anthropic;
mod api;
mod chat;
mod failure;
mod gemini;
mod health;
mod recording;
mod responses;
#[cfg(test)]
mod tests;
mod threads;

use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use benchproof_formats::calls::{Call, Outcome};
use benchproof_formats::lenient::parse_json;
use benchproof_formats::names::tools_called;
use benchproof_objects::{Files, Id};
use benchproof_rules::records::Ending;
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, Uri};
use serde::{Deserialize, Serialize};

pub(crate) use self::api::Api;
use self::api::{Input, Said};
use self::health::Health;
pub(crate) use self::health::{Report, Trouble};
pub(crate) use self::recording::Recording;
use self::threads::Thread;
use crate::Result;
use crate::json::sorted;
use crate::logs::Conversation;
use crate::machine::{locked, unix_now};

const MAX_CALLS: usize = 100_000;
const MAX_REQUEST_BYTES: u64 = 256 << 20;
/// Past this much of conversation, calls are counted and their text is left out.
const MAX_TEXT_BYTES: usize = 128 << 20;
const MAX_TOOLS: usize = 256;
/// A checkpoint stores only the files that have changed.
const CALLS_TO_A_FILE: usize = 16;

#[derive(Default)]
pub(crate) struct Recorder(Mutex<State>);

#[derive(Default)]
struct State {
    exchanges: Vec<Exchange>,
    /// How many of them are from before the run was resumed.
    earlier: usize,
    text_bytes: usize,
    /// Rises with each change.
    revision: u64,
    health: Health,
}

/// A call, with what a trajectory needs of it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Exchange {
    call: Call,
    thread: Thread,
    reply_id: Option<String>,
    /// A warm-up or a compaction, which is no step of a conversation.
    is_aside: bool,
    /// What is new in its conversation.
    inputs: Vec<Input>,
    /// How many inputs it sent in all, and their hash.
    sent: Option<(usize, Id)>,
    said: Said,
    #[serde(skip)]
    began: Option<Instant>,
    /// For how long the provider had been silent when the call was given up.
    #[serde(skip)]
    silence: std::time::Duration,
}

/// For the fuzz target: one call as a line of calls.jsonl, once its trajectory has been made too.
pub fn read_call<'a>(
    path: &str,
    request: &[u8],
    reply: impl Iterator<Item = &'a [u8]>,
) -> Option<String> {
    let (recorder, headers) = (Arc::<Recorder>::default(), HeaderMap::new());
    let mut call = recorder.begin(Api::at(path)?, &path.parse().ok()?, &headers, request).ok()?;
    call.begin_reply(200, &headers);
    reply.for_each(|piece| call.feed(piece));
    call.end();
    recorder.conversations("agent", None);
    Some(sorted(recorder.calls().first()?).to_string())
}

impl Recorder {
    /// Goes on from what [`Self::to_files`] gave.
    pub(crate) fn resumed(saved: &Files) -> Self {
        let read = |(_, bytes): (_, &bytes::Bytes)| serde_json::from_slice::<Vec<Exchange>>(bytes);
        let exchanges: Vec<Exchange> = saved.regular_files().flat_map(read).flatten().collect();
        Self(State { earlier: exchanges.len(), exchanges, ..State::default() }.into())
    }

    pub(crate) fn to_files(&self) -> Result<Files> {
        let mut files = Files::new();
        for (number, some) in locked(&self.0).exchanges.chunks(CALLS_TO_A_FILE).enumerate() {
            files.add_file(&format!("{number:06}.json"), sorted(&some).to_string())?;
        }
        Ok(files)
    }

    pub(crate) fn begin(
        self: &Arc<Self>,
        api: Api,
        uri: &Uri,
        headers: &HeaderMap,
        body: &[u8],
    ) -> io::Result<Recording> {
        let request = parse_json(&unpacked(headers, body)?).unwrap_or_default();
        let mut asked = api.request(&request);
        asked.tools.truncate(MAX_TOOLS);
        let hashes = running_hashes(&asked.inputs);
        let mut state = locked(&self.0);
        if state.exchanges.len() >= MAX_CALLS {
            return Err(io::Error::other(format!("a run may make {MAX_CALLS} calls")));
        }
        let followed = state
            .exchanges
            .iter()
            .rfind(|it| it.reply_id.is_some() && it.reply_id == asked.follows);
        let thread =
            followed.map_or_else(|| Thread::of(&asked, headers, &request), |it| it.thread.clone());
        let tools = followed
            .filter(|_| asked.tools.is_empty())
            .map_or(asked.tools, |it| it.call.tools.clone());
        let last = state.exchanges.iter().rfind(|it| it.thread.key == thread.key && it.is_a_step());
        // An agent may drop a reply that it cannot use, and so send the same inputs with no turn between.
        let repeated = last.and_then(|it| it.sent);
        let repeated =
            repeated.filter(|(count, sent)| followed.is_none() && hashes.get(*count) == Some(sent));
        let new_from = repeated.map_or(0, |(count, _)| count).max(asked.new_from);
        let (goes_on, sent) = (last.is_some(), hashes.last().map(|all| (asked.inputs.len(), *all)));
        let mut inputs = asked.inputs.split_off(if goes_on { new_from } else { 0 });
        // Some protocols repeat the instructions even where the provider keeps the conversation.
        inputs
            .retain(|input| !(goes_on && followed.is_some() && matches!(input, Input::System(_))));
        state.text_bytes += sorted(&inputs).to_string().len();
        inputs.retain(|_| state.text_bytes <= MAX_TEXT_BYTES);
        let is_aside = asked.is_warm_up || uri.path().ends_with("/compact");
        state.exchanges.push(Exchange {
            call: Call {
                time: unix_now(),
                effort: asked.effort.map(short),
                tools: tools.into_iter().map(short).collect(),
                ..Call::default()
            },
            thread,
            is_aside,
            inputs,
            sent,
            began: Some(Instant::now()),
            ..Exchange::default()
        });
        Ok(Recording::new(Arc::clone(self), state.exchanges.len() - 1, api))
    }

    fn update(&self, recording: &Recording) {
        let (State { exchanges, text_bytes, revision, health, .. }, reply) =
            (&mut *locked(&self.0), &recording.reply);
        let Some(Exchange { call, reply_id, said, silence, inputs, is_aside, .. }) =
            exchanges.get_mut(recording.index)
        else {
            return;
        };
        let outcome = reply.outcome.unwrap_or_default();
        if outcome != call.outcome && !(*is_aside && outcome.is_the_models()) {
            *text_bytes += sorted(&reply.said).to_string().len();
            health.note_call(outcome, recording.status);
        }
        if outcome.failure().is_some() {
            inputs.clear();
            health.add_words(&recording.complaint);
        }
        let called = reply.said.tool_calls.iter().flat_map(|it| tools_called(&it.name, &it.input));
        call.called = called.take(MAX_TOOLS).map(short).collect();
        (call.status, call.outcome, call.model) =
            (recording.status, outcome, reply.model.clone().map(short));
        (call.tokens, call.cache_write_1h) = (reply.tokens, reply.cache_write_1h);
        (*reply_id, *silence) = (reply.id.clone(), recording.heard.elapsed());
        if *text_bytes <= MAX_TEXT_BYTES {
            said.clone_from(&reply.said);
        }
        *revision += 1;
    }

    /// A sealed tunnel has been opened.
    pub(crate) fn note_connection(&self) {
        locked(&self.0).health.note_connection();
    }

    /// For a request that is no call in any protocol that is read here.
    pub(crate) fn note_status(&self, status: u16, is_lookup: bool) {
        locked(&self.0).health.note_status(status, is_lookup);
    }

    pub(crate) fn note_trouble(&self, ending: Ending, why: String) {
        locked(&self.0).health.note_trouble(Trouble { ending, why });
    }

    /// Why the agent should be stopped, if its provider has kept failing.
    pub(crate) fn hopeless(&self) -> Option<Ending> {
        locked(&self.0).health.hopeless()
    }

    pub(crate) fn revision(&self) -> u64 {
        locked(&self.0).revision
    }

    pub(crate) fn calls(&self) -> Vec<Call> {
        let state = locked(&self.0);
        let is_main = threads::main_thread(&state.exchanges);
        state.exchanges.iter().map(|it| Call { main: is_main(it), ..it.call.clone() }).collect()
    }

    /// Whether every call that a provider may have billed has its counters.
    pub(crate) fn counts_all(&self) -> bool {
        let is_counted = |it: &Exchange| match it.call.outcome {
            _ if it.is_aside => true,
            Outcome::Answered => it.call.tokens.is_some(),
            Outcome::Unfinished => false,
            _ => it.reply_id.is_none() || it.call.outcome.is_the_models(),
        };
        locked(&self.0).exchanges.iter().all(is_counted)
    }

    /// Of the run's present part.
    pub(crate) fn report(&self) -> Report {
        let state = locked(&self.0);
        let is_main = threads::main_thread(&state.exchanges);
        let main: Vec<_> =
            state.exchanges[state.earlier..].iter().filter(|it| is_main(it)).collect();
        state.health.report(&main)
    }

    /// The main one comes first.
    pub(crate) fn conversations(&self, agent: &str, version: Option<&str>) -> Vec<Conversation> {
        threads::conversations(&locked(&self.0).exchanges, agent, version)
    }
}

/// Of none of the inputs, of the first, of the first two, and so on.
fn running_hashes(inputs: &[Input]) -> Vec<Id> {
    let (mut hash, mut hashes) = (Id::of(b""), Vec::new());
    for input in inputs {
        hashes.push(hash);
        hash = Id::of(format!("{hash}{}", sorted(input)).as_bytes());
    }
    hashes.push(hash);
    hashes
}

impl Exchange {
    fn is_a_step(&self) -> bool {
        !self.is_aside && self.call.outcome.is_the_models()
    }
}

fn short(name: String) -> String {
    format!("{name:.200}")
}

/// Codex compresses what it sends under a ChatGPT login.
fn unpacked(headers: &HeaderMap, body: &[u8]) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = match headers.get(CONTENT_ENCODING).map(|it| it.as_bytes()) {
        Some(b"zstd") => Box::new(zstd::Decoder::new(body)?),
        Some(b"gzip") => Box::new(flate2::read::GzDecoder::new(body)),
        _ => Box::new(body),
    };
    let mut bytes = Vec::new();
    reader.take(MAX_REQUEST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}
