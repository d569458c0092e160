//! Split DWARF, as `clang -gsplit-dwarf` writes it.
//!
//! The module keeps only the line table and a skeleton of each compilation unit. The rest of a unit,
//! which says what was inlined where, is in a `.dwo` file that the skeleton names, or in a package,
//! `MODULE.dwp`, that holds all of them. An id ties each split unit to its skeleton.

use super::reader::{Reader, check_depth, damaged, text};
use super::{Image, Sections, files};
use addr2line::SplitDwarfLoad;
use gimli::{Dwarf, DwarfPackage, DwoId, SectionId};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct SplitUnits {
    /// The file that has the skeletons.
    module: PathBuf,
    package: OnceCell<Result<Option<DwarfPackage<Reader>>, String>>,
    /// Failures are kept too, so that a file is read once and not for each address.
    loaded: FxHashMap<DwoId, Result<Arc<Dwarf<Reader>>, String>>,
}

impl SplitUnits {
    pub fn new(module: &Path) -> SplitUnits {
        SplitUnits { module: module.into(), package: OnceCell::new(), loaded: FxHashMap::default() }
    }

    pub fn load(&mut self, wanted: &SplitDwarfLoad<Reader>) -> Result<Arc<Dwarf<Reader>>, String> {
        let load = || {
            let package = self.package.get_or_init(|| read_package(&self.module)).as_ref()?;
            let packaged = package.as_ref().map(|it| it.find_cu(wanted.dwo_id, &wanted.parent));
            let unit = match packaged.transpose().map_err(damaged)?.flatten() {
                Some(unit) => unit,
                None => read_dwo(&self.module, wanted)?,
            };
            check_depth(&unit).map(|()| Arc::new(unit))
        };
        self.loaded.entry(wanted.dwo_id).or_insert_with(load).clone()
    }
}

fn read_package(module: &Path) -> Result<Option<DwarfPackage<Reader>>, String> {
    let path = module.with_added_extension("dwp");
    if !path.exists() {
        return Ok(None);
    }
    let (path, bytes) = files::read_debug_file(path)?;
    let image = bytes.into();
    let sections = Sections::of(&path, &image)?;
    let section = |id| Ok(split_section(&sections, &image, id));
    DwarfPackage::load(section, sections.reader(&image, "")).map(Some).map_err(damaged)
}

/// Looks beside the module, and then where the compiler wrote the file.
fn read_dwo(module: &Path, wanted: &SplitDwarfLoad<Reader>) -> Result<Dwarf<Reader>, String> {
    let name = text(&wanted.path);
    let recorded = Path::new(&text(&wanted.comp_dir)).join(&name);
    let read = |(path, bytes): (PathBuf, Vec<u8>)| {
        let image = bytes.into();
        let sections = Sections::of(&path, &image)?;
        let mut dwo =
            Dwarf::load(|id| Ok(split_section(&sections, &image, id))).map_err(damaged)?;
        dwo.make_dwo(&wanted.parent);
        let header = dwo.units().next().map_err(damaged)?;
        let unit = header.map(|header| dwo.unit(header)).transpose().map_err(damaged)?;
        match unit.and_then(|unit| unit.dwo_id) == Some(wanted.dwo_id) {
            true => Ok(dwo),
            false => Err(format!("{} is from another build", path.display())),
        }
    };
    files::read_beside(module, &name).and_then(read).or_else(|error| {
        let is_dwo = recorded.extension().is_some_and(|extension| extension == "dwo");
        if is_dwo && recorded.exists() {
            files::read_debug_file(recorded).and_then(read)
        } else {
            Err(error)
        }
    })
}

fn split_section(sections: &Sections, image: &Image, id: SectionId) -> Reader {
    sections.reader(image, id.dwo_name().unwrap_or_default())
}
