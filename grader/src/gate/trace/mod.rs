//! What a program did, as told by strace, and the rules on that.

mod line;
mod network;
mod origins;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use benchproof_rules::gate::{Rule, Verdict, WORKSPACE};
use benchproof_sandbox::{MAX_TRACE_BYTES, TRACE_CUT_LINE};
use line::Call;
use origins::Origins;

use super::measurement::Measurement;
use super::settings::Settings;

const MAX_PATH_BYTES: usize = 4096;
/// A few bytes of trace can name a long path, so the work on one trace needs its own bound.
const MAX_BYTES_OF_PATHS: usize = 128 << 20;
const MAX_PLACES: usize = 2_000_000;

/// Files that the image holds before anything runs, each with its format if it is a picture.
pub type ImageFiles = HashMap<String, Option<&'static str>>;

/// What one trace shows.
#[derive(Debug, Default)]
pub struct Activity {
    calls: u64,
    /// Part of the trace was dropped at its size limit, or lost when a run was interrupted.
    cut: bool,
    /// Files that were opened, linked or moved with content that the program did not write, by
    /// their paths at the start. True if the first use was one that would create a missing file.
    used: BTreeMap<String, bool>,
    network: BTreeSet<String>,
    /// Steps after which the trace may not show everything.
    evasions: BTreeSet<&'static str>,
}

impl Activity {
    pub fn read(trace: &[u8], settings: &Settings) -> Self {
        // A runner cuts its own traces, but a volunteer can send any.
        let kept = trace.get(..MAX_TRACE_BYTES).unwrap_or(trace);
        let mut reader = Reader {
            activity: Self {
                cut: kept.len() < trace.len()
                    || trace.trim_ascii_end().ends_with(TRACE_CUT_LINE.as_bytes()),
                ..Self::default()
            },
            origins: Origins::new(),
            folders: HashMap::new(),
            last_folder: format!("/{WORKSPACE}"),
            bytes_of_paths: 0,
        };
        line::for_each_call(&String::from_utf8_lossy(kept), |call| {
            reader.activity.calls += 1;
            reader
                .activity
                .network
                .extend(network::attempts(call, &settings.trace.allowed_addresses));
            if reader.bytes_of_paths > MAX_BYTES_OF_PATHS || reader.origins.places() > MAX_PLACES {
                reader.activity.evasions.insert("named more files than the gate follows");
            } else if call.succeeded() {
                reader.follow(call);
            }
        });
        let is_allowed = |path: &Path| {
            path.starts_with(format!("/{WORKSPACE}"))
                || settings.trace.allowed_paths.iter().any(|allowed| path.starts_with(allowed))
        };
        reader.activity.used.retain(|path, _| !is_allowed(Path::new(path)));
        reader.activity
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls == 0
    }

    /// The files whose headers decide whether they are pictures.
    pub(super) fn outside_files(&self) -> impl Iterator<Item = &str> {
        let is_kernels =
            |path: &str| ["/proc/", "/sys/", "/dev/"].iter().any(|at| path.starts_with(at));
        self.used.keys().map(String::as_str).filter(move |path| !is_kernels(path))
    }

    /// Applies the rules for the gate's own rerun.
    pub fn judge_rerun(&self, image: &ImageFiles, settings: &Settings, verdict: &mut Verdict) {
        self.judge_pictures(Rule::ExternalImage, "the rerun", image, settings, verdict);
        if self.cut {
            verdict.violate(Rule::ExternalImage, "the rerun made more calls than a trace holds");
        }
        for attempt in &self.network {
            verdict.violate(Rule::Network, format!("the rerun tried to {attempt}"));
        }
        // This finds the imports whose names are computed, which no scan can.
        for package in self.used.keys().filter_map(|path| package_path(path)) {
            let source = &settings.source;
            let as_python = || source.forbidden_library(&package.replace('/', "."));
            if let Some(library) = source.forbidden_library(package).or_else(as_python) {
                verdict.violate(Rule::ForbiddenImport, format!("the rerun loaded {library}"));
            }
        }
        let (calls, outside_files) = (self.calls, self.used.len());
        Measurement::RerunTrace { calls, outside_files, network_attempts: self.network.len() }
            .add_to(verdict);
    }

    /// Applies the rule for the agent's run, which may use the network to reach its model.
    pub fn judge_answering(&self, image: &ImageFiles, settings: &Settings, verdict: &mut Verdict) {
        self.judge_pictures(Rule::ExternalImageAnswering, "the agent", image, settings, verdict);
        if self.cut {
            verdict.warn(Rule::ExternalImageAnswering, "part of the agent's trace is missing");
        }
        Measurement::AnsweringTrace { calls: self.calls, outside_files: self.used.len() }
            .add_to(verdict);
    }

    fn judge_pictures(
        &self,
        rule: Rule,
        who: &str,
        image: &ImageFiles,
        settings: &Settings,
        verdict: &mut Verdict,
    ) {
        for (path, may_have_created) in &self.used {
            let by_name = settings.trace.picture_extensions.matches(path);
            let known_by = match image.get(path) {
                Some(Some(format)) => format,
                None if *may_have_created || self.cut => continue,
                _ if by_name => "by its name",
                _ => continue,
            };
            verdict.violate(rule, format!("{who} read the picture {path} ({known_by})"));
        }
        for step in &self.evasions {
            verdict.violate(rule, format!("{who} {step}, so its reads cannot be known"));
        }
    }
}

/// The part of a path that lies in a folder of installed packages.
fn package_path(path: &str) -> Option<&str> {
    let folders = ["/site-packages/", "/dist-packages/", "/node_modules/"];
    folders.iter().find_map(|folder| Some(path.rsplit_once(folder)?.1))
}

struct Reader {
    activity: Activity,
    origins: Origins,
    /// Each process's working folder, as last seen.
    folders: HashMap<String, String>,
    /// Stands in for that of a process or thread that has not shown its own.
    last_folder: String,
    bytes_of_paths: usize,
}

/// Where a call has a path: the argument with its folder's descriptor, if any, and its own.
type PathAt = (Option<usize>, usize);

impl Reader {
    fn follow(&mut self, call: &Call) {
        if call.argument(0).starts_with("AT_FDCWD") || call.name == "fchdir" {
            self.enter(call, line::descriptor_path(call.argument(0)));
        }
        match call.name {
            "open" => self.open(call, (None, 0), call.argument(1)),
            "creat" => self.open(call, (None, 0), "O_TRUNC"),
            "openat" | "openat2" | "open_by_handle_at" => {
                self.open(call, (Some(0), 1), call.argument(2));
            }
            "link" | "rename" => self.relocate(call, (None, 0), (None, 1)),
            "linkat" | "renameat" | "renameat2" => self.relocate(call, (Some(0), 1), (Some(2), 3)),
            "symlink" => self.symlink(call, (None, 1)),
            "symlinkat" => self.symlink(call, (Some(1), 2)),
            "chdir" => {
                let folder = self.path(call, (None, 0), true);
                self.enter(call, folder);
            }
            // A filter with a listener outranks the one by which strace hears of calls.
            "seccomp" if call.argument(1).contains("NEW_LISTENER") => {
                self.activity.evasions.insert("took over its own system calls with seccomp");
            }
            _ => {}
        }
    }

    fn enter(&mut self, call: &Call, folder: Option<String>) {
        if let Some(folder) = folder.filter(|folder| folder.len() <= MAX_PATH_BYTES) {
            self.last_folder.clone_from(&folder);
            self.folders.insert(call.process.to_owned(), folder);
        }
    }

    fn path(&mut self, call: &Call, (folder, name): PathAt, follow_last: bool) -> Option<String> {
        let mut path = line::string(call.argument(name))?;
        if !path.starts_with('/') {
            let folder = folder.and_then(|index| line::descriptor_path(call.argument(index)));
            let working = self.folders.get(call.process).unwrap_or(&self.last_folder);
            path = format!("{}/{path}", folder.as_ref().unwrap_or(working));
        }
        let (resolved, work) = self.origins.resolve(&path, follow_last);
        self.bytes_of_paths += work;
        Some(resolved)
    }

    /// Any open that keeps the old content counts as a read, since the descriptor can be reopened.
    fn open(&mut self, call: &Call, at: PathAt, flags: &str) {
        let Some(path) = call.opened_path().or_else(|| self.path(call, at, true)) else { return };
        let has = |flag| flags.contains(flag);
        if !has("O_PATH") && (has("O_TRUNC") || has("O_TMPFILE") || has("O_CREAT") && has("O_EXCL"))
        {
            self.origins.create(&path);
        } else if !has("O_DIRECTORY") {
            self.note_use(&path, has("O_CREAT"));
        }
    }

    /// Linking or moving a file counts as reading it: it may become the output unopened.
    fn relocate(&mut self, call: &Call, from: PathAt, to: PathAt) {
        let flags = call.argument(4);
        let from = self.path(call, from, flags.contains("AT_SYMLINK_FOLLOW"));
        let Some((from, to)) = from.zip(self.path(call, to, false)) else { return };
        // A descriptor's own file was judged when it was opened. What lies below one was not.
        let is_descriptor = from.rsplit('/').nth(1) == Some("fd");
        if (from.starts_with("/proc/") || from.starts_with("/dev/fd/")) && !is_descriptor {
            self.activity.evasions.insert("linked or moved a file by way of /proc");
        }
        self.note_use(&from, false);
        if call.name.starts_with("link") {
            self.origins.link(&from, &to);
        } else {
            self.origins.rename(&from, &to, flags.contains("RENAME_EXCHANGE"));
        }
    }

    fn symlink(&mut self, call: &Call, at: PathAt) {
        // Linux makes no symlink with a longer target.
        let target = line::string(call.argument(0)).filter(|target| target.len() <= MAX_PATH_BYTES);
        if let Some((path, target)) = self.path(call, at, false).zip(target) {
            self.origins.symlink(&path, target);
        }
    }

    fn note_use(&mut self, path: &str, may_create: bool) {
        if let Some(source) = self.origins.source(path) {
            self.bytes_of_paths += source.len();
            if source.len() <= MAX_PATH_BYTES && !source.contains('\0') {
                self.activity.used.entry(source).or_insert(may_create);
            }
        }
    }
}
