//! A model of the files that a traced program made, moved and linked, which tells for any path
//! whether its content is the program's own, and otherwise where it lay at the start.

use std::collections::HashMap;

/// Linux's own limit on symlinks in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, Default)]
enum Origin {
    /// As the parent folder says.
    #[default]
    Inherited,
    Own,
    MovedFrom(String),
    Symlink(String),
}

#[derive(Default)]
struct Place {
    origin: Origin,
    /// Indexes into [`Origins::places`]: moves can nest folders deeper than a stack could follow.
    children: HashMap<String, usize>,
}

/// Only the paths that the program changed are held. The first place is the root.
pub(super) struct Origins {
    places: Vec<Place>,
}

fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".")
}

impl Origins {
    pub(super) fn new() -> Self {
        Self { places: vec![Place::default()] }
    }

    pub(super) fn places(&self) -> usize {
        self.places.len()
    }

    fn child(&self, parent: Option<usize>, name: &str) -> Option<usize> {
        self.places.get(parent?)?.children.get(name).copied()
    }

    fn origin_of(&self, place: Option<usize>) -> &Origin {
        place.and_then(|place| self.places.get(place)).map_or(&Origin::Inherited, |at| &at.origin)
    }

    /// An absolute path with no `..`, and none of the program's symlinks but perhaps the last;
    /// and how many bytes were walked to find it.
    pub(super) fn resolve(&self, path: &str, follow_last: bool) -> (String, usize) {
        let mut pending: Vec<&str> = names(path).rev().collect();
        let mut walked: Vec<(&str, Option<usize>)> = Vec::new();
        let (mut links, mut work) = (0, path.len());
        while let Some(name) = pending.pop() {
            if name == ".." {
                walked.pop();
                continue;
            }
            let place = self.child(walked.last().map_or(Some(0), |(_, place)| *place), name);
            match self.origin_of(place) {
                Origin::Symlink(target)
                    if links < MAX_LINKS && (follow_last || !pending.is_empty()) =>
                {
                    links += 1;
                    work += target.len();
                    if target.starts_with('/') {
                        walked.clear();
                    }
                    pending.extend(names(target).rev());
                }
                _ => walked.push((name, place)),
            }
        }
        (walked.iter().flat_map(|(name, _)| ["/", name]).collect(), work)
    }

    /// Where the content at a resolved path lay at the start, or `None` if the program made it.
    pub(super) fn source(&self, path: &str) -> Option<String> {
        let (mut place, mut source) = (Some(0), Some(String::new()));
        for name in names(path) {
            place = self.child(place, name);
            source = match self.origin_of(place) {
                Origin::Inherited => source.map(|folder| folder + "/" + name),
                Origin::MovedFrom(earlier) => Some(earlier.clone()),
                Origin::Own | Origin::Symlink(_) => None,
            };
        }
        source
    }

    pub(super) fn create(&mut self, path: &str) {
        self.replace(path, Place { origin: Origin::Own, ..Place::default() });
    }

    pub(super) fn symlink(&mut self, path: &str, target: String) {
        self.replace(path, Place { origin: Origin::Symlink(target), ..Place::default() });
    }

    pub(super) fn link(&mut self, from: &str, to: &str) {
        let moved = self.take(from);
        self.replace(to, Place { origin: moved.origin.clone(), ..Place::default() });
        self.replace(from, moved);
    }

    pub(super) fn rename(&mut self, from: &str, to: &str, exchange: bool) {
        let moved = self.take(from);
        if exchange {
            let other = self.take(to);
            self.replace(from, other);
        }
        self.replace(to, moved);
    }

    /// Whatever appears at `path` afterwards is the program's doing.
    fn take(&mut self, path: &str) -> Place {
        let source = self.source(path).filter(|source| source.len() <= super::MAX_PATH_BYTES);
        let mut taken = self.replace(path, Place { origin: Origin::Own, ..Place::default() });
        if matches!(taken.origin, Origin::Inherited) {
            taken.origin = source.map_or(Origin::Own, Origin::MovedFrom);
        }
        taken
    }

    fn replace(&mut self, path: &str, new: Place) -> Place {
        let mut place = 0;
        for name in names(path) {
            let unused = self.places.len();
            if let Some(parent) = self.places.get_mut(place) {
                place = *parent.children.entry(name.to_owned()).or_insert(unused);
            }
            if place == unused {
                self.places.push(Place::default());
            }
        }
        self.places.get_mut(place).map(|old| std::mem::replace(old, new)).unwrap_or_default()
    }
}
