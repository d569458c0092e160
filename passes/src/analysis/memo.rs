//! A thread-safe table with one lazily computed value for each function.

use std::sync::OnceLock;
use tare_ir::{EntityRef, FuncId};

const PAGE: usize = 128;

type Page<T> = Box<[OnceLock<T>]>;

/// The table is allocated a page at a time, because each compile in the adaptive tier has its own
/// and uses little of it.
pub(crate) struct Memo<T>(Vec<OnceLock<Page<T>>>);

impl<T> Memo<T> {
    pub fn new(functions: usize) -> Memo<T> {
        Memo((0..functions.div_ceil(PAGE)).map(|_| OnceLock::new()).collect())
    }

    pub fn slot(&self, function: FuncId) -> &OnceLock<T> {
        let page = self.0[function.index() / PAGE]
            .get_or_init(|| (0..PAGE).map(|_| OnceLock::new()).collect());
        &page[function.index() % PAGE]
    }
}
