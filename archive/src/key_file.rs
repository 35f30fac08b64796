use std::io::{self, Write};
use std::path::Path;

use benchproof_signer::{Error, Result, SecretKey};
use benchproof_store::durable;

/// Writes the key, readable by its owner alone, and the public key beside it as `PATH.pub`.
/// A key that is already there is never replaced.
pub fn write_new_key(key: &SecretKey, path: impl AsRef<Path>) -> Result<()> {
    let (path, pem) = (path.as_ref(), key.to_openssh()?);
    let folder = path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(Path::new("."));
    durable::create_folder(folder)?;

    // A temporary file has mode 0600, and the key gets its name only when it is whole.
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(pem.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        Ok(())
    };
    write().map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::Exists { path: path.to_owned() },
        _ => Error::io("write the key", path)(error),
    })?;
    // This also syncs the folder, and with it the private key's name.
    let public = format!("{}\n", key.public().to_openssh());
    Ok(durable::write(&path.with_added_extension("pub"), public.as_bytes())?)
}
