//! One call, from its request to the end of its reply.

use std::sync::Arc;
use std::time::Instant;

use benchproof_formats::calls::Outcome;
use benchproof_formats::lenient::parse_json;
use benchproof_rules::records::Ending;
use hyper::HeaderMap;
use serde_json::Value;

use super::api::{Api, Reply};
use super::responses::MODEL_HEADER;
use super::{Recorder, failure};

/// Of one event, or of a reply that is not streamed. Past it, the rest is passed on unread.
const MAX_UNREAD_BYTES: usize = 64 << 20;

pub(crate) struct Recording {
    recorder: Arc<Recorder>,
    pub(super) index: usize,
    api: Api,
    pub(super) status: Option<u16>,
    pub(super) reply: Reply,
    /// What the provider said, if it failed.
    pub(super) complaint: String,
    /// When the provider was last heard from.
    pub(super) heard: Instant,
    /// `None` until the first byte. Not every server names its content's type.
    is_stream: Option<bool>,
    unread: Vec<u8>,
    /// The data of the event that is being read.
    data: Vec<u8>,
}

impl Recording {
    pub(super) fn new(recorder: Arc<Recorder>, index: usize, api: Api) -> Self {
        let (reply, complaint, unread, data) = Default::default();
        Self {
            recorder,
            index,
            api,
            status: None,
            reply,
            complaint,
            heard: Instant::now(),
            is_stream: None,
            unread,
            data,
        }
    }

    pub(crate) fn begin_reply(&mut self, status: u16, headers: &HeaderMap) {
        self.status = Some(status);
        self.reply.model =
            headers.get(MODEL_HEADER).and_then(|it| it.to_str().ok()).map(Into::into);
        if self.is_error() {
            self.is_stream = Some(false);
            self.reply.outcome = Some(failure::of(Some(status.into()), &Value::Null));
        }
    }

    fn is_error(&self) -> bool {
        self.status.is_some_and(|status| status >= 300)
    }

    /// A part of an HTTP reply: server-sent events, or one JSON document.
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.heard = Instant::now();
        let first = bytes.trim_ascii_start().first();
        self.is_stream = self.is_stream.or(first.map(|byte| !b"{[".contains(byte)));
        if self.unread.len() + self.data.len() > MAX_UNREAD_BYTES {
            return;
        }
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unread.extend_from_slice(part);
            if self.is_stream == Some(true) && part.ends_with(b"\n") {
                self.take_line();
            }
        }
    }

    fn take_line(&mut self) {
        let line = std::mem::take(&mut self.unread);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
        } else if line.trim_ascii().is_empty() {
            let data = std::mem::take(&mut self.data);
            self.event(&data);
        }
    }

    /// One event, or a list of them.
    pub(crate) fn event(&mut self, json: &[u8]) {
        self.heard = Instant::now();
        if json.trim_ascii() == b"[DONE]" && self.reply.outcome.is_none() && self.reply.id.is_some()
        {
            self.reply.finish();
        }
        let parsed = parse_json(json).unwrap_or_default();
        for event in parsed.as_array().map_or(std::slice::from_ref(&parsed), Vec::as_slice) {
            if event.is_object() {
                self.api.event(&mut self.reply, event);
            }
            if self.complaint.is_empty()
                && self.reply.outcome.is_some_and(|it| it != Outcome::Answered)
            {
                self.complaint = failure::words(event);
            }
        }
        if self.reply.outcome.is_some() {
            self.recorder.update(self);
        }
    }

    /// The provider has no more to say. If it has not ended its reply, it has failed.
    pub(crate) fn end(&mut self) {
        if self.is_stream == Some(true) {
            self.take_line();
            self.take_line();
        } else if self.is_error() {
            let body = parse_json(&self.unread).unwrap_or_default();
            self.reply.outcome = Some(failure::of(self.status.map(u64::from), &body));
            self.complaint = failure::words(&body);
        } else {
            let whole = std::mem::take(&mut self.unread);
            self.event(&whole);
        }
        if self.reply.outcome.is_none() {
            self.reply.outcome = Some(Outcome::ProviderFailed);
            self.complaint = self.status.map_or("", |_| "its reply broke off").into();
        }
        self.recorder.update(self);
    }

    /// The connection was cut. Even after a whole reply, that can make an agent give up.
    pub(crate) fn note_cut(&self) {
        if self.reply.outcome == Some(Outcome::Answered) {
            self.recorder.note_trouble(Ending::ProviderFailed, "its reply broke off".into());
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.recorder.update(self);
    }
}
