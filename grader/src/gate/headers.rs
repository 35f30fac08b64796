//! Finding out which of the files that a trace names are pictures.
//!
//! They are read in a sandbox of their own, where nothing else has run: a program may have changed
//! or removed a picture after reading it, or replaced the tools that would look.

use std::collections::BTreeSet;
use std::time::Duration;

use benchproof_sandbox::{Command, Error, Result};

use super::signature::{HEADER_BYTES, picture_at_start};
use super::{Gate, ImageFiles};

const TIMEOUT: Duration = Duration::from_secs(600);

/// Reads names. Prints those of readable files of at least `$1` bytes, an empty name, and then
/// `$1` bytes of each.
const SCRIPT: &str = r#"
set -eo pipefail
found=$(mktemp)
xargs -0 sh -c 'find -L "$@" -maxdepth 0 -type f -size +$(($0 - 1))c -print0 2>/dev/null; :' "$1" |
  while IFS= read -rd '' path; do
    if [[ -r $path ]]; then printf '%s\0' "$path"; fi
  done >"$found"
cat "$found"
printf '\0'
xargs -0r head -qc "$1" <"$found"
"#;

impl Gate<'_> {
    pub(super) fn read_headers(&self, paths: BTreeSet<&str>) -> Result<ImageFiles> {
        if paths.is_empty() {
            return Ok(ImageFiles::new());
        }
        let list: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        let command = Command::new(["bash", "-c", SCRIPT, "bash", &HEADER_BYTES.to_string()])
            .output_limit(list.len() + paths.len() * HEADER_BYTES + (1 << 20))
            .stdin(list)
            .user("root")
            .timeout(TIMEOUT);
        let output = self.sandbox.start(&self.spec)?.exec(&command)?;
        parse(&output.stdout).filter(|_| output.success()).ok_or_else(|| Error::Environment {
            action: "read the headers of the files in a trace".to_owned(),
            source: String::from_utf8_lossy(&output.stderr).trim().into(),
        })
    }
}

fn parse(output: &[u8]) -> Option<ImageFiles> {
    let names: Vec<_> =
        output.split(|byte| *byte == 0).take_while(|name| !name.is_empty()).collect();
    let headers = output.get(names.iter().map(|name| name.len() + 1).sum::<usize>() + 1..)?;
    let files = names.iter().zip(headers.chunks(HEADER_BYTES));
    let files = files
        .map(|(name, header)| (String::from_utf8_lossy(name).into(), picture_at_start(header)));
    (headers.len() == names.len() * HEADER_BYTES).then(|| files.collect())
}
