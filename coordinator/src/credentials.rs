//! What lets clients find and trust the same coordinator across its restarts.

use std::path::Path;
use std::{fs, io};

use odesweep_proto::{Access, CERTIFICATE_NAME};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};
use tonic::transport::{Identity, ServerTlsConfig};

use crate::{CoordinatorError, Folder, OwnCertificate};

/// Letters and digits: 238 bits.
const TOKEN_LENGTH: usize = 40;

/// A coordinator's tokens, certificate and private key. It has no `Debug`, which keeps them out of logs.
#[derive(Serialize, Deserialize)]
pub struct Credentials {
    /// 0 until the coordinator has listened once.
    pub(crate) port: u16,
    pub(crate) token: String,
    pub(crate) worker_token: String,
    certificate: String,
    private_key: String,
    #[serde(skip)]
    server_name: Option<String>,
}

impl Credentials {
    /// The file's name in a coordinator's folder.
    pub const FILE_NAME: &str = "credentials.json";

    /// Those of a folder, which are made and saved, with the folder, if there are none.
    pub fn of(folder: &Folder) -> Result<Self, CoordinatorError> {
        let path = folder.path().join(Self::FILE_NAME);
        if path.exists() {
            return Self::read(&path);
        }
        let signed = rcgen::generate_simple_self_signed([CERTIFICATE_NAME.to_owned()])?;
        let token = || Alphanumeric.sample_string(&mut rand::rng(), TOKEN_LENGTH);
        let credentials = Self {
            port: 0,
            token: token(),
            worker_token: token(),
            certificate: signed.cert.pem(),
            private_key: signed.signing_key.serialize_pem(),
            server_name: None,
        };
        folder.create()?;
        credentials.save(folder)?;
        Ok(credentials)
    }

    /// Writes the folder's two access files, and gives the owner's.
    pub fn write_access(&self, folder: &Folder, address: &str) -> Result<Access, CoordinatorError> {
        folder.write_secret(Access::WORKER_FILE_NAME, &self.worker_access(address))?;
        let access = Access { token: self.token.clone(), ..self.worker_access(address) };
        folder.write_secret(Access::FILE_NAME, &access)?;
        Ok(access)
    }

    /// What lets a worker in, and allows nothing else.
    pub fn worker_access(&self, address: &str) -> Access {
        Access {
            address: address.to_owned(),
            token: self.worker_token.clone(),
            certificate: self.certificate.clone(),
            server_name: self.server_name.clone(),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, CoordinatorError> {
        let json = fs::read(path).map_err(CoordinatorError::at(path))?;
        // serde's message can quote the file.
        let malformed = |_| io::Error::other("it is not a coordinator's credentials.json");
        serde_json::from_slice(&json).map_err(malformed).map_err(CoordinatorError::at(path))
    }

    pub(crate) fn save(&self, folder: &Folder) -> Result<(), CoordinatorError> {
        folder.write_secret(Self::FILE_NAME, self)
    }

    /// The same tokens under the user's certificate.
    pub(crate) fn with(self, own: &OwnCertificate) -> Result<Self, CoordinatorError> {
        let read = |path| fs::read_to_string(path).map_err(CoordinatorError::at(path));
        let certificate = read(&own.chain)?;
        if certificate.contains("PRIVATE KEY") {
            let leak = "it holds a private key, and would be copied into every access file";
            return Err(CoordinatorError::at(&own.chain)(io::Error::other(leak)));
        }
        let server_name = Some(own.name.clone());
        Ok(Self { certificate, private_key: read(&own.key)?, server_name, ..self })
    }

    pub(crate) fn tls(&self) -> ServerTlsConfig {
        ServerTlsConfig::new().identity(Identity::from_pem(&self.certificate, &self.private_key))
    }
}
