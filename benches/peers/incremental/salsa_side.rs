//! The compiler on salsa, with a dashmap from names to its inputs.

use std::sync::Arc;

use dashmap::DashMap;
use foldhash::fast::RandomState;
use salsa::Setter;

use crate::keys::Key;
use crate::project::{Compiler, File, Package, Parse, Project};

/// A kind of key for which there is a compiler on salsa, whose databases cannot be generic.
pub trait SalsaKey: Key {
    type Salsa: Compiler<Self>;
}

#[salsa::input]
struct Input {
    #[returns(copy)]
    file: File,
}

macro_rules! compiler {
    ($module:ident, $key:ty) => {
        mod $module {
            use super::*;

            impl SalsaKey for $key {
                type Salsa = Salsa;
            }

            #[salsa::db]
            #[derive(Clone)]
            pub struct Salsa {
                storage: salsa::Storage<Self>,
                project: &'static Project<$key>,
                inputs: Arc<DashMap<<$key as ToOwned>::Owned, Input, RandomState>>,
            }

            #[salsa::db]
            impl salsa::Database for Salsa {}

            #[salsa::db]
            trait Db: salsa::Database {
                fn this(&self) -> &Salsa;
            }

            #[salsa::db]
            impl Db for Salsa {
                fn this(&self) -> &Self {
                    self
                }
            }

            #[salsa::tracked(returns(copy))]
            fn parse(db: &dyn Db, input: Input) -> Parse {
                db.this().project.parse(input.file(db))
            }

            #[salsa::tracked(returns(copy))]
            fn link(db: &dyn Db, input: Input) -> u64 {
                let this = db.this();
                this.project.link(parse(db, input), |name| this.link_by_name(name))
            }

            #[salsa::tracked(returns(copy))]
            fn package(db: &dyn Db, first: u32, last: u32, is_flat: bool) -> u64 {
                let this = db.this();
                let link = |name: &$key| this.link_by_name(name);
                this.project.package((first, last, is_flat), link, |part| this.package(part))
            }

            impl Salsa {
                fn link_by_name(&self, name: &$key) -> u64 {
                    let input = *self.inputs.get(name).unwrap();
                    link(self, input)
                }
            }

            impl Compiler<$key> for Salsa {
                fn new(project: &'static Project<$key>) -> Self {
                    Self { storage: salsa::Storage::default(), project, inputs: Arc::default() }
                }

                fn write(&mut self, file: File) {
                    let name = self.project.name(file.module);
                    let known = self.inputs.get(name).map(|input| *input);
                    match known {
                        Some(input) => _ = input.set_file(self).to(file),
                        None => _ = self.inputs.insert(name.to_owned(), Input::new(self, file)),
                    }
                }

                fn link(&self, module: u32) -> u64 {
                    self.link_by_name(self.project.name(module))
                }

                fn package(&self, (first, last, is_flat): Package) -> u64 {
                    package(self, first, last, is_flat)
                }
            }
        }
    };
}

compiler!(by_text, str);
compiler!(by_path, std::path::Path);
compiler!(by_number, u64);
compiler!(by_pair, (u32, u32));
