//! The parts of `bench/audit.py` that need the libraries.
//!
//!     audit_bench generate STORE TRIALS TRAJECTORY_BYTES RULES    (also writes the key STORE.key)
//!     audit_bench floor PUBLIC_COPY
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/suite/records.rs"]
mod records;

use std::collections::HashMap;
use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use benchproof_archive::{Archive, Draft, Upload, write_new_key};
use benchproof_objects::{Id, outline};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::{Charter, Grant, Price, Prices, Record, RecordBody, Role};
use benchproof_signer::{Attestation, Leaves, SecretKey};
use benchproof_store::pack;
use benchproof_verifier::Folder;
use benchproof_verifier::copy::{Snapshot, read_checkpoint};
use bytes::Bytes;
use rayon::prelude::*;

use self::records::{Made, ORIGIN, grader, operator};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TASKS: usize = 113;
const MODELS: usize = 40;
const VOLUNTEERS: usize = 1000;
const PATCH_BYTES: usize = 2000;
const TRIALS_PER_APPEND: usize = 40_000;
const SECONDS_PER_TRIAL: u64 = 60;

fn main() -> Result {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [verb, store, trials, bytes, rules] if verb == "generate" => {
            let rules = RulesVersion::from_number(rules.parse()?).ok_or("no such rules")?;
            generate(store.as_ref(), trials.parse()?, bytes.parse()?, rules)
        }
        [verb, copy] if verb == "floor" => floor(copy.as_ref()),
        _ => Err("usage: audit_bench generate STORE TRIALS BYTES RULES | floor PUBLIC_COPY".into()),
    }
}

fn sign(key: &SecretKey, (body, draft): (impl RecordBody, Draft)) -> Upload {
    draft.sign(key, ORIGIN, body).unwrap()
}

fn model(number: usize) -> String {
    format!("model-{number:02}")
}

/// So that the board has costs to work out.
fn prices() -> Result<Prices> {
    let price = |number| {
        Ok(Price {
            model: model(number).parse()?,
            input: "5/4".parse()?,
            cache_read: "1/8".parse()?,
            cache_write: "25/16".parse()?,
            output: "10".parse()?,
            peak: None,
            cache_write_1h: None,
            long_context: None,
        })
    };
    Ok(Prices { models: (0..MODELS).map(price).collect::<Result<_>>()?, since: None })
}

fn generate(store: &Path, trials: usize, trajectory_bytes: usize, rules: RulesVersion) -> Result {
    let charter = Charter { rules: rules.number(), ..records::charter() };
    let mut archive = Archive::create(store, ORIGIN, &operator(), charter, 1)?;
    write_new_key(&operator(), store.with_added_extension("key"))?;
    let tasks: Vec<Made> =
        (0..TASKS).map(|number| records::task(&format!("task-{number}"), false)).collect();
    let mut setup = vec![
        sign(&operator(), (records::grading_role(&grader()), Draft::default())),
        sign(&operator(), (records::benchmark(), Draft::default())),
        sign(&operator(), (prices()?, Draft::default())),
    ];
    setup.extend(
        tasks.iter().map(|made| sign(&operator(), (made.task.clone(), made.draft.clone()))),
    );
    let volunteers = (0..VOLUNTEERS)
        .map(|_| SecretKey::generate())
        .collect::<std::result::Result<Vec<_>, _>>()?;
    setup.extend(volunteers.iter().map(|volunteer| {
        let vouching = Grant { key: volunteer.public(), roles: [Role::Volunteer].into() };
        sign(&operator(), (vouching, Draft::default()))
    }));
    archive.append_all(setup, 1)?;

    let grader = grader();
    let trial = |number: usize| {
        let (task, model) = (&tasks[number % TASKS], model(number / TASKS % MODELS));
        let submission = task.submission(
            &model,
            &text(2 * number, PATCH_BYTES),
            &text(2 * number + 1, trajectory_bytes),
        );
        let grade = task.grade_under(rules, submission.0.artifacts, !number.is_multiple_of(3));
        [sign(&volunteers[number % VOLUNTEERS], submission), sign(&grader, grade)]
    };
    let began = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() - trials as u64 * SECONDS_PER_TRIAL;
    for first in (0..trials).step_by(TRIALS_PER_APPEND) {
        let batch = first..trials.min(first + TRIALS_PER_APPEND);
        let now = began + first as u64 * SECONDS_PER_TRIAL;
        archive.append_all(batch.into_par_iter().flat_map_iter(trial).collect(), now)?;
    }
    archive.write_cache();
    Ok(())
}

/// Lines drawn from a small stock, each with a few random digits, so that it compresses about as
/// well as a real trajectory.
fn text(seed: usize, bytes: usize) -> String {
    let (mut text, mut draw) = (String::new(), Id::of(&seed.to_le_bytes()));
    while text.len() < bytes {
        draw = Id::of(draw.as_bytes());
        let stock = Id::of(&draw.as_bytes()[..1]);
        text += &format!(
            "step {}: ran the tests of {stock} and read what they printed\n",
            draw.short()
        );
    }
    text
}

/// Prints the seconds that hashing every object, checking every signature and building the log's
/// tree take on all cores. Reading, unpacking and parsing are done beforehand, off the clock.
fn floor(copy: &Path) -> Result {
    let folder = Folder::open(copy);
    let snapshot = Snapshot::read(&folder, read_checkpoint(&folder)?)?;
    let leaves = snapshot.leaves(&folder, 0)?;
    let (mut spent, mut kept) = (Duration::ZERO, HashMap::<Id, Bytes>::new());
    let mut timed = |work: &mut dyn FnMut()| {
        let start = Instant::now();
        work();
        spent += start.elapsed();
    };

    for file in &snapshot.manifest().packs {
        let pack = pack::open(copy.join(file.path()))?;
        let frames = pack.frames().par_iter().map(|frame| pack.read_frame(frame));
        let objects = frames.collect::<std::result::Result<Vec<_>, _>>()?.concat();
        // A record's BLAKE3 is part of checking its attestation, below.
        let is_record = |bytes: &Bytes| bytes.starts_with(b"{\"body\":");
        let (records, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|(_, bytes)| is_record(bytes));
        timed(&mut || others.par_iter().for_each(|(_, bytes)| _ = black_box(Id::of(bytes))));
        kept.extend(
            others.into_iter().filter(|(_, bytes)| Attestation::resembles(bytes)).chain(records),
        );
    }

    let prepare = |leaf: &benchproof_signer::Leaf| -> Result<_> {
        let attestation = Attestation::parse(&kept[&leaf.attestation])?;
        let record = &kept[&attestation.subject()];
        Ok((Record::decode(&outline(record)?)?.signer, attestation, record))
    };
    let signed = leaves.par_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    timed(&mut || {
        signed.par_iter().for_each(|(key, envelope, record)| {
            envelope.verify(key, envelope.kind(), record).unwrap()
        })
    });
    timed(&mut || {
        let mut tree = Leaves::default();
        leaves.iter().for_each(|leaf| tree.push(*leaf).unwrap());
    });
    println!("{}", spent.as_secs_f64());
    Ok(())
}
