import struct
from pathlib import Path

import pytest

import gfxasm


def bundle(entries: dict[str, bytes]) -> bytes:
    table, contents = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    for name, data in entries.items():
        table += struct.pack("<3Q", 4096 + len(contents), len(data), len(name)) + name.encode()
        contents += data
    return table.ljust(4096, b"\0") + contents


def test_objects_of_a_bundle(tmp_path: Path, code: bytes) -> None:
    prefix, other = "hipv4-amdgcn-amd-amdhsa--", gfxasm.assemble("s_endpgm", target="gfx1100")
    entries = {"host-x86_64": b"", prefix + "gfx900": b"\x7fELF" + code[4:99], prefix + "gfx90a:xnack-": code}
    (tmp_path / "in").write_bytes(bundle({**entries, prefix + "gfx1100": other}))
    file = gfxasm.open(tmp_path / "in")
    assert [str(entry.target) for entry in file.entries] == ["None", "gfx900", "gfx90a:xnack-", "gfx1100"]
    assert [bytes(each) for each in file.objects(device="gfx1100")] == [other]
    assert [bytes(each) for each in file.objects(device="gfx90a", kernel="clear")] == [code]
    assert list(file.objects(device="gfx90a", kernel="absent")) == []
    assert file.object(2).target == gfxasm.Target("gfx90a:xnack-")
    objects = iter(file)
    with pytest.raises(gfxasm.Error, match="entry 1"):
        next(objects)
    assert len(list(objects)) == 2


def test_bad_files(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError):
        gfxasm.open(tmp_path / "absent")
    with pytest.raises(gfxasm.Error, match="not an AMD GPU code object") as caught:
        gfxasm.File(b"hello")
    assert caught.value.line is None


def test_kernels(code: bytes) -> None:
    code_object = gfxasm.CodeObject(code)
    [kernel] = code_object.kernels()
    assert (kernel.demangled_name, kernel.wave, kernel.vgprs, kernel.lds_bytes) == ("clear(int*)", 64, 2, 512)
    assert kernel.descriptor["group_segment_fixed_size"] == 512
    assert [(each.name, each.size, each.kind) for each in kernel.arguments] == [("out", 8, "global_buffer")]
    assert code_object.metadata()[0]["amdhsa.kernels"][0][".args"][0][".offset"] == 0
    assert b"".join(each.encoding for each in kernel.instructions()) == kernel.code
    assert "; BF810000" in code_object.listing()


def test_instructions() -> None:
    code = gfxasm.assemble("top: v_add_co_u32 v1, vcc, 7, v2\ns_branch top\n.byte 9", "gfx900", output="raw")
    add, branch, rest = gfxasm.decode(code, "gfx900", address=0x100)
    assert (add.mnemonic, str(add)) == ("v_add_co_u32_e32", "v_add_co_u32_e32 v1, vcc, 7, v2")
    assert [str(operand) for operand in add.operands] == ["v1", "vcc", "7", "v2"]
    assert [operand.constant for operand in add.operands] == [None, None, 7, None]
    assert [str(each) for each in add.writes] == ["v1", "vcc"]
    assert [(each.file, each.first, each.count) for each in add.reads] == [("vector", 2, 1), ("scalar", 126, 2)]
    assert (branch.address, branch.branch_target) == (0x104, 0x100)
    assert (rest.mnemonic, str(rest)) == (None, ".byte 0x09")


def test_targets() -> None:
    target = gfxasm.Target("gfx90a:xnack-")
    assert (target.processor, target.xnack, target.sramecc) == ("gfx90a", False, None)
    assert target.runs_on("gfx90a:sramecc+:xnack-")
    assert not target.runs_on("gfx90a:xnack+")
    assert str(target.merge("gfx90a:sramecc+")) == "gfx90a:sramecc+:xnack-"
    assert gfxasm.Target("fiji") in gfxasm.Target.all()


def test_check(source: str, code: bytes) -> None:
    assert gfxasm.check(source) == gfxasm.check(code) == []
    broken = source.replace("  s_waitcnt lgkmcnt(0)\n", "")
    [finding] = gfxasm.check(broken, name="k.s")
    assert (finding.severity, finding.fix) == ("error", ["s_waitcnt lgkmcnt(0)"])
    assert finding.cause
    assert (finding.site.file, finding.site.line, finding.cause.line) == ("k.s", 9, 6)
    [in_binary] = gfxasm.check(gfxasm.CodeObject(gfxasm.assemble(broken)))
    assert (in_binary.rule, in_binary.site.offset, in_binary.site.line) == (finding.rule, 16, None)
