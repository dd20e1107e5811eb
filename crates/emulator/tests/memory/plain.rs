//! Loads and stores of every width, by every kind of address.

use std::sync::Mutex;

use gfxasm_emulator::{Cause, GroupShape, Launch, Memory, MemoryAccess, Module, Observer, Space, Watcher, Wave};

use super::*;

/// How to store at the offset in v1 plus 16, and how to load from there. `W` stands for the width, and `R` for the data.
const ROUTES: &[(&str, &str, &str)] = &[
    ("gfx700", "buffer_store_W R, v[2:3], s[12:15], 0 addr64 offset:16", "buffer_load_W R, v1, s[8:11], 16 offen"),
    ("gfx803", "flat_store_W v[4:5], R", "flat_load_W R, v[4:5]"),
    ("gfx942", "global_store_W v1, R, s[4:5] offset:16", "global_load_W R, v[4:5], off"),
    ("gfx942", "buffer_store_W R, v1, s[8:11], 0 offen offset:16", "flat_load_W R, v[2:3] offset:16"),
    ("gfx1100", "global_store_W v[2:3], R, off offset:16", "global_load_W R, v1, s[16:17] offset:-48"),
    ("gfx1201 wave64", "flat_store_W v[4:5], R", "buffer_load_W R, v1, s[8:11], null offen offset:16"),
    ("gfx1250", "buffer_store_W R, v1, s[8:11], null offen offset:16", "flat_load_W R, v1, s[4:5] offset:16"),
    ("gfx942", "scratch_store_W v1, R, off offset:16", "flat_load_W R, v[6:7] offset:16"),
    ("gfx1100", "flat_store_W v[6:7], R offset:16", "scratch_load_W R, v1, s12 offset:16"),
    ("gfx1030", "flat_store_W v[8:9], R offset:16", "flat_load_W R, v[8:9] offset:16"),
];
const WIDTHS: [(usize, &str, &str); 6] = [
    (1, "byte", "ubyte"),
    (2, "short", "ushort"),
    (4, "dword", "dword"),
    (8, "dwordx2", "dwordx2"),
    (12, "dwordx3", "dwordx3"),
    (16, "dwordx4", "dwordx4"),
];

#[test]
fn what_is_stored_comes_back_for_every_width_stride_and_mask() {
    for &(target, store, load) in ROUTES {
        let trial = Trial::on(target).buffer(vec![0; 2048]).lds(2048).directive("private_segment_fixed_size 2048");
        let (is_private, is_shared) = (store.contains("scratch") || store.contains("v[6:7]"), store.contains("v[8:9]"));
        for (size, stored, loaded) in WIDTHS {
            for (stride, flip, mask) in
                [(size, 0, u64::MAX), (0, 0, u64::MAX), (20, 5, u64::MAX), (17, 0, 0xf0f0_0000_ff3f_fffe)]
            {
                let data = |first: usize| format!("v[{first}:{}]", first + (size - 1) / 4);
                let exec =
                    if trial.lanes == 64 { format!("s_mov_b32 exec_hi, {:#x}", mask >> 32) } else { String::new() };
                let code = format!(
                    "{} | s_mov_b32 s15, 0xf000 | s_add_u32 s16, s4, 64 | s_mov_b32 s17, s5 | v_xor_b32 v1, {flip}, v0 | \
                     v_mul_u32_u24 v1, {stride}, v1 | v_mov_b32 v2, v1 | v_mov_b32 v3, s5 | v_mad_u32_u24 v4, v1, 1, 16 | \
                     v_mov_b32 v5, s5 | v_mov_b32 v6, v1 | v_mov_b32 v7, 0x20000000 | v_mov_b32 v8, v1 | \
                     v_mov_b32 v9, 0x10000000 | v_xor_b32 v10, 0x83828180, v0 | v_xor_b32 v11, 0x87868580, v0 | \
                     v_xor_b32 v12, 0x8b8a8940, v0 | v_xor_b32 v13, 0x8f8e8dc0, v0 | {} | \
                     s_mov_b32 exec_lo, {:#x} | {exec} | {} | {}",
                    descriptor(raw(&trial, 2048)),
                    set(20, &[7; 5]),
                    mask as u32,
                    store.replace('W', stored).replace('R', &data(10)),
                    load.replace('W', loaded).replace('R', &data(20)),
                );
                let outcome = run(&trial, &code);
                let own = |lane: usize| {
                    (10..14).flat_map(|row| outcome.v[row][lane].to_le_bytes()).take(size).collect::<Vec<_>>()
                };
                let (mut memory, place) = (vec![0; 2048], |lane: usize| 16 + (lane ^ flip) * stride);
                let is_active = |lane: &usize| mask >> lane & 1 != 0;
                for lane in (0..trial.lanes as usize).filter(is_active) {
                    memory[place(lane)..][..size].copy_from_slice(&own(lane));
                }
                let case = format!("{target}: {store}, {size} bytes, stride {stride}");
                assert!(
                    is_private || memory == if is_shared { &outcome.lds[..] } else { &outcome.buffers[0] },
                    "{case}"
                );
                for lane in 0..trial.lanes as usize {
                    let mut bytes = if is_private { own(lane) } else { memory[place(lane)..][..size].to_vec() };
                    bytes.resize(size.next_multiple_of(4), 0);
                    for index in 0..5 {
                        let want = if is_active(&lane) && 4 * index < size { word(&bytes, 4 * index) } else { 7 };
                        assert_eq!(outcome.v[20 + index][lane], want, "{case}, lane {lane}");
                    }
                }
            }
        }
    }
}

#[test]
fn halves_keep_the_other_half_except_with_ecc() {
    let loads = [
        ("sbyte", 0xffff_ff81, 0),
        ("sshort", 0xffff_9281, 0),
        ("ubyte_d16", 0x0081, 0xaaaa_0000),
        ("sbyte_d16", 0xff81, 0xaaaa_0000),
        ("short_d16", 0x9281, 0xaaaa_0000),
        ("ubyte_d16_hi", 0x0081_0000, 0xbbbb),
        ("sbyte_d16_hi", 0xff81_0000, 0xbbbb),
        ("short_d16_hi", 0x9281_0000, 0xbbbb),
    ];
    for (target, keeps) in [("gfx900", true), ("gfx942", false), ("gfx1100", true), ("gfx1250", false)] {
        for (name, loaded, kept) in loads {
            let code = format!("{} | global_load_{name} v2, v1, s[4:5]", set(2, &[0xaaaa_bbbb]));
            let outcome = run(&Trial::on(target).words([0x1234_9281]), &code);
            assert_eq!(outcome.v[2][9], loaded | if keeps { kept } else { 0 }, "{target} {name}");
        }
        let code = "v_mov_b32 v2, 0x11223344 | global_store_short_d16_hi v1, v2, s[4:5] | \
                    global_store_byte_d16_hi v1, v2, s[4:5] offset:3";
        assert_eq!(run(&Trial::on(target).words([0]), code).words(0), [0x2200_1122]);
    }
}

#[test]
fn the_lanes_of_a_flat_access_may_go_to_different_spaces_and_buffers() {
    let trial = Trial::on("gfx900").words([11]).words([22]).lds(256).directive("private_segment_fixed_size 16");
    let code = "v_mov_b32 v3, s5 | v_writelane_b32 v3, s7, 1 | s_mov_b64 s[8:9], src_shared_base | v_writelane_b32 v3, s9, 2 | \
                s_mov_b64 s[8:9], src_private_base | v_writelane_b32 v3, s9, 3 | v_mov_b32 v4, 33 | ds_write_b32 v1, v4 | \
                scratch_store_dword v1, v0, off | flat_load_dword v3, v[2:3]";
    assert_eq!(run(&trial, code).v[3][..5], [11, 22, 33, 3, 11]);
}

#[test]
fn on_gfx1250_offsets_are_signed_and_scaled_and_an_address_in_scratch_names_its_lane() {
    let trial = Trial::on("gfx1250").words(0..256).directive("private_segment_fixed_size 64");
    let code = "global_load_b96 v[2:4], v0, s[4:5] offset:4 scale_offset | s_add_u32 s4, s4, 512 | v_sub_nc_u32 v1, 0, v0 | \
                global_load_b32 v5, v1, s[4:5] scale_offset | v_mov_b32 v1, 2 | scratch_store_b32 v1, v0, off scale_offset | \
                v_xor_b32 v7, 1, v0 | v_lshlrev_b32 v7, 20, v7 | s_mov_b32 s8, src_flat_scratch_base_hi | \
                v_add_nc_u32 v7, s8, v7 | flat_load_b32 v8, v[6:7] offset:8 | global_load_addtid_b32 v9, s[4:5] offset:8 | \
                global_store_addtid_b32 v0, s[4:5] offset:256 | global_load_monitor_b32 v10, v6, s[4:5] | \
                cluster_load_b32 v11, v6, s[4:5] offset:4 | global_prefetch_b8 v[12:13], off | global_inv | global_wb";
    let outcome = run(&trial, code);
    assert_eq!([2, 4, 5, 8, 9, 10, 11].map(|row| outcome.v[row][6]), [19, 21, 122, 7, 136, 128, 129]);
    assert_eq!(outcome.words(0)[191..195], [191, 0, 1, 2]);
}

#[test]
fn a_block_moves_the_registers_that_m0_selects() {
    let trial = Trial::on("gfx1201").words(100..132).directive("private_segment_fixed_size 128");
    let code = "s_mov_b32 m0, 0x80000005 | global_load_block v[32:63], v1, s[4:5] | scratch_store_block off, v[32:63], s12 | \
                s_mov_b32 m0, 0x80000006 | scratch_load_block v[64:95], off, s12 | global_store_block v1, v[64:95], s[4:5]";
    let outcome = run(&trial, code);
    assert_eq!([32, 33, 34, 63, 64, 66, 95].map(|row| outcome.v[row][3]), [100, 0, 102, 131, 0, 102, 131]);
    assert_eq!(outcome.words(0)[..4], [100, 0, 102, 103]);
}

#[test]
fn the_descriptor_of_scratch_counts_its_scalar_offset_for_the_whole_wave() {
    for (target, lanes) in [("gfx700", 64), ("gfx900", 64), ("gfx1030", 32)] {
        let trial = Trial::on(target)
            .directive("user_sgpr_private_segment_buffer 1")
            .directive("private_segment_fixed_size 32");
        let code = format!(
            "s_mov_b32 s8, {} | buffer_store_dword v0, off, s[0:3], s8 offset:4 | v_mov_b32 v1, 11 | \
             buffer_load_dword v2, v1, s[0:3], 0 offen | buffer_load_ubyte v3, v1, s[0:3], 0 offen offset:1",
            8 * lanes
        );
        let outcome = trial.run(&code);
        assert_eq!([outcome.v[2][21], outcome.v[3][21]], [21 << 8, 21], "{target}");
    }
}

#[test]
fn stray_accesses_name_their_lane_and_what_is_near() {
    let trial = Trial::on("gfx942").words(0..40).directive("private_segment_fixed_size 16");
    let fault = |code: &str| {
        let cause = trial.cause(&format!("{START} | v_lshlrev_b32 v1, 2, v0 | {code}"));
        (cause.lane(), cause.to_string())
    };
    for (code, lane, text) in [
        ("global_load_dwordx2 v[2:3], v1, s[4:5]", Some(39), "at offset 156 of buffer 0, which has only 160 bytes"),
        ("global_store_byte v1, v0, s[4:5] offset:-1", Some(0), "1 bytes before buffer 0"),
        ("flat_load_dword v2, v[4:5]", Some(0), "is a pointer null"),
        ("s_load_dword s8, s[4:5], 160", None, "at offset 160 of buffer 0"),
        ("s_getpc_b64 s[8:9] | global_store_dword v2, v0, s[8:9]", Some(63), "the code, which is read-only"),
        ("scratch_store_dword v1, v0, off", Some(4), "has only 16 bytes: raise `.amdhsa_private_segment_fixed_size`"),
        ("global_atomic_add v2, v0, s[4:5] offset:2", Some(0), "no multiple of 4"),
    ] {
        let (blamed, message) = fault(code);
        assert!(blamed == lane && message.contains(text), "{code}: lane {blamed:?} {message}");
    }
    assert_eq!(Trial::on("gfx1030").cause("v_illegal"), Cause::Undecodable);
    assert!(matches!(Trial::on("gfx900").cause("ds_read_b32 v1, v0 gds"), Cause::Unsupported(_)));
}

/// Of each access: the space, whether it reads and writes, the lanes, the last one's place, the size and the first dword.
type Heard = (Space, bool, bool, u64, u32, u32, u32);

struct Listener<'a>(&'a Mutex<Vec<Heard>>);

impl Observer for Listener<'_> {
    fn watch(&self, _: &GroupShape) -> Box<dyn Watcher + '_> {
        Box::new(Listener(self.0))
    }
}

impl Watcher for Listener<'_> {
    fn access(&mut self, _: &Wave, access: &MemoryAccess<'_>) {
        let MemoryAccess { space, reads, writes, lanes, addresses, size, first_word } = *access;
        self.0.lock().unwrap().push((
            space,
            reads,
            writes,
            lanes,
            addresses[lanes.ilog2() as usize] as u32,
            size,
            first_word,
        ));
    }
}

#[test]
fn a_watcher_hears_of_every_piece_and_of_both_sides_of_a_transfer() {
    let trial = Trial::on("gfx942").grid(1, 4).lds(512);
    let code = format!(
        "{START} | {} | v_lshlrev_b32 v1, 3, v0 | buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 offen | \
         ds_write2_b64 v1, v[2:3], v[2:3] offset1:100 | s_mov_b32 m0, 64 | global_load_lds_dword v1, s[4:5] | ds_add_u32 v1, v0",
        descriptor(raw(&trial, 20))
    );
    let (mut memory, heard) = (Memory::new(), Mutex::default());
    let module = Module::load(&trial.assemble(&code), None, &mut memory).unwrap();
    let (arguments, listener) = (memory.allocate("in".into(), 32).unwrap().to_le_bytes(), Listener(&heard));
    Launch { observer: Some(&listener), ..Launch::new([1; 3], [4, 1, 1], &arguments) }
        .run(&module.kernels[0], &memory)
        .unwrap();
    let want = [
        (Space::Global, true, false, 1, 0, 16, 0),
        (Space::Global, true, false, 0b111, 16, 4, 0),
        (Space::Global, true, false, 0b11, 12, 4, 1),
        (Space::Lds, false, true, 15, 24, 8, 0),
        (Space::Lds, false, true, 15, 824, 8, 2),
        (Space::Global, true, false, 15, 24, 4, 0),
        (Space::Lds, false, true, 15, 76, 4, 0),
        (Space::Lds, true, true, 15, 24, 4, 0),
    ];
    assert_eq!(*heard.lock().unwrap(), want);
}

#[test]
fn code_for_a_device_without_ecc_keeps_the_other_half() {
    let mut trial = Trial::on("gfx906").words([0x1234]);
    trial.features = ":sramecc-";
    assert_eq!(run(&trial, "global_load_short_d16_hi v0, v1, s[4:5]").v[0][5], 0x1234_0005);
}

#[test]
fn waves_that_pause_for_a_gather_go_on_where_they_were() {
    let trial = Trial::on("gfx942").grid(1, 192).words(0..1 << 18).words([0; 192]);
    let code = format!(
        "{START} | v_lshlrev_b32 v2, 2, v0 | v_mul_u32_u24 v1, v0, v0 | v_mul_u32_u24 v1, 0x20004, v1 | \
         v_and_b32 v1, 0xffffc, v1 | global_load_dword v3, v1, s[4:5] | global_load_dword v1, v1, s[4:5] | s_barrier | \
         v_add_u32 v1, v1, v3 | global_store_dword v2, v1, s[6:7]"
    );
    let outcome = trial.launch(&trial.assemble(&code), false, false).unwrap();
    let want: Vec<u32> = (0..192u32).map(|item| ((item * item).wrapping_mul(0x2_0004) & 0xf_fffc) / 2).collect();
    assert_eq!((outcome.words(1), outcome.steps), (want, 3 * 12));
}
