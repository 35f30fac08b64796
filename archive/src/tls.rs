/// Must come before any HTTP client is built, since they are compiled without a provider.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
pub fn install_tls() {
    // It fails only if there is one already.
    drop(rustls::crypto::ring::default_provider().install_default());
}
