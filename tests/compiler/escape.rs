//! Objects that do not escape are not allocated, and remarks say why the others are.

use crate::support::Scratch;
use tare_ir::Op;
use tare_ir::analysis::{Cfg, Dominators, Loops};

/// The operations of the ray tracer's `main` that run for each pixel: those in two loops or more.
fn for_each_pixel(options: &str) -> Vec<Op> {
    let text =
        Scratch::with(&[]).tare(&format!("compile raytracer --function main {options}")).ok();
    let module = tare_ir::text::parse("raytracer.ir", &text).unwrap();
    let graph = module.build(module.find_function("main").unwrap());
    let cfg = Cfg::new(&graph);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let inner = cfg.order().iter().filter(|&&block| loops.depth(block) >= 2);
    inner.flat_map(|&block| graph.body(block)).map(|&node| graph.op(node)).collect()
}

#[test]
fn the_ray_tracer_allocates_nothing_for_a_pixel() {
    let may_allocate = |op: &Op| matches!(op, Op::New(_) | Op::NewArray(_) | Op::Call(..));
    let optimized = for_each_pixel("");
    assert!(optimized.iter().any(|op| matches!(op, Op::GetField(_))), "it reads the spheres");
    assert_eq!(optimized.into_iter().find(may_allocate), None);
    assert!(for_each_pixel("--disable-pass escape").iter().any(|op| matches!(op, Op::New(_))));
}

#[test]
fn remarks_say_where_and_why_an_object_escapes() {
    let program = "\
struct Point { x: i64 }
#[inline(never)]
fn show(point: Point) { println!(\"{}\", point.x); }
fn main() {
    let kept = Point { x: args().len() };
    let shown = Point { x: kept.x + 1 };
    if kept.x == 0 { show(shown); }
}
";
    let done = Scratch::with(&[("points.tare", program)]).tare("run --remarks escape points.tare");
    let remarks = [
        "points.tare:5:16: escape: this Point is never allocated",
        "points.tare:6:17: escape: missed: this Point escapes at 7:22: it is passed to `show`",
    ];
    done.says(0, &remarks);
    assert_eq!(done.ok(), "1\n");
}
