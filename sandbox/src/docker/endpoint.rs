//! Finds the engine as Docker's own command line does.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use bollard::{API_DEFAULT_VERSION, Docker};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Cause;

/// For the start of an answer. Loading a large image is one request.
const TIMEOUT_SECONDS: u64 = 3600;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    current_context: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Context {
    name: String,
    endpoints: HashMap<String, ContextEndpoint>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ContextEndpoint {
    host: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Endpoint {
    /// `None` is the platform's usual socket.
    pub(super) host: Option<String>,
    /// The folder of ca.pem, cert.pem and key.pem.
    tls: Option<PathBuf>,
}

impl Endpoint {
    pub(super) fn from_environment() -> Result<Self, Cause> {
        Self::find(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn find(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Cause> {
        let home = || env::home_dir().unwrap_or_default().join(".docker");
        let config = variable("DOCKER_CONFIG").map_or_else(home, PathBuf::from);
        let host = variable("DOCKER_HOST");
        let context = match (&host, variable("DOCKER_CONTEXT")) {
            (Some(_), _) => String::new(),
            (None, Some(context)) => context,
            (None, None) => {
                let settings = read_json::<Settings>(&config.join("config.json"))?;
                settings.unwrap_or_default().current_context
            }
        };
        if !matches!(context.as_str(), "" | "default") {
            return Self::of_context(&config.join("contexts"), &context);
        }
        let uses_tls = variable("DOCKER_TLS_VERIFY").or_else(|| variable("DOCKER_TLS")).is_some();
        let tls = uses_tls.then(|| variable("DOCKER_CERT_PATH").map_or(config, PathBuf::from));
        Ok(Self { host, tls })
    }

    fn of_context(contexts: &Path, name: &str) -> Result<Self, Cause> {
        for entry in fs::read_dir(contexts.join("meta")).into_iter().flatten().flatten() {
            let context = read_json::<Context>(&entry.path().join("meta.json"))?;
            if let Some(mut context) = context.filter(|context| context.name == name) {
                let host = context.endpoints.remove("docker").and_then(|endpoint| endpoint.host);
                let tls = contexts.join("tls").join(entry.file_name()).join("docker");
                return Ok(Self { host, tls: tls.is_dir().then_some(tls) });
            }
        }
        Err(format!("there is no Docker context {name:?} in {}", contexts.display()).into())
    }

    pub(super) fn client(&self) -> Result<Docker, Cause> {
        let client = match (&self.host, &self.tls) {
            (None, _) => Docker::connect_with_socket_defaults(),
            (Some(host), Some(folder)) if host.starts_with("tcp://") => {
                let [key, cert, ca] = ["key.pem", "cert.pem", "ca.pem"].map(|it| folder.join(it));
                Docker::connect_with_ssl(host, &key, &cert, &ca, 0, API_DEFAULT_VERSION)
            }
            (Some(host), None) if host.starts_with("tcp://") => {
                Docker::connect_with_http(host, 0, API_DEFAULT_VERSION)
            }
            (Some(host), _) => Docker::connect_with_host(host),
        };
        Ok(client?.with_timeout(std::time::Duration::from_secs(TIMEOUT_SECONDS)))
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>, Cause> {
    let named = |error: &dyn std::fmt::Display| format!("{}: {error}", file.display());
    let text = match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| named(&error))?,
    };
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(None),
        json => Ok(Some(serde_json::from_str(json).map_err(|error| named(&error))?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_comes_first_then_the_named_context_then_the_current_one() {
        let config = tempfile::tempdir().unwrap();
        for name in ["desktop", "remote"] {
            let folder = config.path().join("contexts/meta").join(format!("hash-of-{name}"));
            fs::create_dir_all(&folder).unwrap();
            let meta = serde_json::json!({"Name": name, "Endpoints": {"docker": {"Host": name}}});
            fs::write(folder.join("meta.json"), meta.to_string()).unwrap();
        }
        let certificates = config.path().join("contexts/tls/hash-of-remote/docker");
        fs::create_dir_all(&certificates).unwrap();
        let settings = "\u{feff}{\"currentContext\": \"desktop\"}\r\n";
        fs::write(config.path().join("config.json"), settings).unwrap();
        let find = |variables: &[(&str, &str)]| {
            let folder = [("DOCKER_CONFIG", config.path().to_str().unwrap())];
            let all: HashMap<_, _> = variables.iter().copied().chain(folder).collect();
            Endpoint::find(|name| all.get(name).map(|value| value.to_string()))
        };
        let at = |host: &str, tls| Endpoint { host: Some(host.into()), tls };

        assert_eq!(find(&[]).unwrap(), at("desktop", None));
        let remote = ("DOCKER_CONTEXT", "remote");
        assert_eq!(find(&[remote]).unwrap(), at("remote", Some(certificates)));
        assert_eq!(find(&[remote, ("DOCKER_HOST", "h")]).unwrap(), at("h", None));
        let secure = find(&[("DOCKER_HOST", "h"), ("DOCKER_TLS_VERIFY", "1")]).unwrap();
        assert_eq!(secure, at("h", Some(config.path().into())));
        let missing = find(&[("DOCKER_CONTEXT", "gone")]).unwrap_err();
        assert!(missing.to_string().contains("no Docker context \"gone\""));
    }
}
