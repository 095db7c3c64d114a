//! Recording an environment's problems.

use super::Environment;
use crate::puppet::check::{self, Baseline, CheckOptions};
use crate::puppet::error::Error;
use crate::puppet::outline::Detail;

impl<H> Environment<H> {
    /// Records all that [`check`](Self::check) would report. A baseline in `options` is ignored.
    ///
    /// # Errors
    ///
    /// As for `check`. Also if the record would be incomplete, because a read failed or there are
    /// [too many problems](Error::TooManyProblems).
    pub fn baseline(&self, options: &CheckOptions) -> Result<Baseline, Error> {
        self.needs(Detail::Whole)?;
        check::record(&self.opened.resolver, &self.opened.others, options)
    }
}
