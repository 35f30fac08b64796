//! Lends this machine's strace to an image that has none.

use std::path::Path;
use std::{env, fs, io, process};

use benchproof_objects::Files;

use super::failure;
use crate::{Result, Session};

pub(super) const FOLDER: &str = "/.benchproof-strace";

/// Returns the words that start it. It brings its own loader and libraries, so it runs in any
/// image of this machine's architecture.
pub(super) fn bring_strace(session: &Session) -> Result<Vec<String>> {
    if !cfg!(target_os = "linux") {
        let reason = "only Linux has one to lend, so install it in the image";
        return Err(failure("add strace to an image that lacks it", io::Error::other(reason)));
    }
    let action = "add strace to an image that lacks it (install it there, or on this machine)";
    let (files, argv) = with_libraries("strace").map_err(|error| failure(action, error))?;
    session.copy_in(FOLDER, &files)?;
    Ok(argv)
}

fn with_libraries(program: &str) -> io::Result<(Files, Vec<String>)> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut places = env::split_paths(&folders).map(|folder| folder.join(program));
    let path = places.find(|path| path.is_file()).ok_or(io::ErrorKind::NotFound)?;
    let (mut files, mut argv) = (Files::new(), Vec::new());
    let mut add = |name: &str, path: &Path| {
        files.add_executable(name, fs::read(path)?).map_err(io::Error::other)
    };
    add(program, &path)?;
    // For a static program, ldd names no library and no loader.
    let listing = process::Command::new("ldd").arg(&path).output()?.stdout;
    for line in String::from_utf8_lossy(&listing).lines() {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            [loader, ..] if loader.starts_with('/') => {
                add("loader", loader.as_ref())?;
                argv = vec![format!("{FOLDER}/loader"), "--library-path".into(), FOLDER.into()];
            }
            [name, "=>", library, _] => add(name, library.as_ref())?,
            _ => {}
        }
    }
    argv.push(format!("{FOLDER}/{program}"));
    Ok((files, argv))
}
