use std::sync::Arc;

use benchproof_objects::Files;
use benchproof_sandbox::{Command, Kind, Limits, Root, Sandbox, Session, Spec, connect};

pub(crate) const BASE_IMAGE: &str = "benchproof-base:bookworm";

/// A sandbox, and the root that scenarios start from in it.
pub(crate) struct Subject {
    pub(crate) sandbox: Arc<dyn Sandbox>,
    pub(crate) root: Root,
}

impl Subject {
    #[cfg(target_os = "linux")]
    pub(crate) fn builtin() -> Self {
        Self { sandbox: connect(Kind::Builtin).unwrap().into(), root: Root::Host(Files::new()) }
    }

    pub(crate) fn docker() -> Self {
        assert!(std::env::var_os("DOCKER_HOST").is_some(), "set DOCKER_HOST to a test engine");
        let sandbox = connect(Kind::Docker).unwrap();
        let image = sandbox.find(BASE_IMAGE).unwrap().unwrap();
        Self { sandbox: sandbox.into(), root: Root::Image(image) }
    }

    pub(crate) fn spec(&self) -> Spec {
        Spec { workdir: Some("/app".into()), ..Spec::new(self.root.clone()) }
    }

    pub(crate) fn start(&self) -> Session {
        self.limited(Limits::default())
    }

    pub(crate) fn limited(&self, limits: Limits) -> Session {
        self.sandbox.start(&Spec { limits, ..self.spec() }).unwrap()
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The standard output of a script that must succeed.
#[track_caller]
pub(crate) fn sh(session: &Session, script: &str) -> String {
    let output = session.exec(&Command::bash(script)).unwrap();
    assert!(output.success(), "{script}: {:?} {}", output.ending, text(&output.stderr));
    text(&output.stdout)
}

pub(crate) fn files(entries: &[(&str, &str)]) -> Files {
    let mut files = Files::new();
    entries.iter().for_each(|(path, text)| files.add_file(path, text.to_string()).unwrap());
    files
}

/// Every process's arguments, as `ps` would show them.
pub(crate) const ARGUMENTS: &str = r"cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '";

/// The output of a program on the host, which must succeed.
#[track_caller]
pub(crate) fn host(program: &str, arguments: &[&str]) -> String {
    let output = std::process::Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{program} {arguments:?}: {}", text(&output.stderr));
    text(&output.stdout).trim().to_owned()
}
