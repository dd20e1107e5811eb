//! Finds the instruction that wrote last to some places in global memory.

use std::ops::Range;
use std::sync::Mutex;

use gfxasm_emulator::{GroupShape, MemoryAccess, Observer, Site, Space, Watcher, Wave, each_lane};

use crate::locked;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    /// Of the instruction.
    pub address: u64,
    pub group: [u32; 3],
    pub wave: u32,
    pub lane: u8,
}

pub struct LastStores {
    /// By address, each with its number.
    places: Vec<(Range<u64>, usize)>,
    /// The size of the largest.
    widest: u64,
    stores: Vec<Mutex<Option<Store>>>,
}

impl LastStores {
    pub fn new(places: impl IntoIterator<Item = Range<u64>>) -> LastStores {
        let mut places = Vec::from_iter(places.into_iter().zip(0..));
        places.sort_by_key(|(place, _)| place.start);
        let widest = places.iter().map(|(place, _)| place.end - place.start).max().unwrap_or(0);
        LastStores { stores: places.iter().map(|_| Mutex::default()).collect(), places, widest }
    }

    /// One for each place. None where nothing was written.
    pub fn finish(&self) -> Vec<Option<Store>> {
        self.stores.iter().map(|store| *locked(store)).collect()
    }
}

impl Observer for LastStores {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_> {
        Box::new(StoreWatcher { stores: self, group: group.id, address: 0 })
    }
}

struct StoreWatcher<'a> {
    stores: &'a LastStores,
    group: [u32; 3],
    address: u64,
}

impl Watcher for StoreWatcher<'_> {
    fn before(&mut self, site: &Site, _: &Wave, _: &[u8]) {
        self.address = site.address;
    }

    fn access(&mut self, wave: &Wave, access: &MemoryAccess<'_>) {
        if !access.writes || access.space != Space::Global {
            return;
        }
        let StoreWatcher { stores: LastStores { places, widest, stores }, group, address } = *self;
        for lane in each_lane(access.lanes) {
            let (start, end) = (access.addresses[lane], access.addresses[lane].saturating_add(access.size.into()));
            let near = &places[places.partition_point(|(place, _)| place.start.saturating_add(*widest) <= start)..];
            for (_, number) in near.iter().take_while(|it| it.0.start < end).filter(|it| start < it.0.end) {
                *locked(&stores[*number]) = Some(Store { address, group, wave: wave.index, lane: lane as u8 });
            }
        }
    }
}
