//! Stops the build with one message, rather than hundreds, on a target that `src/sys` lacks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let [arch, os] = ["ARCH", "OS"].map(|key| std::env::var(format!("CARGO_CFG_TARGET_{key}")));
    if !matches!((arch.as_deref(), os.as_deref()), (Ok("x86_64"), Ok("linux"))) {
        println!("cargo::error=tare runs on x86-64 Linux only");
    }
}
