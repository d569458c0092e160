//! What collections must keep: young objects that old ones refer to, and those made together.

use crate::support::Scratch;

/// The array and the holder are old by the time they are written, and much garbage follows each write.
const PROGRAM: &str = r#"
struct Cell { value: i64 }
struct Holder { cell: Cell }
#[inline(never)] fn litter(rounds: i64) {
    for i in 0..rounds { black_box(Cell { value: -1 }); }
}
fn main() {
    let rounds = args()[0].parse_i64();
    let cells = [Cell { value: 0 }, Cell { value: 0 }, Cell { value: 0 }];
    let holder = black_box(Holder { cell: Cell { value: 0 } });
    // With little alive, every collection would be a full one.
    let ballast = [0; 20 * rounds];
    let mut total = 0;
    for i in 0..6 {
        litter(rounds);
        if i % 2 == 0 { black_box(cells)[i / 2] = Cell { value: i + 1 }; } else { holder.cell = Cell { value: 100 * i }; }
        litter(rounds);
        total += black_box(holder).cell.value;
    }
    println!("{} {}", total, cells[0].value + cells[1].value + cells[2].value + black_box(ballast)[0]);
}"#;

#[test]
fn a_young_object_survives_through_an_old_one() {
    let scratch = Scratch::with(&[("p.tare", PROGRAM)]);
    for engine in ["jit", "interp"] {
        for options in ["50000", "3 --gc-stress", "20000 --max-heap 3300K"] {
            let line = format!("run p.tare {options} --engine {engine}");
            assert_eq!(scratch.tare(&line).ok(), "1300 9\n", "{line}");
        }
    }
}

#[test]
fn structs_that_take_their_room_together_stay_apart() {
    // More in a row than one group holds, of two sizes.
    let chain = (1..=40).fold("None".to_string(), |next, value| {
        format!("Some(Link {{ next: {next}, cell: Cell {{ value: {value} * n }}, tag: 1 }})")
    });
    let program = format!(
        r#"
struct Cell {{ value: i64 }}
struct Link {{ next: Option<Link>, cell: Cell, tag: i64 }}
#[inline(never)] fn chain(n: i64) -> Option<Link> {{ {chain} }}
fn sum(link: Option<Link>) -> i64 {{
    match link {{ Some(link) => link.cell.value + link.tag + sum(link.next), None => 0 }}
}}
fn main() {{
    let first = chain(1);
    let mut total = 0;
    for _ in 0..1000 {{ total += sum(chain(2)); }}
    println!("{{}} {{}}", sum(first), total);
}}"#
    );
    let scratch = Scratch::with(&[("p.tare", &program)]);
    for options in ["", "--gc-stress", "--max-heap 16K"] {
        assert_eq!(
            scratch.tare(&format!("run p.tare {options}")).ok(),
            "860 1680000\n",
            "{options}"
        );
    }
}

#[test]
fn a_struct_that_fits_does_not_fail_for_the_next() {
    let program = "struct A { v: i64 }
static mut X: Option<A> = None;
static mut Y: Option<A> = None;
#[inline(never)] fn f(d: i64) { X = Some(A { v: 1 }); let q = 7 / d; Y = Some(A { v: q }); }
fn main() { f(black_box(0)); }";
    let done = Scratch::with(&[("p.tare", program)]).tare("run p.tare --max-heap 24");
    done.says(134, &["divide by zero"]);
}
