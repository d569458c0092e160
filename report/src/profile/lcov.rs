//! Coverage as an LCOV tracefile, which `genhtml` and editors read.

use super::Profile;
use crate::printable;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use tare_ir::Location;

impl Profile {
    /// The tracefile, given each function's start and count; and the files that it leaves out,
    /// since `genhtml` stops at one that is not there.
    #[doc(hidden)]
    pub fn to_lcov(&self, functions: &[(Location, u64)]) -> (String, Vec<&str>) {
        let mut by_file = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (start, count) in functions {
            let Some((file, line)) = start.line() else { continue };
            // A comma would end the name.
            let name = printable(start.function()).replace(',', ";");
            by_file.entry(file).or_default().entry(name).or_insert((line, 0)).1 += count;
        }
        let (mut text, mut missing) = (String::new(), Vec::new());
        let files =
            self.executed_lines.iter().flatten().zip(self.not_executed_lines.iter().flatten());
        for ((file, ran), (_, others)) in files {
            let path = std::path::absolute(file).unwrap_or_default().display().to_string();
            if !Path::new(&path).is_file() || printable(&path) != path {
                missing.push(&**file);
                continue;
            }
            let functions = by_file.remove(&**file).unwrap_or_default();
            let marked =
                ran.iter().map(|line| (line, 1)).chain(others.iter().map(|line| (line, 0)));
            _ = writeln!(text, "TN:\nSF:{path}");
            functions.iter().for_each(|(name, (line, _))| _ = writeln!(text, "FN:{line},{name}"));
            functions
                .iter()
                .for_each(|(name, (_, count))| _ = writeln!(text, "FNDA:{count},{name}"));
            let entered = functions.values().filter(|(_, count)| *count > 0).count();
            _ = writeln!(text, "FNF:{}\nFNH:{entered}", functions.len());
            BTreeMap::from_iter(marked)
                .iter()
                .for_each(|(line, mark)| _ = writeln!(text, "DA:{line},{mark}"));
            _ = writeln!(text, "LF:{}\nLH:{}\nend_of_record", ran.len() + others.len(), ran.len());
        }
        (text, missing)
    }
}
