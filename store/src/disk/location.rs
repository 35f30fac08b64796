use benchproof_objects::Id;
use benchproof_objects::pack::{Pack, Span};

/// One copy of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub(super) id: Id,
    pub(super) pack: Id,
    pub(super) pack_size: u64,
    pub(super) frame: Span,
    /// The bytes before it in the unpacked frame.
    pub(super) skip: u64,
    pub(super) size: u64,
}

impl Location {
    /// Reading in this order unpacks each frame once.
    pub(super) fn order(&self) -> (Id, u64, u64) {
        (self.pack, self.frame.start, self.skip)
    }
}

/// A pack of the store, with its table read.
#[derive(Debug)]
pub(super) struct Opened {
    pub(super) name: Id,
    pub(super) pack: Pack,
}

impl Opened {
    pub(super) fn locations(&self) -> impl Iterator<Item = Location> + '_ {
        let (pack, pack_size) = (self.name, self.pack.size());
        self.pack.frames().iter().flat_map(move |frame| {
            frame.objects.iter().scan(0, move |next, &(id, size)| {
                let skip = std::mem::replace(next, *next + size);
                Some(Location { id, pack, pack_size, frame: frame.span, skip, size })
            })
        })
    }
}
