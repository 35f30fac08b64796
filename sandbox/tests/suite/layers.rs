use benchproof_formats::Bulk;
use benchproof_formats::layer::{Layer, LayerWriter, Running};
use benchproof_formats::scrub::Scrubber;
use benchproof_sandbox::{Baseline, Error, Looks, Root, Session};

use crate::subject::{Subject, files, sh};

fn changes_since(baseline: &Baseline, session: &Session) -> Result<Bulk<'static>, Error> {
    let difference = baseline.between(&baseline.first, &baseline.look(session)?)?;
    let (mut bulk, scrubber) = (Bulk::default(), Scrubber::default());
    let mut layer = LayerWriter::new(&mut bulk, "main", &scrubber);
    session.capture(difference, &mut layer)?;
    layer.finish(Running::default())?;
    Ok(bulk)
}

fn apply(bulk: &Bulk<'_>, session: &Session) {
    let layer = Layer::read(bulk, "main").unwrap().unwrap();
    session.apply(&[&layer], &|it| Some(it.clone()), &[], &Looks::new()).unwrap();
}

pub(crate) fn random_changes_come_back_from_their_layer(subject: &Subject) {
    let of_image = "/etc/apt /etc/security /usr/share/doc/bash /usr/share/lintian";
    let tops =
        format!("/app {}", if matches!(subject.root, Root::Image(_)) { of_image } else { "" });
    let script = files(&[("it.py", include_str!("change_at_random.py"))]);
    for seed in 1..=4 {
        let [first, second] = [(); 2].map(|()| {
            let session = subject.start();
            session.copy_in("/benchproof", &script).unwrap();
            sh(&session, &format!("python3 /benchproof/it.py change -{seed}0 60 /app"));
            sh(&session, "find /app -exec touch -hd @1000 {} +");
            session
        });
        let list = |session| sh(session, &format!("python3 /benchproof/it.py list {tops}"));
        let baseline = first.baseline(Vec::new(), None).unwrap();
        sh(&first, &format!("python3 /benchproof/it.py change {seed} {} {tops}", seed * seed * 20));
        let changed = list(&first);
        assert_ne!(changed, list(&second));
        apply(&changes_since(&baseline, &first).unwrap(), &second);
        let applied = list(&second);
        let differing = changed.lines().zip(applied.lines()).find(|(one, other)| one != other);
        assert_eq!((differing, changed.len()), (None, applied.len()), "seed {seed}");
    }
}

pub(crate) fn nothing_is_written_through_a_link(subject: &Subject) {
    let outside = tempfile::tempdir().unwrap();
    std::fs::write(outside.path().join("kept"), "the host's").unwrap();
    let (path, first, second) = (outside.path().display(), subject.start(), subject.start());
    sh(&first, "mkdir dir; touch dir/kept");
    let baseline = first.baseline(Vec::new(), None).unwrap();
    sh(&first, &format!("rm dir/kept; echo new | tee dir/new file; ln -s {path}/kept link"));
    sh(&second, &format!("mkdir -p {path}; echo own >{path}/kept; ln -s {path} dir"));
    sh(&second, &format!("ln -s {path}/kept file"));

    let layer = changes_since(&baseline, &first).unwrap();
    assert_eq!(layer.stream_length("layers/main/content").unwrap(), 8);
    apply(&layer, &second);
    assert_eq!(sh(&second, &format!("cat dir/* file link; ls {path}")), "new\nnew\nown\nkept\n");
    assert_eq!(std::fs::read_to_string(outside.path().join("kept")).unwrap(), "the host's");
    assert_eq!(outside.path().read_dir().unwrap().count(), 1);
}

pub(crate) fn a_layer_past_the_limit_is_refused_unread(subject: &Subject) {
    let session = subject.start();
    let baseline = session.baseline(Vec::new(), None).unwrap();
    // Reading it would outlast any test run.
    sh(&session, "truncate -s 8T sparse");
    let said = changes_since(&baseline, &session).err().unwrap().to_string();
    assert!(said.contains("past the limit of 8589934592 bytes"), "{said}");
}
