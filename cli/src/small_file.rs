use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::failure::{Failure, Result};

const MAX_BYTES: usize = 256 << 10;

/// The text of a key or a checkpoint. A large file that was named by mistake is not read whole.
pub(crate) fn read(path: impl AsRef<Path>) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(Failure::input(format!("it is past the limit of {MAX_BYTES} bytes")));
    }
    Ok(String::from_utf8(bytes)?)
}
