//! An order, stated as the places where it departs from the natural one.

use foldhash::HashMap;

use super::Label;

/// Cuts `items` before each of `heads`, and puts the runs in the order of their heads.
pub(crate) fn reorder<'a, T>(items: &mut Vec<T>, heads: &[Label], label: impl Fn(&T) -> &'a [u8]) {
    if heads.is_empty() {
        return;
    }
    let turns: HashMap<&[u8], usize> = heads.iter().map(|head| &**head).zip(1..).collect();
    let mut turn = 0;
    let mut with_turn = |item: T| {
        turn = turns.get(label(&item)).copied().unwrap_or(turn);
        (turn, item)
    };
    let mut keyed: Vec<(usize, T)> = items.drain(..).map(&mut with_turn).collect();
    keyed.sort_by_key(|(turn, _)| *turn);
    items.extend(keyed.into_iter().map(|(_, item)| item));
}

/// The heads with which [`reorder`] turns `natural` into `wanted`, as far as both have the same labels.
pub(crate) fn heads<'a>(natural: &[&'a [u8]], wanted: impl IntoIterator<Item = &'a [u8]>) -> Vec<Label> {
    let mut wanted = wanted.into_iter().peekable();
    let mut next = natural.iter().take_while(|label| wanted.next_if_eq(*label).is_some()).count();
    if wanted.peek().is_none() {
        return Vec::new();
    }
    let positions: HashMap<&[u8], usize> = natural.iter().copied().zip(0..).collect();
    let starts_run = |label: &&[u8]| positions.get(label).is_some_and(|&at| std::mem::replace(&mut next, at + 1) != at);
    wanted.filter(starts_run).map(<[u8]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heads_give_back_any_order() {
        let natural: Vec<&[u8]> = b"abcdefg".chunks(1).collect();
        for seed in 0..500 {
            let mut wanted = natural.clone();
            fastrand::Rng::with_seed(seed).shuffle(&mut wanted);
            let mut items = natural.clone();
            reorder(&mut items, &heads(&natural, wanted.iter().copied()), |label| label);
            assert_eq!(items, wanted);
        }
    }

    #[test]
    fn runs_are_named_once() {
        let natural: Vec<&[u8]> = b"abcdefg".chunks(1).collect();
        assert!(heads(&natural, b"abcdefg".chunks(1)).is_empty());
        assert_eq!(heads(&natural, b"abefgcd".chunks(1)), [b"e", b"c"]);
    }
}
