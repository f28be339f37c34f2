//! Tables as text.

mod csv;
mod digits;
mod markdown;
mod sheet;
mod terminal;
