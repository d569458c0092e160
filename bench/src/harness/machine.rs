//! Describes the machine and the build, for the `machine` field of a result.

use std::env::consts::{ARCH, OS};

use serde_json::{Map, Value};
use tare_runtime::sys::{RUSTC_VERSION, libc_version, processor_name};

pub(super) fn describe() -> Map<String, Value> {
    let cores = std::thread::available_parallelism().map(usize::from).ok();
    let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
    Map::from_iter([
        ("cpu".into(), processor_name().into()),
        ("cores".into(), cores.into()),
        ("system".into(), format!("{ARCH}-{OS}").into()),
        ("version".into(), env!("CARGO_PKG_VERSION").into()),
        ("profile".into(), profile.into()),
        ("rustc".into(), RUSTC_VERSION.into()),
        ("libc".into(), libc_version().into()),
    ])
}
