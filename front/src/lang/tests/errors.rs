//! Each mistake gives one error, which says what is wrong.

use super::refuse;

const ITEMS: &str = "struct Point { x: i64, next: Option<Point> }
    impl Point { fn norm(self) -> i64 { self.x } fn origin() -> Point { Point { x: 0, next: None } } }
    trait Shape { fn area(self) -> f64; }
    const LIMIT: i64 = 3;
    static FIXED: i64 = 3;
    fn double(value: i32) -> i32 { value * 2 }";

/// Each row is a program, with `ITEMS`, and a part of its only error.
#[track_caller]
fn check_items(rows: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (source, expected) in rows {
        let errors = refuse(&format!("{ITEMS}\n{source}"));
        if super::count(&errors) != 1 || !errors.to_string().contains(expected) {
            wrong += &format!("expected one error with {expected:?}, but got:\n{errors}\n\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Likewise, for the body of a function that has a `point`.
#[track_caller]
fn check_bodies(rows: &[(&str, &str)]) {
    let sources: Vec<_> =
        rows.iter().map(|(body, _)| format!("fn test(point: Point) {{\n{body}\n}}")).collect();
    check_items(
        &sources.iter().zip(rows).map(|(source, row)| (&**source, row.1)).collect::<Vec<_>>(),
    );
}

#[test]
fn errors_read_like_rustc_and_come_together() {
    let source = "fn main() {\n    let total: i32 = 1;\n    let wide: i64 = total;\n    println!(\"{}\", totl);\n}\n";
    let expected = "\
error: mismatched types
 --> test.tare:3:21
  |
3 |     let wide: i64 = total;
  |                     ^^^^^ expected `i64`, found `i32`
  |
  = help: numbers convert only by `as`: add `as i64`

error: cannot find value `totl` in this scope
 --> test.tare:4:20
  |
4 |     println!(\"{}\", totl);
  |                    ^^^^
  |
  = help: did you mean `total`?";
    assert_eq!(refuse(source).to_string(), expected);
}

#[test]
fn parsing_goes_on_after_an_error() {
    let errors = refuse(
        "fn a() { let x = ; let y = 1 +; if x { f(,) } }\nstruct S { x i64 }\nfn b() { let z = 1\n z }",
    );
    assert_eq!(super::count(&errors), 5, "{errors}");
}

#[test]
fn a_missing_brace_is_found_by_indentation() {
    let errors = refuse("fn a() {}\nfn b() {\n    if true {\n        a();\n}\nfn c() {}\n");
    assert!(
        super::count(&errors) == 1 && errors.to_string().contains("test.tare:3:13"),
        "{errors}"
    );
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let errors = refuse(&format!("fn main() {{ {} }}", "missing;\n".repeat(500)));
    assert_eq!(super::count(&errors), 21);
    assert!(errors.to_string().ends_with("480 more errors are not shown"));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let text =
        refuse("fn main() { let x: i64 = \"\u{1b}[2J\u{9b}\u{202e}\r\"; println!(\"{\\x1b}\"); }")
            .to_string();
    assert!(text.contains("mismatched") && text.contains("can hold only a name"), "{text}");
    assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{text:?}");
}

#[test]
fn misspelt_names_get_a_suggestion() {
    check_bodies(&[
        ("piont.x = 1;", "did you mean `point`?"),
        ("point.nxet;", "did you mean `next`?"),
        ("point.nrom();", "did you mean `norm`?"),
        ("2.0.sqr();", "did you mean `sqrt`?"),
        ("doubel(1);", "did you mean `double`?"),
        ("Point::orign();", "did you mean `origin`?"),
        ("let p: Pont = point;", "did you mean `Point`?"),
        ("let s: [dyn Shap] = [];", "did you mean `Shape`?"),
        ("Point { x: 1, nest: None };", "did you mean `next`?"),
        ("limit + 1;", "did you mean `LIMIT`?"),
        ("i64::MAXX;", "did you mean `MAX`?"),
        ("'outer: loop { break 'outr; }", "did you mean `'outer`?"),
        ("println!(\"{pont}\");", "did you mean `point`?"),
        ("match point.x { LIMT => {} _ => {} }", "did you mean `LIMIT`?"),
        ("point.norm;", "it is a method"),
        ("let n: usize = 1;", "lengths and indices are `i64`"),
    ]);
    check_items(&[
        ("#[inlin] fn f() {}", "did you mean `inline`?"),
        ("impl Point { fn f(self) -> i64 { x } }", "did you mean `self.x`?"),
    ]);
}

#[test]
fn what_rust_has_and_this_lacks_is_refused_by_name() {
    check_items(&[
        ("fn f(p: &Point) {}", "borrows are not supported"),
        ("impl Point { fn f(&mut self) { self.x = 1; } }", "borrows are not supported"),
        ("fn f<'a>() {}", "lifetimes are not supported"),
        ("fn f(p: &'static str) {}", "lifetimes are not supported"),
        ("fn f<T>(x: T) {}", "generics are not supported"),
        ("struct List<T> { x: T }", "generics are not supported"),
        ("fn f(x: Vec<i64>) {}", "generics are not supported"),
        ("enum Color { Red, Green }", "enums are not supported"),
        ("use std::fmt;", "modules are not supported"),
        ("struct Pair(i64, i64);", "tuples are not supported"),
        (
            "extern \"C\" { fn printf(format: str, ...) -> i32; }",
            "variadic functions are not supported",
        ),
    ]);
    check_bodies(&[
        ("let p = &point;", "borrows are not supported"),
        ("let f = |x| x + 1;", "closures are not supported"),
        ("let f = move || { 1 };", "closures are not supported"),
        ("let pair = (1, 2);", "tuples are not supported"),
        ("\"1\".parse::<i64>();", "generics are not supported"),
        ("fn inner() {}", "items inside functions are not supported"),
    ]);
}

#[test]
fn pointers_and_callbacks_are_checked() {
    let each = "extern \"C\" { fn each(f: extern \"C\" fn(i32)); }";
    let passing = |f: &str| format!("{each} {f} fn g() {{ each(f); }}");
    check_items(&[
        ("extern \"C\" { fn puts(text: *const u8); } fn f() { puts(\"\"); }", "declare the parameter as `str`"),
        ("struct Link { to: *mut Point }", "a pointer leads to a number"),
        ("fn f(p: *const u8) { *p = 1; }", "cannot write through `*const u8`"),
        ("fn f(p: *const u8) -> *mut u8 { p }", "expected `*mut u8`"),
        ("fn f(p: *mut c_void) { *p; }", "cast it first"),
        ("extern \"C\" { fn f() {} }", "has no body"),
        (&passing("fn f(x: i32) {}"), "C can be given an `extern"),
        (&passing("extern \"C\" fn f(x: i64) {}"), "found `extern \"C\" fn(i64)`"),
        (&passing("extern \"C\" fn f(x: Point) {}"), "a callback takes and gives numbers"),
        (&passing("extern \"C\" fn f(x: i32) { Point::origin(); }"), "the callback `f` reaches it"),
        (&passing("extern \"C\" fn f(x: i32) { x.to_string(); }"), "this makes an object"),
        (
            &passing("impl Shape for Point { fn area(self) -> f64 { [1.0][0] } } static mut S: Option<dyn Shape> = None;
                extern \"C\" fn f(x: i32) { S.unwrap().area(); }"),
            "this makes an object",
        ),
    ]);
    check_bodies(&[
        ("\"text\".as_ptr();", "pass the `str` or the array itself"),
        ("[1u8, 2].as_mut_ptr();", "pass the `str` or the array itself"),
        ("let x = *point;", "remove the `*`"),
    ]);
}

#[test]
fn slices_are_checked() {
    check_bodies(&[
        ("\"text\".as_bytes()[0] = 1;", "cannot write through `&[u8]`"),
        ("&mut \"text\".as_bytes()[1..];", "cannot write through `&[u8]`"),
        ("let s: &mut [i64] = &[1, 2][..];", "expected `&mut [i64]`"),
        ("let a: [i64] = [1][..];", "`.to_vec()`"),
        ("[1][..] == [1][..];", "cannot apply `==`"),
        ("point[1..];", "cannot take a slice of `Point`"),
        ("[1][..=];", "expected an expression"),
        ("str::from_utf8([1i64]);", "expected `u8`"),
    ]);
    check_items(&[("extern \"C\" { fn f(bytes: &[u8]); }", "cannot be passed")]);
}

#[test]
fn bad_tokens_are_explained() {
    check_bodies(&[
        ("\"open", "never closed"),
        ("/* /* */", "never closed"),
        ("1 $ 2;", "unexpected character `$`"),
        ("\"\\q\";", "invalid escape `\\q`"),
        ("\"\\u{d800}\";", "invalid escape"),
        ("'é';", "must be ASCII"),
        ("1i8;", "invalid suffix"),
        ("0b12;", "not a valid number"),
        ("99999999999999999999;", "too large for any type"),
        ("1 < 2 < 3;", "cannot be chained"),
    ]);
}

#[test]
fn literals_must_fit_their_type() {
    check_bodies(&[
        ("let x: u8 = 256;", "`256` does not fit in `u8`"),
        ("let x: u32 = -1;", "`-1` does not fit in `u32`"),
        ("double(1 + 2147483648);", "does not fit in `i32`"),
        ("9223372036854775808;", "does not fit in `i64`"),
        ("let x: u32 = -(1 + 1);", "cannot negate `u32`"),
        ("let x: f32 = 1e39;", "too large for `f32`"),
        ("let x: f64 = 1;", "write a float with a point"),
    ]);
}

#[test]
fn types_must_agree() {
    check_bodies(&[
        ("point.x + double(1);", "expected `i64`, found `i32`"),
        ("let n = 1; double(n);", "expected `i32`, found `i64`"),
        ("if 1 {}", "expected `bool`"),
        ("let x = if true { 1 } else { \"\" };", "mismatched types"),
        ("let x: i64 = if true { 1 };", "needs an `else`"),
        ("let s: dyn Shape = point;", "does not implement"),
        ("point.next = point;", "wrap it in `Some"),
        ("point.next.x;", "take the value out"),
        ("let next = None;", "is not known"),
        ("let a = [];", "is not known"),
        ("Some(1);", "an `Option` cannot hold"),
        ("Some(point.next);", "an `Option` cannot hold"),
        ("[(); 2];", "no value to store"),
        ("point + point;", "cannot apply `+` to `Point`"),
        ("-1u32;", "does not fit"),
        ("1 as bool;", "compare it with zero"),
        ("point[0];", "cannot index"),
        ("[1][0.5];", "mismatched types"),
        ("double(1, 2);", "takes 1 argument, but is given 2"),
        ("point.origin();", "takes no `self`"),
        ("Point { x: 1 };", "lacks a value for `next`"),
        ("Point { x: 1, x: 2, next: None };", "given twice"),
        ("for x in 0.0..1.0 {}", "counts integers"),
        ("for x in point {}", "needs a range"),
        ("let r = 0..3;", "only after `for"),
    ]);
    check_items(&[
        ("fn f() -> i64 { 1; }", "remove the `;`"),
        ("fn f() -> i64 { let x = 1; }", "ends without a value"),
        ("fn f() -> i64 { return; }", "mismatched types"),
        ("fn f() -> i64 { loop { break; } }", "mismatched types"),
        (
            "impl Shape for Point { fn area(self) -> f64 { 1.0 } } fn f(a: [Point]) -> [dyn Shape] { a }",
            "mismatched",
        ),
    ]);
}

#[test]
fn only_mutable_places_are_assigned() {
    check_bodies(&[
        ("let n = 1; n += 1;", "declare it as `mut n`"),
        ("for i in 0..3 { i = 1; }", "not mutable"),
        ("FIXED = 1;", "immutable static"),
        ("LIMIT = 1;", "can be assigned to"),
        ("point.norm() = 1;", "can be assigned to"),
        ("\"text\"[0] = 1;", "cannot be changed"),
    ]);
}

#[test]
fn control_flow_is_checked() {
    check_bodies(&[
        ("break;", "outside any loop"),
        ("while true { break 1; }", "only a `loop`"),
        ("match point.x { 0 => {} 2.. => {} }", "`1` is not covered"),
        ("match point.x { 0.. => {} }", "`-1` is not covered"),
        ("match true { true => {} false if true => {} }", "`false` is not covered"),
        ("match point.next { None => {} }", "`Some(_)` is not covered"),
        ("match point.x { 3..3 => {} _ => {} }", "range is empty"),
        ("match point.next { Some(p) | None => {} }", "cannot declare a variable"),
        ("let Some(next) = point.next;", "`None` is not covered"),
        ("let Some(next) = point.next else {};", "must end in `return`"),
        ("if let Some(next) = point.next {} else { next; }", "cannot find value `next`"),
    ]);
}

#[test]
fn format_strings_are_checked() {
    check_bodies(&[
        ("println!(\"{} {}\", 1);", "more holes"),
        ("println!(\"{}\", 1, 2);", "no `{}` for this value"),
        ("println!(\"{\");", "unmatched brace"),
        ("println!(\"{:>8}\", 1);", "is not supported"),
        ("println!(\"{:x}\", 1.0);", "prints an integer"),
        ("println!(\"{:.2}\", 1);", "prints a float"),
        ("println!(\"{}\", point);", "but this is `Point`"),
        ("println!(point);", "must be a string literal"),
        ("write!(\"\");", "cannot find macro"),
        ("assert!(true, point);", "must be a string literal"),
        ("assert!();", "takes a condition"),
        ("let n: i64 = format!(\"\");", "found `str`"),
    ]);
}

#[test]
fn declarations_are_checked() {
    check_items(&[
        ("fn double() {}", "defined twice"),
        ("struct S { a: i64, a: i64 }", "defined twice"),
        ("fn f(a: i64, a: i64) {}", "two parameters"),
        ("fn f(self) {}", "only a function in an `impl`"),
        ("fn f();", "has no body"),
        ("fn args() {}", "is built in"),
        ("fn main() -> i64 { 0 }", "`main` must be"),
        ("fn f(s: Shape) {}", "write `dyn Shape`"),
        ("impl Shape for Point {}", "lacks `area`"),
        (
            "impl Shape for Point { fn area(self) -> f32 { 1.0 } }",
            "the trait has `fn area(self) -> f64`",
        ),
        (
            "impl Shape for Point { fn area(self) -> f64 { 1.0 } fn extra(self) {} }",
            "not a method of the trait",
        ),
        ("#[bench] fn f() {}", "takes one `i64`"),
        ("#[inline] struct S;", "does not apply"),
        ("#[link_name = \"g\"] fn f() {}", "does not apply"),
        ("extern \"C\" { fn getenv(name: str) -> str; }", "can return only"),
        ("extern \"C\" { fn f(p: Option<Point>); }", "cannot be passed"),
        ("const A: i64 = B; const B: i64 = A + 1;", "depends on itself"),
        ("const A: i64 = 1 / (LIMIT - 3);", "divides by zero"),
        ("const A: i32 = i32::MIN / -1;", "overflows"),
        ("const A: i32 = double(1);", "cannot be evaluated"),
        ("const A: [i64] = [1];", "keep an object in a `static`"),
        ("static A: [i64] = [FIXED];", "cannot be evaluated"),
    ]);
}
