use super::read::{merge, position, read};
use super::{Node, overrides};
use crate::error::{Fault, Location, Origin, SweepError};

/// A sweep's text and its overrides: what origins refer to.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    text: &'a str,
    overrides: &'a [String],
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, overrides: &'a [String]) -> Self {
        Self { text: text.trim_start_matches('\u{feff}'), overrides }
    }

    /// The file's tree with the overrides applied, in order.
    pub(crate) fn read(self) -> Result<Node, SweepError> {
        let mut root = read(self.text, &Origin::File).map_err(|((line, column), problem)| {
            SweepError { location: Location::File { line, column }, problem: Box::new(problem) }
        })?;
        merge(&mut root).map_err(|fault| self.locate(fault))?;
        for (index, text) in (0..).zip(self.overrides) {
            overrides::apply(&mut root, text, Origin::Override(index))
                .map_err(|fault| self.locate(fault))?;
        }
        Ok(root)
    }

    pub(crate) fn locate(self, Fault { origin, problem }: Fault) -> SweepError {
        let file = |(line, column)| Location::File { line, column };
        let location = match origin {
            Origin::File(n) => file(position(self.text, n)),
            Origin::Override(index) => Location::Override(self.overrides[index as usize].clone()),
            Origin::Default => file((1, 1)),
        };
        SweepError { location, problem }
    }
}
