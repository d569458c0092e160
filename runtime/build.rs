//! Stops the build with one message, rather than hundreds, on a target that `src/sys` lacks, and
//! passes the compiler's version on to the crate.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let [arch, os] = ["ARCH", "OS"].map(|key| std::env::var(format!("CARGO_CFG_TARGET_{key}")));
    if !matches!((arch.as_deref(), os.as_deref()), (Ok("x86_64"), Ok("linux"))) {
        println!("cargo::error=tare runs on x86-64 Linux only");
    }
    let rustc = std::env::var_os("RUSTC").expect("Cargo names its compiler");
    let version = std::process::Command::new(rustc).arg("--version").output().expect("rustc runs");
    let version = String::from_utf8_lossy(&version.stdout);
    println!("cargo::rustc-env=TARE_RUSTC_VERSION={}", version.trim());
}
