//! The user's logins to registries.

use docker_credential::DockerCredential;
use oci_client::Reference;

/// The name under which Docker keeps the login for its own registry.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// From `docker login`, or the credential helper that Docker's settings name.
pub(crate) fn login_for(reference: &Reference) -> Option<(String, String)> {
    let server =
        if reference.registry() == "docker.io" { DOCKER_HUB } else { reference.registry() };
    match docker_credential::get_credential(server).ok()? {
        DockerCredential::UsernamePassword(name, password) => Some((name, password)),
        DockerCredential::IdentityToken(token) => Some(("<token>".into(), token)),
    }
}
