//! Heuristics that tell a language's standard libraries from the user's code. No debug format
//! records this, so they rely on the toolchains' usual source paths and function name prefixes.

const ROOTS: &[&str] = &[
    "/usr/include/",
    "/usr/lib/",
    "/usr/src/rustc",
    "/rustc/",
    "/rust/deps/",
    "/emsdk/",
    "wasisdk:",
];

const FOLDERS: &[&str] = &[
    // C and C++
    "/include/c++/",
    "/wasi-sysroot/",
    "/libc-bottom-half/",
    "/libc-top-half/",
    "/dlmalloc/",
    "/compiler-rt/",
    "/libcxx/",
    "/libcxxabi/",
    "/emscripten/system/",
    "/emscripten/cache/",
    // Rust
    "/.cargo/registry/",
    "/cargo/registry/",
    "/lib/rustlib/",
    // Kotlin
    "/libraries/stdlib/",
];

const PREFIXES: &[&str] = &[
    "std::",
    "__cxa_",
    "strdup",
    "strndup",
    "core::",
    "alloc::",
    "hashbrown::",
    "dlmalloc::",
    "__rust",
    "__rdl_",
    "__rg_",
    "kotlin.",
];

pub(super) fn is_library_file(path: &str) -> bool {
    let rooted = format!("/{path}");
    ROOTS.iter().any(|root| path.starts_with(root))
        || FOLDERS.iter().any(|folder| rooted.contains(folder))
}

pub(super) fn is_library_function(name: &str) -> bool {
    let path = match name.strip_prefix('<') {
        // Rust's `<Type as Trait>::method`. A type without a path, such as `T`, is the trait's to implement.
        Some(inner) => inner.split(" as ").find(|part| part.contains("::")).unwrap_or(inner),
        None => without_result_type(name),
    };
    name.starts_with("operator new") || PREFIXES.iter().any(|prefix| path.starts_with(prefix))
}

/// The name of a C++ template's instance starts with the type that it returns.
fn without_result_type(name: &str) -> &str {
    let (mut depth, mut start) = (0, 0);
    for (at, character) in name.char_indices() {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            ' ' if depth == 0 && !name[..at].ends_with("operator") => start = at + 1,
            '(' if depth == 0 => break,
            _ => {}
        }
    }
    &name[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_the_librarys_by_its_own_path_and_not_by_its_types() {
        for (name, is_library) in [
            ("int* std::__2::__libcpp_allocate<int, long>(unsigned long)", true),
            ("std::__2::vector<int, std::__2::allocator<int> > cells<int>(int)", false),
            ("fill(std::__2::vector<int>&)", false),
            ("operator new(unsigned long)", true),
            ("<alloc::vec::Vec<T> as core::clone::Clone>::clone", true),
            ("<T as alloc::vec::spec_from_elem::SpecFromElem>::from_elem", true),
            ("<app::Point as core::clone::Clone>::clone", false),
            ("kotlin.collections.ArrayList.add", true),
            ("__original_main", false),
        ] {
            assert_eq!(is_library_function(name), is_library, "{name}");
        }
    }

    #[test]
    fn a_project_under_usr_src_is_the_users() {
        assert!(!is_library_file("/usr/src/app/main.c") && !is_library_file("src/dlmalloc.c"));
        assert!(is_library_file("build/libc-top-half/musl/src/stdio/puts.c"));
        assert!(is_library_file("/opt/sdk/include/c++/v1/vector"));
    }
}
