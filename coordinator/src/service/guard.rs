//! Who may call what.

use std::sync::Arc;

use subtle::ConstantTimeEq;
use tonic::service::Interceptor;
use tonic::{Request, Status};

use crate::Credentials;

/// What a token allows. Each role may do all that the ones before it may.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Worker,
    Owner,
}

/// Refuses a call without a good enough token, before any of its body is read. Loopback is no
/// exception: other people use the same login node.
#[derive(Clone)]
pub(super) struct Guard {
    needed: Role,
    tokens: Arc<[(Role, String); 2]>,
}

impl Guard {
    pub(super) fn new(needed: Role, credentials: &Credentials) -> Self {
        let tokens = [
            (Role::Owner, credentials.token.clone()),
            (Role::Worker, credentials.worker_token.clone()),
        ];
        Self { needed, tokens: Arc::new(tokens) }
    }

    /// Checks the value of an `authorization` header.
    pub(super) fn admit(&self, header: Option<&[u8]>) -> Result<(), Status> {
        let given = header.and_then(|header| header.strip_prefix(b"Bearer "));
        let is_given =
            |token: &str| given.is_some_and(|given| given.ct_eq(token.as_bytes()).into());
        match self.tokens.iter().find(|(_, token)| is_given(token)) {
            Some((role, _)) if *role >= self.needed => Ok(()),
            Some(_) => Err(Status::permission_denied("a worker's access file can only take work")),
            None => {
                Err(Status::unauthenticated("the access file's token is not this coordinator's"))
            }
        }
    }
}

impl Interceptor for Guard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        self.admit(request.metadata().get("authorization").map(|header| header.as_bytes()))?;
        Ok(request)
    }
}
