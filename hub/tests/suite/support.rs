use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_archive::hub::{Client, Result};
use benchproof_archive::{Draft, Upload};
use benchproof_hub::{Options, Server};
use benchproof_rules::records::RecordBody;
use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::Value;
use tempfile::TempDir;

use crate::bench::*;

pub(crate) fn options(store: &Path, home: &Path) -> Options {
    Options {
        store: store.to_owned(),
        home: home.to_owned(),
        listen: ([127, 0, 0, 1], 0).into(),
        publish: Vec::new(),
        witnesses: Default::default(),
        publish_every: Duration::from_secs(60),
        mirrors: Vec::new(),
        rate: 100_000.try_into().unwrap(),
        behind_proxy: false,
        metrics: Some(([127, 0, 0, 1], 0).into()),
        probation_bytes: 1 << 30,
        patience: Duration::from_secs(120),
        // Only a test with its own mock links a name.
        github: "http://127.0.0.1:0".into(),
        accept_clock: true,
    }
}

pub(crate) struct Hub {
    pub(crate) url: String,
    pub(crate) home: TempDir,
    metrics_url: String,
    anonymous: Client,
    http: reqwest::blocking::Client,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Hub {
    pub(crate) fn over(bench: &Bench) -> Self {
        Self::with(bench, |_| {})
    }

    pub(crate) fn with(bench: &Bench, change: impl FnOnce(&mut Options)) -> Self {
        let home = TempDir::new().unwrap();
        let mut options = options(bench.dir.path(), home.path());
        change(&mut options);
        let server = Server::open(options).unwrap();
        let (url, stop) = (format!("http://{}", server.address()), Arc::<AtomicBool>::default());
        let (anonymous, told) = (Client::new(&url, server.trust(), None).unwrap(), stop.clone());
        let metrics_url = format!("http://{}/metrics", server.metrics_address().unwrap());
        let thread =
            std::thread::spawn(move || server.run(|| told.load(Ordering::Relaxed)).unwrap());
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        Self { url, home, metrics_url, anonymous, http, stop, thread: Some(thread) }
    }

    pub(crate) fn client(&self) -> &Client {
        &self.anonymous
    }

    pub(crate) fn client_of(&self, who: u8) -> Client {
        Client::new(&self.url, self.anonymous.trust().clone(), Some(key(who))).unwrap()
    }

    pub(crate) fn push(&self, who: u8, record: (impl RecordBody, Draft)) -> Result<Pushed> {
        self.anonymous.push(&signed(who, record))
    }

    pub(crate) fn say(&self, who: u8, body: impl RecordBody) -> Result<Pushed> {
        self.anonymous.say(&key(who), body)
    }

    pub(crate) fn size(&self) -> u64 {
        self.anonymous.about().unwrap().checkpoint.unverified().size
    }

    pub(crate) fn metrics(&self) -> String {
        self.http.get(&self.metrics_url).send().unwrap().text().unwrap()
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let ended = self.thread.take().unwrap().join();
        assert!(ended.is_ok() || std::thread::panicking());
    }
}

pub(crate) fn signed(who: u8, (body, draft): (impl RecordBody, Draft)) -> Upload {
    draft.sign(&key(who), ORIGIN, body).unwrap()
}

/// The status, and the body if it is JSON.
pub(crate) fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.json().unwrap_or_default())
}

#[track_caller]
pub(crate) fn code<T>(result: Result<T>) -> Code {
    result.err().expect("it was not refused").code().expect("it failed in another way")
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}
