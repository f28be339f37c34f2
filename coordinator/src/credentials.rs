//! What lets clients find and trust the same coordinator across its restarts.

use std::{fs, io};

use odesweep_proto::CERTIFICATE_NAME;
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};
use tonic::transport::{Identity, ServerTlsConfig};

use crate::{CoordinatorError, Folder};

const FILE_NAME: &str = "credentials.json";

/// Letters and digits: 238 bits.
const TOKEN_LENGTH: usize = 40;

/// Unlike the access file, this holds the private key and never leaves the folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Credentials {
    /// 0 until the coordinator has listened once.
    pub(crate) port: u16,
    pub(crate) token: String,
    pub(crate) certificate: String,
    private_key: String,
}

impl Credentials {
    pub(crate) fn load_or_generate(folder: &Folder) -> Result<Self, CoordinatorError> {
        let path = folder.path().join(FILE_NAME);
        match fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::generate(),
            loaded => loaded.map_err(CoordinatorError::at(&path)),
        }
    }

    fn generate() -> Result<Self, CoordinatorError> {
        let signed = rcgen::generate_simple_self_signed([CERTIFICATE_NAME.to_owned()])?;
        Ok(Self {
            port: 0,
            token: Alphanumeric.sample_string(&mut rand::rng(), TOKEN_LENGTH),
            certificate: signed.cert.pem(),
            private_key: signed.signing_key.serialize_pem(),
        })
    }

    pub(crate) fn save(&self, folder: &Folder) -> Result<(), CoordinatorError> {
        folder.write_secret(FILE_NAME, self)
    }

    pub(crate) fn tls(&self) -> ServerTlsConfig {
        ServerTlsConfig::new().identity(Identity::from_pem(&self.certificate, &self.private_key))
    }
}
