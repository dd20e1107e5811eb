//! Joins `.eh_frame` sections: equal common entries are stored once, each before the entries that use it, and
//! entries for code that is left out go too.

use foldhash::{HashMap, HashMapExt};

use super::Linker;
use super::symbols::SymbolHome;

#[derive(Clone, Copy)]
struct FrameRecord<'a> {
    bytes: &'a [u8],
    part: usize,
    piece: usize,
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// A common entry, and the entries that use it.
type Family<'a> = (FrameRecord<'a>, Vec<FrameRecord<'a>>);

impl<'a> Linker<'a, '_> {
    fn split_frames(
        &mut self,
        part: usize,
        families: &mut Vec<Family<'a>>,
        known: &mut HashMap<&'a [u8], usize>,
    ) -> Option<()> {
        let section = self.parts[part].section;
        let data: &'a [u8] = &section.data;
        let is_live = |relocation| {
            self.target_of(part, relocation).is_some_and(|id| matches!(self.symbols[id].home, SymbolHome::Part(_)))
        };
        let live: foldhash::HashSet<u64> = section
            .relocations
            .iter()
            .filter(|&relocation| is_live(relocation))
            .map(|relocation| relocation.offset)
            .collect();
        let mut family_at = HashMap::new();
        let mut start = 0;
        while start < data.len() {
            let record = FrameRecord {
                bytes: data.get(start..start + 4 + word(data, start)?)?,
                part,
                piece: self.parts[part].pieces.len(),
            };
            self.parts[part].pieces.push((start as u64, None));
            if record.bytes.len() == 4 {
                break;
            }
            match word(record.bytes, 4)? {
                0 => {
                    let family = *known.entry(record.bytes).or_insert_with(|| {
                        families.push((record, Vec::new()));
                        families.len() - 1
                    });
                    family_at.insert(start, family);
                }
                back => {
                    let family = *family_at.get(&(start + 4).checked_sub(back)?)?;
                    if live.contains(&(start as u64 + 8)) {
                        families[family].1.push(record);
                    }
                }
            }
            start += record.bytes.len();
        }
        Some(())
    }

    pub(super) fn merge_frames(&mut self, output: usize, parts: &[usize]) {
        let (mut families, mut known) = (Vec::new(), HashMap::new());
        for &part in parts {
            if self.split_frames(part, &mut families, &mut known).is_none() {
                let place = self.location(part, 0);
                self.errors.push(format_args!("{place} is damaged: it is not a list of call frame entries"));
            }
        }
        let mut contents = Vec::new();
        for (common, users) in families {
            let first = contents.len();
            for FrameRecord { bytes, part, piece } in [common].into_iter().chain(users) {
                let start = contents.len();
                self.parts[part].pieces[piece].1 = Some(start as u64);
                contents.extend_from_slice(bytes);
                if start != first {
                    contents[start + 4..][..4].copy_from_slice(&((start + 4 - first) as u32).to_le_bytes());
                }
            }
        }
        contents.extend_from_slice(&[0; 4]);
        let alignment = parts.iter().map(|&part| self.parts[part].section.alignment).max().unwrap_or(1);
        self.outputs[output].append(contents.len() as u64, alignment);
        self.outputs[output].made.push((0, contents.into()));
    }
}
