//! Formats numbers for people, with suitable units and rounding.

/// `value` in the multiple of `unit` that suits it: `1.23 ms`, `4.50 MiB`, `12,345`.
pub(super) fn quantity(value: f64, unit: &str) -> String {
    match unit.split('/').next() {
        Some("ns") => scaled(value, 1000.0, &["ns", "µs", "ms", "s"]),
        Some("B") if value.abs() < 1024.0 => format!("{} B", number(value)),
        Some("B") => scaled(value, 1024.0, &["B", "KiB", "MiB", "GiB"]),
        Some("ratio") => format!("{value:.3}"),
        Some("share") => share(value),
        Some("exponent") => format!("{value:.2}"),
        _ => number(value),
    }
}

/// A whole number in full, with its thousands grouped; any other to three digits.
pub(super) fn number(value: f64) -> String {
    if value.abs() >= 1e15 || (value.fract() != 0.0 && value.abs() < 1000.0) {
        return three_digits(value);
    }
    let mut digits = format!("{:.0}", value.abs());
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    if value < 0.0 { format!("-{digits}") } else { digits }
}

/// A share as a percentage. One that is not zero is never rounded to zero.
pub(super) fn share(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}

/// A share as a bar that is at most `width` characters long, to the nearest eighth of one.
pub(super) fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * width as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A ratio as a change: 1.25 is `+25.0%`. No change is ever rounded to none.
pub(super) fn change(ratio: f64) -> String {
    let percent = (ratio - 1.0) * 100.0;
    match percent.abs() {
        0.0 => "0%".into(),
        f64::INFINITY => "from 0".into(),
        size if size < 0.05 => format!("{}<0.1%", if percent < 0.0 { '-' } else { '+' }),
        size if size < 1000.0 => format!("{percent:+.1}%"),
        _ => format!("×{}", three_digits(ratio)),
    }
}

fn scaled(mut value: f64, step: f64, names: &[&str]) -> String {
    let mut name = names[0];
    for larger in &names[1..] {
        if value.abs() < step - 0.5 {
            break;
        }
        (value, name) = (value / step, larger);
    }
    format!("{} {name}", three_digits(value))
}

pub(super) fn three_digits(value: f64) -> String {
    match value.abs() {
        size if size < 9.995 => format!("{value:.2}"),
        size if size < 99.95 => format!("{value:.1}"),
        size if size < 1e6 => format!("{value:.0}"),
        _ => format!("{value:.1e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_suit_the_size() {
        for (value, unit, text) in [
            (1.5, "ns/op", "1.50 ns"),
            (999.7, "ns/op", "1.00 µs"),
            (-12_340.0, "ns", "-12.3 µs"),
            (2.5e12, "ns/op", "2500 s"),
            (0.0, "B/op", "0 B"),
            (1536.0, "B", "1.50 KiB"),
            (123.0, "nodes", "123"),
            (1_234_567.0, "allocs/op", "1,234,567"),
            (-123_456.0, "nodes", "-123,456"),
        ] {
            assert_eq!(quantity(value, unit), text);
        }
    }

    #[test]
    fn the_smallest_change_still_shows() {
        let shown = [1.0, 1.000_001, 0.75, 20.0, f64::INFINITY].map(change);
        assert_eq!(shown, ["0%", "+<0.1%", "-25.0%", "×20.0", "from 0"]);
    }
}
