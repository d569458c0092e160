//! The sample programs that are built into tare.

/// A program that comes with tare. Its first argument, if it is given one, is the size of its work.
#[derive(Debug)]
pub struct Sample {
    name: &'static str,
    file_name: &'static str,
    description: &'static str,
    source: &'static str,
    expected_output: Option<&'static str>,
    small_args: &'static [&'static str],
    small_output: Option<&'static str>,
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

    /// What it prints when given no arguments; `None` if it is only benchmarks, with no `main`.
    pub fn expected_output(&self) -> Option<&'static str> {
        self.expected_output
    }

    /// Arguments that make it quick even when interpreted, or when every allocation collects.
    pub fn small_args(&self) -> &'static [&'static str] {
        self.small_args
    }

    /// What it prints when given [`small_args`](Self::small_args).
    pub fn small_output(&self) -> Option<&'static str> {
        self.small_output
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
            expected_output: None,
            small_args: &[],
            small_output: None,
        }
    };
    ($name:literal, $extension:literal, $small:literal, $description:literal) => {
        Sample {
            expected_output: Some(include_str!(concat!("../samples/", $name, ".out"))),
            small_args: &[$small],
            small_output: Some(include_str!(concat!("../samples/", $name, ".small.out"))),
            ..sample!($name, $extension, $description)
        }
    };
}

const SAMPLES: &[Sample] = &[
    sample!("tour", ".tare", "10", "The language, by example"),
    sample!("binary-trees", ".tare", "4", "Short-lived trees: allocation and the collector"),
    sample!("bytecode", ".tare", "8", "A stack machine: an interpreter's dispatch loop"),
    sample!("fannkuch", ".tare", "5", "Flipping permutations: short loops over small arrays"),
    sample!("hashmap", ".tare", "300", "A chained hash map that grows: pointer chasing"),
    sample!("mandelbrot", ".tare", "8", "The Mandelbrot set: one tight floating-point loop"),
    sample!("nbody", ".tare", "50", "The orbits of the giant planets: arithmetic on fields"),
    sample!("queens", ".tare", "6", "The n queens puzzle: recursion through small methods"),
    sample!(
        "raytracer",
        ".tare",
        "6",
        "Mirrored spheres: small vector objects that need not be allocated"
    ),
    sample!("richards", ".tare", "1000", "A task scheduler: virtual calls and linked lists"),
    sample!("sort", ".tare", "100", "Quicksort and merge sort: bounds checks"),
    sample!(
        "spectral-norm",
        ".tare",
        "8",
        "The power method: counted loops around a small function"
    ),
    sample!("crc32", ".wat", "1000", "A checksum in WebAssembly: a table in linear memory"),
    sample!("fib", ".wat", "15", "Fibonacci numbers in WebAssembly: nothing but calls"),
    sample!("calls", ".tare", "The call matrix: a #[bench] function for each kind of call"),
    sample!("calls-wasm", ".wat", "The call matrix's row for WebAssembly calling the host"),
    sample!(
        "calls-managed",
        ".wat",
        "The call matrix's rows for references, method tables and exceptions"
    ),
];
