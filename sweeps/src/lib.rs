//! The sweep language of odesweep: checks, expansion and identity
