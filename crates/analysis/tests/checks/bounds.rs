//! The bounds of loops: figures worked out by hand, and the law that no round is cheaper than its bound.

use gfxasm_analysis::bounds::{LoopBounds, cycles_of, loop_bounds};

use super::graph_of;

const MFMA: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";

/// The outermost loop of `body` with a branch back to its start.
fn looped(target: &str, body: &str) -> LoopBounds {
    loop_bounds(&graph_of(target, &format!("top: | {body} | s_cbranch_scc0 top | s_endpgm"))).pop().unwrap()
}

fn unit(bounds: &LoopBounds, name: &str) -> (u64, u64) {
    bounds.units.iter().find(|it| it.unit == name).map_or((0, 0), |it| (it.cycles, it.most))
}

fn waits(bounds: &LoopBounds) -> Vec<(usize, usize, u64)> {
    bounds.waits.iter().map(|it| (it.wait, it.load, it.cycles)).collect()
}

#[test]
fn each_unit_takes_the_way_that_is_cheapest_for_it() {
    let body = format!("s_cbranch_vccz 1f | {MFMA} | s_branch 2f | 1: | v_exp_f32 v9, v8 | 2: | v_mov_b32 v10, 0");
    let bounds = looped("gfx942", &body);
    let figures = ["issue", "matrix", "transcendental", "vector"].map(|name| unit(&bounds, name));
    assert_eq!(figures, [(20, 36), (0, 32), (0, 16), (8, 12)]);
    assert_eq!((bounds.bound, bounds.bound_by, bounds.matrix_share), (20, "issue", Some(1.0)));
}

#[test]
fn lds_is_shared_by_the_simds_of_a_compute_unit() {
    let bounds = looped("gfx942", &format!("{MFMA} | ds_read_b128 v[4:7], v8 | ds_read_b128 v[12:15], v8"));
    assert_eq!((bounds.bound, bounds.bound_by), (32, "matrix"));
    assert_eq!((bounds.shared_bound, bounds.shared_bound_by, bounds.matrix_share), (64, "lds", Some(0.5)));
}

#[test]
fn only_a_chain_that_comes_round_bounds_a_loop() {
    let carried = looped("gfx1100", "v_add_f32 v0, v0, v1 | v_mul_f32 v2, v0, v0 | v_add_f32 v0, v2, v1");
    assert_eq!((carried.bound, carried.bound_by, &carried.chain.instructions[..]), (12, "chain", &[0, 1, 2][..]));
    let open = looped("gfx1100", "v_add_f32 v0, v3, v1 | v_mul_f32 v2, v0, v0 | v_add_f32 v0, v2, v1");
    assert_eq!((open.bound, open.bound_by, open.chain.cycles, open.chain.carried), (4, "issue", 12, 0));
    let cut = looped("gfx1100", "v_add_f32 v0, v0, v1 | s_cbranch_vccz 1f | v_mov_b32 v0, 0 | 1: | s_nop 0");
    assert_eq!(cut.chain.carried, 0);
    let fed = "v_mov_b32 v3, 1 | .rept 9 | v_mul_f32 v3, v3, v3 | .endr | v_add_f32 v0, v0, v3";
    assert_eq!(looped("gfx1100", fed).chain.carried, 4);
}

#[test]
fn a_wait_is_measured_from_the_round_that_its_count_reaches() {
    let load = "global_load_dword v4, v5, s[0:1]";
    for (count, cycles) in [(0, 32), (1, 64), (2, 96)] {
        let bounds = looped("gfx942", &format!("{load} | {MFMA} | s_waitcnt vmcnt({count}) lgkmcnt(0)"));
        assert_eq!(waits(&bounds), [(2, 0, cycles)], "{count}");
    }
    let bounds = looped("gfx942", &format!("s_waitcnt vmcnt(0) | s_waitcnt vmcnt(0) | {load} | s_nop 1"));
    assert_eq!((waits(&bounds), &bounds.other_waits[..]), (vec![(0, 2, 12)], &[1][..]));
}

#[test]
fn a_wait_is_measured_from_its_load_though_a_store_is_nearer() {
    let body = "global_load_dword v4, v5, s[0:1] | global_store_dword v5, v6, s[0:1] | s_waitcnt vmcnt(0)";
    assert_eq!(waits(&looped("gfx942", body)), [(2, 0, 4)]);
}

#[test]
fn a_deep_nest_ends_with_bounds_that_still_hold() {
    let depth = 1500;
    let heads: String = (0..depth).map(|level| format!("l{level}: | s_nop 0 | ")).collect();
    let ends: String = (0..depth).rev().map(|level| format!("s_cbranch_scc0 l{level} | ")).collect();
    let all = loop_bounds(&graph_of("gfx900", &format!("{heads}{ends}s_endpgm")));
    let figures = |index: usize| (all[index].bound, all[index].is_complete);
    assert_eq!((all.len(), figures(1), figures(depth - 1)), (depth, (16, true), (4, false)));
}

#[test]
fn no_round_of_a_random_loop_is_cheaper_than_its_bounds() {
    let work = [MFMA, "v_exp_f32 v9, v8", "ds_write_b64 v8, v[4:5]", "s_add_u32 s0, s0, 1", "s_waitcnt lgkmcnt(1)"];
    let (mut random, mut rounds) = (fastrand::Rng::with_seed(20), 0);
    for _ in 0..150 {
        let mut line = |index: usize| match random.usize(..8) {
            choice @ 0..5 => format!("l{index}: | {} | ", work[choice]),
            _ => format!("l{index}: | s_cbranch_vccz l{} | ", random.usize(..12)),
        };
        let function =
            graph_of("gfx942", &format!("{}s_cbranch_scc0 l0 | s_endpgm", String::from_iter((0..12).map(&mut line))));
        let bounds = loop_bounds(&function).into_iter().find(|bounds| bounds.first == 0).unwrap();
        for _ in 0..20 {
            let (mut block, mut nodes) = (Some(0), Vec::new());
            while let Some(index) = block.filter(|&index| index != 0 || nodes.is_empty()) {
                nodes.extend(function.blocks[index].nodes.clone());
                block = random.choice(function.blocks[index].successors.iter().copied());
            }
            for least in bounds.units.iter().filter(|_| block.is_some()) {
                let all = nodes.iter().flat_map(|&node| cycles_of(&function.nodes[node]));
                assert!(least.cycles <= all.filter(|it| it.0 == least.unit).map(|it| it.1).sum(), "{bounds:?}");
                assert!(bounds.chain.instructions.iter().all(|node| nodes.contains(node)), "{bounds:?}");
                rounds += 1;
            }
        }
    }
    assert!(rounds > 1000);
}
