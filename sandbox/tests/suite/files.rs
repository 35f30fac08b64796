use benchproof_objects::{Entry, Files, FilesLimit, RelativePath};
use benchproof_sandbox::Error;

use crate::subject::{Subject, files, sh};

pub(crate) fn files_cross_byte_for_byte(subject: &Subject) {
    let mut sent = Files::new();
    sent.add_file("binary", (0..=255).cycle().take(1 << 20).collect::<Vec<u8>>()).unwrap();
    sent.add_file("a b/-caf\u{e9}.txt", &b"Latin-1 \xe9\r\nno last newline"[..]).unwrap();
    sent.add_file(&["long"; 60].join("/"), "").unwrap();
    sent.add_executable("run.sh", "#!/bin/sh\necho ran\n").unwrap();
    sent.insert(RelativePath::new("empty").unwrap(), Entry::Folder).unwrap();
    let link = Entry::Symlink { target: "../elsewhere".into() };
    sent.insert(RelativePath::new("link").unwrap(), link).unwrap();

    let (session, limit) = (subject.start(), FilesLimit::default());
    session.copy_in("/new/-folder", &sent).unwrap();
    let taken = session.copy_out("/new/-folder/", limit).unwrap().unwrap();
    let changed = sent.iter().filter(|(path, entry)| taken.get(path.as_str()) != Some(entry));
    assert_eq!(changed.map(|(path, _)| path.as_str()).collect::<Vec<_>>(), [""; 0]);
    assert!(taken == sent);
    assert_eq!(sh(&session, "/new/-folder/run.sh"), "ran\n");
    assert!(session.copy_out("/new/-folder/run.sh", limit).unwrap().is_none());
    for absent in ["/missing/deeper", "/new/-folder/run.sh/below"] {
        assert!(session.copy_out_named(absent, limit).unwrap().is_empty());
    }

    session.copy_in("/", &files(&[("tmp/note", "old")])).unwrap();
    session.copy_in("/tmp", &files(&[("note", "new")])).unwrap();
    assert_eq!(sh(&session, "cat /tmp/note; stat -c ' %a' /tmp"), "new 1777\n");
    for path in ["relative", "/app/../etc"] {
        assert!(matches!(session.copy_in(path, &Files::new()), Err(Error::BadRequest { .. })));
    }
}

pub(crate) fn symlinks_never_lead_to_the_host(subject: &Subject) {
    let host = tempfile::tempdir().unwrap();
    std::fs::write(host.path().join("private"), "the host's").unwrap();
    let (session, outside) = (subject.start(), host.path().display());
    sh(&session, &format!("ln -s {outside} folder; ln -s {outside}/private file; mkfifo pipe"));
    for path in ["/app/file", "/app/folder/private", "/app/pipe"] {
        assert_eq!(session.read_file(path, 100).unwrap(), None);
    }
    let taken = session.copy_out("/app", FilesLimit::default()).unwrap().unwrap();
    assert_eq!(taken.get("folder"), Some(&Entry::Symlink { target: outside.to_string() }));

    sh(&session, &format!("mkdir -p {outside}"));
    // Whether this is refused or lands inside the sandbox, the host is left alone.
    let _ = session.copy_in("/app/folder", &files(&[("private", "overwritten")]));
    assert_eq!(std::fs::read_to_string(host.path().join("private")).unwrap(), "the host's");
}

pub(crate) fn content_past_the_limit_is_the_tasks_fault(subject: &Subject) {
    let session = subject.start();
    sh(&session, "truncate -s 500G huge; mkdir many; touch many/{1..20}; echo small >small");
    let huge = session.read_file("/app/huge", 1 << 20).unwrap_err();
    let many = session.copy_out("/app/many", FilesLimit { bytes: 100, entries: 10 }).unwrap_err();
    for error in [huge, many] {
        assert!(matches!(error, Error::Content { .. }) && !error.is_environment(), "{error:?}");
    }
    assert_eq!(session.read_file("/app/small", 6).unwrap().unwrap(), "small\n");
}

pub(crate) fn sessions_share_nothing(subject: &Subject) {
    let (first, second) = (subject.start(), subject.start());
    sh(&first, "touch /app/mark /tmp/mark /etc/mark /dev/shm/mark ~/mark");
    assert_eq!(sh(&second, "shopt -s nullglob; echo /{app,tmp,etc,dev/shm,root}/mar[k]"), "\n");
}

pub(crate) fn way_is_made_for_a_folder_or_a_file(subject: &Subject) {
    let session = subject.start();
    sh(&session, "mkdir -p full/a gone/a kept; touch full/.b file kept/c; ln -s kept link");
    for (name, for_folder) in
        [("full", true), ("gone", false), ("file", true), ("link", true), ("absent", true)]
    {
        session.make_way(&format!("/app/{name}"), for_folder).unwrap();
    }
    assert_eq!(sh(&session, "find . -mindepth 1 | sort"), "./full\n./kept\n./kept/c\n");
}
