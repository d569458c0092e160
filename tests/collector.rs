//! Old objects that are made to refer to young ones.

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
