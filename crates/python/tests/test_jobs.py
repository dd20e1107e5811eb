from pathlib import Path

import pytest
from test_inspect import bundle

import gfxasm

WAIT = "  s_waitcnt lgkmcnt(0)\n"


@pytest.fixture
def library(tmp_path: Path, code: bytes) -> Path:
    prefix, other = "hipv4-amdgcn-amd-amdhsa--", gfxasm.assemble("s_endpgm", target="gfx1100")
    (tmp_path / "lib.hipfb").write_bytes(bundle({prefix + "gfx90a:xnack-": code, prefix + "gfx1100": other}))
    return tmp_path / "lib.hipfb"


def test_every_form_of_input_is_read(source: str, code: bytes, library: Path) -> None:
    for each in (source, source.encode("utf-16"), code, gfxasm.CodeObject(code), gfxasm.open(library)):
        [described] = gfxasm.info(each, kernel="clear")
        assert described["kernels"][0]["name"] == "_Z5clearPi"
    assert "s_endpgm" in gfxasm.objdump(b"\0\0\x81\xbf", "gfx900", raw=True)
    assert "<clear(int*)>:" in gfxasm.objdump(library, "gfx90a", demangle=True)
    with pytest.raises(gfxasm.AssemblyError):
        gfxasm.info(str(library))


def test_info_counts_dynamic_lds(code: bytes) -> None:
    [kernel] = gfxasm.info(code, lds=32768)[0]["kernels"]
    assert (kernel["lds"], kernel["occupancy"], kernel["occupancy_limit"]) == (512 + 32768, 1, "lds")


def test_verify_extract_and_replace(source: str, code: bytes, library: Path) -> None:
    assert gfxasm.verify(library, threads=2).objects == 2
    assert gfxasm.extract(library, "gfx90a") == {"lib-0-gfx90a_xnack-.co": code}
    edited = source.replace("v1, 0", "v1, 7")
    assert list(gfxasm.extract(gfxasm.replace(library, edited), object=0).values()) == [gfxasm.assemble(edited)]
    with pytest.warns(UserWarning, match="lacks the kernel"):
        gfxasm.replace(library, source.replace("clear", "other"))


def test_diff(source: str, code: bytes) -> None:
    assert gfxasm.diff(code, source) == []
    [change] = gfxasm.diff(code, source.replace(WAIT, ""))
    assert (change["demangled"], change["mix"]) == ("clear(int*)", {"s_waitcnt": -1})


def test_fix_and_allow(source: str) -> None:
    broken = source.replace(WAIT, "")
    fixed = gfxasm.fix(broken)
    assert (gfxasm.assemble(fixed.source), fixed.added, fixed.remaining) == (gfxasm.assemble(source), 1, [])
    assert gfxasm.check(broken, allow=["missing-wait"]) == []
    with pytest.raises(ValueError, match="no rule"):
        gfxasm.check(broken, allow=["absent"])


def test_report(source: str) -> None:
    assert "clear(int*)" in gfxasm.report(source)
    assert gfxasm.report(source, dot=True).startswith("digraph")


def test_report_shows_a_trace() -> None:
    source = ".type f,@function\nf: s_endpgm"
    trace = "Vaddr,Instruction,Hitcount,Latency\n0,; f,0,0\n0,s_endpgm,7,28\n"
    assert '"hits": [7]' in gfxasm.report(source, "gfx942", profiles=[trace])
    with pytest.raises(gfxasm.Error, match="made for other code"):
        gfxasm.report(source, "gfx942", profiles=[trace.replace("s_endpgm", "s_barrier")])


def test_graph() -> None:
    code = gfxasm.assemble("s_mov_b32 s0, 4\n1: s_sub_u32 s0, s0, s1\ns_cbranch_scc0 1b\ns_endpgm", "gfx942")
    [graph] = gfxasm.CodeObject(code).graphs()
    body = graph.blocks[graph.loops[0].header]
    assert (body.instructions, body.successors) == (range(1, 3), [2, 1])
    assert graph.instructions()[1].mnemonic == "s_sub_u32"
    assert [[str(each) for each in graph.live_before(index)] for index in (0, 1)] == [["s1"], ["s[0:1]"]]
    with pytest.raises(IndexError):
        graph.live_before(4)


def test_waits_and_free_registers() -> None:
    source = "1: ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_cbranch_scc0 1b\nds_write_b32 v0, v3\ns_endpgm"
    [graph] = gfxasm.CodeObject(gfxasm.assemble(source, "gfx942")).graphs()
    [wait] = graph.waits()
    assert (wait.instruction, wait.is_idle) == (1, False)
    assert [(each.counter, each.count, each.retired) for each in wait.counters] == [("lgkmcnt", 0, [0])]
    assert [str(each) for each in graph.free_before(0)] == ["v[1:2]"]
    assert (graph.loop_of(1), graph.loop_of(3), graph.instruction_at(graph.instructions()[2].address)) == (0, None, 2)
    registers = graph.loop_registers(0)
    assert [[str(each) for each in runs] for runs in (registers.free, registers.unused)] == [["v2"], ["v3"]]
    assert registers.peak_vgprs == 2
    with pytest.raises(IndexError):
        graph.loop_registers(1)


def test_limits_and_link_options(source: str) -> None:
    with pytest.raises(gfxasm.AssemblyError, match="--limit"):
        gfxasm.assemble(".rept 100\ns_nop 0\n.endr", "gfx900", limits={"expansions": 10})
    linked = gfxasm.link([gfxasm.assemble(source, output="relocatable")], build_id=True)
    assert b".note.gnu.build-id" in linked


def test_a_baseline_leaves_only_what_is_new() -> None:
    old = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n"
    new = f"s_nop 0\n{old}ds_read_b32 v3, v0\nv_mov_b32 v4, v3\n"
    assert [finding.site.line for finding in gfxasm.check(new, "gfx900")] == [3, 5]
    assert [finding.site.line for finding in gfxasm.check(new, "gfx900", baseline=old)] == [5]
    assert gfxasm.fix(new, "gfx900", baseline=old).added == 1


def test_a_caution_needs_strict() -> None:
    source = "v_cmp_ne_u32 vcc, 0, v1\nv_cndmask_b32 v2, v3, v4, vcc\n"
    assert gfxasm.check(source, "gfx942") == []
    assert [finding.severity for finding in gfxasm.check(source, "gfx942", strict=True)] == ["error"]
    assert (gfxasm.fix(source, "gfx942").added, gfxasm.fix(source, "gfx942", strict=True).added) == (0, 1)
