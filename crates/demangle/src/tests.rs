use super::{demangle, demangled};

/// As llvm-cxxfilt 22 prints them.
const NAMES: &[(&str, &str)] = &[
    ("_Z5saxpyPfPKfj", "saxpy(float*, float const*, unsigned int)"),
    ("_Z4fillPU3AS1Dv4_fDF16_.kd", "fill(float vector[4] AS1*, _Float16) (.kd)"),
    ("_ZN2ns5scaleILj64ELin3ELb1EfEEvPT2_", "void ns::scale<64u, -3, true, float>(float*)"),
    (
        "_Z4scanI5StateIiLb1EEEvT_PNS2_5valueE",
        "void scan<State<int, true>>(State<int, true>, State<int, true>::value*)",
    ),
    ("_Z4callIJRifEEvDpOT_", "void call<int&, float>(int&, float&&)"),
    ("_Z4callIJEEviDpT_", "void call<>(int)"),
    ("_Z1fPFivERA4_A2_KcM1AKFvvE", "f(int (*)(), char const (&) [4][2], void (A::*)() const)"),
    ("_ZN1AIiEC2Ev", "A<int>::A()"),
    ("_ZNK1AplERKS_", "A::operator+(A const&) const"),
    ("_ZZ4mainENKUlT_E0_clIiEEDaS_", "auto main::'lambda0'(auto)::operator()<int>(auto) const"),
    ("_ZN12_GLOBAL__N_14nameB5cxx11Ev", "(anonymous namespace)::name[abi:cxx11]()"),
    ("_Z1kILi2ETnNSt9enable_ifIXgtT_Li1EEiE4typeELi0EEvv", "void k<2, 0>()"),
    ("_Z1kIiEDTmlplfp_Li1EcvT_Li2EES0_", "decltype((fp + 1) * (int)(2)) k<int>(int)"),
    ("_Z1kIiEv1VIXgtstT_Lm4EEXsrS1_5valueEE", "void k<int>(V<(sizeof (int) > 4ul), int::value>)"),
    ("_Z1kILf3fc00000EL4Mode2EEvv", "void k<0x1.8p+0f, (Mode)2>()"),
];

#[test]
fn names_are_spelled_as_llvm_spells_them() {
    for (symbol, name) in NAMES {
        assert_eq!(demangle(symbol.as_bytes()), *name);
    }
}

#[test]
fn other_symbols_stay_as_they_are() {
    for symbol in ["gemm", "_Z", "_Z9short", "_Z1fS5_", "_Z1fT_", "_Z1f?", "_Z1\x01v"] {
        assert_eq!(demangle(symbol.as_bytes()), symbol);
    }
}

#[test]
fn a_name_too_deep_or_too_long_stays_mangled() {
    let nested = |depth| format!("_Z1f{}i", "P".repeat(depth));
    assert!(demangled(nested(150).as_bytes()).is_some() && demangled(nested(100_000).as_bytes()).is_none());
    // Each type holds the one before it twice.
    let doubling = |count: u32| {
        let types = (0..count).filter_map(|number| char::from_digit(number, 36)).map(|id| format!("S_IS{id}_S{id}_E"));
        format!("_Z1f1AIiE{}", types.collect::<String>())
    };
    assert!(demangled(doubling(8).as_bytes()).is_some() && demangled(doubling(36).as_bytes()).is_none());
}

#[test]
fn spliced_symbols_give_no_panic_and_no_pack_marks() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let [one, other] = [(); 2].map(|()| NAMES[random.usize(..NAMES.len())].0);
        let symbol = [&one[..random.usize(2..=one.len())], &other[random.usize(2..other.len())..]].concat();
        assert!(!demangle(symbol.as_bytes()).contains(char::is_control), "{symbol}");
    }
}
