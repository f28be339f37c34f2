//! The odesweep worker: leases, slots and the data cache
