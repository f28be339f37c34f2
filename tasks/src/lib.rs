//! The datasets, models and training loop of odesweep
