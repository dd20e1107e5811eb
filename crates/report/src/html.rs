//! The page's file. Whatever comes from the input is in blocks of data, where no `<` is left.

use std::io::{self, Write};

use gfxasm_render::base64::{BASE64, Engine};
use gfxasm_render::{json, object};
use serde::Serialize;

use crate::mix::MixClass;
use crate::packing::Packing;

/// JavaScript modules, each after those that it imports.
const SCRIPTS: [&str; 19] = [
    include_str!("../page/dom.js"),
    include_str!("../page/rows.js"),
    include_str!("../page/registers.js"),
    include_str!("../page/measured.js"),
    include_str!("../page/model.js"),
    include_str!("../page/lz4.js"),
    include_str!("../page/stored.js"),
    include_str!("../page/names.js"),
    include_str!("../page/table.js"),
    include_str!("../page/code.js"),
    include_str!("../page/find.js"),
    include_str!("../page/plot.js"),
    include_str!("../page/layout.js"),
    include_str!("../page/graph.js"),
    include_str!("../page/details.js"),
    include_str!("../page/cards.js"),
    include_str!("../page/panels.js"),
    include_str!("../page/panes.js"),
    include_str!("../page/main.js"),
];

/// A function's row in the table of the page. `Entry` in `page/model.js` is its type.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexEntry {
    pub(crate) key: String,
    pub(crate) name: String,
    pub(crate) symbol: String,
    pub(crate) target: Option<String>,
    pub(crate) object: String,
    pub(crate) is_kernel: bool,
    pub(crate) limit: Option<&'static str>,
    pub(crate) figures: json::Members<Option<u64>>,
}

/// What one code object adds to a report.
#[derive(Default)]
pub struct Contribution {
    /// One for each function. For a page, they go between [`write_start`] and [`write_end`].
    pub texts: Vec<String>,
    /// The rows of the table, for [`write_end`].
    pub entries: Vec<IndexEntry>,
    pub warnings: Vec<String>,
}

/// Adds a block of data: JSON, or with a `packing`, JSON that is compressed and in base64.
pub(crate) fn push_data(out: &mut String, id: &str, data: &impl Serialize, packing: Option<&mut Packing>) {
    const END: &str = "</script>\n";
    match packing {
        Some(packing) => {
            let (packed, size) = packing.pack(data);
            let (size, text) = (size.to_string(), BASE64.encode(packed));
            out.extend(["<script type=\"application/x-lz4\" id=\"", id, "\" data-size=\"", &size, "\">"]);
            out.reserve_exact(text.len() + END.len());
            out.push_str(&text);
        }
        None => {
            let text = json::to_string(data).replace('<', "\\u003c");
            out.extend(["<script type=\"application/json\" id=\"", id, "\">", &text]);
        }
    }
    out.push_str(END);
}

pub fn write_start(out: &mut dyn Write) -> io::Result<()> {
    let (head, body) = (include_str!("../page/head.html"), include_str!("../page/body.html"));
    write!(out, "{head}<style>\n{}</style>\n{body}", include_str!("../page/style.css"))
}

pub fn write_end(out: &mut dyn Write, file: &str, entries: Vec<IndexEntry>) -> io::Result<()> {
    let index = object! {file: file, units: MixClass::NAMES, entries: entries};
    let mut text = String::new();
    push_data(&mut text, "index", &index, None);
    // A page in one file cannot import, so the modules become one.
    text.push_str("<script type=\"module\">\n");
    for line in SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import ")) {
        text.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
    }
    writeln!(out, "{text}</script>\n</body>\n</html>")
}
