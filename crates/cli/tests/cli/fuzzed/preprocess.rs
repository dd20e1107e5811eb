//! Any `.S` file is assembled, or refused with an error. The system's `cpp` expands it; ours are the choice to call
//! that, the reading of its messages, and its line markers. The first byte chooses the options, and most of its values
//! take the text as already expanded, which is a hundred times as fast.

use gfxasm::{Event, Loader, Preprocessing};

use super::support::{accepted, assert_is_printable, saved};

const HEADER: &str = "#pragma once\n#define TMP v3\n#define MOVE(to, from...) v_mov_b32 to, from\ns_nop 1\n";

pub fn seeds() -> Vec<Vec<u8>> {
    let sources = [
        "\0#include \"regs.h\"\n#if __gfx942__ && N > 1\nMOVE(TMP, N) /* one */\n#else\n#error no\n#endif\n",
        "\x01#define CAT(a, b) a ## b\n#warning careful: error: here\n#line 70 \"other.S\"\nCAT(s_, nop) __LINE__\n",
        "\x02#ifndef A\n#define A \\\n 2\n#endif\n.macro m n\n# a comment\ns_nop \\n\n.endm\nm A\n.warning \"it's\"\n",
        "\x10# 1 \"k.S\"\n# 1 \"d\\\\r\\303.h\" 1\n.rept 2\n# 9 \"k.S\" 2\ns_nop 1\n.endr\n.warning \"w\"\n",
        "\x14# 4000000000 \"<built-in>\" 3 4\n.macro m\n#line 5\ns_endpgm\n.endm\n# 0 \"\"\nm\n",
    ];
    sources.map(Vec::from).into()
}

pub fn try_out(input: &[u8]) -> bool {
    let &[choices, ref text @ ..] = input else { return false };
    // With slashes only around comments, no path leads out of the directory.
    let is_in_comment = |at: usize| text.get(at + 1) == Some(&b'*') || text[..at].ends_with(b"*");
    let text = Vec::from_iter((0..text.len()).filter(|&at| text[at] != b'/' || is_in_comment(at)).map(|at| text[at]));

    let mut loader = Loader::new();
    loader.define("N=2").preprocessing(if choices & 1 == 0 { Preprocessing::ByName } else { Preprocessing::Always });
    let assembler = loader.assembler().debug_info(choices & 4 != 0).listing(choices & 2 != 0);
    for limit in ["expansions=1K", "section-bytes=64K", "expanded-bytes=64K"] {
        assembler.limit(limit).unwrap();
    }
    if choices & 8 == 0 {
        assembler.parse_target("gfx942").unwrap();
    }
    loader.on_event(|event| {
        if let Event::Diagnostics(warnings) = event {
            warnings.iter().for_each(assert_is_printable);
        }
    });
    let input = if choices < 16 {
        saved("regs.h", HEADER.as_bytes());
        loader.open(saved("k.S", &text))
    } else {
        Ok(loader.read("k.s", text))
    };
    accepted(input.and_then(|input| input.assemble())).is_some()
}
