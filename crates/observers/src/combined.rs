//! Several observers as one.

use gfxasm_emulator::{BarrierEvent, GroupShape, MemoryAccess, Observer, Site, Watcher, Wave};

/// Tells each of them everything, in their order.
#[derive(Default)]
pub struct Combined<'a>(pub Vec<&'a dyn Observer>);

impl Combined<'_> {
    /// What to give a launch. Without any observer it runs without hooks, and a lone one is called directly.
    pub fn simplified(&self) -> Option<&dyn Observer> {
        match self.0[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self),
        }
    }
}

impl Observer for Combined<'_> {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_> {
        Box::new(Watchers(self.0.iter().map(|observer| observer.watch(group)).collect()))
    }
}

#[derive(Default)]
pub(crate) struct Watchers<'a>(Vec<Box<dyn Watcher + 'a>>);

#[deny(clippy::missing_trait_methods, reason = "a hook that is not passed on would silence every observer")]
impl Watcher for Watchers<'_> {
    fn before(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {
        self.0.iter_mut().for_each(|watcher| watcher.before(site, wave, lds));
    }

    fn after(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {
        self.0.iter_mut().for_each(|watcher| watcher.after(site, wave, lds));
    }

    fn access(&mut self, wave: &Wave, access: &MemoryAccess<'_>) {
        self.0.iter_mut().for_each(|watcher| watcher.access(wave, access));
    }

    fn barrier(&mut self, event: BarrierEvent) {
        self.0.iter_mut().for_each(|watcher| watcher.barrier(event));
    }
}
