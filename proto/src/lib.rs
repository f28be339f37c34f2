//! The odesweep.v1 gRPC protocol
