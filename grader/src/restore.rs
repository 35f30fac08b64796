//! Puts what the agent handed in back into a fresh sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::time::UNIX_EPOCH;

use benchproof_formats::layer::{
    ARTIFACT_LAYER, Attributes, Change, Kind, Layer, LayerError, LayerPath, MAX_DIFFED_BYTES,
};
use benchproof_objects::Entry;
use benchproof_rules::records::MAIN_SERVICE;
use benchproof_runner::has_apt_index;
use benchproof_sandbox::{Group, Looks, Session};

use crate::error::Result;
use crate::inputs::REPORTS_PATH;
use crate::{Inputs, shadows};

/// apt takes no index that is older than one it has, and would then ask for packages that are
/// newer than the recording.
const APT_LISTS: &str = "var/lib/apt/lists/";

/// What the image showed of the agent's layer.
#[derive(Clone, Default)]
pub(crate) struct Restored {
    pub(crate) diff: String,
    pub(crate) suspects: Vec<shadows::Suspect>,
}

fn now() -> (i64, u32) {
    (UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed()), 0)
}

/// `main` is the layer of the agent's own container.
pub(crate) fn containers(
    group: &Group,
    inputs: &Inputs<'_>,
    main: &Layer<'_>,
    restored: &mut Restored,
) -> Result<()> {
    for (name, session) in group.sessions().filter(|(name, _)| *name != MAIN_SERVICE) {
        if let Some(layer) = Layer::read(&inputs.layers, name)? {
            let own = |it: &Change| (!it.path.is_reserved()).then(|| it.clone());
            session.apply(&[&layer], &own, &[], &Looks::new())?;
        }
    }
    let candidates = shadows::candidates(main, &inputs.tests_files, &inputs.task_files)?;
    let mut looks = Looks::from_iter(
        candidates.iter().flat_map(|it| &it.if_in_image).map(|it| (it.clone(), 0)),
    );
    looks.extend(main.diffed().into_iter().map(|path| (path.clone(), MAX_DIFFED_BYTES)));

    let is_list = |it: &Change| it.path.as_bytes().starts_with(APT_LISTS.as_bytes());
    let drops_lists = main.changes.iter().any(is_list) && has_apt_index(&inputs.recorded);
    let edit = |it: &Change| {
        let mut above = std::iter::successors(Some(it.path.clone()), LayerPath::parent);
        let is_left_out =
            !inputs.without.is_empty() && above.any(|path| inputs.without.contains(&path));
        (!(is_left_out || it.path.is_reserved() || drops_lists && is_list(it))).then(|| it.clone())
    };
    let seen = group.main().apply(&[main], &edit, &fresh_logs(main)?, &looks)?;
    restored.suspects =
        candidates.into_iter().filter(|it| it.holds(|path| seen.contains_key(path))).collect();
    let before =
        BTreeMap::from_iter(seen.into_iter().filter_map(|(path, bytes)| Some((path, bytes?))));
    restored.diff = main.diff(&before)?;
    Ok(group.name_hosts()?)
}

/// Whatever the agent made of /logs, the reports go to a real folder that starts empty.
fn fresh_logs(layer: &Layer<'_>) -> std::result::Result<Vec<Change>, LayerError> {
    let attributes = Some(Attributes { mode: 0o755, mtime: now(), ..Attributes::default() });
    let folder = |path| Change { path, kind: Kind::Folder, attributes: attributes.clone() };
    let artifacts = Some(LayerPath::new("logs/artifacts")?).filter(|it| layer.get(it).is_none());
    let reports =
        Change { path: LayerPath::new(REPORTS_PATH)?, kind: Kind::Deleted, attributes: None };
    Ok([folder(LayerPath::new("logs")?), reports]
        .into_iter()
        .chain(artifacts.map(folder))
        .collect())
}

/// Makes way for the declared artifacts, and puts in those that came as layers. They arrive as plain
/// files do: the user's, and dated now.
pub(crate) fn artifacts(session: &Session, inputs: &Inputs<'_>) -> Result<()> {
    if !inputs.scorer.replaces_folders() {
        return Ok(());
    }
    let names = Layer::names(&inputs.layers).filter(|name| name.starts_with(ARTIFACT_LAYER));
    let layers = names.filter_map(|name| Layer::read(&inputs.layers, name).transpose());
    let layers = layers.collect::<std::result::Result<Vec<_>, _>>()?;
    let is_declared = |it: &Change| {
        let entry = match &it.kind {
            Kind::Symlink(target) => {
                Entry::Symlink { target: String::from_utf8_lossy(&target.0).into() }
            }
            Kind::Deleted | Kind::Fifo => return false,
            _ => Entry::Folder,
        };
        inputs.is_declared(&it.path.lossy(), &entry) && !it.path.is_reserved()
    };
    let mut streamed = BTreeSet::new();
    for path in &inputs.tests.artifacts {
        let top = LayerPath::new(path.as_str()).map_err(LayerError::from)?;
        let in_layer = layers.iter().find_map(|layer| layer.get(&top)).filter(|it| is_declared(it));
        let plain =
            inputs.artifacts.get(path.as_str()).filter(|it| inputs.is_declared(path.as_str(), it));
        // As in Harbor, what was not handed in stays as the image has it.
        if let Some(is_folder) =
            in_layer.map(|it| it.kind == Kind::Folder).or(plain.map(|it| *it == Entry::Folder))
        {
            session.make_way(&format!("/{path}"), is_folder)?;
        }
        streamed.extend(in_layer.map(|_| format!("/{path}")));
    }
    if streamed.is_empty() {
        return Ok(());
    }
    let mtime = now();
    let plain = |it: &Change| {
        let is_runnable = |old: &Attributes| it.kind == Kind::Folder || old.mode & 0o100 != 0;
        let plain = |old: &Attributes| Attributes {
            mode: if is_runnable(old) { 0o755 } else { 0o644 },
            mtime,
            ..Attributes::default()
        };
        is_declared(it)
            .then(|| Change { attributes: it.attributes.as_ref().map(plain), ..it.clone() })
    };
    session.apply(&Vec::from_iter(&layers), &plain, &[], &Looks::new())?;
    Ok(session.hand_over(&Vec::from_iter(streamed))?)
}
