//! Seeded edits, each followed by questions at random places. `EDITOR_SEEDS=1000` makes a long run of it.
//!
//! The server must answer everything without a bug, point only at places that exist, agree with `check`, and after any
//! history say what it says of the same text opened afresh.

use fastrand::Rng;
use gfxasm::Assembler;
use serde_json::{Value, json};

use crate::editor::{Editor, list};
use crate::laws::{self, PIECES, agrees_with_check, ask_around, check_ranges, place};
use crate::views::decoded;
use crate::{SAXPY, SUMS};

const EDITS: usize = 25;
fn edit(editor: &mut Editor, random: &mut Rng) {
    let text = editor.texts["k.s"].clone();
    let start = place(&text, random.usize(..=text.len()));
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = line_start(start)..text[start..].find('\n').map_or(text.len(), |end| start + end + 1);
    let other = line_start(place(&text, random.usize(..=text.len())));
    let piece = PIECES[random.usize(..PIECES.len())];
    match random.u8(..6) {
        0 => editor.change("k.s", &[(start..place(&text, start + random.usize(..8)), "")]),
        1 => editor.change("k.s", &[(line, "")]),
        2 => editor.change("k.s", &[(other..other, &text[line])]),
        3 => editor.change("k.s", &[(line.start..line.start, piece), (0..0, "\n")]),
        _ => editor.change("k.s", &[(start..start, piece)]),
    }
}

#[test]
fn random_edits_never_derail_the_server() {
    let (seeds, mut sound) = (std::env::var("EDITOR_SEEDS").map_or(6, |it| it.parse().unwrap()), 0);
    let disassembled = gfxasm::disassemble(&gfxasm::assemble(SAXPY).unwrap()).unwrap();
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut random, original) = (Rng::with_seed(seed), [SUMS, SAXPY, &disassembled][seed as usize % 3]);
        let mut editor = Editor::with(original);
        let mut colours = editor.ask("semanticTokens/full", "k.s", "", Value::Null).unwrap();
        for _ in 0..EDITS {
            // Errors pile up, so the source often starts over.
            if random.u8(..3) == 0 {
                editor.change("k.s", &[(0..editor.texts["k.s"].len(), original)]);
            }
            edit(&mut editor, &mut random);
            let diagnostics = json!(editor.diagnostics("k.s"));
            check_ranges(&editor.texts["k.s"], &diagnostics);
            sound += usize::from(agrees_with_check(&mut editor, &Assembler::new()));
            ask_around(&mut editor, &mut random);
            let delta = editor
                .ask("semanticTokens/full/delta", "k.s", "", json!({ "previousResultId": colours["resultId"] }))
                .unwrap();
            for change in list(&delta["edits"]) {
                let [start, count] = ["start", "deleteCount"].map(|key| change[key].as_u64().unwrap() as usize);
                colours["data"].as_array_mut().unwrap().splice(start..start + count, list(&change["data"]).to_vec());
            }
            colours["resultId"] = delta["resultId"].clone();
        }
        let (problems, text) = (editor.problems("k.s"), editor.texts["k.s"].clone());
        let mut fresh = Editor::with(&text);
        let all = fresh.ask("semanticTokens/full", "k.s", "", Value::Null).unwrap();
        assert_eq!(problems, fresh.problems("k.s"), "{text}");
        assert_eq!(decoded(&editor, list(&colours["data"])), decoded(&fresh, list(&all["data"])), "{text}");
    }
    assert!(sound >= seeds as usize, "only {sound} of the edited sources assemble, too few to compare findings");
}

#[test]
fn edits_at_places_that_do_not_exist_never_derail_the_server() {
    let mut random = Rng::with_seed(1);
    for mut input in laws::seeds().into_iter().step_by(4) {
        input.extend(std::iter::repeat_with(|| [0xff, random.u8(..60), random.u8(..)][random.usize(..3)]).take(40));
        laws::try_out(&input);
    }
}
