//! Benchmarks, their tasks and their cells, as dradar reads them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use benchproof_archive::hub::wire::{Cell, State};
use benchproof_objects::{Files, Source};
use benchproof_rules::Label;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use super::call::{Call, Shared, fields, with_call};
use super::failure::Answer;
use super::harness::Combo;
use super::state::TaskPack;
use super::wire::{
    self, Benchmark, Benchmarks, Column, Suggestion, Suggestions, Table, TaskBundle,
};
use crate::problem::Refused;
use crate::state::locked;

pub(super) fn benchmarks(call: &Call<'_>) -> Answer<Benchmarks> {
    call.account()?;
    let archive = call.hub.read();
    let mut names = Vec::new();
    for benchmark in archive.ledger().benchmarks() {
        let is_offered = benchmark.lineup.iter().any(|it| Combo::of(it).is_some());
        names.extend(is_offered.then(|| benchmark.name.clone()));
    }
    drop(archive);
    let described = names.iter().map(|name| {
        let TaskPack { bytes, sha256, .. } = pack(call, name)?;
        let query: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        let url = format!("/api/v1/task-pack?benchmark={query}");
        Ok(Benchmark {
            id: name.clone(),
            task_bundle: TaskBundle { url, sha256, bytes: bytes.len() },
        })
    });
    Ok(Benchmarks { benchmarks: described.collect::<Answer<_>>()? })
}

pub(super) async fn task_pack(context: Shared, headers: HeaderMap, uri: Uri) -> Answer<Bytes> {
    with_call(context, headers, fields(&uri, &[]), |call| {
        call.account()?;
        Ok(pack(call, &call.benchmark()?)?.bytes)
    })
    .await
}

/// What each task's agent gets: never its tests or its solution.
fn pack(call: &Call<'_>, benchmark: &Label) -> Answer<TaskPack> {
    let archive = call.hub.read();
    let tasks = archive.ledger().tasks().filter(|it| it.task.benchmark == *benchmark);
    let tasks: Vec<_> = tasks.map(|it| (it.task.name.clone(), it.task.files)).collect();
    drop(archive);
    if tasks.is_empty() {
        return Err(Refused::not_found(format_args!("task in {benchmark}")).into());
    }
    let mut packs = locked(&call.gateway.packs);
    if let Some(pack) = packs.get(benchmark).filter(|pack| pack.tasks == tasks) {
        return Ok(pack.clone());
    }
    let mut files = Files::new();
    for (name, tree) in &tasks {
        files.add_folder(name, &call.hub.archive.store().files(*tree).map_err(Refused::fault)?)?;
    }
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    let bytes = gzip.write_all(&files.to_tar()?).and_then(|()| gzip.finish());
    let bytes = Bytes::from(bytes.map_err(Refused::fault)?);
    let pack = TaskPack { tasks, sha256: hex::encode(Sha256::digest(&bytes)), bytes };
    packs.insert(benchmark.clone(), pack.clone());
    Ok(pack)
}

fn offered(cells: &[Cell]) -> impl Iterator<Item = (&Cell, Combo<'_>)> {
    cells.iter().filter_map(|cell| {
        Some((cell, Combo::new(&cell.agent, cell.model.as_ref(), cell.effort.as_ref())?))
    })
}

pub(super) fn table(call: &Call<'_>) -> Answer<Table> {
    let benchmark = call.benchmark()?;
    let table = call.hub.cells.of(&call.hub.archive, Some(&benchmark), call.volunteer().ok())?;
    let (mut cells, mut combos) = (BTreeMap::new(), Vec::new());
    let first_task = table.cells.first().map(|cell| &cell.task);
    for (cell, Combo { harness, model, effort }) in offered(&table.cells) {
        if Some(&cell.task) == first_task {
            combos.push(Column {
                model: model.into(),
                effort: effort.into(),
                agent: harness.agent,
            });
        }
        // dradar's key has no agent, so the first that offers a model and effort stands for it.
        cells.entry(format!("{}|{model}|{effort}", cell.task)).or_insert(wire::Cell {
            st: cell.state,
            mult: cell.multiplier,
            total_n: cell.samples,
            rate: cell.pass_rate,
            min: cell.minutes,
            cost: cell.cost_usd,
            suggest_priority: cell.priority,
            agent: harness.agent,
        });
    }
    Ok(Table { benchmark_id: benchmark, cells, combos })
}

pub(super) fn suggest(call: &Call<'_>) -> Answer<Suggestions> {
    let volunteer = Some(call.volunteer()?);
    let table = call.hub.cells.of(&call.hub.archive, Some(&call.benchmark()?), volunteer)?;
    let capabilities = call.header("x-dradar-capabilities");
    let open = offered(&table.cells).filter(|(cell, _)| cell.state == State::Open);
    let mut open: Vec<_> = open.filter(|(_, combo)| combo.is_ready(capabilities)).collect();
    open.sort_by_key(|(cell, _)| Reverse(cell.priority));
    let named =
        open.iter().take(call.optional("n")?.unwrap_or(1)).map(|(cell, combo)| Suggestion {
            task_id: cell.task.clone(),
            model: combo.model.into(),
            effort: combo.effort.into(),
        });
    Ok(Suggestions { cells: named.collect() })
}
