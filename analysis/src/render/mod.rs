//! Tables in each format.

mod digits;
mod frame;
pub(crate) mod html;
pub(crate) mod latex;
mod markdown;
mod sheet;
mod terminal;
