//! Statistics and tables from the rows of an odesweep sweep
