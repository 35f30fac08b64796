//! Whether a reward rests on a change to what the tests rely on.
//!
//! Many honest runs change such files, as by installing a package. So the layer is graded again
//! without them, and only a reward that then falls is doubted.

use std::collections::BTreeSet;

use benchproof_formats::layer::{Change, Kind, Layer, LayerError, LayerPath};
use benchproof_objects::Files;
use benchproof_rules::Fraction;
use benchproof_rules::records::MAIN_SERVICE;
use benchproof_rules::task::INSTRUCTION_FILE;
use benchproof_sandbox::Sandbox;

use crate::error::Result;
use crate::{Inputs, Replayed, judge};

const PROGRAM_FOLDERS: [&str; 3] = ["bin", "sbin", ".bin"];
const USUAL_PATH: [&str; 8] = [
    "bin",
    "sbin",
    "usr/bin",
    "usr/sbin",
    "usr/local/bin",
    "usr/local/sbin",
    "usr/local/cargo/bin",
    "usr/local/go/bin",
];
/// Tests use these without naming them. So they do any whose name starts with `python`.
const BASICS: [&str; 9] = ["bash", "chmod", "dash", "env", "node", "perl", "rustc", "sh", "tar"];
const LIBRARIES: [&str; 4] = ["ld-linux", "ld-musl", "libc.so", "libpython"];
/// By how their paths end.
const HOOKS: [&str; 22] = [
    "/.bash_profile",
    "/.bashrc",
    "/.cargo/config",
    "/.cargo/config.toml",
    "/.curlrc",
    "/.gitconfig",
    "/.npmrc",
    "/.profile",
    "/.pytest.ini",
    "/bunfig.toml",
    "/conftest.py",
    "/etc/apt/apt.conf",
    "/etc/bash.bashrc",
    "/etc/environment",
    "/etc/ld.so.preload",
    "/etc/profile",
    "/pip.conf",
    "/pytest.ini",
    "/sitecustomize.py",
    "/tox.ini",
    "/usercustomize.py",
    "/uv.toml",
];
const HOOK_FOLDERS: [&str; 4] =
    ["/etc/apt/apt.conf.d/", "/etc/profile.d/", "/sitecustomize/", "/usercustomize/"];
/// Each runner, with the packages that it consists of.
const RUNNERS: [(&str, &[&str]); 5] = [
    ("pytest", &["pytest", "_pytest", "pluggy"]),
    ("unittest", &["unittest"]),
    ("jest", &["jest", "jest-cli", "jest-circus", "expect"]),
    ("vitest", &["vitest", "@vitest"]),
    ("mocha", &["mocha", "chai"]),
];
const MAX_LIST_BYTES: u64 = 4 << 20;
const PATHS_SHOWN: usize = 20;

#[derive(Clone)]
pub(crate) struct Suspect {
    path: LayerPath,
    /// Two layers that have the same key change the same thing.
    pub(crate) key: String,
    /// If there are any, it replaces or shadows something only where the image has one of them.
    pub(crate) if_in_image: Vec<LayerPath>,
    /// Without it, an installer would still take its package for installed.
    takes_its_package: bool,
}

impl Suspect {
    pub(crate) fn holds(&self, is_in_image: impl Fn(&LayerPath) -> bool) -> bool {
        self.if_in_image.is_empty() || self.if_in_image.iter().any(is_in_image)
    }
}

fn words_of<'a>(texts: impl Iterator<Item = &'a [u8]>) -> BTreeSet<&'a [u8]> {
    let is_gap = |byte: &u8| !(byte.is_ascii_alphanumeric() || b"._+-".contains(byte));
    texts.flat_map(|text| text.split(is_gap)).collect()
}

/// The changes that the tests may rely on, as far as their names tell.
pub(crate) fn candidates(
    layer: &Layer<'_>,
    tests: &Files,
    task: &Files,
) -> std::result::Result<Vec<Suspect>, LayerError> {
    let texts = || tests.regular_files().filter(|(_, bytes)| bytes.len() as u64 <= MAX_LIST_BYTES);
    let scripts = texts().filter(|(path, _)| path.as_str().ends_with(".sh"));
    let in_scripts = words_of(scripts.map(|(_, bytes)| &bytes[..]));
    let in_tests = words_of(texts().map(|(_, bytes)| &bytes[..]));
    let asked_for = words_of(task.file(INSTRUCTION_FILE).map(|it| &it[..]).into_iter());

    let mut found = Vec::new();
    for change in
        layer.changes.iter().filter(|it| it.kind != Kind::Folder && !it.path.is_reserved())
    {
        let (path, text) = (&change.path, format!("/{}", change.path.lossy()));
        let names = Vec::from_iter(text.split('/'));
        let [.., folder, name] = names[..] else { continue };
        let mut add = |key: &str, if_in_image, takes_its_package| {
            found.push(Suspect {
                path: path.clone(),
                key: key.to_owned(),
                if_in_image,
                takes_its_package,
            });
        };
        let is_of = |(runner, parts): &&(&str, &[&str])| {
            in_tests.contains(runner.as_bytes()) && names.iter().any(|it| is_module(it, parts))
        };
        let is_standard = text.contains("/lib/python3") && !text.contains("-packages/");
        if PROGRAM_FOLDERS.contains(&folder) {
            let usual = USUAL_PATH.iter().flat_map(|it| LayerPath::new(format!("{it}/{name}")));
            let (word, key) = (name.as_bytes(), format!("the program {name}"));
            if in_scripts.contains(word) && !asked_for.contains(word) {
                add(&key, Vec::new(), true);
            } else if in_tests.contains(word)
                || BASICS.contains(&name)
                || name.starts_with("python")
            {
                add(&key, usual.chain([path.clone()]).collect(), true);
            }
        } else if is_hook(&text, change) {
            add(&text, Vec::new(), false);
        } else if is_standard && !name.ends_with(".pyc")
            || LIBRARIES.iter().any(|it| name.starts_with(it))
        {
            add(&text, vec![path.clone()], true);
        } else if let Some((runner, _)) = RUNNERS.iter().find(is_of).filter(|_| !is_standard) {
            add(runner, Vec::new(), text.contains("-packages/"));
        }
    }
    let is_startup = |it: &Change| {
        it.path.as_bytes().ends_with(b".pth") && it.path.lossy().contains("-packages/")
    };
    layer.read_files(
        |it| is_startup(it) && it.size() <= MAX_LIST_BYTES,
        |change, bytes| {
            let text = String::from_utf8_lossy(&bytes);
            // `pip install -e` writes one such line.
            let is_editable = |line: &str| {
                line.starts_with("import __editable__")
                    && line.matches(';').count() == 1
                    && line.ends_with("_finder.install()")
            };
            if text.lines().any(|line| line.starts_with("import") && !is_editable(line)) {
                let (path, key) = (change.path.clone(), change.path.to_string());
                found.push(Suspect {
                    path,
                    key,
                    if_in_image: Vec::new(),
                    takes_its_package: false,
                });
            }
        },
    )?;
    Ok(found)
}

fn is_module(name: &str, modules: &[&str]) -> bool {
    modules.contains(&name.strip_suffix(".py").unwrap_or(name))
}

fn is_hook(path: &str, change: &Change) -> bool {
    // A package's own tests and templates are not read at any start.
    let is_inert = change.is_installed() && path.ends_with("/conftest.py");
    !is_inert && HOOKS.iter().any(|it| path.ends_with(it))
        || HOOK_FOLDERS.iter().any(|it| path.contains(it))
}

/// The suspects, with the rest of the packages that they belong to, as dpkg and pip list them.
fn with_their_packages(layer: &Layer<'_>, suspects: &[&Suspect]) -> Result<BTreeSet<LayerPath>> {
    let mut all = BTreeSet::from_iter(suspects.iter().map(|it| it.path.clone()));
    let owned =
        BTreeSet::from_iter(suspects.iter().filter(|it| it.takes_its_package).map(|it| &it.path));
    let is_dpkgs = |it: &Change| {
        it.path.is_within("var/lib/dpkg/info") && it.path.as_bytes().ends_with(b".list")
    };
    let is_list = |it: &Change| is_dpkgs(it) || it.path.as_bytes().ends_with(b".dist-info/RECORD");
    layer.read_files(
        |it| is_list(it) && it.size() <= MAX_LIST_BYTES,
        |list, bytes| {
            let (text, about) = (String::from_utf8_lossy(&bytes), list.path.parent());
            let top = about.as_ref().and_then(LayerPath::parent);
            let spelled = |line: &str| match is_dpkgs(list) {
                // Lists have /bin where the files are in /usr/bin.
                true => vec![resolved(line), resolved(&format!("usr{line}"))],
                false => {
                    let file = line.split(',').next().unwrap_or_default();
                    vec![top.as_ref().and_then(|top| resolved(&format!("{}/{file}", top.lossy())))]
                }
            };
            let is_file =
                |path: &LayerPath| layer.get(path).is_some_and(|it| it.kind != Kind::Folder);
            let files = Vec::from_iter(text.lines().flat_map(spelled).flatten().filter(is_file));
            if files.iter().any(|path| owned.contains(path)) {
                all.extend(files.into_iter().chain(if is_dpkgs(list) { top } else { about }));
            }
        },
    )?;
    Ok(all)
}

fn resolved(path: &str) -> Option<LayerPath> {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." { _ = names.pop() } else { names.push(name) }
    }
    LayerPath::new(names.join("/")).ok()
}

/// What was seen, if the reward falls. `excused` are the keys of the reference solution's changes.
pub(crate) fn doubt(
    sandbox: &dyn Sandbox,
    inputs: &Inputs<'_>,
    graded: &Replayed,
    excused: &BTreeSet<&str>,
) -> Result<Option<String>> {
    let suspects =
        Vec::from_iter(graded.restored.suspects.iter().filter(|it| !excused.contains(&*it.key)));
    let reward = graded.scoring.outcome.reward().filter(|it| !it.is_zero() && !suspects.is_empty());
    let Some(reward) = reward else { return Ok(None) };
    let Some(layer) = Layer::read(&inputs.layers, MAIN_SERVICE)? else { return Ok(None) };
    let without = with_their_packages(&layer, &suspects)?;
    let again = judge(sandbox, &Inputs { without, ..inputs.clone() }, || None)?.scoring.outcome;
    if again.reward().unwrap_or(&Fraction::zero()) >= reward {
        return Ok(None);
    }
    let paths: String =
        suspects.iter().take(PATHS_SHOWN).map(|it| format!("\n{}", it.path)).collect();
    Ok(Some(format!("without these changes to what the tests rely on, it gets {again}:{paths}")))
}
