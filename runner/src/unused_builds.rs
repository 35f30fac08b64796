use std::time::Duration;

use crate::machine::{age, folders_in, remove, try_lock};
use crate::{Machine, Result, Runs};

/// Removes the builds that no checkpoint needs and no run has used for `unused`, and names each.
pub fn remove_builds(machine: &Machine, unused: Duration) -> Result<Vec<String>> {
    let checkpoints = Runs::of(machine).list()?.into_iter().filter_map(|run| run.checkpoint);
    let needed: Vec<String> =
        checkpoints.filter_map(|it| Some(format!("{}-", it.agent_version()?))).collect();
    let mut removed = Vec::new();
    for folder in folders_in(&machine.home.join("builds"))? {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = folder.join("lock").is_file();
        let is_wanted = needed.iter().any(|version| name.starts_with(version))
            || folder.join("tree").exists() && age(&folder.join("tree")) < unused.as_secs();
        if is_ours
            && !is_wanted
            && let Some(_lock) = try_lock(&folder)?
        {
            remove(&folder)?;
            removed.push(format!("the agent build {name}"));
        }
    }
    Ok(removed)
}
