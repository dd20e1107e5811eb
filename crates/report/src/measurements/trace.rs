//! The table that AMD's profiler makes of a thread trace: a row for each instruction, and before each kernel a row
//! with `; NAME` in place of one. A callee has no such row, so it goes with a kernel beside it in its code object.

use gfxasm_codeobj::Printable;

use super::{Measure, Measures, Origin, Run, Sample};

const MEASURES: [(Measure, &str); 4] =
    [(Measure::Hits, "Hitcount"), (Measure::Latency, "Latency"), (Measure::Stall, "Stall"), (Measure::Idle, "Idle")];

pub(super) fn read(text: &[u8]) -> Result<Vec<Run>, String> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).trim(csv::Trim::All).from_reader(text);
    let headings = reader.byte_headers().map_err(|error| error.to_string())?.clone();
    let column = |name: &str| headings.iter().position(|heading| heading.eq_ignore_ascii_case(name.as_bytes()));
    let [Some(address), Some(instruction), Some(_), Some(_)] =
        ["Vaddr", "Instruction", "Hitcount", "Latency"].map(column)
    else {
        return Err("neither a profile of `gfxasm run`, which is JSON, nor a table of AMD's profiler, which has the \
                    columns Vaddr, Instruction, Hitcount and Latency with commas between them"
            .into());
    };
    let columns = MEASURES.map(|(measure, name)| (measure, column(name)));
    let (object_column, mut object) = (column("CodeObj"), None);
    let mut runs: Vec<Run> = Vec::new();
    for row in reader.byte_records() {
        let row = row.map_err(|error| error.to_string())?;
        let number = |column: usize| {
            let field = row.get(column).unwrap_or_default();
            let text = str::from_utf8(field).unwrap_or_default();
            text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).map_err(
                |_| {
                    let (line, heading) = (row.position().map_or(0, csv::Position::line), Printable(&headings[column]));
                    format!(
                        "line {line}: {heading} is `{}`, not a whole number",
                        Printable(&field[..field.len().min(40)])
                    )
                },
            )
        };
        let (address, text) = (number(address)?, String::from_utf8_lossy(row.get(instruction).unwrap_or_default()));
        let kernel = text.strip_prefix(';').map(|name| name.trim().to_owned());
        let own_object = object_column.and_then(|column| row.get(column)).unwrap_or_default();
        if object.as_deref() != Some(own_object) {
            object = Some(own_object.to_vec());
            runs.push(Run { kernel: None, origin: Origin::Hardware { start: 0 }, samples: Vec::new() });
        }
        if kernel.is_some() {
            let samples = runs.pop_if(|run| run.kernel.is_none()).map(|run| run.samples).unwrap_or_default();
            runs.push(Run { kernel, origin: Origin::Hardware { start: address }, samples });
        } else if let Some(run) = runs.last_mut() {
            let mut measures = Measures::default();
            for (measure, column) in columns {
                measures[measure as usize] = column.map_or(Ok(0), number)?;
            }
            // The table goes on past the code that ran, into the padding.
            let mnemonic = text.split_whitespace().next().map(str::to_owned);
            run.samples.extend((measures[Measure::Hits as usize] > 0).then_some(Sample {
                address,
                mnemonic,
                measures,
            }));
        }
    }
    // Beside kernels with names, code without one is most likely not the report's.
    let has_names = runs.iter().any(|run| run.kernel.is_some());
    runs.retain(|run| !run.samples.is_empty() && run.kernel.is_some() == has_names);
    if runs.is_empty() { Err("the table has no instruction that ran".into()) } else { Ok(runs) }
}
