//! What an auditor's memory and the witnesses add.

use std::fs;

use benchproof_archive::Log;
use benchproof_signer::{KeyUse, SecretKey, Trust, VerifierKey};
use benchproof_verifier::{Audit, Error, Failure, Warning};

use crate::world::{World, assert_fails, copy_folder, passed};

fn grown(mut world: World, trials: u32) -> World {
    let salt = world.path("").display().to_string();
    (0..trials).for_each(|number| _ = world.trial(&format!("{salt} {number}"), true));
    world.publish();
    world
}

#[test]
fn a_rewritten_log_fails_whatever_its_size_and_leaves_a_proof() {
    let start = World::new();
    let seen = grown(start.fork(), 2);
    passed(start.remembering().run(seen.path("public")).unwrap());

    for trials in 1..=3 {
        let rewritten = grown(start.fork(), trials);
        passed(rewritten.audit("public"));
        let report = start.remembering().run(rewritten.path("public")).unwrap();
        let [Failure::Fork { proof, .. }] = &report.failures[..] else { panic!("{report:?}") };

        assert_fails(&start.auditor().run(proof).unwrap(), "has signed two histories");
        let unrelated = World::new().auditor().run(proof);
        assert!(matches!(unrelated, Err(Error::NoProof { .. })), "{unrelated:?}");
    }
    passed(start.remembering().run(seen.path("public")).unwrap());
}

#[test]
fn a_receipt_or_a_checkpoint_exposes_a_dropped_result() {
    let mut world = World::new();
    let without = grown(world.fork(), 2);
    world.trial("dropped", true);
    let receipt = world.archive.log().receipt(4).unwrap();
    fs::write(world.path("receipt"), format!("\u{feff}{receipt}\n").replace('\n', "\r\n")).unwrap();
    fs::write(world.path("checkpoint"), receipt.checkpoint.to_string()).unwrap();
    let audit = |world: &World, file| world.remembering().run(file).unwrap();
    let files = ["receipt", "checkpoint"].map(|name| world.path(name));
    let warnings = passed(audit(&world, &files[0])).warnings;
    assert!(matches!(warnings[..], [Warning::Ahead { size: 6, seen: 0, .. }]), "{warnings:?}");

    let (honest, cheated) = (world.path("store"), without.path("public"));
    passed(audit(&world, &honest));
    passed(audit(&without, &cheated));
    for file in &files {
        assert_eq!(passed(audit(&world, file)).warnings, []);
        assert_fails(&audit(&without, file), "two histories");
    }
    fs::write(&files[0], receipt.to_string().replace("index 4", "index 5")).unwrap();
    assert_fails(&world.audit("receipt"), "inclusion proof");
}

#[test]
fn an_older_copy_of_the_same_history_passes_with_a_warning() {
    let world = grown(World::new(), 1);
    copy_folder(&world.path("public"), &world.path("old"));
    passed(world.remembering().run(world.path("old")).unwrap());
    let mut world = world;
    world.trial("later", true);
    world.publish();

    assert_eq!(passed(world.remembering().run(world.path("public")).unwrap()).warnings, []);
    for incremental in [false, true] {
        let report = world.remembering().incremental(incremental).run(world.path("old")).unwrap();
        let warnings = passed(report).warnings;
        assert!(
            matches!(warnings[..], [Warning::Behind { size: 7, seen: 10, .. }]),
            "{warnings:?}"
        );
    }
}

#[test]
fn an_incremental_audit_checks_what_is_new_and_gives_the_same_board() {
    let mut world = grown(World::new(), 3);
    let incremental = |world: &World, rescore| {
        world.remembering().incremental(true).rescore(rescore).run(world.path("public")).unwrap()
    };
    let first = passed(incremental(&world, false));
    assert_eq!((first.checked.entries, first.unseen.earlier_entries), (11, 0));

    world.trial("new", false);
    world.publish();
    let (second, whole) = (passed(incremental(&world, true)), passed(world.audit("public")));
    assert_eq!((second.checked.entries, second.unseen.earlier_entries), (3, 11));
    assert_eq!(first.checked.objects + second.checked.objects, whole.checked.objects);
    assert_eq!((second.board, second.checked.rescored), (whole.board, 4));
    assert_eq!(passed(incremental(&world, true)).checked, Default::default());

    world.force_leaf(world.archive.log().leaves()[4].attestation);
    for _ in 0..2 {
        assert_fails(&incremental(&world, false), "entry 14 does not hold");
    }
}

#[test]
fn damaged_progress_only_costs_a_whole_audit() {
    let world = grown(World::new(), 1);
    passed(world.remembering().run(world.path("public")).unwrap());
    let memory = fs::read_dir(world.path("audits")).unwrap().next().unwrap().unwrap().path();
    let progress = fs::read(memory.join("progress")).unwrap();
    fs::write(memory.join("progress"), &progress[..progress.len() - 1]).unwrap();
    let report = world.remembering().incremental(true).run(world.path("public")).unwrap();
    assert_eq!(passed(report).checked.entries, 7);
}

#[test]
fn a_quorum_is_demanded_of_the_checkpoint() {
    let world = grown(World::new(), 1);
    let key = SecretKey::from_seed(&[7; 32]);
    let witness = VerifierKey::new("witness.example", KeyUse::Witness, key.public()).unwrap();
    let policy = format!("log {}\nwitness W {witness}\nquorum W", world.trust.logs()[0]);
    let trust: Trust = policy.parse().unwrap();
    let audit = |target| Audit::new(&trust).run(world.path(target)).unwrap();
    assert_fails(&audit("public"), "too few witnesses");

    let mut log = Log::open(world.path("store/log")).unwrap();
    let line = log.checkpoint().cosignature(witness.name(), &key, 5).unwrap();
    log.add_cosignature(&witness, &line).unwrap();
    assert_eq!(world.write_copy(&log).files_written, 1);
    assert_eq!(passed(audit("store")).witnesses, ["witness.example"]);

    // Publishing from a snapshot that lacks the cosignature does not take it away.
    assert_eq!(world.write_copy(world.archive.log()).files_written, 0);
    assert_eq!(passed(audit("public")).witnesses, ["witness.example"]);
}
