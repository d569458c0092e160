//! Draws stack samples as a flame graph in SVG.
//!
//! The file has two layers. The lower one is a static picture, which any image viewer can show. A
//! browser that runs scripts covers it with the profile page, whose flame graph can be zoomed and
//! searched. In both layers, callers stand above their callees.

use super::stacks::frame;
use super::{Profile, StackProfile};

/// The height of a row of frames, in pixels.
const ROW: usize = 18;
/// A frame with a smaller share of the samples is left out of the picture.
const NARROWEST: f64 = 0.0001;
/// The rows that the page's table of functions shows at first.
const TOP: usize = 20;

impl StackProfile {
    /// The SVG file. Without samples, the picture has only its title.
    pub fn to_flame_graph(&self, title: &str) -> Vec<u8> {
        let title = frame(title);
        let profile = Profile { stack: Some(self.clone()), ..Profile::default() };
        let (frames, rows) = self.draw_frames();
        format!(
            include_str!("flame_graph.svg"),
            height = (rows + 2) * ROW,
            title = escaped(&title),
            samples = self.samples,
            page = escaped(&profile.to_page(&title, TOP, &[])),
            frames = frames,
        )
        .into()
    }

    /// Merges the stacks by their common callers. Gives the frames' elements and the number of rows.
    fn draw_frames(&self) -> (String, usize) {
        let stacks = self.stacks.iter();
        let mut stacks: Vec<_> =
            stacks.map(|(stack, &count)| (Vec::from_iter(stack.split(';')), count)).collect();
        stacks.sort_unstable();
        let (mut svg, mut rows, mut pending) = (String::new(), 0, vec![(&stacks[..], 0, 0.0)]);
        while let Some((stacks, depth, mut left)) = pending.pop() {
            for merged in stacks.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
                let samples: u64 = merged.iter().map(|(_, count)| count).sum();
                let share = samples as f64 / self.samples as f64;
                if let Some(name) = merged[0].0.get(depth).filter(|_| share >= NARROWEST) {
                    let (x, y, width) = (100.0 * left, (depth + 2) * ROW, 100.0 * share);
                    // A function has the same colour wherever it appears.
                    let green = name.bytes().map(u64::from).sum::<u64>() % 100 + 120;
                    let name = escaped(name);
                    svg += &format!(
                        "<svg x='{x:.3}%' y='{y}' width='{width:.3}%' height='{ROW}'>\
                         <title>{name} ({samples} samples, {width:.2}%)</title>\
                         <rect width='100%' height='100%' fill='#fa{green:x}50' stroke='white'/>\
                         <text x='4' y='13'>{name}</text></svg>\n"
                    );
                    rows = rows.max(depth + 1);
                    pending.push((merged, depth + 1, left));
                }
                left += share;
            }
        }
        (svg, rows)
    }
}

/// Escapes text for XML, which would also turn the line breaks in an attribute into spaces.
fn escaped(text: &str) -> String {
    let markup = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    markup.replace('"', "&quot;").replace('\n', "&#10;")
}
