use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read};

use benchproof_formats::layer::{
    Attributes, Change, Kind, LayerError, LayerPath, LayerWriter, MAX_CHANGES, MAX_LAYER_BYTES,
    RawText,
};

use super::Difference;
use crate::inside::converse;
use crate::inside::record::{self, Record};
use crate::{Result, Session};

impl Session {
    /// Reads the changed paths into a layer. One past a limit is refused before anything is read.
    pub fn capture(&self, difference: Difference, layer: &mut LayerWriter<'_>) -> Result<()> {
        if difference.bytes() > MAX_LAYER_BYTES {
            return Err(LayerError::PastLimit { limit: MAX_LAYER_BYTES, unit: "bytes" }.into());
        }
        let Difference { mut paths, has_folders } = difference;
        let above = |path: &LayerPath| std::iter::successors(path.parent(), LayerPath::parent);
        let folders = paths.keys().filter(|_| has_folders).flat_map(above).map(|it| (it, Some(0)));
        paths.append(&mut folders.collect::<BTreeMap<_, _>>());
        if paths.len() > MAX_CHANGES {
            return Err(LayerError::PastLimit { limit: MAX_CHANGES as u64, unit: "changes" }.into());
        } else if paths.is_empty() {
            return Ok(());
        }
        converse(&*self.backend, &self.helper(["read"])?, "read what has changed", |said, input| {
            let (mut input, mut said) =
                (BufWriter::new(input), BufReader::with_capacity(1 << 18, said));
            for (path, _) in paths.iter().filter(|(_, size)| size.is_some()) {
                record::write(&mut input, &[path.as_bytes()])?;
            }
            record::end(&mut input)?;
            for (path, size) in paths {
                let change = match size {
                    Some(_) => read_change(path, &mut said)?,
                    None => Change { path, kind: Kind::Deleted, attributes: None },
                };
                layer.push(change, &mut said).map_err(io::Error::other)?;
            }
            Ok(())
        })
    }
}

pub(crate) fn read_change(path: LayerPath, said: &mut dyn Read) -> io::Result<Change> {
    let mut it = record::read(said)?.ok_or(io::ErrorKind::UnexpectedEof)?;
    let kind = match &it.field()?[..] {
        b"gone" => return Ok(Change { path, kind: Kind::Deleted, attributes: None }),
        b"link" => {
            let first = LayerPath::new(it.field()?).map_err(io::Error::other)?;
            return Ok(Change { path, kind: Kind::HardLink(first), attributes: None });
        }
        b"file" => Kind::File(it.parsed()?),
        b"symlink" => Kind::Symlink(RawText(it.field()?)),
        b"fifo" => it.field().map(|_| Kind::Fifo)?,
        _ => it.field().map(|_| Kind::Folder)?,
    };
    Ok(Change { path, kind, attributes: Some(read_attributes(it)?) })
}

fn read_attributes(mut it: Record) -> io::Result<Attributes> {
    let (mode, uid, gid, mtime) =
        (it.parsed()?, it.parsed()?, it.parsed()?, (it.parsed()?, it.parsed()?));
    let mut xattrs =
        Vec::from_iter(std::iter::from_fn(|| Some((RawText(it.next()?), RawText(it.next()?)))));
    xattrs.sort_by(|a, b| a.0.0.cmp(&b.0.0));
    Ok(Attributes { mode, uid, gid, mtime, xattrs })
}
