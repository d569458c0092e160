// One hot line, one busy allocation and, with an argument, one line that traps.

fn mix(mut state: u32, mut rounds: u32) -> u32 {
    while rounds > 0 { state = (state * 1664525 + 1013904223) % 4294967291; rounds -= 1 } // hot
    state
}

#[inline(never)]
fn cells(value: u32) -> Vec<u32> {
    vec![value; 4] // busy
}

fn share(whole: u32, parts: u32) -> u32 {
    whole / parts // traps
}

#[inline(never)]
fn finish(state: u32, parts: u32) -> u32 {
    share(state >> 1, parts) + 1 // calls
}

fn main() {
    let count = std::env::args().count() as u32;
    let mut state = count;
    for round in 0..2000 {
        state = mix(cells(state)[round % 4], 10000 + round as u32);
    }
    if count > 5 {
        println!("{}", count); // never
    }
    println!("{}", finish(state, 2 - count));
}
