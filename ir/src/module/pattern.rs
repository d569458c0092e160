//! Patterns that select functions by name. They accept tare's own spelling, the JVM's and C++'s.

use super::Function;
use wildmatch::WildMatch;

/// A pattern over function names. `*` is a wildcard, and `Type.method` also matches `Type::method`.
/// A bare name matches all its C++ overloads, and all functions that are named `name@INDEX`.
#[derive(Clone, Debug)]
pub struct NamePattern {
    text: String,
    forms: Vec<Form>,
}

/// One way to read a pattern.
#[derive(Clone, Debug)]
struct Form {
    glob: WildMatch,
    /// Whether it may match a C++ name without its parameters.
    any_overload: bool,
}

impl NamePattern {
    /// Any text is a pattern.
    pub fn new(text: &str) -> NamePattern {
        let (name, result) = without_descriptor(text).unwrap_or((text, "V"));
        let parts: Vec<_> =
            name.split(['.', '/', ',', ' ', '\t']).filter(|part| !part.is_empty()).collect();
        // Without a result, `f()` is also how C++ names one overload.
        let mut readings = vec![
            (text.to_string(), true),
            (text.replace('.', "::"), true),
            (parts.join("::"), !matches!(result, "" | "*")),
        ];
        readings.dedup();
        let mut forms = Vec::new();
        for (reading, any_overload) in readings {
            // `*.*` and `*::name` are how JVM users say "any class", so a function may have none.
            let classless = reading.strip_prefix("*.").or(reading.strip_prefix("*::"));
            let globs = classless.into_iter().chain([&*reading]).map(WildMatch::new);
            forms.extend(globs.map(|glob| Form { glob, any_overload }));
        }
        NamePattern { text: text.into(), forms }
    }

    /// Whether it matches the function's name.
    pub fn matches(&self, function: &Function) -> bool {
        let bare = function.bare_name();
        let cpp = split_parameters(bare);
        self.forms.iter().any(|Form { glob, any_overload }| {
            let matches_cpp = |(head, unqualified): (&str, &str)| {
                let name = without_result(head);
                let stems = [head, name, without_suffixes(name)];
                glob.matches(unqualified)
                    || *any_overload && stems.iter().any(|stem| glob.matches(stem))
            };
            glob.matches(&function.name) || glob.matches(bare) || cpp.is_some_and(matches_cpp)
        })
    }
}

impl std::fmt::Display for NamePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

/// What comes before a JVM method descriptor such as `(Ljava/lang/String;)I`, and its result.
fn without_descriptor(pattern: &str) -> Option<(&str, &str)> {
    let (name, descriptor) = pattern.rsplit_once('(')?;
    let (parameters, result) = descriptor.split_once(')').unwrap_or((descriptor, ""));
    let are_types = |list: &str| {
        list.split_inclusive(';').all(|run| {
            let class = run.trim_start_matches(|letter| "BCDFIJSVZ[*".contains(letter));
            class.is_empty() || class.starts_with('L') && class.ends_with([';', '*'])
        })
    };
    (are_types(parameters) && are_types(result)).then_some((name, result))
}

/// A C++ name before its parameters, and up to their end: `f` and `f(int)` of `f(int) const`.
fn split_parameters(name: &str) -> Option<(&str, &str)> {
    let (unqualified, qualifiers) = name.split_at(name.rfind(')')? + 1);
    let is_last = !qualifiers.contains([':', '>']);
    Some((&name[..opening(unqualified, b'(', b')').filter(|_| is_last)?], unqualified))
}

/// `max<int>` of `int max<int>`: only a template's name starts with its result.
fn without_result(head: &str) -> &str {
    let (mut depth, mut start) = (0, 0);
    for (at, byte) in head.bytes().enumerate() {
        match byte {
            b'<' | b'(' => depth += 1,
            b'>' | b')' => depth -= 1,
            b' ' if depth == 0 && !head[..at].ends_with("operator") => start = at + 1,
            _ => {}
        }
    }
    if head.ends_with('>') { &head[start..] } else { head }
}

/// `f` of `f[abi:cxx11]<int>`.
fn without_suffixes(name: &str) -> &str {
    let tagged = opening(name, b'<', b'>').map_or(name, |at| name[..at].trim_end());
    let last = tagged.rfind("::").unwrap_or(0);
    tagged[last..].find("[abi:").map_or(tagged, |at| &tagged[..last + at])
}

/// Where the bracket opens that `text` ends by closing.
fn opening(text: &str, open: u8, close: u8) -> Option<usize> {
    let mut depth = 1;
    text.as_bytes().strip_suffix(&[close])?.iter().rposition(|&byte| {
        depth += i32::from(byte == close) - i32::from(byte == open);
        depth == 0
    })
}
