//! Has a launched Chromium trust further certificates.
//!
//! They go into a trust store of its own. Chromium's flag for trusted keys would accept any chain that merely holds the
//! certificate, which anyone can append.

use anyhow::{Context, bail, ensure};
use bucle_core::files::read_capped;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::path::Path;
use std::process::{Command, Stdio};

const MAX_FILE: u64 = 1 << 20;
const DER_SEQUENCE: u8 = 0x30;
pub const CERTUTIL_ADVICE: &str =
    "trusting a certificate takes `certutil`; install libnss3-tools on Debian or Ubuntu, or nss-tools on Fedora";

pub type Certificate = CertificateDer<'static>;

/// From PEM, with any number of them, or from DER.
pub fn read_certificates(path: &Path) -> anyhow::Result<Vec<Certificate>> {
    let reading = || {
        if let Some(advice) = bucle_os::browsers::how_to_trust() {
            bail!("the browser asks this system's own store; {advice}");
        }
        let bytes = read_capped(path, MAX_FILE)?;
        let mut found = Certificate::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>()?;
        if found.is_empty() && bytes.first() == Some(&DER_SEQUENCE) {
            found.push(bytes.into());
        }
        let is_sound = |certificate| rustls::server::ParsedCertificate::try_from(certificate).is_ok();
        ensure!(found.iter().any(is_sound), "it holds no certificate in PEM or DER");
        Ok(found)
    };
    reading().with_context(|| format!("cannot trust {}", path.display()))
}

/// Chromium looks for the store in its home folder.
pub fn create_store(home: &Path, certificates: &[Certificate]) -> anyhow::Result<()> {
    let store = home.join(".pki/nssdb");
    std::fs::create_dir_all(&store)?;
    let certutil = |arguments: &[&str]| {
        let mut command = Command::new("certutil");
        command.arg("-d").arg(format!("sql:{}", store.display())).args(arguments);
        let ran = command.current_dir(&store).stdin(Stdio::null()).output().context(CERTUTIL_ADVICE)?;
        ensure!(
            ran.status.success(),
            "a certificate cannot be trusted: {}",
            String::from_utf8_lossy(&ran.stderr).trim()
        );
        Ok(())
    };
    certutil(&["-N", "--empty-password"])?;
    for (number, certificate) in certificates.iter().enumerate() {
        let name = format!("trusted-{number}");
        std::fs::write(store.join(&name), certificate)?;
        // As an authority, and as a server's own certificate.
        certutil(&["-A", "-n", &name, "-t", "CP,,", "-i", &name])?;
    }
    Ok(())
}
