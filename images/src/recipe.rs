//! A Dockerfile that only copies files and sets things, which takes no builder. Whatever Docker
//! might read another way is left to Docker.

use std::collections::BTreeMap;
use std::io;

use benchproof_formats::layer::{Attributes, Kind};
use benchproof_formats::task::{Build, instructions};
use benchproof_objects::{Entry, Files};
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use crate::{Config, Error, Member, Result, ShelfWriter};

const STEPS: [&str; 8] = ["CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "LABEL", "USER", "WORKDIR"];
const USUAL_PATH: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Recipe<'a> {
    /// The image in `FROM`.
    pub base: String,
    steps: Vec<(String, String)>,
    context: &'a Files,
}

/// By their paths from the root.
type Listing = BTreeMap<String, (Kind, Option<Attributes>)>;

struct Making<'a> {
    context: &'a Files,
    settings: Value,
    variables: Vec<String>,
    has_command: bool,
    known: Listing,
    added: BTreeMap<String, Entry>,
}

impl<'a> Recipe<'a> {
    /// `None` if it takes a builder.
    pub fn of(context: &'a Files, how: &Build) -> Option<Self> {
        let is_plain =
            how.args.is_empty() && how.target.is_none() && context.get(".dockerignore").is_none();
        let text =
            context.file(how.dockerfile.as_deref().unwrap_or("Dockerfile")).filter(|_| is_plain)?;
        let step = |line: &String| {
            let (name, rest) = line.trim().split_once(char::is_whitespace)?;
            Some((name.to_ascii_uppercase(), rest.trim().to_owned()))
        };
        let mut steps =
            instructions(text)?.iter().map(step).collect::<Option<Vec<_>>>()?.into_iter();
        let is_name = |name: &str| name != "scratch" && !name.contains(['$', ' ', '\t']);
        let (_, base) = steps.next().filter(|(step, name)| step == "FROM" && is_name(name))?;
        let steps = Vec::from_iter(steps);
        steps.iter().all(|(step, _)| STEPS.contains(&&**step)).then_some(Self {
            base,
            steps,
            context,
        })
    }

    /// Adds the image to a shelf that has its base. The same files give the same digest on every
    /// machine. `None` if it takes a builder after all.
    pub fn make(&self, base: &Config, writer: &mut ShelfWriter) -> Result<Option<Config>> {
        let (known, mut variables) = (listing(base, writer)?, base.variables());
        variables
            .extend(variables.iter().all(|it| !it.starts_with("PATH=")).then(|| USUAL_PATH.into()));
        let settings = Some(base.settings.clone()).filter(Value::is_object).unwrap_or(json!({}));
        let (context, added) = (self.context, BTreeMap::new());
        let mut making = Making { context, settings, variables, has_command: false, known, added };
        let has_triggers = base.settings["OnBuild"].as_array().is_some_and(|it| !it.is_empty());
        if has_triggers
            || self.steps.iter().try_for_each(|(step, rest)| making.take(step, rest)).is_none()
        {
            return Ok(None);
        }
        let tar = making.to_tar().map_err(Error::during("make a layer"))?;
        let layers = [&base.layers[..], &[writer.add_layer(&tar[..])?]].concat();
        making.settings["Env"] = making.variables.into();
        let (os, architecture) = base.platform.split_once('/').unwrap_or_default();
        let rootfs = json!({"type": "layers", "diff_ids": layers});
        let config = json!({"os": os, "architecture": architecture, "config": making.settings, "rootfs": rootfs});
        let config = Config::parse(
            benchproof_objects::canonical_json(&config)
                .map_err(|it| Error::invalid("the image", it))?,
        )?;
        writer.add_config(&config).map(|()| Some(config))
    }
}

fn listing(base: &Config, writer: &ShelfWriter) -> Result<Listing> {
    let mut all = Listing::new();
    for layer in &base.layers {
        let mut own = Listing::new();
        writer.shelf.skim(*layer, |member, _| {
            let (path, change) = match member {
                Member::Opaque(path) => (path.lossy().into_owned(), None),
                Member::Change(change) => (change.path.lossy().into_owned(), Some(change)),
            };
            if change.as_ref().is_none_or(|it| it.kind != Kind::Folder) {
                all.extract_if(format!("{path}/")..format!("{path}0"), |_, _| true).for_each(drop);
            }
            match change.map(|it| (it.kind, it.attributes)) {
                Some((Kind::Deleted, _)) => drop(all.remove(&path)),
                Some(found) => drop(own.insert(path, found)),
                None => {}
            }
            Ok(())
        })?;
        all.extend(own);
    }
    Ok(all)
}

impl Making<'_> {
    fn take(&mut self, step: &str, rest: &str) -> Option<()> {
        let listed = || {
            let in_a_shell =
                || self.settings["Shell"].is_null().then(|| json!(["/bin/sh", "-c", rest]));
            serde_json::from_str::<Vec<String>>(rest).ok().map(Value::from).or_else(in_a_shell)
        };
        match step {
            "CMD" => (self.settings["Cmd"], self.has_command) = (listed()?, true),
            "ENTRYPOINT" => {
                self.settings["Entrypoint"] = listed()?;
                (!self.has_command).then(|| self.settings["Cmd"].take());
            }
            "LABEL" => {}
            "USER" => self.settings["User"] = self.one_word(rest)?.into(),
            "EXPOSE" => {
                for port in self.words(rest)? {
                    let port = port.trim_end_matches("/tcp").parse::<u16>().ok()?;
                    self.settings["ExposedPorts"] = Some(self.settings["ExposedPorts"].take())
                        .filter(Value::is_object)
                        .unwrap_or(json!({}));
                    self.settings["ExposedPorts"][format!("{port}/tcp")] = json!({});
                }
            }
            "ENV" => self.set_variables(self.words(rest)?)?,
            "WORKDIR" => {
                let path = self.resolved(&self.one_word(rest)?)?;
                // Docker's two builders give a new folder to different users.
                let user = self.settings["User"].as_str().unwrap_or_default();
                (self.is_folder(&path) || ["", "root", "0"].contains(&user)).then_some(())?;
                self.add(&path, Entry::Folder)?;
                self.settings["WorkingDir"] = format!("/{path}").into();
            }
            _ => self.copy(&self.words(rest)?)?,
        }
        Some(())
    }

    /// With `$NAME` and `${NAME}` filled in.
    fn words(&self, rest: &str) -> Option<Vec<String>> {
        let is_subtle = rest.contains(['\\', '#']) || rest.contains('\'') && rest.contains('$');
        let fill = |word: String| {
            let mut parts = word.split('$');
            let mut filled = parts.next()?.to_owned();
            for part in parts {
                let is_of_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
                let (name, after) = match part.strip_prefix('{') {
                    Some(braced) => braced.split_once('}')?,
                    None => part.split_at(part.find(|it| !is_of_name(it)).unwrap_or(part.len())),
                };
                (name.chars().all(is_of_name) && name.starts_with(|it: char| !it.is_ascii_digit()))
                    .then_some(())?;
                filled.extend(
                    self.variables.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')),
                );
                filled += after;
            }
            Some(filled)
        };
        shlex::split(rest).filter(|_| !is_subtle)?.into_iter().map(fill).collect()
    }

    fn one_word(&self, rest: &str) -> Option<String> {
        <[String; 1]>::try_from(self.words(rest)?).ok().map(|[word]| word)
    }

    fn set_variables(&mut self, mut words: Vec<String>) -> Option<()> {
        if let [name, value] = &words[..]
            && !name.contains('=')
        {
            words = vec![format!("{name}={value}")];
        }
        for word in words {
            let prefix = format!("{}=", word.split_once('=')?.0);
            match self.variables.iter_mut().find(|it| it.starts_with(&prefix)) {
                Some(known) => *known = word,
                None => self.variables.push(word),
            }
        }
        Some(())
    }

    fn resolved(&self, path: &str) -> Option<String> {
        let start = self.settings["WorkingDir"].as_str().filter(|_| !path.starts_with('/'));
        plain(&format!("{}/{path}", start.unwrap_or_default()))
    }

    fn is_folder(&self, path: &str) -> bool {
        let of_base = || matches!(self.known.get(path), Some((Kind::Folder, _)));
        path.is_empty() || self.added.get(path).map_or_else(of_base, |it| *it == Entry::Folder)
    }

    fn copy(&mut self, words: &[String]) -> Option<()> {
        let is_subtle = |it: &String| it.starts_with('-') || it.contains(['*', '?', '[', '<', '"']);
        let (target, sources) = words.split_last().filter(|_| !words.iter().any(is_subtle))?;
        let (to, is_marked) = (self.resolved(target)?, target.ends_with('/') || target == ".");
        (sources.len() == 1 || is_marked && !sources.is_empty()).then_some(())?;
        for source in sources {
            let from = plain(source)?;
            let content = match self.context.get(&from) {
                _ if from.is_empty() => self.context.clone(),
                Some(Entry::Folder) => self.context.folder(&from),
                Some(file @ Entry::File { .. }) => {
                    let name = from.rsplit('/').next().filter(|_| is_marked || self.is_folder(&to));
                    self.add(&plain(&format!("{to}/{}", name.unwrap_or_default()))?, file.clone())?;
                    continue;
                }
                _ => return None,
            };
            self.add(&to, Entry::Folder)?;
            for (path, entry) in content.iter() {
                let path = plain(&format!("{to}/{path}"))?;
                self.add(&path, entry.clone())?;
                // A copied folder gives its own attributes to one that is there.
                self.known.remove(&path);
            }
        }
        Some(())
    }

    /// `None` if a link lies on the way, or a file and a folder would meet.
    fn add(&mut self, path: &str, entry: Entry) -> Option<()> {
        let Some(parent) = (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |it| it.0))
        else {
            return (entry == Entry::Folder).then_some(());
        };
        let is_file = match (self.added.get(path), self.known.get(path)) {
            (Some(added), _) => Some(matches!(added, Entry::File { .. })),
            (None, known) => {
                known.map(|(kind, _)| matches!(kind, Kind::File(_) | Kind::HardLink(_)))
            }
        };
        let fits = |is_file| if entry == Entry::Folder { self.is_folder(path) } else { is_file };
        is_file.is_none_or(fits).then_some(())?;
        self.add(parent, Entry::Folder)?;
        self.added.insert(path.to_owned(), entry);
        Some(())
    }

    /// Folders of the base keep their attributes. All else is root's, and dated 1970.
    fn to_tar(&self) -> io::Result<Vec<u8>> {
        let mut archive = Builder::new(Vec::new());
        for (path, entry) in &self.added {
            let (kind, mode, bytes): (_, _, &[u8]) = match entry {
                Entry::Folder => (EntryType::Directory, 0o755, b""),
                Entry::Symlink { .. } => (EntryType::Symlink, 0o777, b""),
                Entry::File { bytes, executable } => {
                    (EntryType::Regular, if *executable { 0o755 } else { 0o644 }, bytes)
                }
            };
            let own =
                self.known.get(path).filter(|it| it.0 == Kind::Folder).and_then(|it| it.1.clone());
            let own = own.unwrap_or(Attributes { mode, ..Attributes::default() });
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(own.mode);
            header.set_uid(own.uid.into());
            header.set_gid(own.gid.into());
            header.set_mtime(own.mtime.0.try_into().unwrap_or(0));
            header.set_size(bytes.len() as u64);
            match entry {
                Entry::Symlink { target } => archive.append_link(&mut header, path, target)?,
                _ => archive.append_data(&mut header, path, bytes)?,
            }
        }
        archive.into_inner()
    }
}

/// Without `.` and empty names. `None` if it has `..`.
fn plain(path: &str) -> Option<String> {
    let names = Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | ".")));
    (!names.contains(&"..")).then(|| names.join("/"))
}
