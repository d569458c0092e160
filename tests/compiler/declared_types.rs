//! What the `types` pass makes of the types that a `.tare` program declares.

use crate::support::Scratch;

const SHAPES: &str = "
    trait Shape { fn area(self) -> i64; }
    struct Square { side: i64 }
    struct Circle { radius: i64 }
    struct Scene { main: Square }
    impl Shape for Square { fn area(self) -> i64 { self.side * self.side } }
    impl Shape for Circle { fn area(self) -> i64 { 3 * self.radius * self.radius } }
    fn of_field(scene: Scene) -> i64 { let shape: dyn Shape = scene.main; shape.area() }
    fn is_missing(square: Option<Square>) -> bool { square.is_none() }
    fn of_parameter(square: Square) -> bool { is_missing(Some(square)) }
    #[inline(never)] fn side(square: Square) -> i64 { square.side }
    fn main() { println!(\"{}\", side(Square { side: 7 })); }";

fn graph(function: &str, options: &str) -> String {
    let line = format!("compile p.tare --function {function} --no-callees --verify {options}");
    let dump = Scratch::with(&[("p.tare", SHAPES)]).tare(&line).ok();
    dump.split("\n}").next().unwrap().into()
}

#[test]
fn a_fields_type_decides_a_virtual_call() {
    assert!(graph("of_field", "--disable-pass types").contains("call_virtual"));
    assert!(!graph("of_field", "").contains("= call"));
}

#[test]
fn a_parameter_is_known_not_to_be_null() {
    assert!(graph("of_parameter", "--disable-pass types").contains("null"));
    assert!(!graph("of_parameter", "").contains("null"));
}

#[test]
fn a_field_is_read_even_if_every_object_has_the_same_value_there() {
    assert!(graph("side", "").contains("field.get"));
}
