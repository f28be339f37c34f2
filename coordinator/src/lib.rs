//! The odesweep coordinator: scheduler, store and gRPC service
