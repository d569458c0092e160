//! Stops the build with one message, rather than hundreds, on a target that `src/sys` lacks, and
//! passes the compiler's version on to the crate.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = ["ARCH", "OS", "ENDIAN", "POINTER_WIDTH"]
        .map(|key| std::env::var(format!("CARGO_CFG_TARGET_{key}")));
    if !matches!(
        target.each_ref().map(|it| it.as_deref()),
        [Ok("x86_64" | "aarch64"), Ok("linux"), Ok("little"), Ok("64")]
    ) {
        println!(
            "cargo::error=tare runs on Linux, on x86-64 or little-endian AArch64; on macOS or Windows, use a Linux container or WSL"
        );
    }
    let rustc = std::env::var_os("RUSTC").expect("Cargo names its compiler");
    let version = std::process::Command::new(rustc).arg("--version").output().expect("rustc runs");
    let version = String::from_utf8_lossy(&version.stdout);
    println!("cargo::rustc-env=TARE_RUSTC_VERSION={}", version.trim());
}
