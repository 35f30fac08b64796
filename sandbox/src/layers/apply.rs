use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Read, Write};
use std::thread;

use benchproof_formats::layer::{Attributes, Change, Kind, Layer, LayerError, LayerPath};

use crate::inside::{converse, record};
use crate::{Result, Session};

/// Paths to look at before anything changes, each with the most bytes to read of it.
pub type Looks = BTreeMap<LayerPath, u64>;

impl Session {
    /// Applies the layers in turn, then `last`, which has no content. `edit` may alter each change,
    /// or leave it out. A hard link goes with its file.
    ///
    /// Gives those of `looks` that were there, each with its bytes if it was a file that small.
    pub fn apply(
        &self,
        layers: &[&Layer<'_>],
        edit: &(dyn Fn(&Change) -> Option<Change> + Sync),
        last: &[Change],
        looks: &Looks,
    ) -> Result<BTreeMap<LayerPath, Option<Vec<u8>>>> {
        let send = |input: &mut dyn Write| {
            for (path, most) in looks {
                record::write(input, &[path.as_bytes(), most.to_string().as_bytes()])?;
            }
            record::end(input)?;
            layers.iter().try_for_each(|layer| send_layer(layer, edit, input))?;
            last.iter().try_for_each(|change| send_change(change, input))?;
            record::end(input)
        };
        converse(&*self.backend, &self.helper(["apply"])?, "apply the layer", |said, input| {
            thread::scope(|scope| {
                let sending = scope.spawn(|| send(&mut BufWriter::with_capacity(1 << 18, input)));
                let mut seen = BTreeMap::new();
                let mut read = || -> io::Result<()> {
                    while let Some(mut it) = record::read(said)? {
                        let path = LayerPath::new(it.field()?).map_err(io::Error::other)?;
                        seen.extend(looks.contains_key(&path).then(|| (path, it.next())));
                    }
                    Ok(())
                };
                let read = read();
                sending.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                read.map(|()| seen)
            })
        })
    }

    /// Removes what is at an absolute path, in an image that may have no shell.
    pub(crate) fn remove(&self, path: &str) -> Result<()> {
        let path = LayerPath::new(path.trim_matches('/')).map_err(LayerError::from)?;
        let deleted = Change { path, kind: Kind::Deleted, attributes: None };
        self.apply(&[], &|_| None, &[deleted], &Looks::new()).map(drop)
    }
}

fn send_layer(
    layer: &Layer<'_>,
    edit: &dyn Fn(&Change) -> Option<Change>,
    input: &mut dyn Write,
) -> io::Result<()> {
    let (mut content, mut left_out) = (layer.content(0), BTreeSet::new());
    let unreadable = |error| io::Error::other(LayerError::from(error));
    let mut buffer = vec![0; 1 << 18];
    for change in &layer.changes {
        let is_dangling = matches!(&change.kind, Kind::HardLink(first) if left_out.contains(first));
        let edited = edit(change).filter(|_| !is_dangling);
        match &edited {
            Some(edited) => send_change(edited, input)?,
            None => drop(left_out.insert(&change.path)),
        }
        let mut bytes = (&mut content).take(change.size());
        while let length @ 1.. = bytes.read(&mut buffer).map_err(unreadable)? {
            edited.as_ref().map(|_| input.write_all(&buffer[..length])).transpose()?;
        }
    }
    Ok(())
}

pub(crate) fn send_change(change: &Change, input: &mut dyn Write) -> io::Result<()> {
    let (kind, detail) = match &change.kind {
        Kind::Deleted => ("deleted", Vec::new()),
        Kind::Folder => ("folder", Vec::new()),
        Kind::Fifo => ("fifo", Vec::new()),
        Kind::File(size) => ("file", size.to_string().into_bytes()),
        Kind::Symlink(target) => ("symlink", target.0.clone()),
        Kind::HardLink(first) => ("link", first.as_bytes().to_vec()),
    };
    let mut fields = vec![change.path.as_bytes().to_vec(), kind.into(), detail];
    if let Some(Attributes { mode, uid, gid, mtime, xattrs }) = &change.attributes {
        let numbers = [i64::from(*mode), i64::from(*uid), i64::from(*gid), mtime.0, mtime.1.into()];
        fields.extend(numbers.map(|number| number.to_string().into_bytes()));
        fields.extend(xattrs.iter().flat_map(|(name, value)| [name.0.clone(), value.0.clone()]));
    }
    record::write(input, &fields)
}
