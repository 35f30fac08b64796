use std::time::Duration;

use benchproof_runner::{AgentChoice, Job, remove_builds};
use sha2::{Digest, Sha256};

use crate::support::*;

#[test]
fn a_download_is_checked_fetched_once_and_healed() {
    const PROGRAM: &str = "#!/bin/sh\necho the real one";
    let (volunteer, server) = (Volunteer::new(), Server::saying(PROGRAM));
    let run_with = |sha256: &str| {
        let each = |value: &str| format!("{{amd64 = '{value}', arm64 = '{value}'}}");
        let (url, sha256) = (each(&format!("http://{}/agent", server.address)), each(sha256));
        let build = format!("[build]\nversion = '1.2.3'\nurl = {url}\nsha256 = {sha256}");
        run(&Job::new(&task(), &volunteer.agent("/benchproof/program/agent", &build)))
    };
    let digest = hex::encode(Sha256::digest(PROGRAM));
    assert_says(failure(run_with(&"0".repeat(64))), &format!("its SHA-256 is {digest}"));

    let (first, second) = (run_with(&digest).unwrap(), run_with(&digest).unwrap());
    assert_eq!(text(&second.files, "stdout.txt"), "the real one\n");
    assert_eq!((first.agent.version.as_deref(), &first.agent), (Some("1.2.3"), &second.agent));
    assert_eq!(server.requests().len(), 2);

    let builds = volunteer.path("home/builds").read_dir().unwrap().flatten();
    for pack in builds.flat_map(|it| it.path().join("store/packs").read_dir()).flatten().flatten() {
        std::fs::write(pack.path(), "damaged").unwrap();
    }
    assert_eq!(run_with(&digest).unwrap().agent, first.agent);
    assert_eq!(server.requests().len(), 3);

    volunteer.write("home/builds/not ours/notes", "");
    let removed = |unused| remove_builds(&volunteer.machine, unused).unwrap().len();
    assert_eq!((removed(Duration::from_secs(3600)), removed(Duration::ZERO)), (1, 1));
    assert!(volunteer.path("home/builds/not ours/notes").exists());
}

mod with_tools {
    use std::io::Write;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use base64::Engine;
    use benchproof_objects::Files;
    use serde_json::json;
    use sha2::Sha512;

    use super::*;

    /// `tool` needs `peer`, which needs `last`. All three can do without `absent`.
    fn manifest(name: &str, version: &str) -> serde_json::Value {
        let needed = if name == "tool" { "peer" } else { "last" };
        json!({
            "name": name, "version": version, "scripts": {"postinstall": "exit 1"},
            "peerDependencies": {needed: "<3", "absent": "*"},
            "peerDependenciesMeta": {"absent": {"optional": true}},
        })
    }

    fn tarball(name: &str, version: &str) -> Vec<u8> {
        let mut files = Files::new();
        files.add_file("package/package.json", manifest(name, version).to_string()).unwrap();
        files.add_executable("package/tool", format!("echo {version}")).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(&files.to_tar().unwrap()).unwrap();
        gzip.finish().unwrap()
    }

    /// Its latest is 2.0.0, and what it serves as 3.0.0 is not what it vouches for.
    fn registry(is_down: Arc<AtomicBool>) -> Server {
        Server::new(move |head, stream| {
            let path = head.split(' ').nth(1).unwrap_or_default();
            let name = path.split('/').nth(1).unwrap_or_default();
            if is_down.load(Ordering::Relaxed) || name == "absent" {
                return reply(stream, 404, b"{}");
            } else if let Some(version) =
                path.split_once("/-/").and_then(|it| it.1.strip_suffix(".tgz"))
            {
                return reply(stream, 200, &tarball(name, &version.replace("3.0.0", "6.6.6")));
            }
            let versions = ["1.0.0", "2.0.0", "3.0.0"].map(|version| {
                let hash = base64::engine::general_purpose::STANDARD
                    .encode(Sha512::digest(tarball(name, version)));
                let url = format!("http://{}/{name}/-/{version}.tgz", stream.local_addr().unwrap());
                let mut manifest = manifest(name, version);
                manifest["dist"] = json!({"tarball": url, "integrity": format!("sha512-{hash}")});
                (version.to_owned(), manifest)
            });
            let versions = serde_json::Map::from_iter(versions);
            let time = json!({"1.0.0": "2026-01-01T10:00:00Z", "2.0.0": "2026-02-01T10:00:00Z", "3.0.0": "2026-03-01T10:00:00Z"});
            let package = json!({"name": name, "dist-tags": {"latest": "2.0.0"}, "versions": versions, "time": time});
            reply(stream, 200, package.to_string().as_bytes());
        })
    }

    #[test]
    #[ignore = "needs npm"]
    fn a_version_is_pinned_latest_or_confirmed_through_the_users_npm_settings() {
        let (volunteer, is_down) = (Volunteer::new(), Arc::<AtomicBool>::default());
        let registry = registry(is_down.clone());
        let settings = "update-notifier=false\nfetch-retries=0";
        volunteer.write(".npmrc", format!("registry=http://{}/\n{settings}", registry.address));
        let version_run = |version: Option<&str>, confirmed: Option<&str>| {
            let (version, confirmed_version) = (version.map(Into::into), confirmed.map(Into::into));
            let choice = AgentChoice { version, confirmed_version, ..Default::default() };
            let agent = volunteer.load(
                "/benchproof/program/node_modules/tool/tool",
                "build.npm = 'tool'",
                choice,
            )?;
            let evidence = run(&Job::new(&task(), &agent))?;
            assert_eq!(
                evidence.agent.version.as_deref(),
                Some(text(&evidence.files, "stdout.txt").trim())
            );
            Ok(evidence.agent.version.unwrap().to_string())
        };
        assert_eq!(version_run(None, Some("1.0.0")).unwrap(), "2.0.0");
        assert_eq!(version_run(Some("1.0.0"), None).unwrap(), "1.0.0");
        assert_says(failure(version_run(Some("3.0.0"), None)), "integrity");
        assert_says(failure(version_run(Some("^1.0.0"), None)), "needs an exact version");

        is_down.store(true, Ordering::Relaxed);
        assert_eq!(version_run(None, Some("1.0.0")).unwrap(), "1.0.0");
        assert_says(failure(version_run(None, None)), "none is pinned or confirmed");
    }

    #[test]
    #[ignore = "needs npm"]
    fn peers_come_too_as_they_were_on_the_pinned_day() {
        let (volunteer, registry) = (Volunteer::new(), registry(Arc::default()));
        volunteer.write(
            ".npmrc",
            format!("registry=http://{}/\nupdate-notifier=false", registry.address),
        );
        for (as_of, expected) in
            [("", "2.0.0\n2.0.0\n1.0.0\n"), ("as_of = '2026-01-01'", "1.0.0\n1.0.0\n1.0.0\n")]
        {
            let command = "for tool in /benchproof/program/node_modules/*/tool; do $tool; done";
            let agent = volunteer
                .agent(command, &format!("[build]\nnpm = 'tool'\nversion = '1.0.0'\n{as_of}"));
            assert_eq!(
                text(&run(&Job::new(&task(), &agent)).unwrap().files, "stdout.txt"),
                expected
            );
        }
    }
}
