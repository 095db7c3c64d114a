//! Lists all that any lookup could list, and finds every file that one could read.
//!
//! A seal and an index are both made from a survey, so neither can lack what the other has.

use std::path::PathBuf;

use super::area::{Area, Walk, walk_area};
use super::{Directory, Layout};
use crate::puppet::error::{Error, Result};
use crate::puppet::files::{FileType, Format, Parsed};

pub(crate) type Surveyed = Vec<(PathBuf, Format)>;

/// A fault of the tree is left for the lookups that meet it. A passing failure stops the survey.
fn tolerate<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.is_lasting() || matches!(error, Error::Refused { .. }) => {
            Ok(T::default())
        }
        result => result,
    }
}

impl Layout {
    /// The environment's own code.
    pub(crate) fn survey_environment(&self) -> Result<Surveyed> {
        let mut surveyed = Surveyed::new();
        self.puppetfile();
        self.add(&mut surveyed, Area::Main, self.walk_main())?;
        for area in Area::COMMON.into_iter().chain([Area::Generated]) {
            self.add(&mut surveyed, area, walk_area(&self.files, self.files.root(), None, area))?;
        }
        Ok(surveyed)
    }

    /// One directory on the modulepath, whether or not it is a module.
    pub(crate) fn survey_directory(&self, directory: Directory<'_>) -> Result<Surveyed> {
        let mut surveyed = Surveyed::new();
        let path = self.path_of(directory);
        tolerate(self.module_in(directory))?;
        for area in Area::COMMON.into_iter().chain([Area::Manifests, Area::RubyTypes]) {
            self.add(&mut surveyed, area, walk_area(&self.files, &path, None, area))?;
        }
        Ok(surveyed)
    }

    fn add(&self, surveyed: &mut Surveyed, area: Area, walk: Result<Walk>) -> Result<()> {
        let walk = tolerate(walk)?;
        for (_, error) in walk.unlisted {
            tolerate::<()>(Err(error))?;
        }
        for found in walk.found.into_iter().filter(|found| found.file_type == FileType::File) {
            let format = area.format(&found.path);
            // A task's metadata may name files in any module's directories.
            if format == Format::Json
                && let Some(Parsed::Json(bytes)) =
                    tolerate(self.files.parse(&found.path, format).map(Some))?
            {
                tolerate(self.check_task(&found.path, Some(&bytes)))?;
            }
            surveyed.push((found.path, format));
        }
        Ok(())
    }
}
