//! Decides whether a site is in the user's code or in a library. An allocation is attributed to the
//! nearest caller in the user's code.

use rustc_hash::FxHashMap;
use tare_ir::{Module, Site};

#[derive(Default)]
pub(super) struct Authors {
    /// By the module's address and the site.
    known: FxHashMap<(usize, Site), bool>,
}

impl Authors {
    /// How far up a stack the user's code is looked for.
    pub const MAX_DEPTH: usize = 64;

    pub fn is_users(&mut self, module: &Module, site: Site) -> bool {
        *self.known.entry((std::ptr::from_ref(module).addr(), site)).or_insert_with(|| {
            crate::sys::on_host_stack(|| module.locations(site).iter().any(|it| !it.is_library()))
        })
    }
}
