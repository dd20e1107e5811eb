//! The law of a baseline: whatever else an edit moves, exactly the faults that it adds are reported.

use gfxasm_analysis::{Baseline, Options};

use super::{options, report_with};

#[test]
fn exactly_the_added_faults_are_reported() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Few registers make many faults look alike. The constants give each its own surroundings.
        let mut serial = 1000..;
        let mut fault = |random: &mut fastrand::Rng| {
            let (register, mark) = (random.u8(1..3), serial.next().unwrap());
            format!(
                "s_mov_b32 s4, {mark} | ds_read_b32 v{register}, v0 | v_mov_b32 v9, v{register} | s_mov_b32 s5, {mark}"
            )
        };
        let mut pieces: Vec<(String, bool)> = (0..random.usize(1..20)).map(|_| (fault(&mut random), false)).collect();
        let source =
            |pieces: &[(String, bool)]| Vec::from_iter(pieces.iter().map(|it| &*it.0)).join(" | ") + " | s_endpgm";
        let mut baseline = Baseline::default();
        baseline.add("old.s", &report_with("gfx900", &source(&pieces), &options()));
        let old_count = pieces.len();
        pieces.insert(random.usize(..=pieces.len()), ("s_nop 0 | s_nop 1 | s_nop 2 | s_nop 3".into(), false));
        pieces.insert(random.usize(..=pieces.len()), (fault(&mut random), true));

        let report =
            report_with("gfx900", &source(&pieces), &Options { baseline: Some((&baseline, "new.s")), ..options() });
        let all = report_with("gfx900", &source(&pieces), &options()).findings;
        let added = pieces.iter().filter(|it| it.0.contains("ds_read")).position(|it| it.1).unwrap();
        assert_eq!((&report.findings[..], report.in_baseline), (&all[added..=added], old_count), "seed {seed}");
    }
}
