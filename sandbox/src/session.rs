use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use benchproof_objects::{Entry, Files, FilesLimit};
use bytes::Bytes;

use crate::backend::Backend;
use crate::forward::News;
use crate::running::{housekeeping, kill_all, run, run_checked};
use crate::transfer::below_root;
use crate::{Command, Connection, Error, Forward, Kind, Limits, Output, Result, forward};

/// What is read-only cannot be removed, and so cannot have been removed by an agent either.
const MAKE_WAY: &str = r#"shopt -s dotglob nullglob
if [[ -d $1 && ! -L $1 && $2 ]]; then
  printf '%s\0' "$1"/* | xargs -0r rm -rf --
elif [[ -d $1 || $2 ]]; then
  rm -rf -- "$1"
fi
exit 0"#;

/// One running sandbox. It may be used from several threads. Dropping it ends its processes and
/// removes its files.
pub struct Session {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) kind: Kind,
    pub(crate) enforced: Limits,
    pub(crate) network_closed: bool,
    /// The host's programs stand in for an image.
    pub(crate) is_on_host: bool,
    pub(crate) lacks_users: bool,
    pub(crate) env: BTreeMap<String, String>,
    /// `None` is the back end's own.
    pub(crate) workdir: Option<String>,
    /// `None` is root.
    pub(crate) user: Option<String>,
    pub(crate) has_helper: AtomicBool,
}

/// `None` for each way of writing root.
pub(crate) fn unless_root(user: Option<&str>) -> Option<String> {
    user.filter(|user| !matches!(user.split(':').next(), Some("" | "0" | "root"))).map(Into::into)
}

impl Session {
    /// The limits that are really in force: one that could not be enforced is `None`.
    pub fn enforced(&self) -> Limits {
        self.enforced
    }

    /// Whether it runs an image with root as its only user, so that `chown` and `su` fail there.
    pub fn lacks_users(&self) -> bool {
        self.lacks_users
    }

    /// Runs a command to its end.
    pub fn exec(&self, command: &Command) -> Result<Output> {
        let command = Command {
            env: self.env.clone().into_iter().chain(command.env.clone()).collect(),
            cwd: command.cwd.clone().or_else(|| self.workdir.clone()),
            user: command.user.clone().or_else(|| self.user.clone()),
            ..command.clone()
        };
        let kills_before = self.backend.memory_kills()?;
        let storage_kills_before = self.backend.storage_kills();
        let output = run(&*self.backend, &command)?;
        let out_of_memory = self.backend.memory_kills()? > kills_before;
        let out_of_storage = self.backend.storage_kills() > storage_kills_before;
        Ok(Output { out_of_memory, out_of_storage, ..output })
    }

    /// Kills every process that commands left running, and keeps the files.
    pub fn stop_processes(&self) -> Result<()> {
        kill_all(&*self.backend)
    }

    /// Puts `files` under the absolute `folder` (which may be `/`), for the session's user.
    /// Missing folders are made, and files that exist are replaced.
    pub fn copy_in(&self, folder: &str, files: &Files) -> Result<()> {
        let action = format!("copy files to {folder}");
        let top = below_root(folder)?.map(|top| top.to_string()).unwrap_or_default();
        let mut placed = Files::new();
        placed.add_folder(&top, files).map_err(Error::during(&action))?;
        self.backend.put(&placed)?;
        if let Some(user) = &self.user {
            let given = placed.iter().filter(|(path, _)| path.as_str().len() >= top.len());
            let paths: String = given.map(|(path, _)| format!("/{path}\0")).collect();
            let chown = housekeeping(r#"exec xargs -0r chown -h -- "$1""#, &[user]).stdin(paths);
            run_checked(&*self.backend, chown, &action)?;
        }
        Ok(())
    }

    /// Puts `files` under `/`, for root whoever the session's user is.
    pub fn copy_in_for_root(&self, files: &Files) -> Result<()> {
        self.backend.put(files)
    }

    /// Gives all at these absolute paths to the session's user.
    pub fn hand_over(&self, paths: &[String]) -> Result<()> {
        let Some(user) = &self.user else { return Ok(()) };
        let words = Vec::from_iter([user].into_iter().chain(paths).map(String::as_str));
        let chown = housekeeping(r#"exec chown -hR -- "$@""#, &words);
        run_checked(&*self.backend, chown, "give files to the user").map(drop)
    }

    /// Makes way for what will be copied to the absolute `path`. A folder that is there is emptied
    /// for a folder, and removed for a file. A file or symlink is removed for a folder.
    pub fn make_way(&self, path: &str, for_folder: bool) -> Result<()> {
        below_root(path)?;
        let command = housekeeping(MAKE_WAY, &[path, if for_folder { "folder" } else { "" }]);
        run_checked(&*self.backend, command, &format!("clear {path}")).map(drop)
    }

    /// What lies under a folder, or `None` if `path` is not one. Symlinks are not followed.
    pub fn copy_out(&self, path: &str, limit: FilesLimit) -> Result<Option<Files>> {
        let found = self.copy_out_named(path, limit)?;
        Ok(match found.iter().next() {
            Some((name, Entry::Folder)) => Some(found.folder(name.as_str())),
            _ => None,
        })
    }

    /// Whatever is at `path`, under its own last name; empty if there is nothing.
    pub fn copy_out_named(&self, path: &str, limit: FilesLimit) -> Result<Files> {
        let Some(below) = below_root(path)? else {
            let reason = "it is the whole sandbox";
            return Err(Error::BadRequest { what: "the path", value: path.to_owned(), reason });
        };
        let folder = below.parent().map_or("/".to_owned(), |parent| format!("/{parent}"));
        self.backend.get(&folder, below.file_name(), limit)
    }

    /// A regular file's bytes, or `None` if `path` is not one.
    pub fn read_file(&self, path: &str, max_bytes: u64) -> Result<Option<Bytes>> {
        let found =
            self.copy_out_named(path, FilesLimit { bytes: max_bytes, ..FilesLimit::default() })?;
        Ok(match found.iter().next() {
            Some((_, Entry::File { bytes, .. })) => Some(bytes.clone()),
            _ => None,
        })
    }

    /// Listens on a free loopback port inside, and calls `serve` on a thread of its own for each
    /// connection.
    pub fn forward(&self, serve: impl Fn(Connection) + Send + Sync + 'static) -> Result<Forward> {
        let hear = move |news| {
            if let News::Connection(_, connection) = news {
                serve(connection);
            }
        };
        forward::start(self, Ipv4Addr::LOCALHOST, Arc::new(hear))
    }
}
