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

pub struct LastStores(Vec<(Range<u64>, Mutex<Option<Store>>)>);

impl LastStores {
    pub fn new(places: impl IntoIterator<Item = Range<u64>>) -> LastStores {
        LastStores(places.into_iter().map(|place| (place, Mutex::default())).collect())
    }

    /// One for each place. None where nothing was written.
    pub fn finish(&self) -> Vec<Option<Store>> {
        self.0.iter().map(|(_, store)| *locked(store)).collect()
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
        for (place, store) in self.stores.0.iter().filter(|_| access.writes && access.space == Space::Global) {
            let meets = |start: u64| start < place.end && place.start < start.saturating_add(access.size.into());
            if let Some(lane) = each_lane(access.lanes).filter(|&lane| meets(access.addresses[lane])).last() {
                let StoreWatcher { address, group, .. } = *self;
                *locked(store) = Some(Store { address, group, wave: wave.index, lane: lane as u8 });
            }
        }
    }
}
