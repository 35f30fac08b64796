//! What a push may cost the hub, and what a slow client may hold.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use benchproof_archive::Draft;
use benchproof_archive::hub::wire::Code;
use benchproof_objects::{Files, Id, Link, Tree, TreeEntry, TreeItem};
use benchproof_rules::records::*;

use crate::bench::*;
use crate::pushing::{large, push_without};
use crate::support::*;

fn folder(draft: &mut Draft, names: usize, item: &TreeItem) -> Link<Tree> {
    let entry =
        |it: usize| TreeEntry { name: it.to_string().try_into().unwrap(), item: item.clone() };
    draft.objects.put_node(&(0..names).map(entry).collect()).unwrap()
}

fn one_blob_a_thousand_times(draft: &mut Draft) -> Link<Tree> {
    let blob = draft.objects.put_blob("line\n".repeat(200_000));
    folder(draft, 1000, &TreeItem::File(blob))
}

fn a_hundred_thousand_folders(draft: &mut Draft) -> Link<Tree> {
    let empty = draft.objects.put_files(&Files::new()).unwrap();
    (0..5).fold(empty, |below, _| folder(draft, 10, &TreeItem::Folder(below)))
}

#[test]
fn a_store_and_a_hub_refuse_trees_that_unfold_to_far_more_than_they_hold() {
    let (mut local, served) = (Bench::new(), Bench::new());
    let hub = Hub::over(&served);
    for make in [one_blob_a_thousand_times, a_hundred_thousand_folders] {
        for place in ["artifacts", "evidence", "image"] {
            let (mut submission, mut draft) = Bench::submission("t", "patch");
            let tree = make(&mut draft);
            let image = Image { source: ImageSource::Host { environment: tree } };
            match place {
                "artifacts" => submission.artifacts = tree.into(),
                "evidence" => submission.evidence = tree.into(),
                _ => submission.image = Some(draft.objects.put_node(&image).unwrap()),
            }
            let record = (submission, draft);
            assert_eq!(code(hub.push(VOLUNTEER, record.clone())), Code::TooLarge, "{place}");
            local.refuses(VOLUNTEER, record, "past the limit");
        }
    }
    assert_eq!(served.dir.path().join("hub/uploads").read_dir().unwrap().count(), 0);

    // A few copies of a file are ordinary.
    let (mut submission, mut draft) = Bench::submission("t", "patch");
    let blob = draft.objects.put_blob("line\n".repeat(20_000));
    submission.evidence = folder(&mut draft, 10, &TreeItem::File(blob)).into();
    hub.push(VOLUNTEER, (submission, draft)).unwrap();
}

#[test]
fn a_tree_cannot_be_passed_off_as_a_statement() {
    let mut bench = Bench::new();
    let (submission, mut draft) = Bench::submission("t", "patch");
    let statement = Link::new(one_blob_a_thousand_times(&mut draft).id());
    let record = (Submission { statement, drifted: true, ..submission }, draft);
    bench.refuses(VOLUNTEER, record, "not a valid node");
}

#[test]
fn only_a_key_with_another_role_may_send_a_manifest_that_unpacks_a_hundredfold() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let policy = signed(OPERATOR, (Policy::default(), Draft::default()));
    for (mut upload, status) in [(Bench::upload("t", "patch"), 413), (policy, 200)] {
        upload.objects.put_blob(vec![0; 4 << 20]);
        assert_eq!(push_without(&hub, &upload, &[]).0, status);
    }
}

#[test]
fn a_staged_upload_that_admission_refuses_is_dropped() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let refused = Bench::submission("unknown", &"line\n".repeat(20_000));
    assert_eq!(code(hub.push(VOLUNTEER, refused)), Code::Drift);
    assert_eq!(bench.dir.path().join("hub/uploads").read_dir().unwrap().count(), 0);
}

fn connect(hub: &Hub, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(hub.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

/// Fails unless the hub hangs up.
fn rest_of(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    match stream.read_to_string(&mut answer) {
        Err(error) if error.kind() != std::io::ErrorKind::ConnectionReset => panic!("{error}"),
        _ => answer,
    }
}

#[test]
fn a_client_that_falls_silent_in_its_head_or_its_body_is_cut_off() {
    let bench = Bench::new();
    let hub = Hub::with(&bench, |it| it.patience = Duration::from_secs(1));
    let head = "POST /v1/push HTTP/1.1\r\nhost: hub\r\ncontent-length: 100\r\n";
    let [silent, in_head, in_body] =
        ["", head, &format!("{head}\r\nsome")].map(|sent| connect(&hub, sent));
    assert!(!rest_of(silent).contains("200") && !rest_of(in_head).contains("200 OK"));
    assert!(rest_of(in_body).contains("took too long"));
}

#[test]
fn past_the_limit_on_connections_the_oldest_gives_way() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    // The hub and its clients share this process's limit on open files.
    rustix::process::setrlimit(rustix::process::Resource::Nofile, {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        rustix::process::Rlimit { current: limit.maximum, ..limit }
    })
    .unwrap();
    let mut idle: Vec<_> = (0..520).map(|_| connect(&hub, "")).collect();
    hub.push(VOLUNTEER, Bench::submission("t", "patch")).unwrap();
    assert_eq!(rest_of(idle.remove(0)), "");
}

#[test]
fn stalled_bodies_without_a_key_leave_room_for_pushes() {
    let bench = Bench::new();
    let (hub, id, mebibyte) = (Hub::over(&bench), Id::of(b"unasked"), vec![0; 1 << 20]);
    let stall = |request: &str, length: usize| {
        let head =
            format!("{request} HTTP/1.1\r\nhost: hub\r\ncontent-length: {}\r\n\r\n", length << 20);
        let mut stream = connect(&hub, &head);
        // Those past the strangers' share are cut off.
        let is_taken = (1..length).all(|_| stream.write_all(&mebibyte).is_ok());
        (stream, is_taken)
    };
    let uploads = [(); 4].map(|()| stall(&format!("PUT /v1/uploads/{id}/{id}"), 256));
    let manifests = [(); 6].map(|()| stall("POST /v1/push", 32));
    assert!(uploads.iter().all(|it| it.1) && manifests.iter().any(|it| !it.1));
    assert!(hub.client().push(&large(["one two three ", "four five six "]).0).unwrap().new);
}
