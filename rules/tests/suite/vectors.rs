//! The published test vectors, which a second verifier is held to as well.

use benchproof_objects::{Id, Objects, Source, outline};
use benchproof_rules::records::{Policy, Record, Volunteers};
use benchproof_rules::{Attested, Ledger};
use benchproof_signer::{Leaf, Leaves};
use serde::Deserialize;

#[derive(Deserialize)]
struct Vector {
    name: String,
    origin: String,
    nodes: Vec<String>,
    offers: Vec<Offer>,
}

#[derive(Deserialize)]
struct Offer {
    record: Id,
    attestation: Id,
    time: u64,
    refused: Option<String>,
    boards: Option<[Id; 2]>,
}

/// The two boards after each offer, or `None` where it is refused.
fn boards(vector: &Vector) -> Vec<Option<[Id; 2]>> {
    let (mut ledger, mut leaves) = (Ledger::new(&vector.origin), Leaves::default());
    let mut objects = Objects::new();
    vector.nodes.iter().for_each(|node| _ = objects.put_blob(node.clone()));
    let take = |&Offer { record: id, attestation, time, .. }: &Offer| {
        let bytes = objects.get(id).unwrap();
        let node = outline(&bytes).unwrap();
        let (record, version, size) = (Record::decode(&node).unwrap(), node.version, bytes.len());
        let entry = Attested { attestation, id, record, version, size, links: node.links };
        ledger.admit(&entry, time, &objects, &|size| leaves.tree().root_at(size).unwrap()).ok()?;
        leaves.push(Leaf { attestation, time }).unwrap();
        let open = Policy { volunteers: Volunteers::Anyone, ..ledger.policy() };
        Some([ledger.policy(), open].map(|policy| {
            let board = ledger.leaderboard(&policy, &|size| leaves.tree().root_at(size).unwrap());
            Objects::new().put_node(&board).unwrap().id()
        }))
    };
    vector.offers.iter().map(take).collect()
}

#[test]
fn every_vector_gives_its_refusals_and_boards() {
    let lines = zstd::decode_all(&include_bytes!("../vectors.jsonl.zst")[..]).unwrap();
    let vectors = serde_json::Deserializer::from_slice(&lines).into_iter::<Vector>();
    let mut refusals = 0;
    for vector in vectors.map(Result::unwrap) {
        let stated: Vec<_> = vector.offers.iter().map(|offer| offer.boards).collect();
        assert_eq!(boards(&vector), stated, "{}", vector.name);
        refusals += vector.offers.iter().filter(|offer| offer.refused.is_some()).count();
    }
    assert!(refusals > 50, "{refusals}");
}
