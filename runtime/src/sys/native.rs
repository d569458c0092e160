//! C functions: finding them, and calling them without compiled code.

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::path::Path;
use tare_ir::{Signature, Type};

/// The one C function that is not called: the program ends instead, and still gets its reports.
pub const C_EXIT: &str = "exit";

/// The libraries in which a module's `extern "C"` functions are looked for, in order.
#[derive(Debug, Default)]
pub(crate) struct Libraries(Vec<(String, Library)>);

impl Libraries {
    /// Opens the libraries that `program` links, those that the user gave, and last the C and math
    /// libraries. The first are tried beside the program, and the second in the current folder.
    pub fn open(linked: &[String], given: &[String], program: &Path) -> Result<Libraries, String> {
        let (here, beside) = (Path::new("."), program.parent().unwrap_or(Path::new(".")));
        let linked = linked.iter().map(|name| {
            let wanted = file_name(name);
            let stands_in = |other: &&String| Path::new(&file_name(other)).ends_with(&wanted);
            given.iter().find(stands_in).map_or((&**name, beside), |other| (&**other, here))
        });
        let others = given.iter().map(String::as_str).chain(["c", "m"]).map(|name| (name, here));
        let open = |(name, folder): (&str, &Path)| {
            let file = file_name(name);
            let local = here.join(folder).join(&file);
            let is_system = ["libc.so.6", "libm.so.6"].contains(&&*file);
            let is_local = !is_system && (file.contains('/') || local.is_file());
            let path = if is_local { local } else { file.into() };
            // SAFETY: a program that links a library is native code, and trusted like it.
            let library = unsafe { Library::open(Some(path.as_os_str()), RTLD_NOW | RTLD_LOCAL) };
            library.map(|library| (name.to_string(), library)).map_err(|error| {
                let cause = std::error::Error::source(&error)
                    .map_or(error.to_string(), ToString::to_string);
                format!(
                    "cannot load the library `{}`: {}",
                    name.escape_debug(),
                    cause.escape_debug()
                )
            })
        };
        linked.chain(others).map(open).collect::<Result<_, _>>().map(Libraries)
    }

    /// The address of a function.
    pub fn find(&self, symbol: &str) -> Result<usize, String> {
        if symbol == C_EXIT {
            return Ok(super::switch::exit_stub as *const () as usize);
        }
        // SAFETY: only the address is taken.
        let in_library = self
            .0
            .iter()
            .find_map(|(_, library)| unsafe { library.get::<*const ()>(symbol.as_bytes()) }.ok());
        let built_in = match symbol {
            "tare_step" => Some(tare_step as *const ()),
            "tare_step_method" => Some(tare_step_method as *const ()),
            _ => None,
        };
        in_library.map(|found| *found).or(built_in).map(|address| address as usize).ok_or_else(|| {
            let searched: Vec<_> = self.0.iter().map(|(name, _)| name.escape_debug().to_string()).collect();
            let symbol = symbol.escape_debug();
            format!("the C function `{symbol}` is in none of the libraries `{}`; name its library with #[link] or --link", searched.join("`, `"))
        })
    }
}

fn file_name(library: &str) -> String {
    match library {
        "c" | "dl" | "pthread" | "rt" => "libc.so.6".into(),
        "m" => "libm.so.6".into(),
        _ if library.contains('/') || library.contains(".so") => library.into(),
        _ => format!("lib{library}.so"),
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

/// Writes out what C's `printf` has buffered.
pub(crate) fn flush_c_output() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Adds `bytes` to the buffer of C's `stdout`, and if `flush`, writes that out.
pub(crate) fn write_c_output(bytes: &[u8], flush: bool) -> std::io::Result<()> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps `stdout` valid and locks it, and `bytes` has this length.
    let is_written = unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) == bytes.len()
            && (!flush || libc::fflush(stdout) == 0)
    };
    if is_written { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Enough for the 127 parameters that C promises.
const STACK_WORDS: usize = 128;

/// Calls a C function for the interpreter; `None` if it has too many parameters. System V fills
/// the integer registers, the float registers and the stack independently, and the caller cleans
/// up, so one call with all of them filled serves for every signature.
///
/// # Safety
/// `address` must be a C function with this signature, and the arguments fit for it.
pub unsafe fn call_native(address: usize, signature: &Signature, args: &[u128]) -> Option<u128> {
    #[repr(C)]
    struct Returned(u64, f64);
    #[repr(C)]
    struct OnStack([u64; STACK_WORDS]);
    type Universal = unsafe extern "C" fn(
        u64,
        u64,
        u64,
        u64,
        u64,
        u64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        OnStack,
    ) -> Returned;

    let (mut ints, mut floats, mut stack) = ([0; 6], [0; 8], OnStack([0; STACK_WORDS]));
    let (mut free_ints, mut free_floats, mut free_stack) =
        (ints.iter_mut(), floats.iter_mut(), stack.0.iter_mut());
    for (ty, &bits) in signature.params().iter().zip(args) {
        let register = if ty.is_float() { free_floats.next() } else { free_ints.next() };
        *register.or_else(|| free_stack.next())? = bits as u64;
    }
    let (i, f) = (ints, floats.map(f64::from_bits));
    // SAFETY: the function reads only the registers and words that its signature names.
    let Returned(int, float) = unsafe {
        std::mem::transmute::<usize, Universal>(address)(
            i[0], i[1], i[2], i[3], i[4], i[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7],
            stack,
        )
    };
    let ty: Type = signature.call_type();
    Some(ty.truncate(if ty.is_float() { float.to_bits() } else { int }.into()))
}
