use gfxasm_flow::Exit;

use crate::graph_of;

#[test]
fn loops_nest() {
    let function = graph_of("gfx900", "s_nop 0 | 1: s_nop 0 | 2: s_cbranch_scc0 2b | s_cbranch_scc1 1b | s_endpgm");
    let loops = function.loops().loops;
    let shapes: Vec<_> = loops.iter().map(|it| (it.header, &it.blocks[..], it.parent, it.depth)).collect();
    assert_eq!(shapes, [(2, &[2][..], Some(1), 2), (1, &[1, 3][..], None, 1)]);
}

#[test]
fn a_long_branch_is_an_edge() {
    let code = "s_getpc_b64 s[0:1] | 1: s_add_u32 s0, s0, 2f-1b | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1] | s_nop 0 | 2: s_endpgm";
    let blocks = graph_of("gfx900", code).graph.blocks;
    assert_eq!((blocks[0].exit, &blocks[0].successors[..], blocks[1].is_reached), (Exit::Onward, &[2][..], false));
}

#[test]
fn a_value_lives_around_a_loop() {
    let code = "v_mov_b32 v1, 0 | 1: v_mov_b32 v2, v1 | v_mov_b32 v3, v2 | s_cbranch_scc0 1b | s_endpgm";
    let live: Vec<u32> = graph_of("gfx900", code).liveness().pressures.iter().map(|it| it.vgprs).collect();
    assert_eq!(live, [0, 1, 2, 1, 0]);
}
