//! A control-flow graph in Graphviz's language, with a cluster for each loop.

use std::fmt::Write;

use crate::graph::ShownGraph;
use crate::listing::ShownFunction;
use crate::measurements::Placed;

/// Graphviz refuses a quoted string of more than 16 KiB, and takes a sum of shorter ones.
const PIECE_LENGTH: usize = 2000;

/// Text as it stands between quotes. Graphviz reads backslashes and entities there.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for (index, character) in text.chars().enumerate() {
        if index > 0 && index % PIECE_LENGTH == 0 {
            out.push_str("\" + \"");
        }
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '&' => out.push_str("&amp;"),
            _ if character.is_control() => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(character),
        }
    }
    out
}

pub(crate) fn write(out: &mut String, name: &str, listing: &ShownFunction, measured: Option<&Placed>) {
    let (ShownGraph { blocks, loops }, name) = (&listing.graph, escaped(name));
    let _ = writeln!(out, "digraph \"{name}\" {{\n  label=\"{name}\";\n  labelloc=t;");
    out.push_str("  node [shape=box, fontname=monospace, fontsize=10];\n");
    let mut members = vec![Vec::new(); loops.len()];
    for (number, block) in blocks.iter().enumerate() {
        let runs = measured.map(|placed| placed.runs_at(block.addresses.start));
        let note =
            runs.map_or(String::new(), |runs| if runs == 0 { "  never ran".into() } else { format!("  {runs}×") });
        let _ = write!(out, "  b{number} [label=\"{}:{note}\\l\"", ShownGraph::label(number));
        for line in &listing.lines[listing.lines_of(block)] {
            let _ = write!(out, "\n    + \"{:x}  {}\\l\"", line.address, escaped(listing.text_of(line)));
        }
        out.push_str(if runs == Some(0) { ", style=dashed, fontcolor=gray50];\n" } else { "];\n" });
        block.in_loop.inspect(|&index| members[index].push(number));
    }

    let mut open = Vec::new();
    for (index, members) in members.iter().enumerate() {
        while open.pop_if(|&mut last| Some(last) != loops[index].parent).is_some() {
            out.push_str("  }\n");
        }
        open.push(index);
        let _ =
            write!(out, "  subgraph cluster_{0} {{\n    label=\"loop {0}\"; style=dashed; color=purple;", index + 1);
        out.extend(members.iter().map(|number| format!(" b{number};")));
        out.push('\n');
    }
    out.push_str(&"  }\n".repeat(open.len()));

    // Loops are numbered outer before inner, so a loop and those nested in it have consecutive numbers.
    let mut last_inside: Vec<usize> = (0..loops.len()).collect();
    for (index, found) in loops.iter().enumerate().rev() {
        found.parent.inspect(|&parent| last_inside[parent] = last_inside[parent].max(last_inside[index]));
    }
    for (from, block) in blocks.iter().enumerate() {
        for &to in &block.successors {
            let headed = blocks[to].in_loop.filter(|&index| loops[index].header == to);
            let is_back =
                headed.zip(block.in_loop).is_some_and(|(outer, it)| (outer..=last_inside[outer]).contains(&it));
            let _ = writeln!(
                out,
                "  b{from} -> b{to}{};",
                if is_back { " [color=purple, penwidth=2, constraint=false]" } else { "" }
            );
        }
    }
    out.push_str("}\n");
}

#[cfg(test)]
mod tests {
    use super::{PIECE_LENGTH, escaped};

    #[test]
    fn names_stay_text() {
        assert_eq!(escaped("a\"]; \\N&lt;\n"), "a\\\"]; \\\\N&amp;lt;\u{fffd}");
    }

    #[test]
    fn long_names_come_in_pieces() {
        let piece = "x".repeat(PIECE_LENGTH);
        assert_eq!(escaped(&format!("{piece}\"")), format!("{piece}\" + \"\\\""));
    }
}
