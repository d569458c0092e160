//! The sample programs that are built into tare.

/// A program that comes with tare. Its first argument, if it is given one, is the size of its work.
#[derive(Debug)]
pub struct Sample {
    name: &'static str,
    file_name: &'static str,
    description: &'static str,
    source: &'static str,
}

impl Sample {
    /// What stands for it on the command line, such as `nbody`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its name and extension, such as `nbody.tare`.
    pub fn file_name(&self) -> &'static str {
        self.file_name
    }

    /// One line about it.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// Its text.
    pub fn source(&self) -> &'static str {
        self.source
    }
}

/// Every sample.
pub fn samples() -> &'static [Sample] {
    SAMPLES
}

/// The sample with this name or file name.
pub fn sample(name: &str) -> Option<&'static Sample> {
    SAMPLES.iter().find(|sample| sample.name == name || sample.file_name == name)
}

macro_rules! sample {
    ($name:literal, $extension:literal, $description:literal) => {
        Sample {
            name: $name,
            file_name: concat!($name, $extension),
            description: $description,
            source: include_str!(concat!("../samples/", $name, $extension)),
        }
    };
}

const SAMPLES: &[Sample] = &[
    sample!("tour", ".tare", "The language, by example"),
    sample!("binary-trees", ".tare", "Short-lived trees: allocation and the collector"),
    sample!("bytecode", ".tare", "A stack machine: an interpreter's dispatch loop"),
    sample!("fannkuch", ".tare", "Flipping permutations: short loops over small arrays"),
    sample!("hashmap", ".tare", "A chained hash map that grows: pointer chasing"),
    sample!("mandelbrot", ".tare", "The Mandelbrot set: one tight floating-point loop"),
    sample!("nbody", ".tare", "The orbits of the giant planets: arithmetic on fields"),
    sample!("queens", ".tare", "The n queens puzzle: recursion through small methods"),
    sample!(
        "raytracer",
        ".tare",
        "Mirrored spheres: small vector objects that need not be allocated"
    ),
    sample!("richards", ".tare", "A task scheduler: virtual calls and linked lists"),
    sample!("sort", ".tare", "Quicksort and merge sort: bounds checks"),
    sample!("spectral-norm", ".tare", "The power method: counted loops around a small function"),
    sample!("crc32", ".wat", "A checksum in WebAssembly: a table in linear memory"),
    sample!("fib", ".wat", "Fibonacci numbers in WebAssembly: nothing but calls"),
    sample!("calls", ".tare", "The call matrix: a #[bench] function for each kind of call"),
    sample!("calls-wasm", ".wat", "The call matrix's row for WebAssembly calling the host"),
    sample!(
        "calls-managed",
        ".wat",
        "The call matrix's rows for references, method tables and exceptions"
    ),
];
