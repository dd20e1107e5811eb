//! The one base64 engine. Large debug sections pass through it, so it uses vector instructions where there are any.

use std::sync::LazyLock;

pub use ::base64::Engine;
use ::base64::engine::{self, GeneralPurposeConfig};

/// The unused bits of the last digit may have any value.
const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);

cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => {
        pub static BASE64: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::standard(CONFIG));
    }
    _ => {
        pub static BASE64: LazyLock<engine::GeneralPurpose> =
            LazyLock::new(|| engine::GeneralPurpose::new(&::base64::alphabet::STANDARD, CONFIG));
    }
}
