use rustls::crypto::CryptoProvider;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
pub fn tls_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Must come before any HTTP client is built, since they are compiled without a provider.
pub fn install_tls() {
    // It fails only if there is one already.
    drop(tls_provider().install_default());
}
