//! Detects the language of an input file, and loads it as a module.

use crate::LoadError;
use crate::wasm::{Image, Threads};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::text::DumpOption;

/// The largest input. Offsets into it must fit 32 bits.
pub const MAX_BYTES: usize = 1 << 30;
const TOO_LARGE: &str = "the file is larger than 1 GiB";
/// A smaller file is read whole.
const LARGE_FILE: usize = 2 << 20;
const MAGIC: &[u8; 4] = b"\0asm";
/// The largest function.
const MAX_NODES: u32 = 4_000_000;

/// What a file holds.
#[derive(Clone)]
pub struct Loaded {
    /// The program.
    pub module: Arc<Module>,
    /// If the file is a dump, the compiler options that it recorded.
    pub options: Arc<[DumpOption]>,
}

/// Reads and checks a `.tare`, `.wasm`, `.wat` or `.ir` file. A file with a WebAssembly extension
/// is never read as another language, because only WebAssembly is sandboxed. Otherwise the content
/// decides, and failing that the extension of `name`. Passing owned bytes avoids a copy of a binary
/// module.
pub fn load<'a>(name: &str, bytes: impl Into<Cow<'a, [u8]>>) -> Result<Loaded, LoadError> {
    load_on(Threads::All, name, bytes.into())
}

/// Like [`load`], with all the work on this thread, where a benchmark can weigh it.
pub fn load_on_this_thread(name: &str, bytes: &[u8]) -> Result<Loaded, LoadError> {
    load_on(Threads::This, name, bytes.into())
}

/// Reads and checks the file at `path`, as [`load`] does. The names and the DWARF of a large binary module
/// stay on disk until they are needed. If the file has changed by then, they are missing, and the
/// module's [debug information](Module::debug_info) has a warning.
pub fn load_file(path: &Path) -> Result<Loaded, LoadError> {
    let name = path.display().to_string();
    let unreadable = |error: io::Error| LoadError::new(&name, "", &error.to_string());
    let (file, len) = open(path).map_err(unreadable)?;
    let mut magic = [0; MAGIC.len()];
    if len >= LARGE_FILE && file.read_exact_at(&mut magic, 0).is_ok() && magic == *MAGIC {
        let image = Image::read(file, len).map_err(unreadable)?;
        return checked(&name, crate::wasm::load_binary(Threads::All, &name, image)?, Vec::new());
    }
    load(&name, read_to_limit(file, len).map_err(unreadable)?)
}

/// Reads a whole file, but at most one byte more than the largest input, so that an endless file is
/// refused too.
pub fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    open(path).and_then(|(file, len)| read_to_limit(file, len))
}

/// The file and its length, which is 0 for a pipe.
fn open(path: &Path) -> io::Result<(File, usize)> {
    let file = File::open(path)?;
    match file.metadata()?.len() as usize {
        len if len > MAX_BYTES => Err(io::Error::other(TOO_LARGE)),
        len => Ok((file, len)),
    }
}

fn read_to_limit(file: File, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn load_on(threads: Threads, name: &str, bytes: Cow<[u8]>) -> Result<Loaded, LoadError> {
    if bytes.len() > MAX_BYTES {
        return Err(LoadError::new(name, "", TOO_LARGE));
    }
    if bytes.starts_with(MAGIC) || !bytes.is_empty() && MAGIC.starts_with(&bytes) {
        return checked(
            name,
            crate::wasm::load_binary(threads, name, bytes.into_owned())?,
            Vec::new(),
        );
    }
    let (mut module, options) = read_text(threads, name, &bytes)?;
    module.text_digest = Some(crate::digest::digest(&[&bytes]));
    checked(name, module, options)
}

fn checked(name: &str, module: Module, options: Vec<DumpOption>) -> Result<Loaded, LoadError> {
    if let Some(function) = module.functions.values().find(|function| function.size > MAX_NODES) {
        let (function, size) = (&function.name, function.size);
        let cause = format!("`{function}` has about {size} nodes, over the limit of {MAX_NODES}");
        return Err(LoadError::new(name, "", &cause));
    }
    Ok(Loaded { module: Arc::new(module), options: options.into() })
}

fn read_text(
    threads: Threads,
    name: &str,
    bytes: &[u8],
) -> Result<(Module, Vec<DumpOption>), LoadError> {
    let refuse = |cause: &str| Err(LoadError::new(name, "", cause));
    let extension = name.rsplit_once('.').map_or("", |(_, last)| last).to_ascii_lowercase();
    if bytes.trim_ascii().is_empty() {
        return refuse("the file is empty");
    }
    let text = match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text,
        _ if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") => {
            return refuse("the file is UTF-16; save it as UTF-8");
        }
        _ if extension == "wasm" => return refuse(NOT_WASM),
        Ok(text) => text,
        Err(error) => {
            let line =
                bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
            let cause = "the file is neither WebAssembly nor UTF-8 text";
            return Err(LoadError::new(name, &format!(":{line}"), cause));
        }
    };
    let bare = text.trim_start_matches('\u{feff}');
    // Only `.wat` and `.ir` have comments that start with a semicolon.
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with(';');
    let first = bare.lines().map(str::trim).find(is_code).unwrap_or("");
    let is_ir = first.starts_with(tare_ir::text::MAGIC) || first.starts_with("function $");
    // Only WebAssembly's text takes a lone CR for the end of a line.
    let is_wasm = first.starts_with('(') || ["wasm", "wat", "wast"].contains(&&*extension);
    if !is_wasm && let Some(line) = bare.lines().position(|line| line.trim_end().contains('\r')) {
        let cause = "a line ends in a lone carriage return; save the file with LF or CRLF";
        return Err(LoadError::new(name, &format!(":{}", line + 1), cause));
    }
    if extension == "wasm" && !first.starts_with('(') {
        refuse(NOT_WASM)
    } else if is_wasm {
        Ok((crate::wasm::load_text(threads, name, bare)?, Vec::new()))
    } else if is_ir || extension == "ir" {
        tare_ir::text::parse_dump(name, bare).map_err(|error| LoadError(error.to_string()))
    } else {
        Ok((crate::lang::load(name, text)?, Vec::new()))
    }
}

const NOT_WASM: &str = "this is not WebAssembly: it does not start with `\\0asm`";
