import pytest

import gfxasm

LOOP = "1: v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]\ns_cbranch_scc0 1b\ns_endpgm\n"


def test_explain_gives_values_and_text() -> None:
    found = gfxasm.explain("ds_load_b128", "gfx950")
    assert (found.kind, found.summary) == ("instruction", "Loads d from LDS.")
    assert "ds_read_b128" in found.sections["Not on this processor"][0]
    assert "s_waitcnt" in str(gfxasm.explain("missing-wait"))
    with pytest.raises(gfxasm.Error, match="v_mov_b32"):
        gfxasm.explain("v_mov_b33")


def test_estimate_and_diff_give_bounds() -> None:
    [function] = gfxasm.estimate(LOOP, "gfx942")
    [loop] = function["loops"]
    assert (loop["bound"], loop["bound_by"], loop["at"]["line"]) == (32, "matrix", 1)
    smaller = LOOP.replace("32x32x8", "16x16x16").replace("0:15", "0:3")
    [change] = gfxasm.diff(LOOP, smaller, "gfx942")
    assert [(pair["old"]["bound"], pair["new"]["bound"]) for pair in change["loops"]] == [(32, 16)]


def test_annotated_source_gives_the_same_bytes(code: bytes) -> None:
    text = gfxasm.annotate(code)
    assert "s[0:1] = out" in text
    assert gfxasm.assemble(text) == code
