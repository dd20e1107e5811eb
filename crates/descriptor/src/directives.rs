//! The directives of one `.amdhsa_kernel` block: their checks, and the bytes that they give.

use gfxasm_target::resources::SpecialSgprs;
use gfxasm_target::{Processor, Settings, Wave};

use crate::descriptor::{ACCUM_GRANULE, SGPR_GRANULE, implied_user_sgprs};
use crate::{Descriptor, Field, FieldRole};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DirectiveSlot {
    Absent,
    /// Given, but without a value until the end of assembly.
    Late,
    Known(u64),
}

#[derive(Clone, Debug)]
pub struct Directives([DirectiveSlot; Field::ALL.len()]);

/// What is wrong with a block as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirectiveFault {
    /// The directive to change. The block may lack it.
    pub field: Field,
    pub message: String,
}

fn fault<T>(field: Field, message: String) -> Result<T, DirectiveFault> {
    Err(DirectiveFault { field, message })
}

impl Default for Directives {
    fn default() -> Directives {
        Directives([DirectiveSlot::Absent; Field::ALL.len()])
    }
}

impl Directives {
    pub fn has(&self, field: Field) -> bool {
        self.0[field as usize] != DirectiveSlot::Absent
    }

    /// Records a directive whose value comes later, through [`Directives::set`].
    pub fn set_late(&mut self, field: Field) -> Result<(), String> {
        if matches!(field.role(), FieldRole::Early(_)) || field == Field::ReserveXnackMask {
            return Err(format!("`.amdhsa_{}` needs a value that is known at this line", field.name()));
        }
        self.0[field as usize] = DirectiveSlot::Late;
        Ok(())
    }

    pub fn set(&mut self, field: Field, value: i64, settings: &Settings) -> Result<(), String> {
        let most = match field {
            // The limits of these depend on other directives, so they are checked when the block ends.
            Field::UserSgprCount | Field::WideUserSgprCount => u32::MAX.into(),
            _ if field.role() == FieldRole::Granules => i64::MAX as u64,
            _ if field.role() == FieldRole::Reserve => 1,
            Field::PreloadLength => most_preloaded(settings.processor()),
            _ => field.bits().max(),
        };
        if value < 0 {
            return Err(format!("`.amdhsa_{}` cannot be negative, and is {value}", field.name()));
        }
        if value as u64 > most {
            return Err(format!("{value} is out of range: `.amdhsa_{}` takes 0 to {most}", field.name()));
        }
        if field == Field::ReserveXnackMask && value as u64 != field.default(settings) {
            return Err(format!(
                "`.amdhsa_reserve_xnack_mask {value}` does not match the target {}, where xnack is {}",
                settings.id,
                settings.id.xnack.name()
            ));
        }
        self.put(field, value as u64);
        Ok(())
    }

    pub(crate) fn put(&mut self, field: Field, value: u64) {
        self.0[field as usize] = DirectiveSlot::Known(value);
    }

    /// A directive's value or its default, unless the value is still to come.
    #[inline]
    pub fn value(&self, field: Field, settings: &Settings) -> Option<u64> {
        match self.0[field as usize] {
            DirectiveSlot::Known(value) => Some(value),
            DirectiveSlot::Late => None,
            DirectiveSlot::Absent => Some(self.default_of(field, settings)),
        }
    }

    fn default_of(&self, field: Field, settings: &Settings) -> u64 {
        let is_count = matches!(field, Field::UserSgprCount | Field::WideUserSgprCount);
        if is_count && field.is_on(settings.processor()) { self.implied(settings) } else { field.default(settings) }
    }

    fn early(&self, field: Field, settings: &Settings) -> u64 {
        self.value(field, settings).unwrap_or(0)
    }

    pub(crate) fn implied(&self, settings: &Settings) -> u64 {
        implied_user_sgprs(settings.processor(), |field| self.early(field, settings))
    }

    pub fn wave(&self, settings: &Settings) -> Wave {
        let is_wave32 = Field::Wave32.is_on(settings.processor()) && self.early(Field::Wave32, settings) == 1;
        if is_wave32 { Wave::Wave32 } else { Wave::Wave64 }
    }

    /// Preloaded arguments occupy their SGPRs whether or not the code names them. This is the least count for that.
    pub fn least_sgprs(&self, settings: &Settings) -> u64 {
        let preloads = self.early(Field::PreloadLength, settings) != 0;
        if preloads { self.early(Field::user_sgpr_count(settings.processor()), settings) } else { 0 }
    }

    pub(crate) fn extra_sgprs(&self, settings: &Settings) -> Option<u64> {
        let reserved = |field| self.value(field, settings).map(|value| value != 0);
        Some(settings.processor().extra_sgprs(SpecialSgprs {
            vcc: reserved(Field::ReserveVcc)?,
            flat_scratch: reserved(Field::ReserveFlatScratch)?,
            xnack_mask: settings.id.xnack.is_on_or_any(),
        }))
    }

    fn numbered_sgprs(&self, settings: &Settings) -> Option<u64> {
        Some(self.value(Field::NextFreeSgpr, settings)?.max(self.least_sgprs(settings)))
    }

    /// What a [`FieldRole::Granules`] field stores, if that is known.
    pub fn granules(&self, field: Field, settings: &Settings) -> Option<u64> {
        let processor = settings.processor();
        let (count, granule) = match field {
            Field::NextFreeVgpr => (self.value(field, settings)?, processor.vgpr_encoding_granule(self.wave(settings))),
            Field::AccumOffset => (self.value(field, settings)?, ACCUM_GRANULE),
            _ if processor.is_at_least(10, 0) => return Some(0),
            _ => match processor.fixed_sgpr_count() {
                Some(count) => (count, SGPR_GRANULE),
                None => (self.numbered_sgprs(settings)? + self.extra_sgprs(settings)?, SGPR_GRANULE),
            },
        };
        Some(count.max(1).div_ceil(granule) - 1)
    }

    /// Checks the complete block, as far as its values are known.
    pub fn check(&self, settings: &Settings) -> Result<(), DirectiveFault> {
        self.require(Field::NextFreeVgpr)?;
        self.require(Field::NextFreeSgpr)?;
        self.check_sgprs(settings)?;
        self.check_fit(Field::NextFreeVgpr, settings)?;
        self.check_user_sgprs(settings)?;
        self.check_accum_offset(settings)?;
        self.check_shared_vgprs(settings)
    }

    fn require(&self, field: Field) -> Result<(), DirectiveFault> {
        if self.has(field) { Ok(()) } else { fault(field, format!("the descriptor lacks `.amdhsa_{}`", field.name())) }
    }

    fn check_sgprs(&self, settings: &Settings) -> Result<(), DirectiveFault> {
        let most = self.most_numbered_sgprs(settings);
        match self.numbered_sgprs(settings) {
            Some(count) if count > most && !settings.processor().is_at_least(10, 0) => fault(
                Field::NextFreeSgpr,
                format!(
                    "{count} is out of range: `.amdhsa_next_free_sgpr` takes 0 to {most} here on {}",
                    settings.processor()
                ),
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn most_numbered_sgprs(&self, settings: &Settings) -> u64 {
        let processor = settings.processor();
        let specials_count = !processor.is_at_least(8, 0) || processor.fixed_sgpr_count().is_some();
        processor.addressable_sgprs() - if specials_count { self.extra_sgprs(settings).unwrap_or(0) } else { 0 }
    }

    fn check_fit(&self, field: Field, settings: &Settings) -> Result<(), DirectiveFault> {
        let (Some(value), Some(granules)) = (self.value(field, settings), self.granules(field, settings)) else {
            return Ok(());
        };
        let name = field.name();
        match field {
            Field::AccumOffset if !(4..=256).contains(&value) || !value.is_multiple_of(ACCUM_GRANULE) => {
                fault(field, format!("`.amdhsa_{name}` takes a multiple of 4 from 4 to 256, not {value}"))
            }
            _ if granules <= field.bits().max() => Ok(()),
            Field::NextFreeVgpr => {
                let most = (field.bits().max() + 1) * settings.processor().vgpr_encoding_granule(self.wave(settings));
                fault(field, format!("{value} is out of range: `.amdhsa_{name}` takes 0 to {most} here"))
            }
            _ => fault(field, format!("{value} is out of range for `.amdhsa_{name}`")),
        }
    }

    fn check_user_sgprs(&self, settings: &Settings) -> Result<(), DirectiveFault> {
        let field = Field::user_sgpr_count(settings.processor());
        let (count, implied, most) = (self.early(field, settings), self.implied(settings), field.bits().max());
        if count < implied {
            return fault(
                field,
                format!("`.amdhsa_user_sgpr_count` is {count}, but the enabled inputs take {implied}"),
            );
        }
        if count > most {
            return fault(field, format!("{count} user SGPRs are too many: `.amdhsa_user_sgpr_count` holds {most}"));
        }
        let Some(size) = self.value(Field::KernargSize, settings) else {
            return Ok(());
        };
        let length = self.early(Field::PreloadLength, settings);
        let end = 4 * (length + self.early(Field::PreloadOffset, settings));
        if length != 0 && size != 0 && end > size {
            let message = format!("the preloaded arguments end at byte {end}, but `.amdhsa_kernarg_size` is {size}");
            return fault(Field::PreloadLength, message);
        }
        Ok(())
    }

    fn check_accum_offset(&self, settings: &Settings) -> Result<(), DirectiveFault> {
        if !Field::AccumOffset.is_on(settings.processor()) {
            return Ok(());
        }
        self.require(Field::AccumOffset)?;
        self.check_fit(Field::AccumOffset, settings)?;
        match (self.value(Field::AccumOffset, settings), self.value(Field::NextFreeVgpr, settings)) {
            (Some(offset), Some(vgprs)) if offset > vgprs.max(1).next_multiple_of(ACCUM_GRANULE) => fault(
                Field::AccumOffset,
                format!("`.amdhsa_accum_offset` is {offset}, beyond the {vgprs} of `.amdhsa_next_free_vgpr`"),
            ),
            _ => Ok(()),
        }
    }

    fn check_shared_vgprs(&self, settings: &Settings) -> Result<(), DirectiveFault> {
        let field = Field::SharedVgprCount;
        let shared = self.early(field, settings);
        if shared != 0 && self.0[Field::Wave32 as usize] == DirectiveSlot::Known(1) {
            return fault(field, "`.amdhsa_shared_vgpr_count` is for wave64 only".into());
        }
        if 2 * shared + self.granules(Field::NextFreeVgpr, settings).unwrap_or(0) > 63 {
            return fault(
                field,
                "`.amdhsa_shared_vgpr_count` and `.amdhsa_next_free_vgpr` exceed 256 VGPRs together".into(),
            );
        }
        Ok(())
    }

    /// The bytes, with an entry offset of zero. Values that are still to come count as zero.
    pub fn encode(&self, settings: &Settings) -> Result<Descriptor, DirectiveFault> {
        let mut bytes = [0; Descriptor::SIZE];
        for field in Field::of(settings.processor()) {
            let stored = match field.role() {
                FieldRole::Plain | FieldRole::Early(_) => self.value(field, settings),
                FieldRole::Granules => self.check_fit(field, settings).map(|()| self.granules(field, settings))?,
                FieldRole::Reserve | FieldRole::Shown | FieldRole::Hidden => None,
            };
            if let Some(stored @ 1..) = stored {
                field.bits().set(&mut bytes, stored);
            }
        }
        Ok(Descriptor(bytes))
    }
}

pub(crate) fn most_preloaded(processor: Processor) -> u64 {
    if processor.is_at_least(12, 5) { 32 } else { 16 }
}
