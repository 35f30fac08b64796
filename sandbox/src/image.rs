/// An image, pinned by its content. Digests are SHA-256, in bare lower-case hex.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The name that it was pinned under, such as `python:3.12`.
    pub name: String,
    /// Such as `linux/amd64`.
    pub platform: String,
    pub config: String,
    /// Of the uncompressed layers, bottom first.
    pub layers: Vec<String>,
    /// Of the manifest in the registry that `name` points to, if it came from one.
    pub registry_digest: Option<String>,
}
