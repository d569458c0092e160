//! The `tare` command.

#[global_allocator]
static ALLOCATOR: tare::CountingAllocator = tare::CountingAllocator::system();

fn main() -> std::process::ExitCode {
    tare::main(tare::Registry::default())
}
