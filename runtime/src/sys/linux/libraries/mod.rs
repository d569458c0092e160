//! Loads C libraries, and resolves a program's `extern "C"` functions in them.

mod group;
mod script;

use super::Mapping;
use crate::sys::arch::{c_call, stubs};
use group::Group;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tare_ir::{Signature, Type};

/// Linker scripts may name each other, even in a circle.
const MAX_NESTED_SCRIPTS: usize = 4;

/// The libraries in which a module's `extern "C"` functions are looked for, in order.
#[derive(Debug, Default)]
pub(crate) struct Libraries {
    members: Vec<Member>,
    /// How many libraries at the start of the list were named by the user or the program.
    named: usize,
    thunks: Vec<Mapping>,
    _group: Option<Group>,
}

#[derive(Debug)]
struct Member {
    /// What the user called it, fit for a message.
    name: String,
    /// Without a folder, the system searches for it.
    path: PathBuf,
    library: Result<Library, String>,
}

impl Libraries {
    /// Opens the libraries that `program` links, those that the user gave, and last the C and math
    /// libraries. The first are tried beside the program, and the second in the current folder.
    pub fn open(linked: &[String], given: &[OsString], program: &Path) -> Result<Self, String> {
        let (here, beside) = (Path::new("."), program.parent().unwrap_or(Path::new(".")));
        let given = || given.iter().map(OsString::as_os_str);
        let linked = linked.iter().map(OsStr::new).map(|name| {
            let wanted = file_name(name);
            let stands_in = |other: &&OsStr| file_name(other).ends_with(&wanted);
            given().find(stands_in).map_or((name, beside), |other| (other, here))
        });
        let others = given().chain(["c", "m"].map(OsStr::new)).map(|name| (name, here));
        let mut members: Vec<_> = (linked.chain(others))
            .flat_map(|(name, folder)| {
                let shown = name.to_string_lossy().escape_debug().to_string();
                open_file(&shown, locate(name, folder), MAX_NESTED_SCRIPTS)
            })
            .collect();

        // One that does not load alone may need the others.
        let mut group = None;
        if let Some(first) = members.iter().find(|member| member.library.is_err()) {
            let paths: Vec<_> = members.iter().map(|member| &*member.path).collect();
            group = Some(Group::load(&paths).map_err(|cause| {
                let is_blamed =
                    |member: &&Member| cause.starts_with(&*member.path.to_string_lossy());
                members.iter().find(is_blamed).unwrap_or(first).refusal(&cause)
            })?);
            for member in members.iter_mut().filter(|member| member.library.is_err()) {
                member.library = Ok(load(&member.path).map_err(|cause| member.refusal(&cause))?);
            }
        }
        Ok(Libraries { named: members.len() - 2, members, thunks: Vec::new(), _group: group })
    }

    /// Whether a library that was named has the symbol, or one that it needs.
    pub fn is_given(&self, symbol: &str) -> bool {
        self.members[..self.named].iter().any(|member| member.address(symbol).is_some())
    }

    /// The address at which to call a function.
    pub fn find(&mut self, symbol: &str, signature: &Signature) -> Result<usize, String> {
        let address = self.address(symbol)?;
        // The first parameter of a variadic function is a fixed one.
        let may_vary = signature.params().get(1..).unwrap_or_default();
        let formats = ["printf", "fprintf", "dprintf", "sprintf", "snprintf", "asprintf", "syslog"];
        if may_vary.contains(&Type::F32) && formats.contains(&symbol) {
            return Err(format!(
                "the C function `{symbol}` is variadic, so it takes no `f32`; declare that parameter as `f64`"
            ));
        }
        let has_floats = may_vary.iter().any(|ty| ty.is_float());
        let Some(thunk) = c_call::variadic_thunk(address).filter(|_| has_floats) else {
            return Ok(address);
        };
        let thunk = Mapping::executable(&thunk)
            .map_err(|error| format!("cannot link `{}`: {error}", symbol.escape_debug()))?;
        Ok(self.thunks.push_mut(thunk).start())
    }

    fn address(&self, symbol: &str) -> Result<usize, String> {
        // The program ends instead, and still gets its reports.
        if symbol == "exit" {
            return Ok(stubs::exit_stub as *const () as usize);
        } else if ["_exit", "_Exit"].contains(&symbol) {
            return Ok(super::exit::exit_now as *const () as usize);
        }
        let in_library = self.members.iter().find_map(|member| member.address(symbol));
        let built_in = match symbol {
            "tare_step" => Some(tare_step as *const ()),
            "tare_step_method" => Some(tare_step_method as *const ()),
            _ => None,
        };
        in_library.or(built_in).map(|address| address as usize).ok_or_else(|| {
            let mut searched: Vec<_> = self.members.iter().map(|member| &*member.name).collect();
            searched.dedup();
            let symbol = symbol.escape_debug();
            format!("the C function `{symbol}` is in none of the libraries `{}`; name its library with #[link] or --link", searched.join("`, `"))
        })
    }
}

impl Member {
    fn address(&self, symbol: &str) -> Option<*const ()> {
        // SAFETY: only the address is taken.
        unsafe { self.library.as_ref().ok()?.get::<*const ()>(symbol.as_bytes()) }
            .ok()
            .map(|found| *found)
    }

    fn refusal(&self, cause: &str) -> String {
        format!("cannot load the library `{}`: {}", self.name, cause.escape_debug())
    }
}

/// The library at `path`, or those that the linker script there stands for.
fn open_file(name: &str, path: PathBuf, nesting: usize) -> Vec<Member> {
    let library = load(&path);
    let script = library.as_ref().err().filter(|_| nesting > 0).and_then(|cause| {
        // Only the loader's complaint tells where its search ended.
        let found = if is_searched(&path) { Path::new(cause.split_once(": ")?.0) } else { &path };
        Some((found.parent()?, script::inputs(found)?))
    });
    let Some((folder, inputs)) = script else {
        return vec![Member { name: name.into(), path, library }];
    };
    let open = |input: script::Input| {
        let mut members = open_file(name, locate(input.name.as_ref(), folder), nesting - 1);
        members.retain(|member| member.library.is_ok() || !input.is_optional);
        members
    };
    inputs.into_iter().flat_map(open).collect()
}

fn load(path: &Path) -> Result<Library, String> {
    // SAFETY: a program that links a library is native code, and trusted like it.
    unsafe { Library::open(Some(path.as_os_str()), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
    })
}

fn locate(library: &OsStr, folder: &Path) -> PathBuf {
    let file = file_name(library);
    let local = Path::new(".").join(folder).join(&file);
    let is_system = ["libc.so.6", "libm.so.6"].map(Path::new).contains(&&*file);
    if !is_system && (!is_searched(&file) || local.is_file()) { local } else { file }
}

fn is_searched(path: &Path) -> bool {
    !path.as_os_str().as_bytes().contains(&b'/')
}

fn file_name(library: &OsStr) -> PathBuf {
    match &*library.to_string_lossy() {
        "c" | "dl" | "pthread" | "rt" => "libc.so.6".into(),
        "m" => "libm.so.6".into(),
        text if text.contains('/') || text.contains(".so") => library.into(),
        _ => OsString::from_iter(["lib".as_ref(), library, ".so".as_ref()]).into(),
    }
}

/// The body of the call matrix's `native-static` kind, built in so that it needs no C compiler.
extern "C" fn tare_step(value: i32) -> i32 {
    value.wrapping_mul(2) % 8
}

/// The body of its `native-instance` kind.
extern "C" fn tare_step_method(_receiver: *const u8, value: i32) -> i32 {
    value.wrapping_mul(2) % 8
}
