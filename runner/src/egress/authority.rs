//! A certificate authority for one sandbox. Its key is never written anywhere.

use std::sync::Arc;

use benchproof_archive::tls_provider;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::error::Cause;

pub(super) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(super) fn new() -> Result<Self, Cause> {
        let mut root = CertificateParams::default();
        root.distinguished_name.push(DnType::CommonName, "benchproof sandbox");
        root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self(CertifiedIssuer::self_signed(root, KeyPair::generate()?)?))
    }

    pub(super) fn certificate(&self) -> String {
        self.0.pem()
    }

    pub(super) fn acceptor_for(&self, host: &str) -> Result<TlsAcceptor, Cause> {
        let (mut leaf, key) = (CertificateParams::new([host.to_owned()])?, KeyPair::generate()?);
        leaf.distinguished_name.push(DnType::CommonName, "benchproof proxy");
        // Python's strict checks ask for these.
        leaf.use_authority_key_identifier_extension = true;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = vec![leaf.signed_by(&key, &self.0)?.into()];
        let mut config = ServerConfig::builder_with_provider(tls_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}
